#!/usr/bin/env bash
# Compares the public API with the released one, with all features and with none.
# Run from the repository root.
set -euo pipefail

released=9d3ce7a
cache=$PWD/.ci/cache/semver
[[ -x $cache/bin/cargo-semver-checks ]] ||
    cargo install --locked --quiet --debug --root "$cache" cargo-semver-checks

for features in --all-features --only-explicit-features; do
    "$cache/bin/cargo-semver-checks" semver-checks --baseline-rev $released \
        --release-type minor $features
done
