#!/usr/bin/env bash
# Runs docs/spark_job.py and docs/spark_dataframe.py on Spark in local mode, and compares them with
# a plain run. Needs Java 17. Run from the repository root.
set -euo pipefail
source .ci/real.d/python/wheel.bash

corpus=${TCOMPACT_CORPUS:-../shared/corpus}
venv=$PWD/.ci/cache/spark/venv
docs=$PWD/docs
binary=$venv/bin/tcompact

[ -x "$venv/bin/pip" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --disable-pip-version-check \
    --requirement .ci/real.d/spark/requirements.txt

work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
wheel_into "$work/dist"
"$venv/bin/pip" install --quiet --no-index --force-reinstall "$work"/dist/*.whl
cat "$corpus"/openai-chat/{ms-agent,swe,tau-}*.jsonl "$corpus"/openai-text-tools/swe*.jsonl \
    >"$work/in.jsonl"
cd "$work"

# expect CODE COMMAND...
expect() {
    local code=0
    "${@:2}" >log 2>&1 || code=$?
    if [[ $code != "$1" ]]; then
        tail -n 40 log >&2
        echo "${*:2} exited with $code, not $1" >&2
        exit 1
    fi
}

# submit JOB ARGUMENT...
submit() {
    PATH=$venv/bin:$PATH SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost \
        spark-submit --master 'local[2]' --conf spark.ui.enabled=false \
        --conf spark.driver.host=127.0.0.1 --conf spark.driver.bindAddress=127.0.0.1 \
        --conf spark.tcompact.binary="$binary" "$docs/$1" "${@:2}"
}

# The lines of reports, less where and how quickly they were made.
essence() {
    python3 -c '
import json, sys
for report in map(json.loads, sys.stdin):
    stages = [stage | {"duration_ms": 0} for stage in report["stages"]]
    print(json.dumps(report | {"source": "", "line": 0, "stages": stages}))'
}

# Some rows cannot fit this target. That must fail the job's exit code, but none of its tasks.
expect 1 "$binary" compact in.jsonl -o plain.jsonl --target 2500 --no-config
expect 1 submit spark_job.py in.jsonl out --target 2500 --no-config
test -s out/rows/part-00001
cat out/rows/part-* | cmp - plain.jsonl
essence <plain.report.ndjson >expected
cat out/reports/part-* | essence | cmp - expected
grep --quiet '"compacted"' expected
echo "$(wc -l <expected) rows and their reports are those of a plain run"

{ head -n 2 in.jsonl && echo '{"messages": ['; } >torn.jsonl
expect 1 submit spark_job.py torn.jsonl torn --target 25% --no-config
grep --quiet 'RuntimeError: tcompact exited with 2.*cut short' log
test ! -e torn/rows/_SUCCESS
echo "a torn row fails its task"

expect 0 submit spark_dataframe.py in.jsonl frame 2500
# column NAME
column() {
    "$venv/bin/python" -c '
import sys, pyarrow.parquet
print(*pyarrow.parquet.read_table("frame")[sys.argv[1]].to_pylist(), sep="\n")' "$1"
}
column value | sort | cmp - <(sort plain.jsonl)
column report | essence | sort | cmp - <(sort expected)
echo "the module gives the same rows and reports in a DataFrame"
