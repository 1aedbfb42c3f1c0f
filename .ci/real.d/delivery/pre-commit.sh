#!/usr/bin/env bash
# `pre-commit.sh CONFIG BIN` has pre-commit install each hook of the last commit from a git URL, with
# the guide's CONFIG, and commits through it. BIN has a tcompact. Run from the repository root.
set -euo pipefail

root=$PWD
revision=$(git rev-parse HEAD)
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
export PRE_COMMIT_HOME=$work/pre-commit XDG_CONFIG_HOME=$work/config
export GIT_CONFIG_GLOBAL=/dev/null
# This differs from the wheel only in where the source comes from, so it need not be optimised.
export MATURIN_PEP517_ARGS="--profile dev"

commit() {
    git add --all
    git -c user.name=test -c user.email=test@example.com commit --message "$1" >"$work/log" 2>&1
}

# expect TEXT
expect() {
    grep --quiet "$1" "$work/log" || { cat "$work/log" && echo "expected: $1" && exit 1; } >&2
}

# guards CONFIG HOOK
guards() (
    git init --quiet "$work/$2"
    cd "$work/$2"
    sed -e "s|repo: .*|repo: file://$root|" -e "s|rev: .*|rev: $revision|" -e "s|id: .*|id: $2|" \
        "$1" >.pre-commit-config.yaml
    pre-commit install --install-hooks >/dev/null

    echo '{"name": "app", "version": "1.0.0"}' >package.json
    commit "No transcript" || expect "a commit of package.json alone"
    expect 'tcompact\.*Passed'

    cp "$root/fixtures/openai.jsonl" good.jsonl
    echo '{"name": "app", "version": "1.0.1"}' >package.json
    commit "A good transcript" || expect "a commit of a good transcript"
    expect 'tcompact\.*Passed'

    sed 3d "$root/fixtures/message-per-line.jsonl" >bad.jsonl
    if commit "A bad transcript"; then expect "no commit of a bad transcript"; fi
    expect '^bad.jsonl:3: orphan-result'
    [[ $(git rev-list --count HEAD) == 2 ]]
    echo "pre-commit: the hook $2 passes two good commits, and stops a bad one"
)

PATH=$2:$PATH guards "$1" tcompact-system
guards "$1" tcompact
