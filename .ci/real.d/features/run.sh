#!/usr/bin/env bash
# Lints the sets of features that .ci/run has no time for. Run from the repository root.
set -euo pipefail

cargo clippy --version >/dev/null 2>&1 || rustup component add clippy
cargo clippy --locked --quiet --all-targets --no-default-features -- --deny warnings
for feature in files hf-tokenizers llm parquet templates; do
    cargo clippy --locked --quiet --no-default-features --features $feature -- --deny warnings
    echo "$feature alone: no warnings"
done
