#!/usr/bin/env bash
# `tag.sh TAG` fails unless TAG is the version in Cargo.toml, under which the action looks for it.
set -euo pipefail
source "$(dirname "$0")/common.bash"

[[ $1 == "v$version" ]] || fail "the tag is $1, but Cargo.toml has $version; tag v$version instead"
