#!/usr/bin/env bash
# Installs the wheel in a new venv outside the checkout and runs the main job there with the web
# app. Then does the same with the committed tree, by its git URL, in the wheel's place. Each time
# the client alone, installed the same way in a venv of its own, calls that server.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$root"
"${PYTHON:-python3}" -m venv "$work/venv"
"${PYTHON:-python3}" -m venv --without-pip "$work/light"
python=$work/venv/bin/python
light=$work/light/bin/python

check() {
  "$python" -m pip install --quiet --no-compile -c constraints.txt "$2"
  "$python" -m pip --python "$light" install --quiet --no-compile -c constraints.txt "$3"
  "$python" -m tests.installed "$work/venv/bin/likewise" "$work/$1" "$light"
  "$python" -m pip uninstall --quiet --yes likewise
  "$python" -m pip --python "$light" uninstall --quiet --yes likewise-client
}

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$work" . ./libs/likewise
check wheel "$work"/likewise-*.whl "$work"/likewise_client-*.whl
check git "git+file://$root" "git+file://$root#subdirectory=libs/likewise"
