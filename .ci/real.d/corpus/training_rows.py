"""Reads the corpus's sessions by itself, and compares them with their training rows.

Every word that a person typed must be user text in the rows, and each response that is trained on
must be one that the model wrote. Usage: training_rows.py TCOMPACT CORPUS
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
# What a person typed, what the model wrote, or what only looks like that.
Entry = tuple[str, str]
HARNESS = re.compile(
    r"\s*(<|\[Request interrupted|# AGENTS.md|Caveat:|Another language)"
)
REFUSAL = re.compile(
    r"the user said:\n(.*?)(\n\nNote: The user's|<system-reminder>|$)", re.DOTALL
)


def records_of(path: Path) -> list[Record]:
    found = []
    for line in path.read_bytes().splitlines():
        try:
            found.append(json.loads(line))
        except ValueError:
            continue
    return found


def text_of(content: Any) -> Iterator[str]:
    for part in [{"text": content}] if isinstance(content, str) else content or []:
        if isinstance(part.get("text"), str):
            yield part["text"]


def last_branch(records: list[Record], own: str, parents: list[str]) -> list[Record]:
    """The records that lead to the last message. Old files are one list, with no links."""
    by_id = {record[own]: record for record in records if own in record}
    linked = [one for one in by_id.values() if "message" in one]
    branch: list[Record] = []
    record = linked[-1] if linked else None
    while record is not None:
        branch.append(record)
        ids = list(by_id)
        earlier = [
            one for one in ids[: ids.index(record[own])] if "message" in by_id[one]
        ]
        del by_id[record[own]]
        parent = next(filter(None, map(record.get, parents)), None)
        # A compaction may name a record that was never saved.
        is_lost = parent not in by_id and record.get("subtype") == "compact_boundary"
        record = by_id.get(earlier[-1] if is_lost and earlier else parent)
    return branch[::-1] or records


def claude_code(records: list[Record]) -> Iterator[Entry]:
    main = [one for one in records if not one.get("isSidechain")] or records
    for record in last_branch(main, "uuid", ["parentUuid", "logicalParentUuid"]):
        message, attached = record.get("message", {}), record.get("attachment", {})
        content = message.get("content")
        if attached.get("type") == "queued_command" and "origin" not in attached:
            yield from (("typed", text) for text in text_of(attached["prompt"]))
        elif message.get("role") == "assistant":
            kind = "harness" if message.get("model") == "<synthetic>" else "model"
            yield from ((kind, text) for text in [*text_of(content), ""])
        elif not (record.get("isMeta") or record.get("isCompactSummary")):
            for text in text_of(content):
                arguments = re.search(
                    "<command-args>(.*)</command-args>", text, re.DOTALL
                )
                yield "typed", arguments[1] if arguments else text
            for part in content if isinstance(content, list) else []:
                result = "".join(text_of(part.get("content")))
                if result.startswith("The user ") and (
                    reason := REFUSAL.search(result)
                ):
                    yield "typed", reason[1]


def codex(records: list[Record]) -> Iterator[Entry]:
    for record in records:
        item = record.get("payload", record)
        if record.get("type") == "event_msg":
            continue
        if item.get("role") == "user":
            yield from (("typed", text) for text in text_of(item["content"]))
        elif item.get("role") == "assistant" or "arguments" in item or "input" in item:
            yield from (("model", text) for text in [*text_of(item.get("content")), ""])


def pi(records: list[Record]) -> Iterator[Entry]:
    for record in last_branch(records[1:], "id", ["parentId"]):
        message = record.get("message", {})
        texts = list(text_of(message.get("content")))
        if message.get("role") == "user":
            yield from (("typed", text) for text in texts)
        elif message.get("role") == "assistant":
            is_whole = message.get("stopReason") not in ("error", "aborted")
            yield from (
                ("model" if is_whole else "harness", text) for text in [*texts, ""]
            )


def flat(text: str) -> str:
    return "".join(text.split())


def faults_in(path: Path, entries: list[Entry]) -> Iterator[str]:
    command = [sys.argv[1], "compact", str(path), "--to=openai", "--for=training"]
    command += ["--split", "--target=64k", "--no-config", "--quiet"]
    output = subprocess.run(command, capture_output=True, check=False).stdout
    messages = [
        one for row in output.splitlines() for one in json.loads(row)["messages"]
    ]
    user_text = flat(
        "".join(one["content"] for one in messages if one["role"] == "user")
    )
    # No response answers what was typed after the last one.
    answered = max(
        (at for at, (kind, _) in enumerate(entries) if kind == "model"), default=0
    )
    for kind, text in entries[:answered]:
        if kind == "typed" and not HARNESS.match(text):
            COUNTS["prompts"] += 1
            if flat(text) not in user_text:
                yield f"{path.name}: a prompt is missing: {text[:60]!r}"
    written = flat("".join(text for kind, text in entries if kind == "model"))
    for message in messages:
        if message["role"] == "assistant" and message.get("weight") != 0:
            COUNTS["responses"] += 1
            if any(
                flat(one) not in written for one in message["content"].split("\n\n")
            ):
                yield f"{path.name}: not the model's: {message['content'][:60]!r}"


COUNTS = {"prompts": 0, "responses": 0}
faults = [
    fault
    for folder, read in [("claude-code", claude_code), ("codex", codex), ("pi", pi)]
    for path in sorted(Path(sys.argv[2], folder).glob("*.jsonl"))
    for fault in faults_in(path, list(read(records_of(path))))
]
print(COUNTS)
sys.exit("\n".join(faults) or None)
