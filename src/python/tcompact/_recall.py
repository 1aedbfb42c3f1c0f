"""Looking up what a compaction removed, for a program's own agent."""

import json
from typing import Any

from . import _native
from ._compactor import Row
from ._rows import Encoded


def recall(
    original: Row,
    query: str | None = None,
    *,
    compacted: Row | None = None,
    turn: int | str | None = None,
    block: str | None = None,
    role: str | None = None,
    max_tokens: int = 2000,
) -> str:
    """Text from before a compaction, ready to be the result of a tool.

    If nothing is found, it is one line in brackets that says so.

    Args:
        original: The transcript with all that was ever said, in any format.
        query: A question, or words to search for.
        compacted: What the model has now. A search skips what that shows.
        turn: Only these turns, as in 17 or "17-20".
        block: Only the turns of this block of `compacted`, as in "b2".
        role: Only "user", "assistant" or "tool" text.
        max_tokens: The most to give, by o200k_base.

    Raises:
        ValueError: A row is no transcript, or the request is at fault. The message
            says what to do.
    """
    if max_tokens < 1:
        raise ValueError(f"max_tokens is {max_tokens}; give at least 1")
    arguments = {"query": query, "turn": turn, "block": block, "role": role}
    shown = None if compacted is None else Encoded(compacted).json
    return _native.recall(
        Encoded(original).json, shown, json.dumps(arguments), max_tokens
    )


def recall_tool_schema() -> dict[str, Any]:
    """The "name", "description" and "parameters" of a tool that `recall` answers.

    The parameters are a JSON schema, and are keyword arguments of `recall`.
    """
    schema: dict[str, Any] = json.loads(_native.recall_tool_schema())
    return schema
