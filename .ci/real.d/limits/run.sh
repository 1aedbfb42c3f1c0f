#!/usr/bin/env bash
# Inputs that are too large or too deep, under caps on memory and time. Run from the repository root.
set -euo pipefail

cargo build --locked --release --quiet
binary=$(realpath "${CARGO_TARGET_DIR:-target}/release/tcompact")
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"

# ends CODE WORDS MEGABYTES SECONDS ARGUMENT...
ends() {
    local code=0 started=${EPOCHREALTIME/./}
    (ulimit -d $(($3 * 1000)) && timeout "$4" "$binary" compact "${@:5}" --no-config -j2 -o out.jsonl) \
        2>log || code=$?
    if [[ $code != "$1" ]] || ! grep --quiet -- "$2" log; then
        cut -c -300 log >&2
        echo "${*:5} exited with $code, not $1" >&2
        exit 1
    fi
    echo "${*:5}: exit $code within $3 MB, in $(((${EPOCHREALTIME/./} - started) / 1000)) ms"
}

python3 - <<'PYTHON'
import gzip

opening = b'{"messages":[{"role":"user","content":"'
with open("endless.jsonl.gz", "wb") as file:
    file.write(gzip.compress(opening) + gzip.compress(b"a" * 10**7) * 2_000)
with open("session.jsonl", "wb") as file:
    file.write(b'{"role":"user","content":"Hello."}\n')
    file.truncate(3 * 10**9)
deep = b"[" * 10**7 + b"]" * 10**7
open("deep.jsonl", "wb").write(opening + b'Hello."}],"meta":' + deep + b"}\n")
open("unclosed.jsonl", "wb").write(opening + b'Hello."}],"meta":' + b"[" * 10**7)
pair = b'{"role":"user","content":"Question %d?"},{"role":"assistant","content":"Answer %d."}'
for name, pairs in [("short.jsonl", 200_000), ("too-many.jsonl", 600_000)]:
    messages = b",".join(pair % (number, number) for number in range(pairs))
    open(name, "wb").write(b'{"messages":[' + messages + b"]}\n")
PYTHON

ends 0 '1 compacted' $(($(stat --format=%s short.jsonl) / 100000)) 20 short.jsonl --target=8k
ends 2 'over 1,000,000 messages' 300 10 too-many.jsonl
ends 2 'raise --max-bytes' 2500 20 endless.jsonl.gz
ends 2 'raise --max-bytes' 300 5 endless.jsonl.gz --max-bytes=10MB
ends 2 'does not fit in memory' 300 20 endless.jsonl.gz
ends 2 'raise --max-bytes' 100 2 session.jsonl
ends 0 '1 unchanged' 300 10 deep.jsonl
ends 2 'cut short' 300 10 unclosed.jsonl
