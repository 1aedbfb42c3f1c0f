#!/usr/bin/env bash
# Runs PREFIX's tcompact with ARGS, annotates, writes the job's summary, and exits as tcompact did.
# Standard output goes to OUTPUT_FILE if that is set.
set -euo pipefail
source "$(dirname "$0")/../release/common.bash"

# GitHub drops a step's summary of more than 1 MiB.
MOST_LINES=200
MOST_LINE_BYTES=1000

# Sets `words` from $1. Spaces and line ends part words, and quotes join them. Nothing is expanded,
# and a backslash is itself, as regular expressions and Windows paths need.
split() {
    local rest=$1 word
    local piece="^([^[:space:]\"']+)|^\"([^\"]*)\"|^'([^']*)'"
    words=()
    while [[ -n $rest ]]; do
        if [[ $rest == [[:space:]]* ]]; then
            rest=${rest:1}
            continue
        fi
        word=
        while [[ $rest =~ $piece ]]; do
            word+=${BASH_REMATCH[1]:-}${BASH_REMATCH[2]:-}${BASH_REMATCH[3]:-}
            rest=${rest:${#BASH_REMATCH[0]}}
        done
        [[ $rest != [\"\']* ]] || fail "args has a quote that is not closed"
        words+=("$word")
    done
}

# Prints the value that `words` give to the flag $1, in either spelling.
value_of() {
    local word previous=
    for word in "${words[@]}"; do
        if [[ $previous == "$1" ]]; then
            printf %s "$word"
            return
        fi
        case $word in
        --) return ;;
        "$1"=*) printf %s "${word#*=}" && return ;;
        esac
        previous=$word
    done
}

has_flag() {
    local word
    for word in "${words[@]}"; do
        if [[ $word == "$1" ]]; then return 0; fi
    done
    return 1
}

writes_files() {
    if has_flag --dry-run; then return 1; fi
    [[ -n $(value_of -o)$(value_of --output) ]] || has_flag --in-place || has_flag --fork
}

# Git Bash would rewrite each argument that looks like a path.
tcompact() {
    MSYS2_ARG_CONV_EXCL='*' "$PREFIX/bin/tcompact" "$@" </dev/null
}

# Turns annotations into lines for a person. Each message starts with its file, line and rule.
as_findings() {
    LC_ALL=C sed -e 's/^::\([a-z]*\)[^:]*::/\1: /' -e 's/%25/%/g'
}

# An indented block of code. Unlike a fence, no text in it can end it, once CR is gone.
as_code() {
    echo
    LC_ALL=C tr '\000-\010\013-\037\177' '?' |
        LC_ALL=C awk -v most=$MOST_LINES -v width=$MOST_LINE_BYTES '
            NR <= most { print "    " substr($0, 1, width) }
            END { if (NR > most) print "\nThe log has " NR - most " more lines." }'
    echo
}

# Prints Markdown for the reports that this run wrote, and fails if there are none.
summary_of_reports() {
    local word file reports=() candidates=("$report")
    # Unless it is named, a report lies beside one of the paths in the arguments.
    if [[ -z $report ]]; then
        for word in "${words[@]}"; do
            word=${word#--output=}
            candidates+=("$(dirname -- "$word")"/*.report.ndjson "$word"/../*.report.ndjson)
        done
    fi
    for file in "${candidates[@]}"; do
        if [[ -f $file && ! $work/started -nt $file ]]; then reports+=("$file"); fi
    done
    [[ ${#reports[@]} -gt 0 ]] && tcompact report --markdown -- "${reports[@]}"
}

echo "$PREFIX/bin" >>"$GITHUB_PATH"
split "$ARGS"
[[ ${#words[@]} -gt 0 ]] || exit 0
command=${words[0]}
work=$(mktemp -d "${RUNNER_TEMP//\\//}/tcompact.XXXXXX")
trap 'rm -rf "$work"' EXIT

annotates=false
if [[ $command == check ]] && ! has_flag --json; then
    format=$(value_of --output-format)
    if [[ ${format:-github} == github ]]; then
        annotates=true
        export TCOMPACT_OUTPUT_FORMAT=github
    fi
elif [[ $command == compact ]]; then
    report=$(value_of --report)
    # Only a run that writes files has a report of its own.
    if [[ -z $report ]] && ! writes_files; then
        report=$work/run.report.ndjson
        words=(compact --report "$report" "${words[@]:1}")
    fi
fi

# The runner obeys `::name::` and `##[name]` in whatever a step prints, which here has users' file
# names and text. So commands are off until a token that nobody can guess. It reads the two streams
# in no fixed order, so only one is used.
exec 2>&1
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"

stdout=${OUTPUT_FILE:-$work/stdout}
mkdir -p -- "$(dirname -- "$stdout")"
touch "$work/started"
code=0
tcompact "${words[@]}" 2>&1 >"$stdout" | tee "$work/stderr" || code=${PIPESTATUS[0]}

: >"$work/annotations"
: >"$work/shown"
if $annotates; then
    LC_ALL=C grep -aE '^::(error|warning|notice)[ :]' <"$stdout" >"$work/annotations" || true
    as_findings <"$work/annotations" >"$work/shown"
elif [[ -z $OUTPUT_FILE ]]; then
    cat "$stdout"
    # What `compact` prints is transcripts.
    [[ $command == compact ]] || cp "$stdout" "$work/shown"
fi

case $code in
0) verdict="passed" ;;
1) verdict="found faults (exit 1)" ;;
*) verdict="could not do all its work (exit $code)" ;;
esac
{
    if [[ $command == compact ]] && summary_of_reports; then
        printf '\n### tcompact %s\n' "$verdict"
    else
        printf '\n## tcompact %s\n' "$verdict"
        printf 'tcompact %s\n' "$ARGS" | as_code
    fi
    as_code <"$work/stderr"
    as_code <"$work/shown"
} >>"$GITHUB_STEP_SUMMARY"

printf '\n::%s::\n' "$token"
cat "$work/annotations"
if [[ $code -ne 0 ]] && ! grep -q '^::error' "$work/annotations"; then
    echo "::error title=tcompact::tcompact $verdict; see the job's summary"
fi
exit "$code"
