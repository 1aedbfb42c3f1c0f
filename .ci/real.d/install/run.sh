#!/usr/bin/env bash
# Installs the last commit from a clone, from a git URL and from its package, and uses each binary
# in an empty folder. Then builds a program on the library alone. Run from the repository root.
set -euo pipefail

root=$PWD
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
# The dependencies are built once for all.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
git clone --quiet . "$work/clone"
cd "$work"
(cd clone && cargo package --locked --quiet --no-verify)
tar --extract --file "$CARGO_TARGET_DIR"/package/tcompact-*.crate

# installs NAME FLAG...
installs() {
    cargo install --locked --quiet --root "$work/$1" "${@:2}"
    mkdir "$1/empty"
    (
        cd "$1/empty"
        tcompact() { env -i HOME="$work/home" "$work/$name/bin/tcompact" "$@"; }
        tcompact compact -o short.jsonl --target 2k --quiet <"$root/fixtures/openai.jsonl"
        tcompact check short.jsonl --target 2k --quiet
        tcompact report short.report.ndjson --html short.html 2>&1 | grep --quiet compacted
    )
    echo "$1: installed, and compacts"
}
name=from-clone && installs $name --path clone
# These differ only in where the source comes from, so they need not be optimised.
name=from-git && installs $name --debug --git "file://$work/clone" tcompact
name=from-package && installs $name --debug --path tcompact-*/

cargo new --quiet --vcs none user
cd user
cargo add --quiet --path ../tcompact-*/ --no-default-features
cat >src/main.rs <<'RUST'
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = tcompact::Engine::new(tcompact::CompactionConfig::parse("target = '2k'")?)?;
    let report = engine.compact(std::io::read_to_string(std::io::stdin())?.as_bytes())?.report;
    assert_eq!(report.status, tcompact::Status::Compacted);
    Ok(())
}
RUST
cargo run --quiet <"$root/fixtures/anthropic.jsonl"
if cargo tree --edges normal --prefix none | grep -E '^(clap|indicatif|ureq|tokenizers|notify) '; then
    echo "the library brings the command's dependencies" >&2
    exit 1
fi
echo "a program uses the library without the command's dependencies"
