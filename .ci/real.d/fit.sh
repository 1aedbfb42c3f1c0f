#!/usr/bin/env bash
# Fits the weights of extract again, and scores each run with weights fitted on the others.
set -euo pipefail

export TCOMPACT_PROBES="${TCOMPACT_PROBES:-$PWD/../shared/probes/handover.jsonl}"
cargo test --locked --release --lib fit:: -- --ignored --nocapture
