#!/usr/bin/env bash
# The ways that tcompact reaches a pipeline: a release, the action, the hook of pre-commit, and the
# formats of `check`. It needs micromamba and npm. Run from the repository root.
set -euo pipefail

root=$PWD
here=$root/.ci/real.d/delivery
cache=$root/.ci/cache/delivery
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1

[ -x "$cache/tools/bin/actionlint" ] || micromamba create --yes --quiet --prefix "$cache/tools" \
    -c conda-forge actionlint=1.7.12 shellcheck=0.11.0
[ -x "$cache/venv/bin/pip" ] || python3 -m venv "$cache/venv"
"$cache/venv/bin/pip" install --quiet --requirement "$here/requirements.txt"
# Microsoft ships the schema of SARIF 2.1.0 in this package.
sarif_schema=$cache/package/lib/schemas/sarif-2.1.0-rtm.5.json
[ -f "$sarif_schema" ] ||
    (cd "$cache" && tar --extract --file "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)")
export PATH=$cache/tools/bin:$cache/venv/bin:$PATH

# example WORD prints the YAML block of the guide that has WORD.
example() {
    awk -v word="$1" '/^```/ { if (index(block, word)) printf "%s", block; block = ""; on = /yaml/; next }
        on { block = block $0 "\n" }' docs/ci.md | grep ''
}

actionlint
shellcheck --external-sources --source-path SCRIPTDIR .ci/action/*.sh .ci/release/*.sh
check-jsonschema --quiet --builtin-schema vendor.github-actions action.yml
example codequality >"$work/gitlab-ci.yml"
check-jsonschema --quiet --builtin-schema vendor.gitlab-ci "$work/gitlab-ci.yml"
pre-commit validate-manifest .pre-commit-hooks.yaml
echo "the workflows, the action, the hooks and the GitLab example pass their linters"

release=$work/release
bash .ci/release/archive.sh "$release"
# The same environment as in `.ci/real python`, so that they share one build.
maturin=$root/.ci/cache/python/build
[ -x "$maturin/bin/pip" ] || python3 -m venv "$maturin"
"$maturin/bin/pip" install --quiet --requirement .ci/release/requirements.txt
PATH=$maturin/bin:$PATH bash .ci/release/wheel.sh "$release"
bash .ci/release/checksums.sh "$release"
(cd "$release" && sha256sum --check --strict SHA256SUMS)

prefix=$work/prefix
mkdir "$prefix"
tar --extract --file "$release"/*.tar.gz --strip-components 1 --directory "$prefix"
diff --recursive man "$prefix/share/man/man1"
(source "$prefix/share/bash-completion/completions/tcompact" && complete -p tcompact >/dev/null)
tag=v$("$prefix/bin/tcompact" --version | cut --delimiter ' ' --fields 2)
bash .ci/release/tag.sh "$tag"
if bash .ci/release/tag.sh "$tag.1" 2>/dev/null; then
    echo "a tag that is not the version was accepted" >&2
    exit 1
fi
if grep --only-matching --extended-regexp '\bv[0-9]+\.[0-9]+\.[0-9]+' docs/ci.md docs/install.md |
    grep --invert-match ":$tag$"; then
    echo "the guides name another version than $tag" >&2
    exit 1
fi

python "$here/guides.py" "$prefix"
python "$here/output_formats.py" "$prefix/bin/tcompact" "$sarif_schema"
python "$here/action.py" "$release" "$tag"
example repos: >"$work/pre-commit-config.yaml"
bash "$here/pre-commit.sh" "$work/pre-commit-config.yaml" "$prefix/bin"
