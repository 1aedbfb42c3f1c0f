//! Where settings come from.

use tcompact::{CompactionConfig, Scope, Target};

use crate::support::{Run, Scratch};

fn printed(run: Run) -> CompactionConfig {
    CompactionConfig::parse(&run.exits(0).stdout).unwrap()
}

#[test]
fn the_printed_config_loads_again_with_only_what_was_set() {
    let scratch = Scratch::new();
    let flags = ["config", "--target=25%", "--focus=\"a\"\nb", "--pin=\\d+", "--scope=2"];
    let file = scratch.run(&flags).exits(0).stdout;
    assert!(file.contains("\n# keep_first_turns = 2\n") && file.contains("\ntarget = \"25%\"\n"));
    scratch.write("saved.toml", &file);
    assert_eq!(scratch.run(&["config", "--config=saved.toml"]).exits(0).stdout, file);

    let mut defaults = printed(scratch.run(&["config"]));
    defaults.version = None;
    assert_eq!(defaults, CompactionConfig::default());
}

#[test]
fn flags_win_over_the_named_file_then_the_variable_then_the_usual_file() {
    let scratch = Scratch::new();
    for (name, target) in [
        ("home/.config/tcompact/config.toml", 1),
        ("variable.toml", 2),
        ("named.toml", 3),
        ("tcompact.toml", 9),
        ("config.toml", 9),
    ] {
        scratch.write(name, format!("target = {target}"));
    }
    let target = |variable: &str, flags: &[&str]| {
        let mut command = scratch.command(&[&["config"], flags].concat());
        printed(Run::of(command.env("TCOMPACT_CONFIG", variable), b"")).target
    };
    assert_eq!(target("", &[]), Some(Target::Tokens(1)));
    assert_eq!(target("variable.toml", &[]), Some(Target::Tokens(2)));
    assert_eq!(target("variable.toml", &["--config=named.toml"]), Some(Target::Tokens(3)));
    assert_eq!(target("", &["--config=named.toml", "-t4"]), Some(Target::Tokens(4)));
    assert_eq!(target("variable.toml", &["--no-config"]), None);
}

