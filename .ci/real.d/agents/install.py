"""Installs tcompact in the real agents, fills their context, and judges what they then send.

Usage: install.py TCOMPACT [CHECK...]
"""

import json
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from agent import Agent
from claude import ClaudeCode
from codex import CodexWithTools
from gemini import GeminiCli
from mock_model import Call, Json, MockModel, items_of
from opencode import OpenCode
from pi import Pi
from resume import (
    BLOCK,
    LATEST_PROMPT,
    NEXT_PROMPT,
    TASK,
    WAYS,
    Saved,
    assert_holds,
    assert_paired,
    compact,
    resume,
    size,
    work,
)

HOOK_TEXT = "This record was made from the session's file"
FOLDED_LINE = "part2 line100"


def tcompact(agent: Agent, *words: str) -> str:
    done = agent.run([sys.argv[1], *words])
    assert done.returncode == 0, done.stderr
    return done.stdout


def judge(agent: Agent, case: str, request: Json, whole: int, holds: list[str]) -> None:
    assert_paired(request)
    assert_holds(request, [TASK, NEXT_PROMPT, *holds])
    assert size(request) < whole
    # With no fold, which of the outputs stay whole is the stage's choice.
    assert BLOCK not in holds or FOLDED_LINE not in json.dumps(request)
    print(f"{agent.name}, {case}: {whole} -> {size(request)} bytes of messages")


def assert_recalls(agent: Agent, request: Json) -> None:
    """The command that the request names finds what was folded."""
    session = json.dumps(request).partition("tcompact recall --session ")[2].split()[0]
    assert FOLDED_LINE in tcompact(
        agent, "recall", "--session", session, "--query", FOLDED_LINE
    )


def assert_same_start(earlier: Json, later: Json) -> None:
    assert items_of(later)[: len(items_of(earlier))] == items_of(earlier), (
        "the prefix changed"
    )


def cross_threshold(agent: Agent, session: Path) -> list[Json]:
    """The requests from the response that fills the window up to the next prompt."""
    agent.model.reported_tokens = agent.nearly_full
    requests = agent.ask("How full is it?", session)[1:]
    agent.model.reported_tokens = None
    return requests + agent.ask(NEXT_PROMPT, session)


def pi(home: Path, model: MockModel) -> None:
    agent = Pi(home, model)
    tcompact(agent, "install", "pi")
    session = work(agent)
    whole = size(resume(agent, session))
    (request,) = cross_threshold(agent, session)
    judge(agent, "installed", request, whole, [BLOCK])
    assert_recalls(agent, request)
    assert_same_start(request, resume(agent, session))

    script = agent.folder / "extensions/tcompact.js"
    script.write_text(script.read_text().replace(sys.argv[1], "/bin/false"))
    agent.ask("Again, show part1.txt", session)
    assert len(cross_threshold(agent, session)) > 1, (
        "pi did not fall back on its own summary"
    )


def opencode(home: Path, model: MockModel) -> None:
    agent = OpenCode(home, model)
    session = work(agent)
    whole = size(resume(agent, session))
    agent.export(session)
    fork, report = compact(
        agent, [str(session)], "--fork", ["--force", "--keep-recent", "2"]
    )
    imported = agent.run(["sh", "-c", report["resume_command"].partition("&&")[0]])
    assert imported.returncode == 0, imported.stderr
    judge(agent, "--fork", resume(agent, fork), whole, [BLOCK, LATEST_PROMPT])

    tcompact(agent, "install", "opencode")
    assert size(resume(agent, session)) > whole, "it was compacted below the threshold"
    agent.window = len(json.dumps(model.requests[0])) // 4 + 2000
    agent.configure(compacts=True)
    request = resume(agent, session)
    judge(agent, "installed", request, whole, [" lines cut]"])
    assert_same_start(request, resume(agent, session))
    # Shorter outputs are enough until what was typed fills the window too.
    for part in range(24):
        notes = " ".join(f"Entry {part}-{entry} looks right." for entry in range(80))
        requests = agent.ask(f"{notes} Now show part{3 + part % 5}.txt", session)
        assert len(requests) == 2, "OpenCode asked for a summary"
        if BLOCK in json.dumps(requests[-1]):
            break
    request = resume(agent, session)
    judge(agent, "installed, and full again", request, whole, [BLOCK])
    assert_recalls(agent, request)

    script = agent.folder / "plugins/tcompact.js"
    script.write_text(script.read_text().replace(sys.argv[1], "/bin/false"))
    # The last compaction still holds, so OpenCode's own summary waits until the window is full.
    assert_same_start(request, resume(agent, session))
    for part in range(8):
        if len(agent.ask(f"Again, show part{part}.txt", session)) > 2:
            return
    raise AssertionError("OpenCode did not fall back on its own summary")


