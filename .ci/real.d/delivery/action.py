"""Runs the steps of action.yml against a release that is served on loopback.

Usage: action.py RELEASE_FOLDER TAG
"""

import functools
import hashlib
import http.server
import json
import os
import re
import shutil
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

import hostile
from runner import Job, Outcome

DOWNLOADS = ["Download tcompact", "Run tcompact"]
GATE = "check fixtures --target 32k"
# What our own Markdown makes. Any other tag came from a transcript or a file's name.
OUR_TAGS = {"h2", "h3", "p", "pre", "code", "blockquote", "strong"}
OUR_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


def exits(code: int, outcome: Outcome) -> Outcome:
    assert outcome.code == code, outcome
    page = outcome.page()
    assert set(re.findall(r"<(\w+)", page)) <= OUR_TAGS, page
    prose = re.sub("<code>.*?</code>", "", page, flags=re.DOTALL)
    assert not re.search("heading|someone|fake", prose), page
    return outcome


def gates(job: Job) -> None:
    passed = exits(0, job.uses(GATE))
    assert passed.steps == DOWNLOADS and "## tcompact passed" in passed.summary, passed
    assert "transcripts checked" in passed.summary
    assert not [command for command in passed.commands if command.name != "warning"]
    assert Path(passed.path, "tcompact").is_file()
    assert exits(0, job.uses("")).path == passed.path

    failed = exits(1, job.uses("check fixtures/openai.jsonl\n  --target 3k\n"))
    (annotation,) = failed.commands
    assert annotation.name == "error", failed
    assert annotation.properties["file"] == "fixtures/openai.jsonl"
    assert annotation.properties["line"] == "2"
    assert re.search("fixtures/openai.jsonl:2: .*over-target", failed.summary), failed

    misused = exits(2, job.uses("check --no-such-flag"))
    assert "--no-such-flag" in misused.summary and len(misused.commands) == 1

    exits(1, job.uses("check fixtures -t 1k --output-format sarif", "out/ours.sarif"))
    assert json.loads((job.workspace / "out/ours.sarif").read_text())["runs"]


def compacts(job: Job) -> None:
    for args, code in [
        ("fixtures -o small --target 3k --quiet", 0),
        ("fixtures --output=deep/er/small/ --target 100", 1),
        ("fixtures/openai.jsonl -o one.jsonl.gz --target 3k", 0),
        ("fixtures/openai.jsonl --target 3k", 0),
        ("fixtures -o small --dry-run --target 3k", 0),
        ("fixtures -o other --report named.ndjson --target 3k", 0),
        ("deep/er/small --in-place --target 3k", 0),
    ]:
        outcome = exits(code, job.uses(f"compact {args}"))
        transcripts = re.search(r"## tcompact: (\d+) transcripts", outcome.summary)
        assert transcripts and "<table>" in outcome.page(), outcome
        # The reports of the runs before it are not counted in.
        assert transcripts[1] == ("2" if "openai" in args else "11"), outcome
        assert len(outcome.commands) == code, outcome
    assert (job.workspace / "small.report.ndjson").exists()
    misused = exits(2, job.uses("compact fixtures -o small --target nonsense"))
    assert "<table>" not in misused.page() and "nonsense" in misused.summary


def keeps_text_as_text(job: Job) -> None:
    shutil.rmtree(job.workspace / "fixtures")
    hostile.write(job.workspace)
    found = exits(1, job.uses("check ."))
    assert [command.name for command in found.commands] == ["error"] * len(
        hostile.NAMES
    ), found
    files = {command.properties["file"] for command in found.commands}
    assert {name for name in hostile.NAMES if name.isprintable()} <= files, files

    for args, code in [
        ("check . --output-format text", 1),
        ("check --output-format=text ::warning::fake.jsonl", 1),
        ("check . --json", 1),
        ("compact . -o ../small --target 1", 1),
        ("show plain.jsonl --line 2 --full", 0),
    ]:
        outcome = exits(code, job.uses(args))
        ours = [command.properties for command in outcome.commands]
        assert ours == [{"title": "tcompact"}] * code, outcome

    quoted = exits(1, job.uses("""check "a,b=c:d%0A 100% "'#1?'.jsonl"""))
    assert quoted.commands[0].properties["file"] == hostile.NAMES[1]
    exits(2, job.uses("check $(touch ran) `touch ran` ; touch ran"))
    assert not (job.workspace / "ran").exists()
    exits(2, job.uses("check *.jsonl"))
    assert "not closed" in exits(2, job.uses("check 'plain.jsonl")).log

    row = (job.workspace / "plain.jsonl").read_text()
    (job.workspace / "many.jsonl").write_text(row * 20_000)
    assert len(exits(1, job.uses("check many.jsonl")).summary.encode()) < 1 << 20


def break_binary(release: Path) -> None:
    """Makes it a sound release, whose binary does not run here."""
    (archive,) = release.glob("*.tar.gz")
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(shutil.which("false") or "", "tcompact/bin/tcompact")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    (release / "SHA256SUMS").write_text(f"{digest}  {archive.name}\n")


def main() -> None:
    release, tag = sys.argv[1:]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        handler = functools.partial(Quiet, directory=name)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        os.environ["no_proxy"] = "127.0.0.1"

        def job(repository: str) -> Job:
            return Job(folder, f"http://127.0.0.1:{server.server_port}", repository)

        def published(repository: str) -> Path:
            served = folder / repository / "releases/download" / tag
            return shutil.copytree(Path(release), served)

        published("OWNER/tcompact")
        gates(job("OWNER/tcompact"))
        compacts(job("OWNER/tcompact"))
        keeps_text_as_text(job("OWNER/tcompact"))
        print("the action installs the release, annotates, and writes summaries")

        (archive,) = published("OWNER/damaged").glob("*.tar.gz")
        archive.write_bytes(archive.read_bytes() + b"\0")
        refused = exits(2, job("OWNER/damaged").uses(GATE))
        assert "checksum" in refused.log and refused.steps == DOWNLOADS[:1], refused

        # The first builds, and is kept although its gate fails. The others find it in the cache.
        built = exits(1, job("OWNER/unreleased").uses("check fixtures --target 1k"))
        assert "Keep the build" in built.steps, built
        (published("OWNER/later") / "SOURCE").write_text("another\n")
        break_binary(published("OWNER/foreign"))
        for repository, reason in [
            ("", "a local one"),
            ("OWNER/later", "differs from"),
            ("OWNER/foreign", "does not run"),
        ]:
            cached = exits(0, job(repository).uses(GATE))
            assert reason in cached.log and "Installing" not in cached.log, cached
            assert "Look for an earlier build" in cached.steps
            assert "Keep the build" not in cached.steps
        print("it refuses a damaged release, and builds once where none fits")


if __name__ == "__main__":
    main()
