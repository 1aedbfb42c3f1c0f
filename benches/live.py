"""Times `simulate` beside `compact`, at two lengths of one run.

It fails if a policy takes over three times as long as `compact`, or if four times the
length takes over six times as long.

Usage: python3 benches/live.py target/release/tcompact [MORE FILES]
"""

import json
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from session_memory import Json, turns

TURNS = [1_000, 4_000]
CEILINGS = ["32k", "64k", "128k"]


def run_of(count: int) -> Json:
    messages: list[Json] = []
    for prompt, call, command, output in islice(turns(), count):
        if prompt:
            messages.append({"role": "user", "content": prompt})
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        calls = [{"id": call, "type": "function", "function": function}]
        messages.append({"role": "assistant", "content": None, "tool_calls": calls})
        messages.append({"role": "tool", "tool_call_id": call, "content": output})
    return {"messages": messages}


def seconds(*words: str) -> float:
    command = [sys.argv[1], *words, "--no-config", "--quiet", "--jobs=1"]
    times = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        times.append(time.perf_counter() - started)
    return min(times)


def ratio(name: str, path: str) -> tuple[float, float]:
    """The time of `simulate`, and its ratio to that of `compact` for the same targets."""
    compact = sum(seconds("compact", path, f"-t{ceiling}") for ceiling in CEILINGS)
    simulate = seconds("simulate", path, f"-t{','.join(CEILINGS)}")
    megabytes = Path(path).stat().st_size / 1e6
    print(
        f"{name} ({megabytes:.1f} MB): compact {compact:.2f} s, "
        f"simulate {simulate:.2f} s, ratio {simulate / compact:.1f}"
    )
    return simulate, simulate / compact


def main() -> None:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.json")
        for count in TURNS:
            path.write_text(json.dumps(run_of(count)))
            results.append(ratio(f"{count} turns", str(path)))
    growth = results[1][0] / results[0][0]
    print(f"four times the length takes {growth:.1f} times as long")
    results += [ratio(Path(path).name, path) for path in sys.argv[2:]]
    if growth > 6 or max(each for _, each in results) > 3:
        sys.exit("simulate is too slow")


if __name__ == "__main__":
    main()
