"""Scores LangChain's trim_messages, alone and after blanking old outputs, by the facts kept.

Usage: peer_facts.py PROBES, with process/requirements.txt installed. It prints the figures of
docs/quality.md.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any

from langchain_core.messages import trim_messages

trim = import_module("process.trim")
Message = dict[str, Any]
# The peer's count differs a little from ours, and it gets the benefit of that.
SLACK = 1.02


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def text_of(message: Message) -> Iterator[str]:
    yield from strings([message.get("content"), message.get("reasoning_content")])
    for call in message.get("tool_calls") or []:
        arguments = call.get("function", call).get("arguments")
        with suppress(TypeError, ValueError):
            arguments = json.loads(arguments)
        yield from strings(arguments)


def kept_text(original: list[Message], share: float, blanks: bool) -> str:
    """What is left at `share` of the size. A result that misses its budget has nothing."""
    messages = [dict(message) for message in original]
    sizes = [trim.count(message) for message in messages]
    budget = int(sum(sizes) * share)
    for index, message in enumerate(messages):
        if blanks and message["role"] == "tool" and sum(sizes) > budget:
            message["content"] = "[cleared]"
            sizes[index] = trim.count(message)
    kept = trim_messages(
        [trim.convert(index, message) for index, message in enumerate(messages)],
        max_tokens=budget,
        token_counter=lambda some: sum(sizes[int(it.id)] for it in some),
        strategy="last",
        include_system=True,
        start_on=("human", "ai"),
    )
    indices = [int(message.id) for message in kept]
    if sum(sizes[index] for index in indices) > budget * SLACK:
        return ""
    return flat(" ".join(text for at in indices for text in text_of(messages[at])))


def flat(text: str) -> str:
    return " ".join(text.split())


def main(path: str) -> None:
    with open(path, encoding="utf-8") as lines:
        runs = [json.loads(line) for line in lines]
    for name, blanks in [("trim_messages", False), ("Blanking first", True)]:
        for share in (0.5, 0.25, 0.1):
            found = []
            for run in runs:
                text = kept_text(run["messages"], share, blanks)
                for probe in run["probes"]:
                    found.append(any(flat(it) in text for it in probe["evidence"]))
            print(
                f"{name} at {share:.0%}: {sum(found) / len(found):.0%} of {len(found)}"
            )


if __name__ == "__main__":
    main(sys.argv[1])
