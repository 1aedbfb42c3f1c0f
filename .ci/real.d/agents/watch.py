"""Watches the real pi and Codex at work, and resumes the copies that the watch keeps.

Usage: watch.py TCOMPACT
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agent import Agent
from codex import Codex
from mock_model import MockModel
from pi import Pi
from resume import (
    TASK,
    assert_holds,
    assert_paired,
    invented_results,
    resume,
    size,
    work,
)

AFTERWARDS = "Now that there is room, show part5.txt"


def overflows(agent: Agent) -> int:
    """How often the trigger has fired, once the watch has seen all that was written so far."""
    report = agent.home / "live.report.ndjson"
    probe = agent.folder / "sessions" / "zz.ndjson"
    for _ in range(2):
        seen = report.read_text().count(probe.name) if report.exists() else 0
        with probe.open("a") as rows:
            rows.write('{"messages":[{"role":"user","content":"Still there?"}]}\n')
        deadline = time.monotonic() + 120
        while not report.exists() or report.read_text().count(probe.name) == seen:
            assert time.monotonic() < deadline, "the watch has stopped"
            time.sleep(0.05)
    lines = report.read_text().splitlines()
    return sum(json.loads(line)["trigger"] == "overflow" for line in lines)


def switch(agent: Agent, position: str) -> None:
    assert agent.run([sys.argv[1], "auto", position]).stdout == f"{position}\n"


def work_while_watched(agent: Agent) -> Path:
    session = work(agent)
    agent.model.overflows = True
    agent.ask("This one is refused.", session)
    assert overflows(agent) == 0
    switch(agent, "on")
    agent.ask("So is this one.", session)
    fired = overflows(agent)
    assert fired in (1, 2), "once for each error at the most"
    agent.model.overflows = False
    agent.ask(AFTERWARDS, session)
    assert overflows(agent) == fired
    return session


def check(kind: type[Pi | Codex], home: Path, model: MockModel) -> None:
    agent = kind(home / "writer", model)
    agent.configure(compacts=False)
    sessions, live = agent.folder / "sessions", agent.home / "live"
    sessions.mkdir()
    switch(agent, "off")
    command = [sys.argv[1], "watch", str(sessions), "-o", str(live), "-q"]
    command += ["--keep-recent", "2"]
    with subprocess.Popen(command, env=agent.environment) as watch:
        try:
            session = work_while_watched(agent)
        finally:
            watch.terminate()

    whole = size(resume(agent, session))
    reader = kind(home / "reader", model)
    request = resume(reader, reader.adopt(live / session.relative_to(sessions)))
    assert_paired(request)
    assert_holds(request, [TASK, AFTERWARDS, "part5 line199"])
    assert invented_results(request) == 0 and size(request) < whole
    print(f"{agent.name}, watched: {whole} -> {size(request)} bytes of messages")


def main() -> None:
    model = MockModel()
    for kind in (Pi, Codex):
        with tempfile.TemporaryDirectory() as home:
            check(kind, Path(home), model)


if __name__ == "__main__":
    main()
