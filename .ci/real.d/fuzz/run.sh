#!/usr/bin/env bash
# Runs the libFuzzer targets of tests/fuzz for ten minutes each, on the stable toolchain.
# FUZZ_TARGETS and FUZZ_SECONDS choose others. Run from the repository root.
set -euo pipefail

cache=$PWD/.ci/cache/fuzz
host=$(rustc --print host-tuple)
flags="--cfg fuzzing -Cpasses=sancov-module"
for option in level=4 inline-8bit-counters pc-table trace-compares; do
    flags+=" -Cllvm-args=-sanitizer-coverage-$option"
done
RUSTFLAGS=$flags cargo build --quiet --release --manifest-path tests/fuzz/Cargo.toml \
    --target "$host" --target-dir "$cache/target"

mkdir -p "$cache"/{readers,splicer,counter,findings}
for file in fixtures/{openai,anthropic,sharegpt,responses,text-tools}.jsonl; do
    split --lines=1 "$file" "$cache/readers/${file##*/}-"
done
TCOMPACT_SEEDS=$cache/readers cargo test --locked --quiet --test suite fuzz_seeds
# The keys and names that the readers look for.
grep -rhoE '"[A-Za-z_]{2,30}"' src/format | sort -u | sed -E 's/"(.*)"/"\\"\1\\""/' >"$cache/readers.dict"

for target in ${FUZZ_TARGETS:-readers splicer counter}; do
    options=(-max_len=2000 -len_control=20)
    [[ $target == readers ]] && options=(-max_len=60000 "-dict=$cache/readers.dict")
    "$cache/target/$host/release/$target" "$cache/$target" "${options[@]}" -timeout=20 \
        -max_total_time="${FUZZ_SECONDS:-600}" -artifact_prefix="$cache/findings/$target-" \
        2>"$cache/$target.log" || {
        tail -n 40 "$cache/$target.log" >&2
        exit 1
    }
    echo "$target: $(tail -n 1 "$cache/$target.log")"
done
