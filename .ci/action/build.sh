#!/usr/bin/env bash
# Builds the action's own checkout into PREFIX, unless the cache has put a binary there that runs.
set -euo pipefail
source "$(dirname "$0")/../release/common.bash"

if "$PREFIX/bin/tcompact" --version 2>/dev/null; then exit 0; fi
command -v cargo >/dev/null ||
    fail "tcompact must be built here, which needs Rust; install it in an earlier step"

# Not in the user's checkout, whose rust-toolchain.toml and .cargo would apply.
cd "$root"
cargo install --locked --force --no-track --path . --root "$PREFIX"
