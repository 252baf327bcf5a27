#!/usr/bin/env bash
# Installs the wheel, and the committed tree by its git URL, each in a new venv outside the
# checkout, and runs the main job there with the web app.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cd "$root"
.venv/bin/python -m build --wheel --outdir "$work" >/dev/null

check() {
  .venv/bin/python -m venv "$work/$1"
  "$work/$1/bin/python" -m pip install --quiet --no-compile -c constraints.txt "$2"
  .venv/bin/python -m tests.installed "$work/$1/bin/likewise" "$work/$1-home"
}

check wheel "$work"/likewise-*.whl &
wheel=$!
check git "git+file://$root"
wait "$wheel"
