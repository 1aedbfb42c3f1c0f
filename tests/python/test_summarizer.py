"""A Python function as the summarizer."""

import json

import pytest

from tcompact import Compactor


def compactor(summarizer, **settings):
    return Compactor(summarizer=summarizer, keep_recent_turns=2, **settings)


def test_its_summary_stands_for_the_folded_turns(rows):
    calls = []

    def summarize(text, budget):
        calls.append((text, budget))
        return "They looked at the retries."

    for result in compactor(summarize).compact_many(rows):
        assert result.report["winning_stage"] == "PythonSummarizer"
        assert "They looked at the retries." in json.dumps(result.output)
    assert len(calls) == len(rows)
    assert all(text.startswith("[from ") and budget > 0 for text, budget in calls)


def fail(text, budget):
    raise ConnectionError("key made-up was refused")


@pytest.mark.parametrize(
    ("summarizer", "error"),
    [
        (fail, "the summarizer raised ConnectionError"),
        (lambda text, budget: None, "the summarizer raised TypeError"),
        (lambda text, budget: "\ud83d", "the summarizer raised UnicodeEncodeError"),
        (lambda text, budget: " ", "the summary is blank"),
        (lambda text, budget: "word " * 2 * budget, "its budget is"),
    ],
)
def test_the_chain_falls_back(summarizer, error, row):
    result = compactor(summarizer).compact(row)
    assert error in result.report["stages"][0]["error"]
    assert result.output == compactor(None).compact(row).output != row


def test_the_cause_is_logged_and_not_reported(row, caplog):
    assert "made-up" not in json.dumps(compactor(fail).compact(row).report)
    assert "made-up" in caplog.text


def test_an_exit_is_not_taken_for_a_failure(row):
    def leave(text, budget):
        raise SystemExit(3)

    with pytest.raises(SystemExit, match="3"):
        compactor(leave).compact(row)
    with pytest.raises(SystemExit, match="3"):
        compactor(leave).compact_many([row] * 9)


def test_it_is_shown_no_secret(row):
    texts = []
    summarize = compactor(
        lambda text, _: texts.append(text) or "Done.", redact_patterns=["courier"]
    )
    summarize.compact(row)
    assert texts and "courier" not in texts[0]


def test_a_model_that_cannot_run_stops_the_call(row):
    broken = compactor(None, llm_command="exit 127", cache=False)
    with pytest.raises(RuntimeError, match="QaSummarizer"):
        broken.compact(row)
    with pytest.raises(RuntimeError, match="QaSummarizer"):
        broken.compact_many([row] * 9)
