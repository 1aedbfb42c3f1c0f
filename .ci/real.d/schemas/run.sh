#!/usr/bin/env bash
# Validates real reports and configs against the JSON Schemas. Run from the repository root.
set -euo pipefail

venv=$PWD/.ci/cache/schemas
[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check 'jsonschema>=4.23,<5'
cargo build --locked --release --quiet
"$venv/bin/python" .ci/real.d/schemas/validate.py "${CARGO_TARGET_DIR:-target}/release/tcompact" \
    "$TCOMPACT_CORPUS"
