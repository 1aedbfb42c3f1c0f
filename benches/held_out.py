"""Writes the probes of docs/quality.md that nothing was tuned on, for `tcompact eval`.

Usage: held_out.py CORPUS > probes.jsonl, with tcompact on the PATH.

held_out.jsonl beside this script has the model-labelled facts of eight runs. It holds no text of
the corpus: a quote is its first letters, its length and a hash, and is looked up in its run.
"""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

KEYS = ("role", "content", "tool_calls", "tool_call_id")


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield " ".join(value.split())
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def text_of(messages: list[dict[str, Any]]) -> str:
    texts: list[str] = []
    for message in messages:
        texts += strings(message.get("content"))
        for call in message.get("tool_calls") or []:
            arguments = call["function"]["arguments"]
            with suppress(ValueError):
                arguments = json.loads(arguments)
            texts += strings(arguments)
    return "\n".join(texts)


def quote_in(text: str, start: str, length: int, digest: str) -> str:
    at = text.find(start)
    while at >= 0:
        quote = text[at : at + length]
        if hashlib.sha256(quote.encode()).hexdigest().startswith(digest):
            return quote
        at = text.find(start, at + 1)
    sys.exit(f"no quote that starts with {start!r}: is this the same corpus?")


def past_of(path: Path, line: int, cut: int) -> list[dict[str, Any]]:
    """The run's first messages. Its system prompt is left out, as it is never shortened."""
    command = ["tcompact", "compact", str(path), "--to=openai", "--target=100m", "-q"]
    rows = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
    messages = json.loads(rows[line - 1])["messages"]
    said = [one for one in messages if one["role"] not in ("system", "developer")]
    return [{key: one[key] for key in KEYS if key in one} for one in said[:cut]]


def main(corpus: Path) -> None:
    for row in Path(__file__).with_suffix(".jsonl").read_bytes().splitlines():
        run = json.loads(row)
        messages = past_of(corpus / run["file"], run["line"], run["cut"])
        text = text_of(messages)
        for probe in run["probes"]:
            probe["evidence"] = [quote_in(text, *quote) for quote in probe["evidence"]]
        print(json.dumps({"messages": messages, "probes": run["probes"]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
