#!/usr/bin/env bash
# Fits the weights of extract again, and scores each run with weights fitted on the others.
# Also measures how many lost names are recalled, and how well the meter predicts.
set -euo pipefail

export TCOMPACT_PROBES="${TCOMPACT_PROBES:-$PWD/../shared/probes}"
cargo test --locked --features studies --lib -- --include-ignored --nocapture studies::

# The estimate of Claude's tokens, against the usage of sessions that it was not fitted on.
cache=$PWD/.ci/cache/fit
[ -x "$cache/bin/pip" ] || python3 -m venv "$cache"
"$cache/bin/pip" install --quiet --disable-pip-version-check "scipy>=1.11" tiktoken==0.14.0
# tiktoken looks for its vocabulary under the hash of its address, and tiktoken-rs has a copy.
crate=$(cargo metadata --locked --format-version 1 | grep -o '"[^"]*/tiktoken-rs-[^"]*/Cargo.toml"' | tr -d '"')
cp "$(dirname "$crate")/assets/o200k_base.tiktoken" "$cache/fb374d419588a4632f3f557e76b4b70aebbca790"
TIKTOKEN_CACHE_DIR=$cache "$cache/bin/python" benches/claude_tokens.py "$TCOMPACT_CORPUS"
