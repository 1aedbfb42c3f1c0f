"""Write the counts that Python's tokenizers gives for a sample of corpus text.

Usage: python_counts.py CORPUS OUTPUT_FOLDER

Each model's tokenizer is also saved with padding and truncation set, and that copy
must give the same counts. A Rust test reads counts.json and compares.
"""

import json
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODELS = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",  # byte-level BPE
    "openai-community/gpt2",  # the same, with another pattern
    "FacebookAI/roberta-base",  # and with added tokens that take blanks
    "HuggingFaceTB/SmolLM3-3B",  # and with the pattern of Llama 3
    "google-bert/bert-base-uncased",  # WordPiece
    "google-t5/t5-small",  # Unigram
]
TEXTS_PER_FILE = 40
# We cut runs of 128 KiB, which Python does not.
LONGEST_TEXT_BYTES = 100_000
EDGE_CASES = [
    "",
    " ",
    "<|im_start|>user\nhi<|im_end|><|endoftext|>",
    "[CLS] a [MASK] [SEP]",
    "<pad> <extra_id_0></s>",
    "e\u0301 \u4e2d\u6587 \U0001f600 \x00\r\n",
    " " * 50_000 + "x",
]


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)
    elif isinstance(value, dict):
        yield from strings_in(list(value.values()))


def sample_texts(corpus: Path) -> list[str]:
    """Take some strings from every file. Short ones are mostly ids, so skip those."""
    chooser = random.Random(0)
    texts: list[str] = []
    for path in sorted(corpus.rglob("*.jsonl")):
        rows = []
        for line in path.read_bytes().splitlines():
            # Real logs hold some damaged lines.
            with suppress(ValueError):
                rows.append(json.loads(line))
        found = {
            text
            for text in strings_in(rows)
            if 50 < len(text.encode()) < LONGEST_TEXT_BYTES
        }
        texts += chooser.sample(sorted(found), min(len(found), TEXTS_PER_FILE))
    if not texts:
        sys.exit(f"no text in {corpus}: set TCOMPACT_CORPUS to the corpus folder")
    return texts


def expected_counts(model: str, texts: list[str], folder: Path) -> dict[str, list[int]]:
    original = hf_hub_download(model, "tokenizer.json", local_dir=folder / model)
    tokenizer = Tokenizer.from_file(original)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    counts = [len(tokenizer.encode(text, add_special_tokens=False)) for text in texts]

    padded = str(folder / model / "padded-and-truncated.json")
    tokenizer.enable_padding(length=64)
    tokenizer.enable_truncation(max_length=64)
    tokenizer.save(padded)
    return {original: counts, padded: counts}


def main() -> None:
    corpus, folder = map(Path, sys.argv[1:])
    texts = EDGE_CASES + sample_texts(corpus)
    counts: dict[str, list[int]] = {}
    for model in MODELS:
        counts |= expected_counts(model, texts, folder)
    (folder / "counts.json").write_text(json.dumps({"texts": texts, "counts": counts}))


if __name__ == "__main__":
    main()
