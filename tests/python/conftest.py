"""These tests are of the installed package. `.ci/real python` runs them."""

import json
from pathlib import Path

import pytest


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def lines(root):
    return (root / "fixtures/openai.jsonl").read_text("utf-8").splitlines()


@pytest.fixture
def rows(lines):
    return [json.loads(line) for line in lines]


@pytest.fixture
def row(rows):
    return rows[0]
