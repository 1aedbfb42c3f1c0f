"""Check that a split training set loads whole, and that each row has the size that we report.

Usage: sizes.py TCOMPACT CORPUS
"""

import json
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from datasets import load_dataset
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATES = Path(str(distribution("trl").locate_file("trl/chat_templates")))
TARGET = 16_000


def sizes_in(report: Path) -> list[int]:
    lines = [json.loads(line) for line in report.read_text().splitlines()]
    kept = (line for line in lines if not line.get("rejected"))
    return [row["tokens"] for line in kept for row in line["conversion"]["rows"]]


def check(work: Path, template: str | None, output: str, flags: list[str]) -> None:
    tcompact, corpus = sys.argv[1:3]
    counting = [
        f"--tokenizer={work}/model",
        f"-t{TARGET}",
        "--for=training",
        "--no-config",
        "-q",
    ]
    counting += [f"--chat-template={TEMPLATES / template}"] if template else []
    path, rejects = work / output, f"--rejects={work}/rejects"
    command = [
        tcompact,
        "compact",
        corpus,
        "--exclude=foreign",
        f"-o{path}",
        "--to=openai",
    ]
    subprocess.run([*command, rejects, *flags, *counting], check=True)
    subprocess.run([tcompact, "check", path, *counting], check=True)

    kind = "parquet" if output.endswith("parquet") else "json"
    rows = load_dataset(
        kind, data_files=str(path), cache_dir=tempfile.mkdtemp(dir=work)
    )["train"]
    tokenizer = AutoTokenizer.from_pretrained(work / "model")

    def size(row: dict[str, Any]) -> int:
        # TRL drops the nulls that a table gives to absent fields, too.
        messages = [
            {key: it for key, it in own.items() if it is not None}
            for own in row["messages"]
        ]
        tools = json.loads(row["tools"] or "[]") or None
        source = (TEMPLATES / template).read_text() if template else None
        rendered = tokenizer.apply_chat_template(
            messages, tools=tools, chat_template=source
        )
        return len(rendered["input_ids"])

    theirs, ours = (
        [size(row) for row in rows],
        sizes_in(path.with_suffix(".report.ndjson")),
    )
    wrong = [
        (row["id"], a, b)
        for row, a, b in zip(rows, ours, theirs, strict=True)
        if a != b
    ]
    print(template or "the model's own", output, *flags, end=": ")
    print(
        f"{len(ours)} rows, {len(wrong)} counted otherwise, the largest {max(theirs)}",
        flush=True,
    )
    if wrong or max(theirs) > TARGET:
        sys.exit(f"ours and theirs: {wrong[:5]}")


def main() -> None:
    split, objects = ["--split", "--tools-as-string"], "--arguments=object"
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        # As the hub has it, which is not as transformers would save it.
        files = ["tokenizer*", "config.json", "special_tokens_map.json"]
        snapshot_download(MODEL, allow_patterns=files, local_dir=work / "model")
        check(work, None, "sft.jsonl", split)
        check(work, "qwen2_5.jinja", "sft.parquet", ["--split", objects])
        check(work, "qwen3.jinja", "sft.jsonl", split)
        check(work, "qwen3.jinja", "sft.parquet", [objects])


if __name__ == "__main__":
    main()
