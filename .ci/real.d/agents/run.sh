#!/usr/bin/env bash
# Installs tcompact in the real agents and resumes compacted sessions in them, against a mock model,
# and reads Claude Code sessions back with claude-agent-sdk.
# Run from the repository root. Needs micromamba and unshare.
set -euo pipefail

corpus=$(realpath "${TCOMPACT_CORPUS:-../shared/corpus}")
cache=$PWD/.ci/cache/agents
agents=(@earendil-works/pi-coding-agent@1.10.0 @openai/codex@0.177.3 @google/gemini-cli@0.72.0
    @anthropic-ai/claude-code@2.1.358 opencode-linux-x64@1.19.5)
sdk=claude_agent_sdk-0.2.205
mkdir -p "$cache"

[[ -x $cache/node/bin/node ]] || micromamba create --quiet --yes --prefix "$cache/node" -c conda-forge nodejs=24
# No install script is run, so two of the programs are taken from their platform's package.
modules=$cache/npm/node_modules
tools=$cache/node/bin:$modules/@anthropic-ai/claude-code-linux-x64:$modules/opencode-linux-x64/bin:$modules/.bin
PATH=$tools:$PATH npm install --silent --prefix "$cache/npm" --ignore-scripts --save-exact "${agents[@]}"

[[ -x $cache/venv/bin/pip ]] || python3 -m venv "$cache/venv"
pip=("$cache/venv/bin/pip" --quiet --disable-pip-version-check)
"${pip[@]}" install --requirement .ci/real.d/agents/requirements.txt
# The source package has the reader. The wheel would bring the Claude Code program with it.
if [[ ! -d $cache/$sdk ]]; then
    "${pip[@]}" download --no-deps --no-binary claude-agent-sdk --dest "$cache/sdist" "${sdk/-/==}"
    tar --extract --file "$cache/sdist/$sdk.tar.gz" --directory "$cache"
fi

cargo build --locked --release --quiet
binary=$(realpath "${CARGO_TARGET_DIR:-target}/release/tcompact")

# With no network but loopback, the agents can reach nothing except the mock.
isolated() {
    local as_root=()
    ((EUID == 0)) || as_root=(--map-root-user)
    env -i PATH="$tools:/usr/sbin:/usr/bin:/sbin:/bin" PYTHONPATH="$cache/$sdk/src" \
        unshare --net "${as_root[@]}" sh -c 'ip link set lo up && exec "$@"' sh \
        "$cache/venv/bin/python" -u "$@"
}
isolated .ci/real.d/agents/install.py "$binary"
isolated .ci/real.d/agents/takeover.py "$binary"
isolated .ci/real.d/agents/resume.py "$binary" "$corpus"
isolated .ci/real.d/agents/rollouts.py "$binary"
isolated .ci/real.d/agents/watch.py "$binary"
isolated .ci/real.d/agents/claude_reader.py "$binary" "$corpus"
