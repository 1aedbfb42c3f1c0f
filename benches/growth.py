"""How long four times the input takes, for work that could grow faster than its input.

Usage: growth.py TCOMPACT. It exits 1 if any ratio is nearer to 16 than to 4.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Message = dict[str, Any]
BINARY = str(Path(sys.argv[1]).resolve())
TRAINING = ["compact", "in.jsonl", "--to=openai", "--for=training"]
ARCHIVED = ["compact", "in.jsonl", "--in-place", "--target=1800", "--archive=kept"]
RESTORE = ["restore", "in.jsonl", "--archive=kept"]
MOST = 8


def run(folder: Path, arguments: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(
        [BINARY, *arguments],
        cwd=folder,
        env={"HOME": str(folder)},
        capture_output=True,
        check=True,
    )
    return time.perf_counter() - started


def write(folder: Path, messages: list[Message], rows: int = 1) -> None:
    (folder / "in.jsonl").write_text((json.dumps({"messages": messages}) + "\n") * rows)


def say(role: str, number: int, words: int = 3) -> Message:
    return {"role": role, "content": f"item {number} " * words}


def chat(numbers: range) -> list[Message]:
    return [say(role, it, 30) for it in numbers for role in ("user", "assistant")]


def equal_rows(folder: Path, scale: int) -> list[str]:
    write(folder, chat(range(12)), 500 * scale)
    run(folder, ARCHIVED)
    return RESTORE


def long_chain(folder: Path, scale: int) -> list[str]:
    write(folder, [])
    for step in range(100 * scale):
        kept = json.loads((folder / "in.jsonl").read_text())["messages"]
        write(folder, kept + chat(range(step * 10, step * 10 + 10)))
        run(folder, ARCHIVED)
    return RESTORE


def prompts_after_results(folder: Path, scale: int) -> list[str]:
    messages = []
    for number in range(500 * scale):
        call = {"id": f"c{number}", "function": {"name": "ls", "arguments": "{}"}}
        messages += [
            say("user", number),
            {"role": "assistant", "tool_calls": [call]},
            {**say("tool", number), "tool_call_id": f"c{number}"},
        ]
    write(folder, messages)
    return [*TRAINING, "--split", "--target=2k"]


def one_role(folder: Path, scale: int) -> list[str]:
    roles = ("user", "assistant")
    write(folder, [say(role, it) for role in roles for it in range(20_000 * scale)])
    return [*TRAINING, "--target=10m"]


def keys_that_are_data(folder: Path, scale: int) -> list[str]:
    with (folder / "in.jsonl").open("w") as rows:
        for number in range(25_000 * scale):
            tests = {f"test_{number}_{it}": "passed" for it in range(3)}
            row = {"messages": chat(range(1)), "info": {"tests": tests}}
            rows.write(json.dumps(row) + "\n")
    arguments = [*TRAINING, "--target=16k", "--keep-field=all", "-o", "out.parquet"]
    run(folder, arguments)
    before, after = ((folder / it).stat().st_size for it in ("in.jsonl", "out.parquet"))
    if after > before:
        sys.exit(f"{before} bytes of rows became {after} bytes of Parquet")
    return arguments


def many_edits(folder: Path, scale: int) -> list[str]:
    """Each edit quotes lines of a file that was read, and some that every file has."""
    messages = [say("user", 0)]
    for number in range(6_250 * scale):
        own = f"total_{number} = price_{number} * count"
        text = (
            f"def settle(ledger, amount):\n    {own}\n    return ledger.close(amount)\n"
        )
        edit = {"path": f"m{number}.py", "old_string": text, "new_string": own}
        for name, arguments, output in (
            ("read", {"path": edit["path"]}, text + "# a note\n" * 90),
            ("edit", edit, "Done."),
        ):
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"id": f"{name}{number}", "function": function}
            result = {"role": "tool", "tool_call_id": call["id"], "content": output}
            messages += [{"role": "assistant", "tool_calls": [call]}, result]
    write(folder, [*messages, say("assistant", 0)])
    return ["compact", "in.jsonl", "--for=training", "--target=50%"]


def seconds(prepare: Callable[[Path, int], list[str]], scale: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        arguments = prepare(Path(folder), scale)
        return min(run(Path(folder), arguments) for _ in range(3))


ratios = []
CASES = (
    equal_rows,
    long_chain,
    prompts_after_results,
    one_role,
    keys_that_are_data,
    many_edits,
)
for case in CASES:
    ratios.append(seconds(case, 4) / seconds(case, 1))
    print(f"{case.__name__}: {ratios[-1]:.1f} times as long")
sys.exit(max(ratios) > MOST)
