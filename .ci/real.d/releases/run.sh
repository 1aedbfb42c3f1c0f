#!/usr/bin/env bash
# Runs the examples in the manual of each release against today's code, on that release's fixtures.
# `.ci/real python` runs their Python examples. Run from the repository root.
set -euo pipefail

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cargo build --locked --quiet --message-format json-render-diagnostics >"$work/build.json"

code=0
while read -r release; do
    mkdir "$work/$release"
    git archive "$release" README.md docs fixtures src | tar --extract --directory "$work/$release"
    python3 .ci/real.d/releases/examples.py "$work/build.json" "$work/$release" </dev/null || code=1
done <.ci/real.d/releases/commits.txt
exit $code
