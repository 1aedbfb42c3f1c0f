"""Compacts a Parquet file of 2 GB, and the same text as JSON lines.

    python benches/parquet_size.py target/release/tcompact path/to/corpus [GB]

It needs pyarrow, GNU time, and five times that size free in the temporary folder.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

# What datasets aims at.
GROUP_BYTES = 100e6


def rows_of(corpus: Path) -> list[dict[str, Any]]:
    """The OpenAI rows, with the keys that a dataset would keep."""

    def message(own: dict[str, Any]) -> dict[str, Any]:
        content = own.get("content")
        if isinstance(content, list):
            content = "\n".join(part.get("text", "") for part in content)
        calls = [
            {"id": call["id"], "function": call["function"]}
            for call in own.get("tool_calls") or []
            if "function" in call
        ]
        made = {"role": own["role"], "content": content, "tool_calls": calls}
        made["tool_call_id"] = own.get("tool_call_id")
        return {key: value for key, value in made.items() if value}

    lines = (
        line for path in sorted(corpus.glob("openai-chat/*")) for line in path.open()
    )
    lists = (json.loads(line).get("messages") for line in lines)
    return [{"messages": [message(own) for own in each]} for each in lists if each]


def measure(binary: str, path: Path) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    output = path.with_stem("out")
    command = [
        binary,
        "compact",
        str(path),
        "-o",
        str(output),
        "-t25%",
        "-q",
        "--no-config",
    ]
    timed = ["time", "--format=%e %M", "--output=/dev/stdout", *command]
    seconds, kibibytes = subprocess.check_output(timed, text=True).split()
    output.unlink()
    return float(seconds), int(kibibytes) * 1024 / 1e6


def main() -> None:
    binary, rows = sys.argv[1], rows_of(Path(sys.argv[2]))
    size = float(sys.argv[3]) * 1e9 if sys.argv[3:] else 2e9
    rows *= int(GROUP_BYTES / pa.Table.from_pylist(rows).nbytes)
    group = pa.Table.from_pylist(rows)
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    with tempfile.TemporaryDirectory() as folder:
        table, lines = Path(folder, "in.parquet"), Path(folder, "in.jsonl")
        with pq.ParquetWriter(table, group.schema) as writer, lines.open("w") as file:
            while table.stat().st_size < size:
                writer.write_table(group)
                file.write(text)
        results = [measure(binary, path) for path in (lines, table)]
        for path, (seconds, peak) in zip((lines, table), results):
            print(
                f"{path.name}: {path.stat().st_size / 1e9:.1f} GB, {seconds} s, {peak:.0f} MB"
            )
    print(
        f"Parquet runs at {results[0][0] / results[1][0]:.2f} of the speed of JSON lines"
    )


main()
