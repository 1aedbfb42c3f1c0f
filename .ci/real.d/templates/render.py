"""Check that every row that a chat template accepts is still accepted once compacted.

Usage: render.py TCOMPACT CORPUS TEMPLATE_FOLDER
"""

import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers.utils.chat_template_utils import render_jinja_template

Message = dict[str, Any]

TEMPLATES = [
    "mistral",
    "mistral_medium_3_5",
    "gemma3",
    "cohere2",
    "llama3_1",
    "qwen3_6",
]
DATASETS = ["openai-chat", "openai-text-tools", "long-chat", "sharegpt", "anthropic"]
STAGES = ["extract", "outline", "mask"]
SIZES = ["--target=50%", "--target=10%", "--target=20k", "--target=4k", "--force"]
ROLES = {"human": "user", "gpt": "assistant", "observation": "tool"}


def tool_call(call_id: object, name: str, arguments: object) -> Message:
    if isinstance(arguments, str):
        arguments = json.loads(arguments)
    function = {"name": name, "arguments": arguments}
    return {"id": str(call_id), "type": "function", "function": function}


def converted(message: Message) -> list[Message]:
    """Convert as a training script would. No message is merged, moved or dropped."""
    role = message.get("role") or ROLES.get(message["from"], message["from"])
    content = message.get("content") or message.get("value") or ""
    parts = content if isinstance(content, list) else [{"text": content}]
    text = "\n\n".join(part["text"] for part in parts if "text" in part)
    calls, results = [], []
    if role == "function_call":
        call = json.loads(text)
        role, text = "assistant", ""
        calls.append(tool_call(None, call["name"], call["arguments"]))
    for call in message.get("tool_calls") or []:
        function = call.get("function", call)
        name = function.get("name") or function["tool_name"]
        calls.append(tool_call(call["id"], name, function["arguments"]))
    for part in parts:
        if part.get("type") == "tool_use":
            calls.append(tool_call(part["id"], part["name"], part["input"]))
        elif part.get("type") == "tool_result":
            result = {"role": "tool", "tool_call_id": part["tool_use_id"]}
            results += converted(result | {"content": part["content"]})
    own = {"role": role, "content": text} | ({"tool_calls": calls} if calls else {})
    if role == "tool":
        own["tool_call_id"] = str(message.get("tool_call_id"))
    return results + ([own] if text or not results else [])


@cache
def accepted_by(row: str, folder: Path) -> frozenset[str]:
    fields = json.loads(row)
    messages = fields.get("messages") or fields["conversations"]
    chat = [
        new for old in messages if old.get("role") != "exit" for new in converted(old)
    ]
    accepted = set()
    for name in TEMPLATES:
        template = (folder / f"{name}.jinja").read_text()
        try:
            render_jinja_template(
                [chat], chat_template=template, bos_token="<s>", eos_token="</s>"
            )
        except TemplateError:
            continue
        accepted.add(name)
    return frozenset(accepted)


def rows_of(text: str) -> list[str]:
    return text.rstrip("\n").split("\n")


def refusals(
    tcompact: str, path: Path, folder: Path, flags: list[str], renders: Counter[str]
) -> list[str]:
    """Name each template that took a row of `path`, and refuses its compaction."""
    command = [tcompact, "compact", str(path), "--no-config", "--quiet", *flags]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if run.returncode not in (0, 1):
        sys.exit(run.stderr)
    found = []
    rows = zip(rows_of(path.read_text("utf-8")), rows_of(run.stdout), strict=True)
    for line, (before, after) in enumerate(rows, 1):
        if before != after:
            renders.update(accepted_by(before, folder))
            for name in accepted_by(before, folder) - accepted_by(after, folder):
                found.append(f"{path}:{line}: {name} refuses it after {flags}")
    return found


def check_file(
    tcompact: str, folder: Path, path: Path
) -> tuple[Counter[str], list[str]]:
    renders: Counter[str] = Counter()
    faults = []
    for stage, size in product(STAGES, SIZES):
        flags = ["--for=training", f"--chain={stage},truncate", size]
        faults += refusals(tcompact, path, folder, flags, renders)
    accepted_by.cache_clear()
    print(f"{path.name}: {renders.total()} renders, {len(faults)} refused", flush=True)
    return renders, faults


def main() -> None:
    tcompact, corpus, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    misplaced_summary = [
        {"role": "user", "content": text} for text in ("Hi", "Summary")
    ]
    if accepted_by(json.dumps({"messages": misplaced_summary}), folder) == set(
        TEMPLATES
    ):
        sys.exit("no template refuses two prompts in a row, so none is strict")

    paths = [path for name in DATASETS for path in sorted((corpus / name).iterdir())]
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(partial(check_file, tcompact, folder), paths))
    for name in TEMPLATES:
        total = sum(renders[name] for renders, _ in results)
        print(f"{name}: {total} compactions of rows that it accepted")
        if total == 0:
            sys.exit(f"{name} accepted no row, so it proves nothing")
    if faults := [fault for _, faults in results for fault in faults]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
