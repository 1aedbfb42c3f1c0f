"""Check the schemas against what tcompact writes and what it accepts.

Usage: validate.py TCOMPACT CORPUS
"""

import json
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator

RUNS = [
    "--target=4k",
    "--window=20k --chain=mask,truncate",
    "--to=openai --for=training --split --target=16k --rejects=unused",
    "--target=64k --llm-command=false --no-cache",
]
CONFIGS: list[dict[str, Any]] = [
    {"target": "25%", "max_context_tokens": "1m", "compact_at_pct": "90%"},
    {"compaction_scope": {"FixedCount": 3}, "idle_compact_after_seconds": "30m"},
    {"targt": 1},
    {"purpose": "fun"},
    {"keep_first_turns": -1},
    {"when": ["sometimes"]},
]


def run(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.argv[1], *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def validator(name: str) -> Draft202012Validator:
    schema = json.loads(run("schema", name).stdout)
    Draft202012Validator.check_schema(schema)
    # The published schema allows later fields; here every field must be described.
    return Draft202012Validator(schema | {"additionalProperties": False})


def main() -> None:
    reports, lines = validator("report"), 0
    for flags in RUNS:
        always = ["--dry-run", "--output=unused/", "--report=-", "--no-config"]
        report = run("compact", sys.argv[2], *always, *flags.split())
        if not report.stdout:
            sys.exit(report.stderr)
        for line in report.stdout.splitlines():
            reports.validate(json.loads(line))
            lines += 1
    print(f"{lines} report lines are valid")

    configs = validator("config")
    printed = run("config", "--no-config").stdout
    configs.validate(tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", printed)))
    with tempfile.TemporaryDirectory() as work:
        path = Path(work, "config.json")
        for config in CONFIGS:
            path.write_text(json.dumps(config))
            loads = run("config", f"--config={path}").returncode == 0
            if loads != configs.is_valid(config):
                sys.exit(f"the schema and tcompact disagree on {config}")
    print("the config schema agrees with tcompact")


if __name__ == "__main__":
    main()
