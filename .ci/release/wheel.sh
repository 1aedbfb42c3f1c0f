#!/usr/bin/env bash
# `wheel.sh DIR` builds the wheel for this machine into DIR, and tries it in a fresh environment.
# It needs `python` with maturin.
set -euo pipefail
source "$(dirname "$0")/common.bash"

mkdir -p "$1"
out=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$root"
python -m maturin build --out "$work/wheel"

cd "$work"
python -m venv venv
if [[ -d venv/Scripts ]]; then bin=venv/Scripts; else bin=venv/bin; fi
$bin/python -m pip install --quiet --no-index --disable-pip-version-check wheel/*.whl
$bin/python -c 'import tcompact'
$bin/tcompact compact "$root/fixtures" -o small --target 3k --no-config --quiet
$bin/tcompact check small --target 3k --no-config --quiet
cp wheel/*.whl "$out"
