"""Reads compacted Claude Code sessions back with the reader of claude-agent-sdk.

Usage: claude_reader.py TCOMPACT CORPUS
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from claude_agent_sdk import get_session_messages

Json = dict[str, Any]

SESSION = "00000000-0000-4000-8000-000000000001"


def blocks_of(session: str) -> list[Json]:
    """The content blocks that the reader finds, each with its role."""
    blocks: list[Json] = []
    for found in get_session_messages(session):
        content = found.message["content"]
        listed = (
            [{"type": "text", "text": content}] if isinstance(content, str) else content
        )
        blocks.extend({**block, "role": found.type} for block in listed)
    return blocks


def unpaired(blocks: list[Json]) -> set[str]:
    calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
    results = [
        block["tool_use_id"] for block in blocks if block["type"] == "tool_result"
    ]
    assert len(set(calls)) == len(calls) and len(set(results)) == len(results)
    return set(calls) ^ set(results)


def user_texts(blocks: list[Json]) -> list[str]:
    return [
        it["text"] for it in blocks if it["role"] == "user" and it["type"] == "text"
    ]


def ending(blocks: list[Json]) -> list[Json | str]:
    """The last text or call of the model, and all after it, with results by their ids."""
    blocks = [block for block in blocks if "thinking" not in block["type"]]
    last = max(at for at, block in enumerate(blocks) if block["role"] == "assistant")
    return [block.get("tool_use_id", block) for block in blocks[last:]]


def check(source: Path, home: Path, way: str, target: str) -> bool:
    """Whether there was a compacted session to check."""
    os.environ["CLAUDE_CONFIG_DIR"] = str(home)
    path = home / "projects" / "project" / f"{SESSION}.jsonl"
    path.parent.mkdir(parents=True)
    path.write_bytes(source.read_bytes())
    before = blocks_of(SESSION)
    if not before:
        # The reader shows nothing of a sub-agent's file.
        return False
    command = [
        sys.argv[1],
        "compact",
        "--session",
        SESSION,
        way,
        "--target",
        target,
        "-q",
    ]
    environment = {"HOME": str(home), "CLAUDE_CONFIG_DIR": str(home)}
    output = subprocess.check_output([*command, "--report", "-"], env=environment)
    report = json.loads(output)
    if report["status"] == "unchanged":
        return False

    after = blocks_of(report.get("resume_command", SESSION).split()[-1])
    said = "\n".join(user_texts(after))
    prompts = [
        text for text in user_texts(before) if not text.startswith(("<", "[Request"))
    ]
    assert len(json.dumps(after)) < len(json.dumps(before))
    assert all(prompt in said for prompt in prompts[:1] + prompts[-1:])
    assert unpaired(after) <= unpaired(before)
    assert ending(after) == ending(before)
    has_block = any(edit["action"] == "folded" for edit in report["edits"])
    assert ("[tcompact:v1 block b1" in said) == has_block
    return True


def main() -> None:
    checked = 0
    for source in sorted((Path(sys.argv[2]) / "claude-code").glob("*.jsonl")):
        for way in ("--fork", "--in-place"):
            for target in ("50%", "25%", "10%"):
                with tempfile.TemporaryDirectory() as home:
                    try:
                        checked += check(source, Path(home), way, target)
                    except AssertionError as error:
                        raise AssertionError(
                            f"{source.name}, {way}, {target}"
                        ) from error
    assert checked > 0
    print(f"claude-code: {checked} compacted sessions were read back")


if __name__ == "__main__":
    main()
