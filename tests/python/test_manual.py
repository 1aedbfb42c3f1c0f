"""The examples of docs/python.md, and the types that the package declares."""

import doctest
import re
import subprocess
import sys

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import (
    convert_to_messages,
    convert_to_openai_messages,
    messages_to_dict,
)

import tcompact

TYPES = """
from typing import Any
from typing_extensions import assert_type

assert_type(compactor.compact("{}").output, str)
assert_type(compactor.compact_many([b"{}"])[0].output, bytes)
assert_type(compactor.compact({"messages": [1]}).output, dict[str, list[int]])
assert_type(compactor.to_rows("{}").output, list[str])
assert_type(compactor.to_rows({"messages": []}).output, list[dict[str, Any]])
"""


@pytest.fixture
def examples(root):
    page = (root / "docs/python.md").read_text("utf-8")
    return "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))


def module(*words, folder):
    words = [sys.executable, "-m", *words]
    run = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_examples_run_and_serve_a_live_agent(examples, root, row, monkeypatch):
    monkeypatch.chdir(root)
    names = {}
    exec(examples, names)  # noqa: S102
    compact_messages, window = names["compact_messages"], names["window"]

    history, run = [], convert_to_messages(row["messages"] + row["messages"][1:] * 3)
    for message in run:
        if message.type == "ai":
            history = compact_messages(history)
            assert window.count(messages_to_dict(history)) <= 2000
            findings = tcompact.Compactor().check(convert_to_openai_messages(history))
            assert not any(it.is_error for it in findings)
            assert history[:2] == run[:2]
        history.append(message)
    assert len(history) < len(run)
    chain = compact_messages | FakeListChatModel(responses=["Done."])
    assert chain.invoke(run).content == "Done."


def test_mypy_accepts_the_examples_and_the_package(examples, tmp_path):
    (tmp_path / "examples.py").write_text(examples + TYPES)
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\n[mypy-datasets.*]\nignore_missing_imports = True\n"
    )
    module("mypy", "examples.py", folder=tmp_path)
    module("mypy", "--package", "tcompact", folder=tmp_path)


def test_the_stub_matches_the_native_module(tmp_path):
    module("mypy.stubtest", "tcompact._native", folder=tmp_path)


def test_the_docstring_is_true():
    assert tuple(doctest.testmod(tcompact)) == (0, 3)
