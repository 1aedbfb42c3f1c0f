"""Times the hooks on a long session, and `sessions` on many, each beside a plain read of the files.

Usage: python3 benches/hooks.py target/release/tcompact
"""

import json
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from session_memory import Json, claude_code, codex, generate, pi, turns

SESSION_BYTES = 50_000_000
SESSIONS = 2_000
LISTED_BYTES = 300_000


def opencode() -> Iterator[Json]:
    numbers = count(1)

    def message(role: str, part: Json, **more: object) -> Json:
        name = f"msg_{next(numbers):026x}"
        info = {"id": name, "sessionID": "ses_ledger", "role": role, **more}
        return {"info": info, "parts": [{"id": f"prt{name[3:]}", **part}]}

    for prompt, call, command, output in turns():
        if prompt:
            yield message("user", {"type": "text", "text": prompt})
        state = {
            "status": "completed",
            "input": {"command": command},
            "output": output,
            "metadata": {"output": output},
        }
        yield message(
            "assistant",
            {"type": "tool", "callID": call, "tool": "bash", "state": state},
            tokens={"input": 190_000, "output": 40},
        )


def claude_event() -> Json:
    """What the plugin sends, at the size of a session. Each output is in it five times."""
    rows: list[Json] = []
    api: list[Json] = []
    stored = 0
    pending = turns()
    while stored < SESSION_BYTES:
        # Claude Code shows a plugin at most 4,096 messages, so the outputs are long ones.
        several = list(islice(pending, 8))
        prompt, call, command, _ = several[0]
        output = "".join(turn[3] for turn in several)
        if prompt:
            rows.append({"role": "user", "text": prompt})
            api.append({"role": "user", "content": [{"type": "text", "text": prompt}]})
        use = {"tool_use_id": call, "tool": "Bash", "input": {"command": command}}
        result = {"tool_use_id": call, "text": output, "result": {"stdout": output}}
        rows.append({"role": "assistant", "text": "", "toolUses": [{**use, **result}]})
        rows.append({"role": "user", "text": "", "toolResults": [result]})
        asked = {"type": "tool_use", "id": call, "name": "Bash", "input": use["input"]}
        given = {"type": "tool_result", "tool_use_id": call, "content": output}
        api.append({"role": "assistant", "content": [asked]})
        api.append({"role": "user", "content": [given]})
        stored += len(json.dumps(rows[-2:] + api[-2:]))
    return {"session_id": "a", "messages": rows, "api": api, "window": 967_000}


def seconds(command: list[str], home: Path, given: str = "", runs: int = 3) -> float:
    """The best of `runs`, in a home of its own."""
    times = []
    for _ in range(runs):
        started = time.monotonic()
        done = subprocess.run(
            command,
            input=given.encode(),
            env={"HOME": str(home)},
            stdout=subprocess.PIPE,
            check=True,
        )
        times.append(time.monotonic() - started)
        assert done.stdout, f"{command} printed nothing"
    return min(times)


def report(what: str, taken: float, files: list[Path]) -> None:
    hashing = seconds(["/usr/bin/md5sum", *map(str, files)], files[0].parent)
    print(f"{what:28}{taken:5.2f} s  {taken / hashing:5.2f} times md5sum")


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        session = home / "session.jsonl"
        for agent, records in (
            ("claude-code", claude_code),
            ("codex", codex),
            ("pi", pi),
        ):
            generate(session, records, SESSION_BYTES)
            event: dict[str, object] = {
                "session_id": "a",
                "transcript_path": str(session),
                "source": "compact",
            }
            if agent == "pi":
                header, *entries = map(json.loads, session.read_text().splitlines())
                event = {
                    "header": header,
                    "entries": entries,
                    "firstKeptEntryId": entries[-2]["id"],
                    "tokensBefore": 190_000,
                }
            report(
                f"hook {agent}",
                seconds([binary, "hook", agent], home, json.dumps(event)),
                [session],
            )
            if agent != "codex":
                asked = {
                    "transcript_path": str(session),
                    "arguments": {"query": "cents"},
                }
                recall = [binary, "hook", agent, "--recall"]
                report(
                    f"recall tool, {agent}",
                    seconds(recall, home, json.dumps(asked)),
                    [session],
                )

        given = json.dumps(claude_event())
        session.write_text(given)
        plugin = [binary, "hook", "claude-code", "--compact"]
        report("hook claude-code --compact", seconds(plugin, home, given), [session])

        # OpenCode's hook keeps its compaction, so only a first run makes one.
        generate(session, opencode, SESSION_BYTES)
        messages = list(map(json.loads, session.read_text().splitlines()))
        given = json.dumps({"messages": messages, "limit": {"context": 200_000}})
        hook = [binary, "hook", "opencode"]
        first = min(seconds(hook, home / name, given, runs=1) for name in "abc")
        report("hook opencode, compacting", first, [session])
        report("hook opencode, after that", seconds(hook, home / "a", given), [session])

        generate(session, claude_code, LISTED_BYTES)
        project = home / ".claude/projects/ledger"
        project.mkdir(parents=True)
        files = [
            project / f"{uuid.UUID(int=number)}.jsonl" for number in range(SESSIONS)
        ]
        for file in files:
            file.hardlink_to(session)
        report(
            f"sessions, {SESSIONS} of them",
            seconds([binary, "sessions", "--all"], home),
            files,
        )


if __name__ == "__main__":
    main()
