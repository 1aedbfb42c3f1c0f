"""The wheel's command, and that the module gives what it gives."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tcompact import Compactor, __version__

CORPUS = Path(os.environ["TCOMPACT_CORPUS"])
SESSIONS = ("claude-code", "codex", "pi")
FILES = sorted(it for it in CORPUS.glob("*/*") if it.parent.name != "foreign")
MODES = {
    "bare": ([], {}),
    "quarter": (["--target=25%"], {"target": "25%"}),
    "8k": (
        ["--target=8k", "--keep-recent=6"],
        {"target": "8k", "keep_recent_turns": 6},
    ),
}


def command(*words, **options):
    words = ["tcompact", *map(str, words)]
    return subprocess.run(words, capture_output=True, check=False, **options)


def transcripts(file, contents):
    is_whole = file.parent.name in (*SESSIONS, "json-documents")
    return [contents] if is_whole else contents.rstrip(b"\n").split(b"\n")


def essence(report):
    stages = [stage | {"duration_ms": 0} for stage in report["stages"]]
    return report | {"source": "", "line": 0, "stages": stages}


def compacted(file, flags, folder):
    report = folder / "report.ndjson"
    run = command("compact", file, "--report", report, "--no-config", *flags)
    assert report.exists(), run.stderr
    return run.stdout, [
        essence(json.loads(it)) for it in report.read_bytes().splitlines()
    ]


def test_the_corpus_is_there():
    assert len(FILES) > 50


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_the_module_equals_the_command(file, mode, tmp_path):
    flags, settings = MODES[mode]
    output, reports = compacted(file, flags, tmp_path)
    rows, expected = transcripts(file, file.read_bytes()), transcripts(file, output)
    compactor = Compactor(**settings)

    results = compactor.compact_many(rows)
    assert [it.output for it in results] == expected
    assert [it.report["status"] for it in results] == [it["status"] for it in reports]
    if file.parent.name != "json-documents":
        assert [essence(it.report) for it in results] == reports
    if file.parent.name not in SESSIONS:
        results = compactor.compact_many(map(json.loads, rows))
        assert [it.output for it in results] == [*map(json.loads, expected)]


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_training_rows_equal_the_commands(file, tmp_path):
    flags = ["--to=openai", "--for=training", "--split", "--target=8k"]
    output, _ = compacted(file, flags, tmp_path)
    compactor = Compactor(target="8k", purpose="training")
    runs = transcripts(file, file.read_bytes())
    rows = [row for run in runs for row in compactor.to_rows(run, split=True).output]
    assert rows == output.splitlines()


def test_exit_codes_and_pipes(lines):
    assert command("--version").stdout.split() == [b"tcompact", __version__.encode()]
    assert command("check", input=lines[0].encode()).returncode == 0
    assert command("check", "--target=10", input=lines[0].encode()).returncode == 1
    run = command("compact", "--no-such-flag")
    assert run.returncode == 2 and b"Usage: tcompact compact" in run.stderr


def test_ctrl_c_ends_the_command_quietly(lines):
    pipe = subprocess.PIPE
    words = ["tcompact", "compact", "--quiet"]
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=pipe) as child:
        child.stdin.write(f"{lines[0]}\n{lines[1]}\n".encode())
        child.stdin.flush()
        assert child.stdout.readline()
        child.send_signal(signal.SIGINT)
        assert child.wait(30) == 130
        assert b"Traceback" not in child.stderr.read()


def test_a_hook_runs_the_command_and_not_python(tmp_path):
    (tmp_path / ".claude").mkdir()
    script = shutil.which("tcompact")
    run = command(
        "install", "claude-code", env={"HOME": tmp_path, "PATH": os.environ["PATH"]}
    )
    assert run.returncode == 0, run.stderr
    assert f"-v {script} ||" in (tmp_path / ".claude/settings.json").read_text()
