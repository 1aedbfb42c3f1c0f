#!/usr/bin/env bash
# `archive.sh DIR` builds the binary for this machine, and packs it as DIR/tcompact-TARGET.tar.gz.
# The archive is laid out as a prefix such as ~/.local is, so unpacking it there installs it.
set -euo pipefail
source "$(dirname "$0")/common.bash"

mkdir -p "$1"
out=$(cd "$1" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$root"

target=$(rustc -vV | sed -n 's/^host: //p')
program=tcompact
if [[ $target == *-windows-* ]]; then
    program=tcompact.exe
    # Otherwise it needs the Visual C++ runtime, which Windows does not come with.
    export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static"
fi
cargo build --locked --profile dist

name=tcompact-$target
prefix=$work/$name
share=$prefix/share
mkdir -p "$prefix/bin" "$share/man/man1" "$share/doc/tcompact"
cp "${CARGO_TARGET_DIR:-target}/dist/$program" "$prefix/bin"
cp man/*.1 "$share/man/man1"
# The manual's examples use the fixtures.
cp -R README.md CHANGELOG.md LICENSE docs fixtures "$share/doc/tcompact"

# completions SHELL FILE
completions() {
    mkdir -p "$(dirname "$share/$2")"
    "$prefix/bin/$program" completions "$1" >"$share/$2"
}
completions bash bash-completion/completions/tcompact
completions zsh zsh/site-functions/_tcompact
completions fish fish/vendor_completions.d/tcompact.fish
completions powershell powershell/tcompact.ps1
completions elvish elvish/lib/tcompact.elv

# No binary is packed that cannot do the main job on its own system.
cd "$work"
"$prefix/bin/$program" compact "$share/doc/tcompact/fixtures" -o small --target 3k --no-config --quiet
"$prefix/bin/$program" check small --target 3k --no-config --quiet

# Only files are listed, all as root's: unpacked by root, the entry of a folder would change the
# owner and mode of /usr/local/bin.
case $(tar --version) in
*GNU*) owner=(--owner 0 --group 0) ;;
*) owner=(--uid 0 --gid 0 --no-xattrs) ;;
esac
find "$name" -type f | LC_ALL=C sort |
    COPYFILE_DISABLE=1 tar -czf - "${owner[@]}" --numeric-owner -T - >"$out/$name.tar.gz"
echo "$out/$name.tar.gz"
