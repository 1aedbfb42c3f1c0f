"""Compact through a real llama.cpp server, in both wire formats.

Usage: clients.py TCOMPACT LLAMA_SERVER MODEL_FILE

The model is tiny, so this checks the protocol and its errors, not the summaries.
"""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

KEY = "made-up-key-for-llama"
WINDOW = 1024
# Left to itself, so small a model rambles until it is cut off.
ONE_SENTENCE = 'root ::= [A-Z] [a-zA-Z0-9 ,]{20,80} "."'
MODEL_STAGES = {"QaSummarizer", "StructuredSummarizer"}
TOWNS = ["Porto", "Lyon", "Graz", "Turin", "Ghent", "Malmo", "Bern", "Cork", "Split"]


def transcript(days: int) -> str:
    messages = [{"role": "user", "content": "Help me plan a train trip in Europe."}]
    for day in range(1, days + 1):
        town = TOWNS[day % len(TOWNS)]
        plan = (
            f"On day {day} you take the morning train to {town}. The ticket costs "
            f"{20 + day} euros. You walk through the old town, eat at the market, "
            f"visit the museum of {town}, and sleep in a hotel near the station."
        )
        messages.append({"role": "assistant", "content": plan})
        messages.append({"role": "user", "content": "And the next day?"})
    return json.dumps({"messages": messages}) + "\n"


def require(holds: bool, failure: object) -> None:
    if not holds:
        sys.exit(f"failed: {failure}")


def is_ready(port: int) -> bool:
    with suppress(OSError):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@contextmanager
def serving(server: str, model: str, log: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [server, "-m", model, "--host", "127.0.0.1", "--port", str(port)]
    command += ["-c", str(WINDOW), "-np", "1", "-t", "1", "--api-key", KEY]
    command += ["--offline", "--no-webui"]
    command += ["--temp", "0", "--grammar", ONE_SENTENCE]
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 120
        while not is_ready(port):
            is_starting = process.poll() is None and time.monotonic() < deadline
            require(is_starting, f"the server did not start; see {log}")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


@dataclass
class Client:
    tcompact: str
    url: str
    provider: str
    folder: Path

    def run(self, days: int, key: str, flags: str) -> subprocess.CompletedProcess[str]:
        command = [self.tcompact, "compact", "--no-config", "--no-cache"]
        command += ["--model", "smollm2", "--provider", self.provider]
        command += ["--base-url", self.url, "--api-key-env", "LLAMA_KEY"]
        command += ["--keep-first", "1", "--keep-recent", "2"]
        command += ["--report", str(self.folder / "report.ndjson"), *flags.split()]
        return subprocess.run(
            command,
            input=transcript(days),
            env={"LLAMA_KEY": key, "HOME": str(self.folder)},
            capture_output=True,
            text=True,
            check=False,
        )

    def wins(self, name: str, days: int) -> None:
        run = self.run(days, KEY, "--llm-max-output 300")
        require(run.returncode == 0, run.stderr)
        report = json.loads((self.folder / "report.ndjson").read_text())
        winner, usage = report["winning_stage"], report["llm"]
        require(winner in MODEL_STAGES and usage["output_tokens"] > 0, run.stderr)
        sizes = f"{report['tokens_before']} -> {report['tokens_after']} tokens"
        print(f"{self.provider}, {name}: {winner}, {sizes}, {usage}", flush=True)


def main() -> None:
    tcompact, server, model = map(os.path.abspath, sys.argv[1:])
    log = Path(model).with_name("server.log")
    with tempfile.TemporaryDirectory() as folder, serving(server, model, log) as url:
        for provider in ["openai", "anthropic"]:
            client = Client(tcompact, url, provider, Path(folder))
            run = client.run(8, "made-up-and-wrong", "")
            require(run.returncode == 2 and "HTTP 401" in run.stderr, run.stderr)
            print(f"{provider}, wrong key: exit 2, {run.stderr.strip()}", flush=True)

            client.wins("small", 8)

            overflows = log.read_text().count("exceeds the available context size")
            client.wins("overflow", 13)
            after = log.read_text().count("exceeds the available context size")
            require(after > overflows, "the server saw no overflow")


if __name__ == "__main__":
    main()
