#!/usr/bin/env bash
# Compacts through llama.cpp serving SmolLM2, with both HTTP clients. It needs micromamba.
# Run from the repository root.
set -euo pipefail

cache=$PWD/.ci/cache/llama
server=$cache/server/bin/llama-server
model=$cache/smollm2-135m.gguf

[ -x "$server" ] ||
    micromamba create --yes --quiet --prefix "$cache/server" -c conda-forge 'llama.cpp=9222=cpu*'
if [ ! -f "$model" ]; then
    [ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
    "$cache/venv/bin/pip" install --quiet --disable-pip-version-check \
        --requirement .ci/real.d/llama/requirements.txt
    "$cache/venv/bin/python" .ci/real.d/llama/make_gguf.py \
        HuggingFaceTB/SmolLM2-135M-Instruct "$cache/model" "$model"
fi

cargo build --locked --release --quiet
python3 .ci/real.d/llama/clients.py "${CARGO_TARGET_DIR:-target}/release/tcompact" "$server" "$model"
