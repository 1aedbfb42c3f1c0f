"""Finds, compacts and resumes a Codex thread that was reverted, and one that was compressed.

Usage: rollouts.py TCOMPACT
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from codex import Codex, CodexWithScripts
from mock_model import Json, MockModel
from resume import (
    BLOCK,
    LATEST_PROMPT,
    TASK,
    assert_holds,
    assert_paired,
    assert_told_once,
    compact,
    resume,
    size,
    work,
)

FOLD = ["--force", "--keep-first", "1", "--keep-recent", "2"]


def ask_server(agent: Codex, calls: list[tuple[str, Json]]) -> None:
    hello = {
        "clientInfo": {"name": "check", "version": "1"},
        "capabilities": {"experimentalApi": True},
    }
    with subprocess.Popen(
        ["codex", "app-server"],
        cwd=agent.project,
        env=agent.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        assert server.stdin and server.stdout
        for number, (method, params) in enumerate([("initialize", hello), *calls]):
            call = {"id": number, "method": method, "params": params}
            print(json.dumps(call), file=server.stdin, flush=True)
            replies = map(json.loads, server.stdout)
            reply = next(it for it in replies if it.get("id") == number)
            assert "error" not in reply, reply
        server.stdin.close()


def check_reverted(agent: Codex) -> None:
    session = work(agent)
    thread = {"threadId": session.stem[-36:]}
    records = map(json.loads, session.read_text().splitlines())
    turns = [it["payload"]["turn_id"] for it in records if it["type"] == "turn_context"]
    revert = {**thread, "beforeTurnId": turns[-1]}
    ask_server(agent, [("thread/resume", thread), ("thread/revert", revert)])
    for part in (4, 5, 6):
        agent.ask(f"Once more, show part{part}.txt", session)
    whole = size(resume(agent, session))

    fork, report = compact(agent, ["--session", thread["threadId"]], "--fork", FOLD)
    assert report["source"] != str(session), "the abandoned file was picked"
    request = resume(agent, fork)
    assert_paired(request)
    assert_holds(request, [TASK, BLOCK])
    assert LATEST_PROMPT not in json.dumps(request) and size(request) < whole
    print(f"codex, reverted, --fork: {whole} -> {size(request)} bytes of messages")


def check_compressed(agent: Codex) -> None:
    session = work(agent)
    whole = size(resume(agent, session))
    copy = [sys.argv[1], "compact", str(session), "-o", f"{session}.zst", "-t1m"]
    assert agent.run([*copy, "--report=/dev/null"]).returncode == 0
    session.unlink()

    compact(agent, ["--session", "last"], "--in-place", FOLD)
    request = resume(agent, session)
    assert_told_once(request)
    assert_holds(request, [TASK, BLOCK])
    assert size(request) < whole
    print(
        f"codex, compressed, --in-place: {whole} -> {size(request)} bytes of messages"
    )


if __name__ == "__main__":
    for check in (check_reverted, check_compressed):
        with tempfile.TemporaryDirectory() as home:
            check(CodexWithScripts(Path(home), MockModel()))
