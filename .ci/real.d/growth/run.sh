#!/usr/bin/env bash
# Times work that could grow faster than its input. Run from the repository root.
set -euo pipefail

cargo build --locked --release --quiet
python3 benches/growth.py "${CARGO_TARGET_DIR:-target}/release/tcompact"
