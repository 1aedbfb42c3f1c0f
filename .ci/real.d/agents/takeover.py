"""Has the real agents compact again and again through tcompact, and then without it.

Usage: takeover.py TCOMPACT [CHECK...]
"""

import json
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

from agent import Agent
from claude import ClaudeCode
from mock_model import Call, Json, MockModel, items_of
from opencode import OpenCode
from pi import Pi
from resume import NEXT_PROMPT, assert_holds, assert_paired, resume, size

TASK = "Audit the ledger for missing cents."
TYPED = "Leave the vault accounts alone."
RECORD = "This record was made from the session's file"
STATE = "[state at turn "
HOW_TO_RECALL = "For removed text"
MOST_CALLS = 100
Install = tuple[type[Agent], str, int]
AGENTS: list[Install] = [
    (ClaudeCode, "claude-code", 100_000),
    (Pi, "pi", 64_000),
    (OpenCode, "opencode", 64_000),
]


def line_of(part: int, line: int) -> str:
    return f"part{part} line{line} balance {(line + part) * 37 % 101}"


def text_of(request: Json) -> str:
    return json.dumps(items_of(request))


def is_summary(request: Json) -> bool:
    """Claude Code asks for one with its usual tools, and the others with none."""
    last = json.dumps(items_of(request)[-1])
    return not request.get("tools") or "<summary>" in last


def compactions(requests: list[Json]) -> list[tuple[Json, Json]]:
    """The requests before and after each."""
    work = [(request, size(request)) for request in requests if not is_summary(request)]
    return [(old[0], new[0]) for old, new in pairwise(work) if new[1] < old[1] * 0.9]


class Audit:
    """An installed agent, and a model that reads one long file after another in it."""

    def __init__(self, home: Path, install: Install) -> None:
        kind, self.name, window = install
        self.model = MockModel()
        self.agent = kind(home, self.model)
        self.agent.window = window
        self.agent.reply_room = 8_000
        self.agent.configure(compacts=True)
        self.parts = 0
        self.is_sleeping = threading.Event()
        # The agent calls a link, which can be taken away.
        self.link = home / "bin/tcompact"
        self.link.parent.mkdir()
        self.link.symlink_to(sys.argv[1])
        self.agent.environment["PATH"] += f":{self.link.parent}"
        self.tcompact("install", self.name)

    def tcompact(self, *words: str, code: int = 0) -> str:
        done = self.agent.run([sys.argv[1], *words])
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def next_call(self) -> Call:
        self.parts += 1
        part = self.parts
        lines = "\n".join(line_of(part, line) for line in range(600))
        (self.agent.project / f"part{part}.txt").write_text(lines)
        if part == 4:
            self.is_sleeping.set()
        pause = "sleep 3; " if part == 4 else ""
        # Arguments are never shortened, so in the end turns must be folded.
        notes = " ".join(f"Entry {part}-{entry} is next." for entry in range(60))
        command = f"{pause}cat part{part}.txt"
        return self.agent.shell_tool, {"command": command, "description": notes}

    def work_until(self, is_done: Callable[[list[Json]], bool]) -> None:
        def script(request: Json) -> Call | None:
            if is_summary(request) or is_done(self.model.requests):
                return None
            if self.parts == 7:
                self.parts += 1
                path = self.agent.project / "notes.md"
                key = {"claude-code": "file_path", "pi": "path"}.get(
                    self.name, "filePath"
                )
                tool = "Write" if self.name == "claude-code" else "write"
                return tool, {key: str(path), "content": "Nothing is missing so far.\n"}
            return self.next_call() if self.parts < MOST_CALLS else None

        self.model.script = script

    def begin(self, count: int) -> tuple[Path, list[Json]]:
        """A new session with a prompt typed during a call, up to its `count`th compaction."""
        self.work_until(lambda requests: len(compactions(requests)) >= count)

        def wait() -> None:
            self.is_sleeping.wait(120)
            time.sleep(1.5)

        self.agent.interrupt(TASK, TYPED, wait)
        self.model.script = None
        (session,) = self.agent.sessions()
        return session, list(self.model.requests)

    def recall(self, session: Path, arguments: Json, *flags: str) -> str:
        calls = [(self.agent.recall_tool, arguments)]
        self.model.script = lambda _: calls.pop() if calls else None
        self.model.requests.clear()
        self.agent.run([*self.agent.command(session), "Look it up.", *flags])
        self.model.script = None
        return json.dumps(items_of(self.model.requests[-1])[-1])


