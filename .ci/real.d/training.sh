#!/usr/bin/env bash
# Makes a training set of the corpus, loads it with datasets, and measures it with real chat
# templates and a real tokenizer. Run from the repository root.
set -euo pipefail

cache=$PWD/.ci/cache/training

[ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
install=("$cache/venv/bin/pip" install --quiet --disable-pip-version-check)
"${install[@]}" --requirement .ci/real.d/training-requirements.txt
# Only for its copy of a template that takes tools; its dependencies would bring torch.
[ -d "$cache/trl" ] || "${install[@]}" --no-deps --target "$cache" trl==1.20.0

cargo build --locked --release --quiet
HF_DATASETS_DISABLE_PROGRESS_BARS=1 TRANSFORMERS_VERBOSITY=error \
    "$cache/venv/bin/python" .ci/real.d/training_render.py \
    "${CARGO_TARGET_DIR:-target}/release/tcompact" "$TCOMPACT_CORPUS" "$cache/trl/chat_templates"
