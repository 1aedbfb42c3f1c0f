"""Run a few steps of TRL's SFTTrainer on a file as tcompact wrote it.

Usage: steps.py TCOMPACT CORPUS
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

from datasets import load_dataset
from sizes import MODEL, TEMPLATES, sizes_in
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

TARGET = 2048


def train(work: Path, output: str, flags: list[str]) -> None:
    tcompact, corpus = sys.argv[1:3]
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    # The model's own template leaves out tools and calls.
    tokenizer.chat_template = (TEMPLATES / "qwen2_5.jinja").read_text()
    tokenizer.save_pretrained(work / "model")
    path = work / output
    inputs = [f"{corpus}/pi", f"{corpus}/sharegpt"]
    command = [
        tcompact,
        "compact",
        *inputs,
        f"-o{path}",
        "--to=openai",
        "--for=training",
    ]
    command += [
        "--split",
        f"-t{TARGET}",
        f"--tokenizer={work}/model",
        "--arguments=object",
    ]
    command += [
        "--redact",
        "--dedupe",
        f"--rejects={work}/rejects",
        "--no-config",
        "-q",
    ]
    subprocess.run([*command, *flags], check=True)

    kind = "parquet" if output.endswith("parquet") else "json"
    rows = load_dataset(kind, data_files=str(path), cache_dir=str(work))["train"]
    settings = SFTConfig(
        output_dir=str(work / "run"),
        max_length=TARGET,
        max_steps=2,
        per_device_train_batch_size=1,
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        report_to="none",
        save_strategy="no",
        disable_tqdm=True,
    )
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    trainer = SFTTrainer(
        model, settings, train_dataset=rows, processing_class=tokenizer
    )
    theirs = [len(ids) for ids in trainer.train_dataset["input_ids"]]
    if theirs != sizes_in(path.with_suffix(".report.ndjson")):
        sys.exit(f"{output}: the trainer dropped a row, or has it at another size")
    loss = trainer.train().training_loss
    print(
        f"{output}: {len(theirs)} rows, the largest {max(theirs)}; a loss of {loss:.2f}"
    )
    if not math.isfinite(loss):
        sys.exit("the loss is not a number")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        train(Path(folder), "sft.parquet", [])
        train(Path(folder), "sft.jsonl", ["--tools-as-string"])
