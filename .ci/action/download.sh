#!/usr/bin/env bash
# Installs the release's binary, if one was built from this very source and runs here. Otherwise it
# leaves `installed` unset, and the action builds one. REPOSITORY is empty for `uses: ./`.
set -euo pipefail
source "$(dirname "$0")/../release/common.bash"

source=$(source_hash)
prefix=${RUNNER_TEMP//\\//}/tcompact-${source:0:16}
mkdir -p "$prefix"
{
    echo "prefix=$prefix"
    # A binary built on one image may need a newer C library than another has.
    echo "cache-key=tcompact-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-own}-$source"
} >>"$GITHUB_OUTPUT"

build_instead() {
    echo "$1, so it comes from the cache or is built."
    exit 0
}

installed() {
    echo "installed=true" >>"$GITHUB_OUTPUT"
    exit 0
}

fetch() {
    curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --max-time 300 \
        --output "$1" "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/v$version/$1"
}

# An earlier step of the job may have used the action.
if "$prefix/bin/tcompact" --version 2>/dev/null; then installed; fi

case $RUNNER_OS-$RUNNER_ARCH in
Linux-X64) target=x86_64-unknown-linux-gnu ;;
Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
macOS-X64) target=x86_64-apple-darwin ;;
macOS-ARM64) target=aarch64-apple-darwin ;;
# Windows on Arm runs it by emulation.
Windows-X64 | Windows-ARM64) target=x86_64-pc-windows-msvc ;;
*) build_instead "tcompact has no release for $RUNNER_OS on $RUNNER_ARCH" ;;
esac
archive=tcompact-$target.tar.gz

[[ -n $REPOSITORY ]] || build_instead "This copy of tcompact is a local one"
cd "$prefix"
fetch SOURCE || build_instead "tcompact v$version cannot be downloaded"
[[ $(cat SOURCE) == "$source" ]] || build_instead "This commit of tcompact differs from v$version"
{ fetch SHA256SUMS && fetch "$archive"; } || build_instead "$archive cannot be downloaded"

# This is no reason to build quietly: someone should learn that the release is damaged.
grep -Fqx "$(sha256 <"$archive")  $archive" SHA256SUMS ||
    fail "$archive does not have the checksum in the release's SHA256SUMS"
tar -xzf "$archive" --strip-components 1
if bin/tcompact --version; then installed; fi
rm -rf bin
build_instead "The released tcompact does not run on this system"
