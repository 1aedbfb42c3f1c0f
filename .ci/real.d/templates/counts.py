"""Our count is that of transformers for every template, and we refuse only what it refuses.

Usage: counts.py TCOMPACT TEMPLATE_FOLDER [NAME...]
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TCOMPACT, TEMPLATES = sys.argv[1], Path(sys.argv[2])
Row = dict[str, Any]

PROPERTIES = {
    "path": {"type": "string", "description": "Where it is, as in «src/é.rs»"},
    "lines": {"type": "array", "items": {"type": "integer"}, "description": "Which"},
    "mode": {
        "type": "string",
        "enum": ["a", "b"],
        "default": "a",
        "description": "How",
    },
    "more": {"type": "object", "properties": {"deep": {"type": ["boolean", "null"]}}},
}
SCHEMA = {"type": "object", "properties": PROPERTIES, "required": ["path"]}
TOOLS = [
    {
        "type": "function",
        "function": {"name": name, "description": "Does it.", "parameters": SCHEMA},
    }
    for name in ("read", "grep")
]
ARGUMENTS = {
    "path": 'it\'s "é"\n',
    "lines": [1, 2.5],
    "more": {"deep": None, "on": True},
}
# What real templates use beside what the ones of TRL do.
OWN_TEMPLATE = """{% for m in messages %}{% set t = m.content or 'a b  c d' %}
{{ t.rsplit(' ', 1)[0] }}{{ t.rsplit()[-1] }}{{ t.rsplit(None, 1) | join('+') }}
{{ t.partition('.')[2] }}{{ t.rpartition(' ')[0] }}{{ t.removeprefix('It').removesuffix('.') }}
{{ '%s wrote %d' % (m.role, t | length) }} {{ "<%s>" % m['role'] }} {{ loop.index % 2 }}
{{ (t * 9) | truncate(20) }}{{ (t * 9) | truncate(12, true, end='~', leeway=0) }}
{{ m.role.zfill(12) }}{{ m.role.ljust(12, '.') }}{{ m.role.index('s') if 's' in m.role }}
{% endfor %}{{ tools is iterable }}{{ messages[-1] }}"""


def say(role: str, content: Any, **more: Any) -> Row:
    return {"role": role, "content": content, **more}


def run(calls: int, content: Any, arguments: Any, **more: Any) -> list[Row]:
    ids = [f"call0000{nth}" for nth in range(calls)]
    function = {"name": "read", "arguments": arguments}
    made = [{"id": one, "type": "function", "function": function} for one in ids]
    results = [say("tool", "1234 lines\n  ok", tool_call_id=one) for one in ids]
    reply = say("assistant", "It is 2026.", **more)
    return [say("assistant", content, tool_calls=made, **more), *results, reply]


def rows() -> list[Row]:
    system, prompt = say("system", "Be brief. "), say("user", "Read it, 12345.\n")
    reply, thought = say("assistant", " It holds.\n"), {"reasoning_content": "Hm.\n"}
    nulls = {"reasoning_content": None, "name": None, "tool_call_id": None}
    text = [{"type": "text", "text": "Read it."}]
    chats = [
        [prompt, reply],
        [system, prompt, reply, prompt, reply],
        [prompt, reply | thought, prompt, reply | thought],
        [prompt, reply | {"thinking": "Hm."}],
        [prompt, reply | {"reasoning": "Hm."}],
        [prompt, say("assistant", "<think>\nHm.\n</think>\n\nSo."), prompt, reply],
        [prompt | nulls, reply | nulls | {"tool_calls": None}],
        [prompt, reply | {"tool_calls": []}],
        [say("user", text), say("assistant", text)],
        [prompt, *run(1, "", ARGUMENTS)],
        [system, prompt, *run(1, None, ARGUMENTS)],
        [prompt, *run(1, "I will look.", {})],
        [prompt, *run(1, "", json.dumps(ARGUMENTS))],
        [prompt, *run(2, "", ARGUMENTS)],
        [
            prompt,
            *run(1, "", ARGUMENTS, **thought),
            prompt,
            *run(3, None, {}, **thought),
        ],
        [prompt, *run(1, "I will look.", ARGUMENTS, **thought)[:1]],
        [prompt, *run(1, "", ARGUMENTS, **nulls)],
    ]
    kwargs = {"chat_template_kwargs": {"enable_thinking": False}}
    extras: list[Row] = [{}, {"tools": TOOLS}]
    made = [{"messages": chat, **extra} for chat in chats for extra in extras]
    extras = [{"tools": []}, {"tools": json.dumps(TOOLS)}, kwargs]
    return made + [{"messages": chats[1], **extra} for extra in extras]


def theirs(tokenizer: Any, row: Row, template: str | None) -> int | None:
    """As TRL's SFTTrainer calls it."""
    tools = row.get("tools")
    tools = (json.loads(tools) if isinstance(tools, str) else tools) or None
    more = row.get("chat_template_kwargs", {})
    try:
        rendered = tokenizer.apply_chat_template(
            row["messages"], tools=tools, chat_template=template, **more
        )
    except Exception:  # noqa: BLE001 - a template can fail in any of Python's ways.
        return None
    return len(rendered["input_ids"])


