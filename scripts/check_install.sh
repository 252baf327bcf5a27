#!/usr/bin/env bash
# Installs the wheel in a new venv outside the checkout and runs the main job there with the web
# app. Then does the same with the committed tree, by its git URL, in the wheel's place.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$root"
"${PYTHON:-python3}" -m venv "$work/venv"
python=$work/venv/bin/python

check() {
  "$python" -m pip install --quiet --no-compile -c constraints.txt "$2"
  "$python" -m tests.installed "$work/venv/bin/likewise" "$work/$1"
  "$python" -m pip uninstall --quiet --yes likewise
}

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$work" .
check wheel "$work"/likewise-*.whl
check git "git+file://$root"
