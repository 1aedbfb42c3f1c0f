#!/usr/bin/env bash
# Opens the HTML report in headless Chromium, with hostile names and with 100,000 lines, and leaves
# screenshots in .ci/cache/page. Run from the repository root.
set -euo pipefail

cache=$PWD/.ci/cache/page
type chromium >/dev/null 2>&1 || { apt-get update -qq && apt-get install --yes -qq chromium; }
[ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
"$cache/venv/bin/pip" install --quiet --disable-pip-version-check 'playwright>=1.50,<2'

cargo build --locked --release --quiet
"$cache/venv/bin/python" .ci/real.d/page/browse.py "${CARGO_TARGET_DIR:-target}/release/tcompact" \
    "$TCOMPACT_CORPUS" "$cache"
