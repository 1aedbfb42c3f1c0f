#!/usr/bin/env bash
# Installs the wheel with no Rust on the path, and the last commit from a git URL, each into a fresh
# environment outside the checkout, and runs tests/python in both. Run from the repository root.
set -euo pipefail
source .ci/real.d/python/wheel.bash

root=$PWD
TCOMPACT_CORPUS=$(realpath "${TCOMPACT_CORPUS:-../shared/corpus}")
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT

# Only the tools and the peers are shared between runs.
peers=$root/.ci/cache/python/peers
[ -x "$peers/bin/pip" ] || python3 -m venv "$peers"
"$peers/bin/pip" install --quiet --requirement .ci/real.d/python/requirements.txt
packages='import sysconfig; print(sysconfig.get_path("purelib"))'

cargo clippy --locked --quiet --features python -- --deny warnings
"$peers/bin/ruff" check --no-cache --quiet src/python
"$peers/bin/ruff" format --no-cache --quiet --check src/python
wheel_into "$work/dist"
wheel=$(echo "$work"/dist/tcompact-*-abi3-*.whl)
cp --recursive fixtures "$work"
mkdir "$work/home" "$work/system"
ln --symbolic /bin/sh "$work/system"
cd "$work"

# inside ENVIRONMENT COMMAND...
inside() {
    env -i HOME="$work/home" PATH="$work/$1/bin:$work/system" PYTHONDONTWRITEBYTECODE=1 \
        TCOMPACT_CORPUS="$TCOMPACT_CORPUS" "${@:2}"
}

passes() {
    inside "$1" tcompact compact fixtures -o "$1/small" --target 2k --quiet
    inside "$1" tcompact check "$1/small" --target 2k --quiet
    inside "$1" python -c 'import tcompact'
    "$peers/bin/python" -c "$packages" >"$("$1/bin/python" -c "$packages")/peers.pth"
    inside "$1" python -m pytest --quiet -p no:cacheprovider "$root/tests/python"
    echo "$1: the command and the module work"
}

python3 -m venv from-wheel
inside from-wheel pip install --quiet --no-index --disable-pip-version-check "$wheel"
passes from-wheel

# The examples in the manual of each release that had a module, on that release's fixtures.
while read -r release; do
    git -C "$root" cat-file -e "$release:docs/python.md" 2>/dev/null || continue
    mkdir "$release"
    git -C "$root" archive "$release" docs/python.md fixtures | tar --extract --directory "$release"
    sed --quiet '/^```python$/,/^```$/{/^```/!p}' "$release/docs/python.md" >"$release/examples.py"
    (cd "$release" && inside from-wheel python examples.py </dev/null)
    echo "$release: the examples of its manual still run"
done <"$root/.ci/real.d/releases/commits.txt"

python3 -m venv from-git
# This differs only in where the source comes from, so it need not be optimised.
MATURIN_PEP517_ARGS="--profile dev" \
    from-git/bin/pip install --quiet "git+file://$root@$(git -C "$root" rev-parse HEAD)"
passes from-git