#[test]
fn json_in_phi_cores_spelling_loads() {
    for (json, scope) in
        [(r#"{"FixedCount": 3}"#, Scope::Loops(3)), ("\"TokenBudget\"", Scope::TokenBudget)]
    {
        let text = format!(
            r#"{{"compaction_scope": {json}, "max_context_tokens": "1m", "focus_message": null}}"#
        );
        let config = CompactionConfig::parse(&text).unwrap();
        assert_eq!(
            (config.compaction_scope, config.max_context_tokens),
            (Some(scope), Some(1_000_000))
        );
    }
}

#[test]
fn an_unknown_key_or_a_value_out_of_range_is_named() {
    let scratch = Scratch::new();
    for (text, key) in [
        ("keep_frist_turns = 2", "keep_frist_turns"),
        ("keep_first_turns = -1", "keep_first_turns"),
        ("compact_at_pct = 90", "compact_at_pct"),
        ("purpose = 'fun'", "purpose"),
        (r#"{"max_context_tokens": "big"}"#, "max_context_tokens"),
    ] {
        scratch.write("bad.toml", text);
        let stderr = scratch.run(&["config", "--config=bad.toml"]).exits(2).stderr;
        assert!(stderr.contains(key), "{stderr}");
    }
    assert!(scratch.run(&["config", "--config=gone.toml"]).exits(2).stderr.contains("gone.toml"));
}

#[test]
fn the_printed_default_has_every_trigger() {
    let printed = Scratch::new().run(&["config"]).exits(0).stdout;
    assert!(
        printed.contains(
            r#"when = ["forced", "overflow", "target", "threshold", "idle", "pressure"]"#
        )
    );
}

#[test]
fn a_model_newer_than_the_tokenizer_crate_has_the_newest_encoding() {
    assert_eq!(tcompact::load_counter("gpt-6.2-sol").unwrap().name(), "o200k_base");
    assert!(tcompact::load_counter("gpt-six").is_err());
}

#[test]
fn the_manual_gives_the_defaults_that_the_code_has() {
    let file = Scratch::new().run(&["config"]).exits(0).stdout;
    let default = |key: &str| {
        let start = format!("# {key} = ");
        let value = file.lines().find_map(|line| line.strip_prefix(&start)).unwrap();
        value.replace(['"', '[', ']', ' '], "")
    };
    let number = |key: &str| default(key).parse::<f64>().unwrap();
    let share = |key: &str| format!("{:.2}", number(key));
    let percent = |key: &str| format!("{:.0}%", number(key) * 100.0);
    let thousands = |key: &str| format!("{},000", number(key) / 1e3);
    let phrases = [
        ("settings", "`--compact-at` ({})", share("compact_at_pct")),
        ("settings", "`--headroom` ({})", share("compact_budget_threshold_pct")),
        ("settings", "adds {} tokens (`--reserve`)", thousands("system_prompt_tokens")),
        ("settings", "default window of {},", thousands("max_context_tokens")),
        ("settings", "first {} turns (`--keep-first`)", default("keep_first_turns")),
        ("settings", "last {} turns (`--keep-recent`)", default("keep_recent_turns")),
        ("settings", "last {} messages (`--min-recent`", default("terminal_min_recent")),
        ("settings", "The default of {} applies", default("tool_output_max_lines")),
        ("settings", "The default is `--chain {}`", default("chain")),
        ("growing", "| {} full | `nudge`", percent("nudge_at_pct")),
        ("growing", "| {} | `merge_marked`", percent("merge_marked_at_pct")),
        ("growing", "| {} | `merge_all`", percent("merge_all_at_pct")),
        ("growing", "| {} | `shrink`", percent("shrink_at_pct")),
        ("formats", "| {} more tokens (`--message-overhead`)", default("message_overhead")),
        ("formats", "By default (`--tokenizer {}`)", default("tokenizer")),
    ];
    for (page, phrase, value) in phrases {
        let path = format!("{}/docs/{page}.md", env!("CARGO_MANIFEST_DIR"));
        let phrase = phrase.replace("{}", &value);
        assert!(std::fs::read_to_string(path).unwrap().contains(&phrase), "{page}.md: {phrase}");
    }
}

#[test]
fn a_mistake_in_a_file_is_told_in_plain_words() {
    for (text, told) in [
        (
            "\nkeep_first_turns = 'two'",
            "line 2: keep_first_turns must be a whole number, 0 or more, not the text \"two\"; write it as in keep_first_turns = 2",
        ),
        ("{\n\"redact\": 1\n}", "line 2: redact must be true or false, not the number 1"),
        ("pin = 'a'", "pin must be a list in square brackets"),
        ("pin = [1]", "each item of pin must be text in quotes"),
        ("purpose = 'fun'", "purpose cannot be fun; use replay or training"),
        ("keep_frist_turns = 2", "did you mean keep_first_turns?"),
        ("window = 2", "did you mean max_context_tokens?"),
        ("[lint]\na = 1", "there is no setting lint; `tcompact config` lists them"),
        ("live = true\ntarget = 32k", "line 2: not TOML"),
    ] {
        let error = CompactionConfig::parse(text).unwrap_err().to_string();
        assert!(error.contains(told), "{error}");
    }

    let printed = Scratch::new().run(&["config"]).stdout;
    let keys =
        printed.lines().filter_map(|line| Some(line.strip_prefix("# ")?.split_once(" = ")?.0));
    for key in keys.chain(["version"]) {
        for value in ["-1", "1.5", "true", "\"x\"", "[1]", "[[]]", "{}", "[\"x\"]"] {
            for text in [format!("{key} = {value}"), format!("{{\"{key}\": {value}}}")] {
                let Err(error) = CompactionConfig::parse(&text) else { continue };
                let error = error.to_string();
                let jargon =
                    ["usize", "u32", "u64", "f64", "sequence", "variant", "enum", "invalid"];
                assert!(error.contains(key), "{text}: {error}");
                assert!(!jargon.iter().any(|word| error.contains(word)), "{text}: {error}");
            }
        }
    }
}
