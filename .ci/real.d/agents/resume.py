"""Resumes compacted sessions in the real pi and Codex, and judges the requests that they send.

Usage: resume.py TCOMPACT CORPUS
"""

import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from agent import Agent
from codex import Codex, CodexWithScripts, CodexWithTools
from mock_model import Json, MockModel, items_of
from pi import Pi

TASK = "Audit the ledger for missing cents, and first show part0.txt"
LATEST_PROMPT = "Last of all, show part7.txt"
NEXT_PROMPT = "Carry on from where you were."
BLOCK = "[tcompact:v1 block b1"
WAYS = ["--fork", "--in-place"]


def compact(
    agent: Agent, source: list[str], way: str, flags: list[str]
) -> tuple[Path, Json]:
    """Compacts a session, and gives the file to resume and the report."""
    path = agent.home / "report.ndjson"
    done = agent.run(
        [sys.argv[1], "compact", *source, way, "--report", str(path), *flags]
    )
    assert done.returncode == 0, done.stderr
    report: Json = json.loads(path.read_text())
    assert report["status"] == "compacted", report
    if way == "--fork":
        program, *_, session = shlex.split(done.stdout)
        assert program == agent.name and session[:8] in report["fork"], done.stdout
    return Path(report.get("fork") or report["source"]), report


def resume(agent: Agent, session: Path) -> Json:
    """The one request that a resume sends. A second would be the agent's own compaction."""
    requests = agent.ask(NEXT_PROMPT, session)
    assert len(requests) == 1, f"{len(requests)} requests"
    assert_holds(requests[0], [NEXT_PROMPT])
    return requests[0]


def assert_paired(request: Json) -> None:
    calls: list[str] = []
    for item in items_of(request):
        if item.get("role") == "tool" or item.get("type", "").endswith("_call_output"):
            calls.remove(item.get("tool_call_id") or item["call_id"])
        elif "call_id" in item and item["type"].endswith("_call"):
            calls.append(item["call_id"])
        calls.extend(call["id"] for call in item.get("tool_calls", []))
        blocks = item.get("parts") or item.get("content")
        for block in blocks if isinstance(blocks, list) else []:
            if block.get("type") == "tool_use" or "functionCall" in block:
                calls.append(block.get("id") or block["functionCall"]["name"])
            elif block.get("type") == "tool_result" or "functionResponse" in block:
                calls.remove(
                    block.get("tool_use_id") or block["functionResponse"]["name"]
                )
    assert not calls, f"no result for {calls}"


def assert_told_once(request: Json) -> None:
    told = [
        json.dumps(item.get("content") or item["tools"])
        for item in items_of(request)
        if item.get("role") in ("developer", "system")
    ]
    assert len(told) == len(set(told)), "instructions or tools are sent twice"


def invented_results(request: Json) -> int:
    """The results that the agent made up for calls that had none."""
    made_up = ("aborted", "No result provided")
    return sum(
        item.get("output", item.get("content")) in made_up for item in items_of(request)
    )


def assert_holds(request: Json, texts: list[str]) -> None:
    for text in texts:
        assert json.dumps(text)[1:-1] in json.dumps(request), (
            f"the request lacks {text[:80]!r}"
        )


def size(request: Json) -> int:
    return len(json.dumps(items_of(request)))


def work(agent: Agent) -> Path:
    """A session of eight prompts, each with a long tool output."""
    for part in range(8):
        lines = (
            f"part{part} line{line} balance {line * 37 % 101}" for line in range(200)
        )
        (agent.project / f"part{part}.txt").write_text("\n".join(lines))
    agent.ask(TASK)
    (session,) = agent.sessions()
    for part in range(1, 7):
        agent.ask(f"Next, show part{part}.txt", session)
    agent.ask(LATEST_PROMPT, session)
    return session


class Saved:
    """The agent's whole folder, indexes included, to go back to between checks."""

    def __init__(self, agent: Agent, name: str) -> None:
        self.folder, self.copy = agent.folder, agent.home / name
        shutil.copytree(self.folder, self.copy, symlinks=True)

    def restore(self) -> None:
        shutil.rmtree(self.folder)
        shutil.copytree(self.copy, self.folder, symlinks=True)


