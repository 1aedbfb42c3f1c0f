"""recall and its tool."""

import inspect
import json

import pytest

import tcompact


@pytest.fixture
def run():
    messages = [{"role": "user", "content": "Check every kiln."}]
    for kiln in range(1, 31):
        arguments = json.dumps({"command": f"probe kiln_{kiln}"})
        call = {"id": f"c{kiln}", "function": {"name": "bash", "arguments": arguments}}
        output = f"cone bent at {900 + kiln} C"
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{kiln}", "content": output})
    return messages


@pytest.fixture
def small(run):
    return tcompact.Compactor(force=True, chain=["truncate"]).compact(run).output


def test_a_row_of_any_type_gives_the_same_text(run):
    text = tcompact.recall(run, "kiln_17")
    assert "command: probe kiln_17\n[turn 17, tool bash]\ncone bent at 917 C\n" in text
    row = {"messages": run}
    for other in (row, json.dumps(row), json.dumps(row).encode()):
        assert tcompact.recall(other, "kiln_17") == text


def test_what_the_compacted_row_shows_is_skipped(run, small):
    assert "917 C" in tcompact.recall(run, "917", compacted=small)
    assert "930 C" in tcompact.recall(run, "930")
    assert "still in the transcript" in tcompact.recall(run, "930", compacted=small)


def test_the_parameters_of_the_tool_are_those_of_recall(run, small):
    schema = tcompact.recall_tool_schema()
    assert set(schema) == {"name", "description", "parameters"}
    own = inspect.signature(tcompact.recall).parameters
    assert set(schema["parameters"]["properties"]) <= set(own)

    text = tcompact.recall(run, turn=5, role="tool", query=None)
    assert text == "[turn 5, tool bash: probe kiln_5]\ncone bent at 905 C\n"
    text = tcompact.recall(run, compacted=small, block="b1", max_tokens=100)
    assert text.startswith("[turn 3, ") and "[there is more" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give a query"),
        ({"turn": "soon"}, "names no turns"),
        ({"role": "robot"}, "is no role"),
        ({"block": "b1"}, "compacted transcript"),
        ({"query": "cone", "max_tokens": -1}, "max_tokens"),
        ({"query": "cone", "compacted": {"text": "no"}}, "the compacted transcript: "),
    ],
)
def test_a_bad_request_says_what_to_do(run, arguments, message):
    with pytest.raises(ValueError, match=message):
        tcompact.recall(run, **arguments)
