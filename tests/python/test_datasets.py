"""With Hugging Face's datasets."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from datasets import Dataset
from datasets.fingerprint import Hasher

from tcompact import Compactor


def present(value):
    """`value` without the nulls that Arrow gives to absent fields."""
    if isinstance(value, dict):
        return {key: present(it) for key, it in value.items() if it is not None}
    return [*map(present, value)] if isinstance(value, list) else value


@pytest.mark.parametrize("folder", ["openai-text-tools", "sharegpt", "openai-chat"])
def test_map_in_two_processes(folder):
    compactor = Compactor(target="25%")
    changed = 0
    for file in sorted(Path(os.environ["TCOMPACT_CORPUS"], folder).iterdir()):
        rows = [*map(json.loads, file.read_bytes().splitlines())]
        dataset = Dataset.from_list(rows, on_mixed_types="use_json")
        results = compactor.compact_many(dataset)
        small = dataset.map(compactor, batched=True, num_proc=2)
        assert present([*small]) == present([it.output for it in results])
        assert not any(it.report["status"] == "invalid" for it in results)
        changed += sum(it.report["status"] == "compacted" for it in results)
    assert changed > 0


def test_the_nulls_of_arrow_change_nothing(rows):
    compactor = Compactor(target="2k")
    rows = [{"messages": row["messages"]} for row in rows]
    small = Dataset.from_list(rows).map(compactor, batched=True)
    assert present([*small]) == present(
        [it.output for it in compactor.compact_many(rows)]
    )


def test_strings_and_streams(rows):
    compactor = Compactor(target="2k")
    dataset = Dataset.from_dict(
        {"messages": [json.dumps(it["messages"]) for it in rows]}
    )
    small = [*dataset.to_iterable_dataset().map(compactor, batched=True)]
    assert [compactor.count(it["messages"]) <= 2000 for it in small] == [True, True]


def test_the_fingerprint_is_stable(row, tmp_path):
    compactor = Compactor(target="2k", keep_recent_turns=6)
    before = Hasher.hash(compactor)
    compactor.compact_many([row])
    program = """
from datasets.fingerprint import Hasher
from tcompact import Compactor
print(Hasher.hash(Compactor(keep_recent_turns=6, target=2000)))"""
    elsewhere = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert before == Hasher.hash(compactor) == elsewhere.strip()
    assert before != Hasher.hash(Compactor(target="3k", keep_recent_turns=6))

    tools, hashes = tmp_path / "tools.json", set()
    for name in ("ls", "cat"):
        tools.write_text(json.dumps([{"name": name}]))
        hashes.add(Hasher.hash(Compactor(tools=tools)))
    assert len(hashes) == 2


def test_a_lambda_reaches_the_workers(rows):
    compactor = Compactor(summarizer=lambda *_: "Told briefly.", keep_recent_turns=2)
    small = Dataset.from_list(rows).map(compactor, batched=True, num_proc=2)
    assert ["Told briefly." in json.dumps(row) for row in small] == [True, True]


def test_faults_are_not_silent(row, caplog):
    batch = {"messages": [row["messages"], None]}
    assert Compactor(target="2k")(batch)["messages"][1] is None
    assert "of 2 rows: 1 invalid" in caplog.text
    with pytest.raises(ValueError, match="already a column"):
        Compactor()(batch, report_column="messages")


@pytest.mark.parametrize("columns", [["messages"], ["id", "messages"]])
def test_a_row_is_not_taken_for_a_batch(columns, rows):
    with pytest.raises(TypeError, match="batched=True"):
        Dataset.from_list(rows).select_columns(columns).map(Compactor())