def codex(home: Path, model: MockModel) -> None:
    agent = CodexWithTools(home, model)
    # It stands for the user's approval in /hooks.
    agent.flags = ("--dangerously-bypass-hook-trust",)
    tcompact(agent, "install", "codex")
    session = work(agent)
    whole = size(resume(agent, session))
    request = cross_threshold(agent, session)[-1]
    judge(agent, "installed", request, whole, [HOOK_TEXT, BLOCK, "[end of block b"])
    assert_recalls(agent, request)
    again = json.dumps(cross_threshold(agent, session)[-1])
    assert again.count("For removed text") == again.count("[state at turn") == 1


def check_resumes(agent: Agent, session: Path) -> int:
    saved = Saved(agent, "worked")
    whole = size(resume(agent, session))
    for way in WAYS:
        saved.restore()
        compacted, _ = compact(
            agent, ["--session", "here"], way, ["--force", "--keep-recent", "2"]
        )
        request = resume(agent, compacted)
        judge(agent, way, request, whole, [BLOCK, LATEST_PROMPT])
        assert FOLDED_LINE in tcompact(
            agent, "recall", "--session", "here", "--query", FOLDED_LINE
        )
    saved.restore()
    return whole


def claude_code(home: Path, model: MockModel) -> None:
    agent = ClaudeCode(home, model)
    tcompact(agent, "install", "claude-code")
    session = work(agent)
    whole = check_resumes(agent, session)
    # As where the plugin cannot load. The usage that the mock reports sets off no compaction here.
    shutil.rmtree(agent.folder / "skills")
    agent.ask("/compact", session)
    request = resume(agent, session)
    judge(agent, "installed", request, whole, [HOOK_TEXT, BLOCK, "[end of block b"])
    assert_recalls(agent, request)


def claude_code_sub_agent(home: Path, model: MockModel) -> None:
    """With no plugin, a sub-agent that compacts gets its own record, and none of its parent's prompts."""
    agent = ClaudeCode(home, model)
    agent.environment["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "200000"
    role, job = "You count the lines of ledgers.", "Count the lines of every part."
    order = "Never touch the vault. Have the counter do its job."
    (agent.folder / "agents").mkdir()
    (agent.folder / "agents/counter.md").write_text(
        f"---\nname: counter\ndescription: Counts lines\ntools: Bash\n---\n{role}\n"
    )
    tcompact(agent, "install", "claude-code")
    shutil.rmtree(agent.folder / "skills")
    session = work(agent)
    sent: list[Json] = []

    def script(request: Json) -> Call | None:
        model.reported_tokens = None
        if role not in json.dumps(request["system"]):
            if len(model.requests) > 1:
                return None
            task = {"description": "Count", "prompt": job, "subagent_type": "counter"}
            return "Agent", {**task, "run_in_background": False}
        sent.append(request)
        if len(sent) == 6:
            model.reported_tokens = 190_000
        if len(sent) > 6:
            return None
        return "Bash", {"command": f"cat part{len(sent)}.txt"}

    model.script = script
    agent.ask(order, session)
    (own,) = agent.folder.glob("projects/*/*/subagents/agent-*.jsonl")
    assert "compact_boundary" in own.read_text(), "the sub-agent did not compact"
    for prompt in (TASK, "Next, show part", LATEST_PROMPT, "Never touch the vault"):
        assert prompt not in json.dumps(sent), f"the sub-agent was sent {prompt!r}"
    record = json.dumps(sent[-1]).partition(HOOK_TEXT)[2]
    assert job in record, "the sub-agent did not get its own record"
    assert_recalls(agent, sent[-1])
    print(
        f"{agent.name}, a sub-agent: none of {len(sent)} requests holds its parent's prompts"
    )


def gemini_cli(home: Path, model: MockModel) -> None:
    agent = GeminiCli(home, model)
    check_resumes(agent, work(agent))


def main() -> None:
    checks: list[Callable[[Path, MockModel], None]] = [
        pi,
        codex,
        claude_code,
        claude_code_sub_agent,
        opencode,
        gemini_cli,
    ]
    for check in checks:
        if check.__name__ in sys.argv[2:] or not sys.argv[2:]:
            with tempfile.TemporaryDirectory() as home:
                check(Path(home), MockModel())


if __name__ == "__main__":
    main()