def check_own_session(agent: Agent) -> None:
    session = work(agent)
    healthy = Saved(agent, "healthy")
    whole = size(resume(agent, session))

    def check(
        case: str, saved: Saved, flags: list[str], trigger: str, holds: list[str]
    ) -> None:
        for way in WAYS:
            saved.restore()
            compacted, report = compact(agent, ["--session", "last"], way, flags)
            assert report["trigger"] == trigger, report
            request = resume(agent, compacted)
            assert_paired(request)
            assert_holds(request, [TASK, LATEST_PROMPT, *holds])
            assert_told_once(request)
            assert invented_results(request) == 0
            assert size(request) < whole and "part2 line100" not in json.dumps(request)
            print(
                f"{agent.name}, {case}, {way}: {whole} -> {size(request)} bytes of messages"
            )

            # What the agent then adds can be compacted again.
            fold = ["--force", "--keep-recent", "1"]
            _, report = compact(agent, [str(compacted)], "--in-place", fold)
            assert report["agent_tokens_before"] > 0
            again = resume(agent, compacted)
            assert_paired(again)
            assert_holds(again, [TASK, "[tcompact:v1 block"])

    pinned = ["--force", "--keep-recent", "2", "--pin", "part3 line7 "]
    kept = [BLOCK, "part0 line100", "part3 line100"]
    check("first turns and a pin", healthy, pinned, "forced", kept)

    healthy.restore()
    agent.model.reported_tokens = agent.nearly_full
    agent.configure(compacts=False)
    agent.ask("How full is it?", session)
    agent.configure(compacts=True)
    agent.model.reported_tokens = None
    full = Saved(agent, "full")
    assert len(agent.ask(NEXT_PROMPT, session)) > 1, (
        "the agent did not compact a full session"
    )
    natively_compacted = Saved(agent, "natively-compacted")
    check("nearly full", full, ["--window", str(agent.nearly_full)], "threshold", [])

    healthy.restore()
    agent.model.overflows = True
    agent.ask("This one is refused.", session)
    agent.ask("So is this one.", session)
    agent.model.overflows = False
    check(
        "overflow",
        Saved(agent, "overflow"),
        ["--window", "1m"],
        "overflow",
        ["So is this one."],
    )

    for way in WAYS:
        natively_compacted.restore()
        for part in (4, 5, 6):
            agent.ask(f"Once more, show part{part}.txt", session)
        flags = ["--force", "--keep-first", "0", "--keep-recent", "2"]
        request = resume(agent, compact(agent, [str(session)], way, flags)[0])
        assert_paired(request)
        assert_holds(request, [BLOCK, "Once more, show part6.txt", "part6 line199"])
        assert (
            "part2 line100" not in json.dumps(request)
            and invented_results(request) == 0
        )
        print(
            f"{agent.name}, after its own compaction, {way}: {size(request)} bytes of messages"
        )


def prompts(request: Json) -> list[str]:
    """The last text of each user message, but for what the agent wrote itself."""
    contents = [
        item["content"] for item in items_of(request) if item.get("role") == "user"
    ]
    texts = [it if isinstance(it, str) else it[-1].get("text", "") for it in contents]
    return [
        text for text in texts if not text.startswith(("<", "# AGENTS.md", NEXT_PROMPT))
    ]


def check_corpus_session(agent: Agent, source: Path) -> None:
    session = agent.adopt(source)
    saved = Saved(agent, "adopted")
    agent.configure(compacts=False)
    original = resume(agent, session)
    is_pi_v1 = (
        agent.name == "pi" and '"version"' not in source.read_text().partition("\n")[0]
    )
    for way in WAYS[:1] if is_pi_v1 else WAYS:
        saved.restore()
        compacted, report = compact(agent, [str(session)], way, ["--target", "25%"])
        request = resume(agent, compacted)
        has_block = any(edit["action"] == "folded" for edit in report["edits"])
        task, latest = prompts(original)[0], prompts(original)[-1]
        task = task.removesuffix("\n</summary>")
        assert_paired(request)
        assert_holds(request, [task, latest, *([BLOCK] if has_block else [])])
        assert invented_results(request) <= invented_results(original)
        assert size(request) < size(original)
        print(
            f"{source.name}, {way}: {size(original)} -> {size(request)} bytes of messages"
        )


def main() -> None:
    model = MockModel()
    for named in (CodexWithTools, CodexWithScripts):
        print(f"== {named.model_name}")
        with tempfile.TemporaryDirectory() as home:
            check_own_session(named(Path(home), model))
    print("== mock")
    for kind in (Pi, Codex):
        with tempfile.TemporaryDirectory() as home:
            check_own_session(kind(Path(home), model))
        sources = sorted((Path(sys.argv[2]) / kind.name).glob("*.jsonl"))
        assert sources, f"the corpus has no session of {kind.name}"
        for source in sources:
            with tempfile.TemporaryDirectory() as home:
                check_corpus_session(kind(Path(home), model), source)


if __name__ == "__main__":
    main()
