#!/usr/bin/env bash
# `checksums.sh DIR` completes the release in DIR. SHA256SUMS lists its files, and SOURCE tells the
# action which source they were built from.
set -euo pipefail
source "$(dirname "$0")/common.bash"

cd "$1"
source_hash >SOURCE
for file in tcompact-*; do
    sum=$(sha256 <"$file")
    echo "$sum  $file"
done >SHA256SUMS