def differences(folder: Path, template: Path | None, tokenizer: Any) -> list[str]:
    command = [TCOMPACT, "compact", "-t1m", "-q", "--no-config", "--dry-run"]
    command += ["--format=openai", "--report=/dev/stdout", f"--tokenizer={folder}"]
    command += [f"--chat-template={template}"] if template else []
    lines = "".join(json.dumps(row) + "\n" for row in rows())
    done = subprocess.run(
        command, input=lines, text=True, capture_output=True, check=False
    )
    name, source = (template or folder).name, template.read_text() if template else None
    if not done.stdout:
        return [f"{name}: {done.stderr}"]
    found = []
    reports = map(json.loads, done.stdout.splitlines())
    for number, (row, report) in enumerate(zip(rows(), reports, strict=True)):
        expected = theirs(tokenizer, row, source)
        ours = None if report["status"] == "invalid" else report["tokens_before"]
        if ours != expected:
            found.append(
                f"{name}, row {number}: {ours} for {expected} {report['error']}"
            )
    return found


def saved_models(hub: Path, work: Path) -> list[Path]:
    """The hub's folder under each class that transformers builds in its own way."""
    folders = []
    names = ["GPT2", "Qwen2", "Qwen3_5", "GPTNeoX", "Cohere", "Llama"]
    cases = [(f"{name}Tokenizer", "llama") for name in names]
    cases += [("PreTrainedTokenizerFast", "llama"), ("GPT2Tokenizer", "granite")]
    for name, kind in [*cases, ("LlamaTokenizerFast", "qwen2")]:
        folder = Path(shutil.copytree(hub, work / f"{name}-{kind}"))
        config = json.loads((folder / "tokenizer_config.json").read_text())
        config["tokenizer_class"] = name
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
        (folder / "config.json").write_text(json.dumps({"model_type": kind}))
        (folder / "additional_chat_templates").mkdir()
        for file, own in [
            ("", "phi3"),
            ("additional_chat_templates/tool_use", "qwen3"),
        ]:
            target = folder / f"{file or 'chat_template'}.jinja"
            shutil.copy(TEMPLATES / f"{own}.jinja", target)
        folders.append(folder)
    return folders


def main() -> None:
    hub = Path(snapshot_download(MODEL, allow_patterns=["tokenizer*", "config.json"]))
    tokenizer, wrong = AutoTokenizer.from_pretrained(hub), []
    with tempfile.TemporaryDirectory() as work:
        own = Path(work, "own.jinja")
        own.write_text(OWN_TEMPLATE)
        templates = [own, *sorted(TEMPLATES.glob("*.jinja"))]
        templates = [
            one for one in templates if one.stem in (sys.argv[3:] or [one.stem])
        ]
        for template in templates:
            wrong += differences(hub, template, tokenizer)
        folders = [hub, *saved_models(hub, Path(work))]
        for folder in folders:
            wrong += differences(folder, None, AutoTokenizer.from_pretrained(folder))
    print(
        f"{len(templates)} templates and {len(folders)} folders, on {len(rows())} rows"
    )
    sys.exit("\n".join(wrong) or None)


if __name__ == "__main__":
    main()
