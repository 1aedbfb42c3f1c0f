#!/usr/bin/env bash
# Renders compacted training rows through vendors' strict chat templates, as transformers does.
# Run from the repository root.
set -euo pipefail

corpus=${TCOMPACT_CORPUS:-../shared/corpus}
cache=$PWD/.ci/cache/templates

[ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
install=("$cache/venv/bin/pip" install --quiet --disable-pip-version-check)
"${install[@]}" --requirement .ci/real.d/templates/requirements.txt
# Only for its copies of the templates; its dependencies would bring torch.
[ -d "$cache/trl" ] || "${install[@]}" --no-deps --target "$cache" trl==1.20.0

cargo build --locked --release --quiet
TRANSFORMERS_VERBOSITY=error "$cache/venv/bin/python" .ci/real.d/templates/render.py \
    "${CARGO_TARGET_DIR:-target}/release/tcompact" "$corpus" "$cache/trl/chat_templates"
TRANSFORMERS_VERBOSITY=error "$cache/venv/bin/python" .ci/real.d/templates/counts.py \
    "${CARGO_TARGET_DIR:-target}/release/tcompact" "$cache/trl/chat_templates"