def assert_sound(request: Json, holds: list[str]) -> None:
    text = text_of(request)
    assert_paired(request)
    assert_holds(request, holds)
    assert text.count(HOW_TO_RECALL) == 1, f"told {text.count(HOW_TO_RECALL)} times"
    assert text.count(STATE) <= 1, f"{text.count(STATE)} states"
    assert RECORD not in text, "both our compaction and our record"
    for made_up in ("Tool result missing", "No result provided", "was interrupted"):
        assert made_up not in text, "a call lost its result"


def five_compactions(home: Path, install: Install) -> None:
    audit = Audit(home, install)
    session, requests = audit.begin(5)
    assert not any(map(is_summary, requests)), "a summary was asked for"
    pairs = compactions(requests)
    assert len(pairs) == 5, f"{len(pairs)} compactions"
    for _, after in pairs:
        assert_sound(after, [TASK, TYPED])
    assert STATE in text_of(pairs[-1][1])

    resumed = resume(audit.agent, session)
    assert_sound(resumed, [TASK, TYPED, STATE])
    assert abs(size(resumed) - size(requests[-1])) < 5_000, (
        "the resume is of another history"
    )

    whole, left = map(text_of, pairs[0])
    lines = ((part, line_of(part, 300)) for part in range(1, audit.parts))
    part, cut = [(n, line) for n, line in lines if line in whole and line not in left][
        -1
    ]
    assert cut in audit.recall(session, {"query": f"part{part} line300"})
    assert line_of(3, 0) in audit.recall(session, {"turn": "3", "role": "tool"})
    assert "last ran" in audit.tcompact("doctor")
    sizes = ", ".join(f"{size(before)} -> {size(after)}" for before, after in pairs)
    print(
        f"{audit.name}, five compactions: {sizes} bytes; resumed with {size(resumed)}"
    )

    audit.tcompact("uninstall", audit.name)
    assert not list(home.rglob("tcompact/*")), "something was left"


def without_binary(home: Path, install: Install, hangs: bool) -> None:
    """By then OpenCode's own history is far larger than its window."""
    audit = Audit(home, install)
    session, _ = audit.begin(2)
    audit.link.unlink()
    if hangs:
        audit.link.write_text("#!/bin/sh\nexec sleep 60\n")
        audit.link.chmod(0o755)
    audit.work_until(lambda requests: any(map(is_summary, requests)))
    requests = audit.agent.ask(NEXT_PROMPT, session)
    assert any(map(is_summary, requests)), "the agent wrote no summary"
    assert not is_summary(requests[-1]), "the agent did not go on"
    largest = (
        max(len(json.dumps(request, separators=(",", ":"))) for request in requests)
        // 4
    )
    assert largest <= audit.agent.window, f"{largest} tokens were sent"
    why = "did not answer in 5 s" if hangs else "is gone"
    said = audit.tcompact("doctor", code=1)
    assert why in said.partition("error:")[2].partition("\n")[0], said
    assert why in said.partition("last failed")[2], said
    print(
        f"{audit.name}, the binary {why}: its own summary, and at most {largest} of {audit.agent.window} tokens"
    )


def moved(home: Path, install: Install) -> None:
    audit = Audit(home, install)
    audit.link.parent.rename(home / "newer")
    audit.agent.environment["PATH"] += f":{home / 'newer'}"
    _, requests = audit.begin(1)
    assert not any(map(is_summary, requests)), "a summary was asked for"
    assert_sound(requests[-1], [TASK, TYPED])
    assert "the one on the PATH runs" in audit.tcompact("doctor")
    print(f"{audit.name}, the binary moved: it still compacts")


