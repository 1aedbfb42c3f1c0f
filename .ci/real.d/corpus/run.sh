#!/usr/bin/env bash
# Runs every case of the corpus tests, of which .ci/run has time for a sample.
set -euo pipefail

export TCOMPACT_EVERY_CASE=1
cargo test --locked --test suite -- --ignored
cargo test --locked --test tokens -- --ignored corpus

cargo build --locked --release --quiet
python3 .ci/real.d/corpus/training_rows.py "${CARGO_TARGET_DIR:-target}/release/tcompact" "$TCOMPACT_CORPUS"
