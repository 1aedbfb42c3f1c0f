#!/usr/bin/env bash
# Runs every case of the corpus tests and of other slow tests, of which .ci/run has time for a sample.
set -euo pipefail

export TCOMPACT_EVERY_CASE=1
cargo test --locked --test suite -- --include-ignored
cargo test --locked --test tokens -- --ignored corpus

cargo build --locked --release --quiet
binary=${CARGO_TARGET_DIR:-target}/release/tcompact
python3 .ci/real.d/corpus/training_rows.py "$binary" "$TCOMPACT_CORPUS"

venv=.ci/cache/corpus
[[ -x $venv/bin/pip ]] || python3 -m venv $venv
$venv/bin/pip install --quiet --disable-pip-version-check genai-prices==0.4.1
$venv/bin/python .ci/real.d/corpus/recorded_bills.py "$binary" "$TCOMPACT_CORPUS"
