# What the release scripts and the action must agree on. All of them keep to bash 3.2 and to flags
# that BSD tools have, since they also run on macOS and in Git Bash.

# On Windows the script's own path may have backslashes.
root=$(cd "$(dirname "${BASH_SOURCE[0]//\\//}")/../.." && pwd)
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml" | head -n 1)

fail() {
    echo "error: $*" >&2
    exit 2
}

# Of standard input, because the tools differ in how they print a file's name.
sha256() {
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

# A hash of all that goes into the binary. A version does not tell that, as later commits have it too.
source_hash() (
    cd "$root" || exit
    files=$(find Cargo.toml Cargo.lock build.rs docs/schemas src -path src/python -prune \
        -o -type f -print | LC_ALL=C sort)
    {
        echo "$files"
        echo "$files" | tr '\n' '\0' | xargs -0 cat
    } | sha256
)
