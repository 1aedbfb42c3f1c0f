#!/usr/bin/env bash
# Type-checks and lints the code and its tests for Windows and macOS. Nothing is linked or run.
# It needs micromamba. Run from the repository root.
set -euo pipefail

cache=$PWD/.ci/cache/platforms
targets=(x86_64-pc-windows-msvc aarch64-apple-darwin)
# A standard library works only with the compiler of its own version.
version=1.94.0

if [ ! -x "$cache/rust/bin/cargo" ]; then
    packages=("rust=$version")
    for target in x86_64-unknown-linux-gnu "${targets[@]}"; do
        packages+=("rust-std-$target=$version")
    done
    micromamba create --yes --quiet --no-deps --prefix "$cache/rust" -c conda-forge "${packages[@]}"
fi

export PATH=$cache/rust/bin:$PATH CARGO_TARGET_DIR=$cache/target CARGO_INCREMENTAL=0
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
stand_in=$PWD/.ci/real.d/platforms/stand-in.sh
export TARGET_CC=$stand_in TARGET_AR=$stand_in
# blake3 asks for Microsoft's assembler by name.
ln --symbolic --force "$stand_in" "$cache/rust/bin/ml64.exe"
for target in "${targets[@]}"; do
    cargo clippy --locked --quiet --keep-going --all-targets --target "$target" -- --deny warnings
    echo "$target: no errors or warnings"
done
