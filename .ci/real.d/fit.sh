#!/usr/bin/env bash
# Fits the weights of extract again, and scores each run with weights fitted on the others.
# Also measures how many lost names are recalled, and how well the meter predicts.
set -euo pipefail

export TCOMPACT_PROBES="${TCOMPACT_PROBES:-$PWD/../shared/probes}"
cargo test --locked --features studies --lib -- --include-ignored --nocapture \
    fit:: lost_names:: metering::
