"""The Python peer: trim.py INPUT OUTPUT cuts each row to a quarter with trim_messages.

It is written to be quick: each message is counted once, and the rows that are kept are
the parsed originals, not converted back. It prints the tokens that it counted.
"""

import json
import sys
from typing import Any

import tiktoken
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
    trim_messages,
)

ENCODING = tiktoken.get_encoding("o200k_base")
MESSAGE_OVERHEAD = 3

Json = dict[str, Any]


def count(message: Json) -> int:
    content = message.get("content") or []
    texts = [content] if isinstance(content, str) else [p.get("text") for p in content]
    texts.append(message.get("reasoning_content"))
    for call in message.get("tool_calls") or []:
        function = call.get("function", call)
        texts += [function.get(key) for key in ("name", "tool_name", "arguments")]
    tokens = (len(ENCODING.encode_ordinary(t)) for t in texts if isinstance(t, str))
    return MESSAGE_OVERHEAD + sum(tokens)


def convert(index: int, message: Json) -> BaseMessage:
    """LangChain's own converter refuses some of the keys that agents add."""
    fields = {"content": message.get("content") or "", "id": str(index)}
    if message["role"] == "tool":
        return ToolMessage(tool_call_id=message.get("tool_call_id", ""), **fields)
    kinds = {"system": SystemMessage, "assistant": AIMessage}
    return kinds.get(message["role"], HumanMessage)(**fields)


def trim(row: Json) -> int:
    originals = row["messages"]
    sizes = {str(index): count(message) for index, message in enumerate(originals)}
    total = sum(sizes.values())
    kept = trim_messages(
        [convert(index, message) for index, message in enumerate(originals)],
        max_tokens=total // 4,
        token_counter=lambda messages: sum(sizes[message.id] for message in messages),
        strategy="last",
        include_system=True,
        start_on=("human", "ai"),
    )
    row["messages"] = [originals[int(message.id)] for message in kept]
    return total


def main(source: str, destination: str) -> None:
    tokens = 0
    with (
        open(source, encoding="utf-8") as lines,
        open(destination, "w", encoding="utf-8") as output,
    ):
        for line in lines:
            row = json.loads(line)
            tokens += trim(row)
            output.write(json.dumps(row) + "\n")
    print(tokens)


if __name__ == "__main__":
    main(*sys.argv[1:])
