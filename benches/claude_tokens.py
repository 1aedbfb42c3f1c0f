"""Fits the estimate of Claude's tokens in src/tokens/claude.rs to the usage that sessions record.

Usage: claude_tokens.py CORPUS, with numpy, scipy and tiktoken installed. It prints the weights,
and exits 1 if they miss their goals when each session is scored by weights fitted without it.

A step is what came between two responses. Its true size is the growth of the input, less the
first response's output.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tiktoken
from scipy.optimize import nnls

ENCODING = tiktoken.get_encoding("o200k_base")
MARK = r"[!-/:-@\[-`{-~]"
# The quotes of JSON cost Claude no more than they cost in o200k_base.
PLAIN_MARK = r"[!#-/:-@\[-`{-~]"
PATTERNS = {
    "small_letter": "[a-z]",
    "capital": "[A-Z]",
    "run_of_marks": f"(?<!{MARK}){PLAIN_MARK}+(?!{MARK})",
    "mark_before_letter": PLAIN_MARK + "[A-Za-z]",
}
NAMES = ["token", *PATTERNS, "result"]
INPUT_KEYS = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"]
INPUT_KEYS += ["input", "cacheRead", "cacheWrite"]
# Some versions save the count from the start of the stream. No whole call is this short.
LEAST_OUTPUT = 30
LEAST_FITTED, LEAST_SCORED = 300, 1_000
# A count that is too low does more harm than one that is too high.
MARGIN = 1.03


@dataclass
class Step:
    session: str
    is_newer: bool
    features: list[int]
    tokens: int


def texts(content: Any) -> Iterator[str | None]:
    """None stands for what is no text."""
    if isinstance(content, str):
        yield content
        return
    for element in content or []:
        if element["type"] == "tool_result":
            yield from texts(element.get("content"))
        else:
            yield element.get("text")


def features_of(messages: list[dict[str, Any]]) -> list[int] | None:
    found = [text for message in messages for text in texts(message["content"])]
    if None in found:
        return None
    text = "\n".join(map(str, found))
    results = sum(
        json.dumps(message).count('"type": "tool_result"')
        + (message["role"] == "toolResult")
        for message in messages
    )
    counts = [len(re.findall(pattern, text)) for pattern in PATTERNS.values()]
    return [len(ENCODING.encode_ordinary(text)), *counts, results]


def steps_of(path: Path) -> Iterator[Step]:
    last_id, last_input, last_output = None, 0, 0
    between: list[dict[str, Any]] = []
    for line in path.read_bytes().splitlines():
        try:
            record = json.loads(line)
            message = record["message"]
            role, usage = message["role"], message.get("usage") or {}
        except (ValueError, KeyError, TypeError):
            continue
        size = sum(usage.get(key) or 0 for key in INPUT_KEYS)
        if role in ("user", "toolResult"):
            between.append(message)
        elif "claude" in message.get("model", "") and size > 0:
            own_id = message.get("id", record.get("timestamp"))
            output = usage.get("output_tokens", usage.get("output", 0))
            if own_id == last_id:
                last_output = max(last_output, output)
                continue
            tokens, features = size - last_input - last_output, features_of(between)
            is_known = last_output >= LEAST_OUTPUT and tokens >= LEAST_FITTED
            if features and features[0] >= LEAST_FITTED and is_known:
                is_newer = re.search(r"-4-[7-9]|[a-z]-[5-9]", message["model"])
                yield Step(path.name, bool(is_newer), features, tokens)
            last_id, last_input, last_output, between = own_id, size, output, []


def fit(steps: list[Step]) -> np.ndarray:
    """Least absolute relative error, since a few steps hold text that no file shows."""
    shares = np.array([np.array(step.features) / step.tokens for step in steps])
    trust = np.ones(len(steps))
    for _ in range(10):
        weights = nnls(shares * trust[:, None], trust)[0]
        trust = 1 / np.sqrt(np.maximum(abs(shares @ weights - 1), 0.03))
    return (weights * MARGIN).round(2)


def main(corpus: Path) -> None:
    files = [*corpus.glob("claude-code/*.jsonl"), *corpus.glob("pi/*.jsonl")]
    steps = [step for path in sorted(files) for step in steps_of(path)]
    errors = []
    for is_newer in (False, True):
        own = [step for step in steps if step.is_newer == is_newer]
        weights = dict(zip(NAMES, fit(own).tolist(), strict=True))
        print("From 4.7:" if is_newer else "Up to 4.6:", weights)
        for session in {step.session for step in own}:
            others = fit([step for step in own if step.session != session])
            for step in own:
                if step.session == session and step.tokens >= LEAST_SCORED:
                    errors.append(others @ step.features / step.tokens - 1)
    median, low = np.median(np.abs(errors)), sum(error < -0.1 for error in errors)
    print(f"{len(errors)} steps: median error {median:.1%}, {low} over 10% too low")
    sys.exit(int(median > 0.05 or low * 20 > len(errors)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
