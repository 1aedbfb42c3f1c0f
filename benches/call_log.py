"""Measures the time and the peak memory of joining a gateway's log of interleaved runs.

Usage: python3 benches/call_log.py target/release/tcompact [RUNS [CALLS OF EACH]]

Each call repeats its history. More runs should take more time and memory in proportion. Longer runs
make the log grow with the square of their length: time should follow the log, and memory the runs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def write_log(path: Path, runs: int, calls: int) -> None:
    histories = [
        json.dumps({"role": "user", "content": f"Task {run}"}) for run in range(runs)
    ]
    with path.open("w") as log:
        for call in range(calls):
            for run, history in enumerate(histories):
                reply = json.dumps(
                    {"role": "assistant", "content": f"Step {call} of {run}"}
                )
                request = f'{{"model": "gpt-4o", "messages": [{history}]}}'
                usage = '{"prompt_tokens": 100, "completion_tokens": 5}'
                response = f'{{"choices": [{{"message": {reply}}}], "usage": {usage}}}'
                log.write(f'{{"request": {request}, "response": {response}}}\n')
                prompt = json.dumps(
                    {"role": "user", "content": f"Go on with {run} from {call}"}
                )
                histories[run] = f"{history}, {reply}, {prompt}"


def measure(command: list[str]) -> tuple[int, float, float]:
    """The exit code, the seconds of processor time and the peak megabytes."""
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime
    return os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss / 1000


def main(binary: str, runs: int = 1000, calls: int = 100) -> None:
    with tempfile.TemporaryDirectory() as folder:
        log, rows = Path(folder, "log.jsonl"), Path(folder, "rows.jsonl")
        command = [binary, "compact", str(log), "--no-config", "--quiet"]
        command += ["--to", "openai", "--target", "1m", "--output", str(rows)]
        for size in [(runs // 4, calls), (runs, calls // 2), (runs, calls)]:
            write_log(log, *size)
            code, seconds, memory = measure(command)
            with rows.open() as written:
                lengths = [len(json.loads(row)["messages"]) for row in written]
            assert code == 0 and lengths == [2 * size[1]] * size[0]
            megabytes = log.stat().st_size / 1e6
            print(
                f"{size[0]} runs of {size[1]} calls: {megabytes:.0f} MB in {seconds:.1f} s,"
                f" {megabytes / seconds:.1f} MB/s, {memory:.0f} MB of memory"
            )
        start = time.monotonic()
        code, _, memory = measure([*command, "--max-bytes", "10MB"])
        seconds = time.monotonic() - start
        print(
            f"limit of 10 MB: exit {code} in {seconds:.1f} s, {memory:.0f} MB of memory"
        )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
