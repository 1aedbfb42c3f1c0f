"""The examples of docs/python.md, and the types that the package declares."""

import doctest
import re
import subprocess
import sys

import pytest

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


def test_the_examples_run(examples, root, monkeypatch):
    monkeypatch.chdir(root)
    exec(examples, {})  # noqa: S102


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