def claude_by_hand(home: Path) -> None:
    """A summary with our record, where we cannot shrink enough, and then `/compact` with a focus."""
    audit = Audit(home, AGENTS[0])
    agent = audit.agent
    config = home / ".config/tcompact/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text('pin_tools = ["Bash"]')
    audit.work_until(lambda requests: any(map(is_summary, requests)))
    requests = agent.ask(f"{TASK} {TYPED}")
    assert text_of(requests[-1]).count(RECORD) == 1, "no record follows the summary"
    assert "could only go from" in audit.tcompact("doctor")

    config.unlink()
    (session,) = agent.sessions()
    audit.work_until(lambda requests: len(requests) > 6)
    agent.ask("Go on.", session)
    audit.model.script = None
    assert not agent.ask("/compact line123", session), "a summary was asked for"
    request = resume(agent, session)
    assert_sound(request, [TASK, TYPED, line_of(audit.parts - 3, 123)])
    for mode in ("plan", "dontAsk"):
        found = audit.recall(
            session, {"query": "part2 line300"}, "--permission-mode", mode
        )
        assert line_of(2, 300) in found, found
    print(f"claude-code, /compact after a summary: {size(request)} bytes")


def claude_overflow(home: Path) -> None:
    audit = Audit(home, (ClaudeCode, "claude-code", Agent.window))
    audit.model.window = 60_000
    _, requests = audit.begin(2)
    assert not any(map(is_summary, requests)), "a summary was asked for"
    assert len(compactions(requests)) == 2
    assert_sound(requests[-1], [TASK, TYPED])
    print("claude-code, two overflows: no summary")


def claude_sub_agent(home: Path) -> None:
    """It compacts and recalls its own conversation, and its parent cannot ask for that."""
    audit = Audit(home, AGENTS[0])
    agent = audit.agent
    role, job = "You count the lines of ledgers.", "Count the lines of every part."
    (agent.folder / "agents").mkdir()
    (agent.folder / "agents/counter.md").write_text(
        f"---\nname: counter\ndescription: Counts lines\n---\n{role}\n"
    )
    sent: list[Json] = []
    questions = [{"query": "vault accounts"}, {"query": "part3 line300"}]
    parents: list[Json] = []

    def script(request: Json) -> Call | None:
        if role in json.dumps(request["system"]):
            sent.append(request)
            if len(compactions(sent)) < 2:
                return audit.next_call()
            return (agent.recall_tool, questions.pop()) if questions else None
        parents.append(request)
        if len(parents) == 1:
            task = {"description": "Count", "prompt": job, "subagent_type": "counter"}
            return "Agent", {**task, "run_in_background": False}
        (own,) = agent.folder.glob("projects/*/*/subagents/agent-*.jsonl")
        name = own.stem.removeprefix("agent-")
        asked = {"query": "part3 line300", "agentId": name, "agent_id": name}
        return (agent.recall_tool, asked) if len(parents) == 2 else None

    audit.model.script = script
    assert not any(map(is_summary, agent.ask(TYPED))), "a summary was asked for"
    for _, after in compactions(sent):
        assert_sound(after, [job])
    assert line_of(3, 300) in json.dumps(items_of(sent[-2])[-1])
    assert TYPED not in json.dumps(sent) and line_of(3, 300) not in json.dumps(parents)
    print("claude-code, a sub-agent: two compactions, and it recalls only its own")


def main() -> None:
    checks: dict[str, Callable[[Path], None]] = {}
    for install in AGENTS:
        name = install[1]
        checks[f"{name}:five"] = partial(five_compactions, install=install)
        checks[f"{name}:gone"] = partial(without_binary, install=install, hangs=False)
        checks[f"{name}:hangs"] = partial(without_binary, install=install, hangs=True)
        checks[f"{name}:moved"] = partial(moved, install=install)
    checks["claude-code:by-hand"] = claude_by_hand
    checks["claude-code:overflow"] = claude_overflow
    checks["claude-code:sub-agent"] = claude_sub_agent
    for name in sys.argv[2:] or checks:
        with tempfile.TemporaryDirectory() as home:
            checks[name](Path(home))


if __name__ == "__main__":
    main()
