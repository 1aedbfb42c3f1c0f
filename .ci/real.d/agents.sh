#!/usr/bin/env bash
# Resumes compacted sessions in the real pi and Codex against a mock model, and reads Claude Code
# sessions back with claude-agent-sdk. Run from the repository root. Needs micromamba and unshare.
set -euo pipefail

corpus=$(realpath "${TCOMPACT_CORPUS:-../shared/corpus}")
cache=$PWD/.ci/cache/agents
agents=(@earendil-works/pi-coding-agent@1.10.0 @openai/codex@0.177.3)
sdk=claude_agent_sdk-0.2.205
mkdir -p "$cache"

[[ -x $cache/node/bin/node ]] || micromamba create --quiet --yes --prefix "$cache/node" -c conda-forge nodejs=24
tools=$cache/node/bin:$cache/npm/node_modules/.bin
PATH=$tools:$PATH npm install --silent --prefix "$cache/npm" --ignore-scripts --save-exact "${agents[@]}"

[[ -x $cache/venv/bin/pip ]] || python3 -m venv "$cache/venv"
pip=("$cache/venv/bin/pip" --quiet --disable-pip-version-check)
"${pip[@]}" install --requirement .ci/real.d/agents-requirements.txt
# The source package has the reader. The wheel would bring the Claude Code program with it.
if [[ ! -d $cache/$sdk ]]; then
    "${pip[@]}" download --no-deps --no-binary claude-agent-sdk --dest "$cache/sdist" "${sdk/-/==}"
    tar --extract --file "$cache/sdist/$sdk.tar.gz" --directory "$cache"
fi

cargo build --locked --quiet
binary=$(realpath "${CARGO_TARGET_DIR:-target}/debug/tcompact")

# With no network but loopback, the agents can reach nothing except the mock.
isolated() {
    local as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    env -i PATH="$tools:/usr/sbin:/usr/bin:/sbin:/bin" PYTHONPATH="$cache/$sdk/src" \
        unshare --net "${as_root[@]}" sh -c 'ip link set lo up && exec "$@"' sh \
        "$cache/venv/bin/python" -u "$@"
}
isolated .ci/real.d/agents_resume.py "$binary" "$corpus"
isolated .ci/real.d/agents_rollouts.py "$binary"
isolated .ci/real.d/agents_watch.py "$binary"
isolated .ci/real.d/agents_claude.py "$binary" "$corpus"
