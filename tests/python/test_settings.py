"""How a Compactor is set up."""

import pickle

import pytest

from tcompact import Compactor


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tarjet", "2k"),
        ("target", "lots"),
        ("target", 0),
        ("target", object()),
        ("keep_recent_turns", -1),
        ("keep_recent_turns", 10**30),
        ("compact_at_pct", float("nan")),
        ("chain", ["guess"]),
        ("chain", "extract"),
        ("pin", ["("]),
        ("purpose", "fun"),
        ("focus_message", "\ud83d"),
        ("tokenizer", "unheard-of"),
        ("chat_template", "missing.jinja"),
        ("tools", "missing.json"),
        ("config", "missing.toml"),
        ("config", 3),
        ("format", "morse"),
        ("messages_path", 3),
        ("force", "yes"),
        ("jobs", -1),
        ("summarizer", "gpt"),
    ],
    ids=ascii,
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        Compactor(**{name: value})


def test_arguments_win_over_the_file(tmp_path, row):
    file = tmp_path / "config.toml"
    file.write_text('target = "2k"\nmessage_overhead = 9')
    assert (
        Compactor(config=file, target=None).compact(row).report["target_tokens"] == 2000
    )
    compactor = Compactor(config=file, target=1500)
    assert compactor.compact(row).report["target_tokens"] == 1500

    file.unlink()
    copy = pickle.loads(pickle.dumps(compactor))
    assert copy.count(row) == Compactor(message_overhead=9).count(row)


def test_the_users_config_is_not_read(tmp_path, monkeypatch, row):
    (tmp_path / "config.toml").write_text("target = 1234")
    monkeypatch.setenv("TCOMPACT_CONFIG", str(tmp_path / "config.toml"))
    assert Compactor().compact(row).report["target_tokens"] != 1234


def test_where_and_how_to_read(row):
    hidden = {"run": {"log": row["messages"]}}
    assert Compactor().compact(hidden).report["status"] == "invalid"
    assert Compactor(messages_path="run.log").count(hidden) > 2000
    assert Compactor(format="anthropic").compact(row).report["format"] == "anthropic"
    forced = Compactor(target="1m", keep_recent_turns=2, force=True).compact(row)
    assert forced.report["trigger"] == "forced"


def test_a_split_needs_its_settings(row):
    with pytest.raises(ValueError, match="split needs purpose"):
        Compactor(target="2k").to_rows(row, split=True)


def test_a_secret_is_not_shown():
    assert "made-up" not in repr(
        Compactor(llm_command="ask --key made-up", cache=False)
    )
