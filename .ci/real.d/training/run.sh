#!/usr/bin/env bash
# Makes training sets of the corpus, measures them with real chat templates and a real tokenizer,
# and trains on one. Run from the repository root.
set -euo pipefail

cache=$PWD/.ci/cache/training

[ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
"$cache/venv/bin/pip" install --quiet --disable-pip-version-check \
    --requirement .ci/real.d/training/requirements.txt

cargo build --locked --release --quiet
export HF_DATASETS_DISABLE_PROGRESS_BARS=1 TRANSFORMERS_VERBOSITY=error HF_HUB_DISABLE_TELEMETRY=1
for script in sizes steps; do
    "$cache/venv/bin/python" ".ci/real.d/training/$script.py" \
        "${CARGO_TARGET_DIR:-target}/release/tcompact" "$TCOMPACT_CORPUS"
done
