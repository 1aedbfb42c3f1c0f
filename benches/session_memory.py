"""Measures the peak memory of compacting a generated session, for each agent and each way.

Usage: python3 benches/session_memory.py target/release/tcompact [MEGABYTES [FLAG...]]

All of each session is live context, which is the worst case: real ones of this size have been
compacted by their agent many times. The flags go to `compact`, and default to `--target 50k`.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# A prompt if the turn has one, the id of its call, the command and its output.
Turn = tuple[str | None, str, str, str]

TIME = "2026-03-02T09:00:00.000Z"
WORDS = ["ledger", "total", "cents", "round", "invoice", "parse", "tax", "entry"]
TURNS_PER_PROMPT = 25
GOAL = 1.5


def turns() -> Iterator[Turn]:
    """Outputs of 1 to 160 lines, which make records of about the size that real sessions have."""
    chance = random.Random(0)

    def line() -> str:
        names = ["_".join(chance.sample(WORDS, 2)) for _ in range(3)]
        return f"    let {names[0]} = {names[1]}({names[2]}, {chance.randrange(1000)});"

    for number in count():
        prompt = (
            None
            if number % TURNS_PER_PROMPT
            else f"Now check part {number} of the ledger."
        )
        output = "\n".join(line() for _ in range(chance.randint(1, 160)))
        yield prompt, f"call_{number:024}", f"cat src/part_{number}.rs", output


def claude_code() -> Iterator[Json]:
    numbers = count(1)

    def record(kind: str, message: Json, **more: Any) -> Json:
        number = next(numbers)
        parent = str(uuid.UUID(int=number - 1)) if number > 1 else None
        links = {"parentUuid": parent, "uuid": str(uuid.UUID(int=number))}
        place = {
            "sessionId": str(uuid.UUID(int=0)),
            "cwd": "/repo/ledger",
            "timestamp": TIME,
        }
        return {
            **links,
            **place,
            "type": kind,
            "message": {"role": kind, **message},
            **more,
        }

    for prompt, call, command, output in turns():
        if prompt:
            yield record("user", {"content": prompt})
        text = {"type": "text", "text": "I will read the next file."}
        use = {
            "type": "tool_use",
            "id": call,
            "name": "Bash",
            "input": {"command": command},
        }
        for block in (text, use):
            usage = {"input_tokens": 90_000, "output_tokens": 40}
            yield record(
                "assistant", {"id": f"msg_{call}", "content": [block], "usage": usage}
            )
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        yield record("user", {"content": [result]}, toolUseResult={"stdout": output})


def codex() -> Iterator[Json]:
    def record(kind: str, **payload: Any) -> Json:
        return {"timestamp": TIME, "type": kind, "payload": payload}

    yield record("session_meta", id=str(uuid.UUID(int=0)), timestamp=TIME)
    for prompt, call, command, output in turns():
        if prompt:
            content = [{"type": "input_text", "text": prompt}]
            yield record("response_item", type="message", role="user", content=content)
        arguments = json.dumps({"cmd": command})
        yield record(
            "response_item",
            type="function_call",
            name="exec",
            arguments=arguments,
            call_id=call,
        )
        yield record(
            "event_msg", type="exec_command_end", call_id=call, aggregated_output=output
        )
        yield record(
            "response_item", type="function_call_output", call_id=call, output=output
        )


def pi() -> Iterator[Json]:
    numbers = count(1)

    def entry(role: str, block: Json, **more: Any) -> Json:
        number = next(numbers)
        links = {
            "id": f"{number:08x}",
            "parentId": f"{number - 1:08x}" if number > 1 else None,
        }
        message = {"role": role, "content": [block], **more}
        return {"type": "message", **links, "timestamp": TIME, "message": message}

    yield {
        "type": "session",
        "version": 3,
        "id": str(uuid.UUID(int=0)),
        "timestamp": TIME,
    }
    for prompt, call, command, output in turns():
        if prompt:
            yield entry("user", {"type": "text", "text": prompt})
        use = {
            "type": "toolCall",
            "id": call,
            "name": "bash",
            "arguments": {"command": command},
        }
        yield entry(
            "assistant",
            use,
            usage={"input": 90_000, "output": 40},
            stopReason="toolUse",
        )
        yield entry("toolResult", {"type": "text", "text": output}, toolCallId=call)


def generate(path: Path, records: Callable[[], Iterator[Json]], least: int) -> int:
    size = 0
    with path.open("w") as file:
        for record in records():
            size += file.write(json.dumps(record, separators=(",", ":")) + "\n")
            if size >= least:
                break
    return size


def peak_bytes(command: list[str]) -> int:
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    binary, megabytes = sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 200
    flags = sys.argv[3:] or ["--target", "50k"]
    worst = 0.0
    for records in (claude_code, codex, pi):
        with tempfile.TemporaryDirectory() as folder:
            session = Path(folder) / "session.jsonl"
            size = generate(session, records, megabytes * 1_000_000)
            for way in (["-o", f"{folder}/copy.jsonl"], ["--fork"], ["--in-place"]):
                started = time.monotonic()
                command = [
                    binary,
                    "compact",
                    str(session),
                    "--no-config",
                    "-q",
                    *way,
                    *flags,
                ]
                peak = peak_bytes(command)
                worst = max(worst, peak / size)
                print(
                    f"{records.__name__:12}{way[0]:11}{peak / 1e6:5.0f} MB  {peak / size:.2f} times"
                    f"  {time.monotonic() - started:.1f} s",
                    flush=True,
                )
    sys.exit(f"over the goal of {GOAL} times" if worst >= GOAL else 0)


if __name__ == "__main__":
    main()
