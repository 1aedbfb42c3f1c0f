"""Threads, forks and signals."""

import json
import multiprocessing
import signal
import subprocess
import sys
import threading

import pytest

from tcompact import Compactor


def test_a_fork_works_after_its_parent_has(rows):
    compactor = Compactor(target="2k")
    expected = [it.output for it in compactor.compact_many(rows)]

    def work():
        sys.exit([it.output for it in compactor.compact_many(rows)] != expected)

    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_spawned_process_gets_a_copy(rows):
    compactor = Compactor(target="2k")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        (result,) = pool.map(compactor.compact, rows[:1])
    assert result.output == compactor.compact(rows[0]).output


@pytest.mark.parametrize("method", ["compact", "count", "check", "to_rows"])
def test_another_thread_runs_meanwhile(method, row):
    long = json.dumps(row["messages"][1:] * 300)
    call, gate, ran = getattr(Compactor(target="2k"), method), threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(gate.wait()))
    usual = sys.getswitchinterval()
    # Only a call that gives up the GIL can then let the thread go on.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.set()
        assert any(call(long) is not None and ran for _ in range(50))
    finally:
        sys.setswitchinterval(usual)
        thread.join()


def test_rows_are_compacted_side_by_side(row):
    both = threading.Barrier(2, timeout=60)
    compactor = Compactor(
        summarizer=lambda *_: f"Number {both.wait()}.", keep_recent_turns=2, jobs=2
    )
    stages = [it.report["winning_stage"] for it in compactor.compact_many([row, row])]
    assert stages == ["PythonSummarizer"] * 2


ENDLESS = """
import itertools, sys, time, tcompact
row, is_stopped = sys.argv[1], False
def begin():
    print(flush=True)
    yield row
def hang(text, budget):
    print(flush=True)
    while not is_stopped:
        time.sleep(0.001)
    # Python is exiting meanwhile, which must not crash.
    for _ in range(300):
        time.sleep(0.001)
    return "Late."
try:
    {}
except KeyboardInterrupt:
    is_stopped = True
    sys.exit(tcompact.Compactor(target="2k").compact(row).report["status"])
"""


@pytest.mark.parametrize(
    "call",
    [
        "tcompact.Compactor().compact_many(itertools.chain(begin(), itertools.repeat(row)))",
        "tcompact.Compactor(summarizer=hang, keep_recent_turns=2).compact_many([row] * 9)",
    ],
)
def test_ctrl_c_stops_a_call_that_would_never_end(call, lines):
    words = [sys.executable, "-c", ENDLESS.format(call), lines[0]]
    # A shell starts its background jobs with Ctrl-C ignored.
    words[2] = "import signal; signal.signal(2, signal.default_int_handler)" + words[2]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdout=pipe, stderr=pipe, text=True) as child:
        try:
            child.stdout.readline()
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=30)[1] == "compacted\n"
            assert child.returncode == 1
        finally:
            child.kill()
