"""Check that a split training set loads whole, and fits its target once it is rendered.

Usage: training_render.py TCOMPACT CORPUS TEMPLATE_FOLDER
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from datasets import Features, Json, List, Value, load_dataset
from transformers import AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# As docs/training.md gives it for this model.
OVERHEAD = 7


def converted(tcompact: str, corpus: str, output: Path, flags: list[str]) -> Path:
    # transformers may split text otherwise than the published tokenizer.json does.
    AutoTokenizer.from_pretrained(MODEL).save_pretrained(output.parent / "tokenizer")
    counting = [f"--tokenizer={output.parent}/tokenizer/tokenizer.json", flags[0]]
    counting += [
        f"--message-overhead={OVERHEAD}",
        "--for=training",
        "--no-config",
        "-q",
    ]
    split = ["--to=openai", "--split", "--exclude=foreign", f"--rejects={output}.bad"]
    command = [tcompact, "compact", corpus, f"--output={output}", *split, *flags[1:]]
    subprocess.run(command + counting, check=True)
    subprocess.run([tcompact, "check", str(output), *counting], check=True)
    return output


def loaded(path: Path, features: Features | None) -> list[dict[str, Any]]:
    options = {"data_files": str(path), "cache_dir": str(path.parent)}
    rows = list(load_dataset("json", features=features, **options)["train"])
    with path.open(encoding="utf-8") as lines:
        for row, line in zip(rows, lines, strict=True):
            if row != {"tools": None} | json.loads(line):
                sys.exit(f"datasets changed the row {row['id']}")
    return rows


def measure(rows: list[dict[str, Any]], templates: Path, target: int) -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)

    def size(row: dict[str, Any], template: str | None) -> int:
        tools = json.loads(it) if isinstance(it := row["tools"], str) else it
        rendered = tokenizer.apply_chat_template(
            row["messages"], tools=tools or None, chat_template=template
        )
        return len(rendered["input_ids"])

    largest = max(size(row, None) for row in rows)
    print(f"{target}: {len(rows)} rows; by the model's template, at most {largest}")
    if largest > target:
        sys.exit("a row is over the target")
    with_tools = (templates / "qwen3.jinja").read_text()
    largest = max(size(row, with_tools) for row in rows)
    print(f"{target}: by Qwen3's, which wraps tools and calls, at most {largest}")
    if largest > target * 1.2:
        sys.exit("the docs' margin for a template with tools is too small")


def main() -> None:
    tcompact, corpus, templates = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    declared = Features(id=Value("string"), messages=List(Json()), tools=List(Json()))
    # The two ways to load a set that the docs give.
    for target, flags, features in [
        (16_000, ["--tools-as-string"], None),
        (32_000, [], declared),
    ]:
        with tempfile.TemporaryDirectory() as work:
            flags = [f"--target={target}", *flags]
            path = converted(tcompact, corpus, Path(work, "sft.jsonl"), flags)
            measure(loaded(path, features), templates, target)


if __name__ == "__main__":
    main()
