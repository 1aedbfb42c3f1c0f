#!/usr/bin/env bash
# Loads compacted rows of each format with that format's own reader. Run from the repository root.
set -euo pipefail

cache=$PWD/.ci/cache/formats
samples=${TCOMPACT_SAMPLES:-../shared/samples}

[ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
install=("$cache/venv/bin/pip" install --quiet --disable-pip-version-check)
"${install[@]}" --requirement .ci/real.d/formats/requirements.txt \
    --requirement .ci/real.d/formats/parquet-requirements.txt
# LiteLLM pins what it needs, so the makers of logs get an environment of their own.
[ -x "$cache/logs/bin/pip" ] || python3 -m venv "$cache/logs"
"$cache/logs/bin/pip" install --quiet --disable-pip-version-check \
    --requirement .ci/real.d/formats/logs-requirements.txt
# Only for its models, which need nothing but pydantic.
[ -d "$cache/harbor" ] ||
    "${install[@]}" --no-deps --ignore-requires-python --target "$cache/harbor" harbor==0.26.0
[ -x "$cache/node/bin/node" ] || micromamba create --quiet --yes --prefix "$cache/node" -c conda-forge nodejs=24
export PATH=$cache/node/bin:$PATH
npm install --silent --prefix "$cache/npm" --ignore-scripts --save-exact \
    ai7@npm:ai@7.1.5 ai6@npm:ai@6.0.347 ai5@npm:ai@5.0.299 ai4@npm:ai@4.3.19 zod@3.25.76
# A module finds packages only from its own folder.
cp .ci/real.d/formats/vercel.mjs "$cache/npm"

cargo build --locked --release --quiet
export HF_DATASETS_DISABLE_PROGRESS_BARS=1
binary=$(realpath "${CARGO_TARGET_DIR:-target}/release/tcompact")
"$cache/venv/bin/python" .ci/real.d/formats/parquet_files.py "$binary" "$samples"
"$cache/venv/bin/python" .ci/real.d/formats/readers.py \
    "$binary" "$samples" "$TCOMPACT_CORPUS" "$cache/harbor/harbor" "$cache/npm"
"$cache/venv/bin/python" .ci/real.d/formats/part_types.py "$binary" "$cache/npm"
"$cache/logs/bin/python" .ci/real.d/formats/logs.py "$binary"
