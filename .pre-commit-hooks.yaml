# `language: rust` would ignore Cargo.lock, and so build a pinned revision from whichever
# dependencies are newest that day. The Python package is built with --locked, and has the command.
- id: tcompact
  name: tcompact
  description: Check LLM transcripts. The first run builds tcompact, which takes minutes.
  language: python
  entry: tcompact check
  files: &transcripts (?i)\.(jsonl|ndjson|traj|json|parquet)(\.(gz|zst))?$
  # It has threads of its own, and one run gives one summary.
  require_serial: true

- id: tcompact-system
  name: tcompact
  description: Check LLM transcripts, with the tcompact on the PATH.
  language: system
  entry: tcompact check
  files: *transcripts
  require_serial: true
