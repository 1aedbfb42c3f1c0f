#!/usr/bin/env bash
# Lints the man pages with mandoc, and loads the completions in their shells.
# Run from the repository root.
set -euo pipefail

tools=$PWD/.ci/cache/manual
if ! type mandoc zsh fish >/dev/null 2>&1; then
    mkdir -p "$tools"
    (cd "$tools" && apt-get download -qq mandoc zsh zsh-common fish fish-common libpcre2-32-0)
    for package in "$tools"/*.deb; do dpkg --extract "$package" "$tools"; done
    PATH=$tools/usr/bin:$tools/bin:$PATH
    LD_LIBRARY_PATH=$(echo "$tools"/usr/lib/*-linux-gnu)
    export LD_LIBRARY_PATH
fi
mandoc -Tlint man/*.1
echo "$(find man -name '*.1' | wc -l) man pages are clean"

cargo build --locked --release --quiet
binary=${CARGO_TARGET_DIR:-target}/release/tcompact
"$binary" completions zsh | zsh -n
fish --no-config -c "$binary completions fish | source; complete -C 'tcompact compact --keep-r'" |
    grep --quiet '^--keep-recent'
eval "$("$binary" completions bash)"
COMP_WORDS=(tcompact rec) COMP_CWORD=1
_tcompact tcompact rec tcompact
[[ ${COMPREPLY[*]} == recall ]]
echo "bash and fish complete, and zsh parses its script"
