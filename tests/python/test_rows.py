"""What goes in and what comes out."""

import copy
import datetime
import json
from types import MappingProxyType

import numpy
import pytest

from tcompact import Compactor

COMPACTOR = Compactor(target="2k")


def test_the_output_has_the_type_of_the_input(row):
    original, text = copy.deepcopy(row), json.dumps(row)
    result = COMPACTOR.compact(row)
    assert result.report["status"] == "compacted"
    assert row == original != result.output
    for spelled in (text, text.encode(), bytearray(text.encode())):
        output = COMPACTOR.compact(spelled).output
        assert type(output) is type(spelled)
        assert json.loads(output) == result.output
    messages = COMPACTOR.compact(row["messages"]).output
    assert type(messages) is list and COMPACTOR.count(messages) <= 2000


def test_a_row_that_fits_is_the_same_object(row):
    result = Compactor(target="1m").compact(row)
    assert result.output is row and result.report["status"] == "unchanged"


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


BAD_ROWS = [None, 7, "", "{", b"\xff\x00", "\ud83d", {}, {"messages": 3}, {1: 2}]
BAD_ROWS += [object(), [object()], nested(100_000), "[" * 100_000]


@pytest.mark.parametrize("bad", BAD_ROWS, ids=range(len(BAD_ROWS)))
def test_a_bad_row_comes_back_as_invalid(bad, row):
    before, result, after = COMPACTOR.compact_many([row, bad, row])
    assert result.output is bad
    assert result.report["status"] == "invalid" and result.report["error"]
    assert before.report["status"] == after.report["status"] == "compacted"
    assert COMPACTOR.to_rows(bad).output == []
    for method in (COMPACTOR.count, COMPACTOR.check):
        with pytest.raises(ValueError):
            method(bad)


def test_what_json_cannot_hold_comes_back(row):
    day = datetime.date(2026, 1, 31)
    others = [day, b"\x89PNG", float("nan"), 2**80, {1: 2}, (1, 2), numpy.ones(3), row]
    row |= {f"other{index}": value for index, value in enumerate(others)}
    row["messages"][-1]["sent"] = day
    result = COMPACTOR.compact(row)
    assert result.report["status"] == "compacted"
    assert all(result.output[f"other{at}"] is value for at, value in enumerate(others))
    assert result.output["messages"][-1]["sent"] is day


def test_a_lookalike_of_a_held_value_is_kept(row):
    row |= {"image": b"\x89PNG", "extra": {"tcompact:held": 0}}
    assert COMPACTOR.compact(row).output["extra"] == {"tcompact:held": 0}


def test_a_held_value_that_cannot_come_back_is_reported(row):
    assert COMPACTOR.to_rows(row).report["warnings"] == []
    call = row["messages"][2]["tool_calls"][0]["function"]
    call["arguments"] = {"since": datetime.date(2026, 1, 31)}
    (warning,) = Compactor(target="1m").to_rows(row).report["warnings"]
    assert "JSON cannot hold" in warning


def test_numbers_and_lone_surrogates_survive(row):
    row["extra"] = [0.1, 1e300, 1.0, -(2**63), True, None, "\ud83d 数据 \x00"]
    assert repr(COMPACTOR.compact(row).output["extra"]) == repr(row["extra"])


def test_other_containers_are_read(row):
    expected = COMPACTOR.compact(row).output
    for messages in (tuple(row["messages"]), numpy.array(row["messages"])):
        other = MappingProxyType(row | {"messages": messages})
        assert COMPACTOR.compact(other).output == expected


def test_many_rows_keep_their_order():
    rows = [[{"role": "user", "content": "word " * (it % 97)}] for it in range(5000)]
    results = COMPACTOR.compact_many(iter(rows))
    assert [it.report["tokens_before"] for it in results] == [
        *map(COMPACTOR.count, rows)
    ]
    assert COMPACTOR.compact_many([]) == []


def test_one_row_is_not_taken_for_many(row):
    with pytest.raises(TypeError, match="use compact"):
        COMPACTOR.compact_many(row)


def test_check_finds_a_broken_rule():
    orphan = {"role": "tool", "tool_call_id": "c1", "content": "09:30"}
    (finding,) = COMPACTOR.check([{"role": "user", "content": "Time?"}, orphan])
    assert (finding.rule, finding.is_error, finding.message) == (
        "orphan-result",
        True,
        1,
    )
