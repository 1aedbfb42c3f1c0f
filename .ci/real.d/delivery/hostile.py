"""Transcripts whose file names and ids try to become commands, markup or escape codes."""

import json
from pathlib import Path

NAMES = [
    "plain.jsonl",
    "a,b=c:d%0A 100% #1?.jsonl",
    "line\n::set-output name=x::y\r::add-mask::z.jsonl",
    "::warning::fake.jsonl",
    "##[error]fake.jsonl",
    "<img src=x> & ]]> \"'.jsonl",
    "```\n# heading\r[link](x) @someone |.jsonl",
    "\x1b[31m\x01\x7f\u0085\u2028\ufffe é.jsonl",
]
ID = "\x00\x08\x1b[2J\ufffe\r\n::error::fake\n##[group]x\n```\n<b>]]>%0A"


def write(folder: Path) -> None:
    """Each file has one fault, on its second line: a result that answers no call."""
    question = {"role": "user", "content": "Hello"}
    result = {"role": "tool", "tool_call_id": ID, "content": "12"}
    reply = {"role": "assistant", "content": "Hello"}
    rows = [
        {"id": "good", "messages": [question, reply]},
        {"id": ID, "messages": [question, reply, result, reply]},
    ]
    folder.mkdir(exist_ok=True)
    for name in NAMES:
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
