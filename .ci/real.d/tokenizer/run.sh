#!/usr/bin/env bash
# Compares our counts for real tokenizer.json files with those of tokenizers, in Python and
# in Rust, and those for every code point and every token with tiktoken-rs.
# Run from the repository root.
set -euo pipefail

corpus=${TCOMPACT_CORPUS:-../shared/corpus}
cache=$PWD/.ci/cache/tokenizer
script=.ci/real.d/tokenizer/python_counts.py

[ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
"$cache/venv/bin/pip" install --quiet --disable-pip-version-check \
    --requirement .ci/real.d/tokenizer/requirements.txt

"$cache/venv/bin/python" "$script" "$corpus" "$cache"

byte_level=(HuggingFaceTB/SmolLM2-135M-Instruct openai-community/gpt2 FacebookAI/roberta-base
    HuggingFaceTB/SmolLM3-3B)
files=$(printf "$cache/%s/tokenizer.json:" "${byte_level[@]}")
TCOMPACT_CORPUS=$corpus TCOMPACT_TOKENIZER_FILES=${files%:} TCOMPACT_PYTHON_COUNTS=$cache/counts.json cargo test --release --test tokens -- \
    --ignored --nocapture --skip corpus | tee "$cache/test.log"
# A run that leaves the comparison out also exits with 0.
grep --quiet ' tokens agree$' "$cache/test.log"
