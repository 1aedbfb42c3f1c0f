//! What earlier releases stored still opens. The release that gave each format its version 1 wrote
//! `tests/stored/version-1`, from `in/chat.jsonl` and the session fixtures. The next release
//! wrote `tests/stored/second-release`, with what it was first to store, and a reply cache. Only the
//! path of its binary was changed there, to `/opt/old/bin`. Never write either again.

use std::path::Path;

use serde_json::{Value, json};
use tcompact::{ChainReport, CompactionConfig, Status, Target};

use crate::growing::watcher::Watcher;
use crate::support::{Run, Scratch, fixture};

fn version_1() -> Scratch {
    copy_of("version-1")
}

fn second_release() -> Scratch {
    copy_of("second-release")
}

fn copy_of(folder: &str) -> Scratch {
    let scratch = Scratch::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(folder);
    let entries = walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| entry.file_type().is_file()) {
        let name = file.path().strip_prefix(&root).unwrap().to_str().unwrap();
        scratch.write(name, std::fs::read(file.path()).unwrap());
    }
    scratch
}

#[track_caller]
fn run(scratch: &Scratch, line: &str) -> Run {
    scratch.run(&Vec::from_iter(line.split(' '))).exits(0)
}

#[track_caller]
fn listing(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_str(&run(scratch, &format!("blocks list {file} --json")).stdout).unwrap()
}

#[test]
fn a_report_reads_whole() {
    let scratch = version_1();
    let report: ChainReport = serde_json::from_str(&scratch.read("report.ndjson")).unwrap();
    assert_eq!((report.status, report.tokens_after), (Status::Compacted, 885));
    let written = serde_json::to_value(&report).unwrap();
    for (key, value) in scratch.json_lines("report.ndjson")[0].as_object().unwrap() {
        assert_eq!(&written[key], value, "{key}");
    }
    assert!(run(&scratch, "report report.ndjson").stdout.contains("2,924 -> 885 tokens"));
}

#[test]
fn a_config_gives_its_settings_and_the_same_events() {
    let scratch = version_1();
    let config = CompactionConfig::parse(&scratch.read("config.toml")).unwrap();
    assert_eq!((config.target, config.keep_recent_turns), (Some(Target::Tokens(900)), Some(2)));
    run(&scratch, "compact in/chat.jsonl -o new.jsonl --config config.toml --events new.ndjson");
    let events = scratch.read("new.ndjson").replace("in/chat", "chat");
    assert_eq!(events, scratch.read("events.ndjson"));
}

#[test]
fn a_block_keeps_its_turns_and_its_mark() {
    let block =
        json!({"id": "b1", "turns": "2-8", "tokens": 416, "folded_tokens": 2174, "marked": true});
    assert_eq!(listing(&version_1(), "folded.jsonl")["blocks"], json!([block]));
}

#[test]
fn an_archive_recalls_and_restores_even_after_a_newer_compaction() {
    let scratch = version_1();
    let recalled = run(&scratch, "recall folded.jsonl --archive archive --turn 3").stdout;
    assert!(recalled.contains("base_delay: float = 0.5"), "{recalled}");
    run(&scratch, "compact folded.jsonl -o smaller.jsonl --target 600 --archive archive");
    assert!(scratch.read("smaller.jsonl").len() < scratch.read("folded.jsonl").len());
    for file in ["folded.jsonl", "smaller.jsonl"] {
        let restored = run(&scratch, &format!("restore {file} --archive archive"));
        assert_eq!(restored.stdout, scratch.read("in/chat.jsonl"), "{file}");
    }
}

#[test]
fn a_session_that_was_appended_to_has_the_same_live_context() {
    let scratch = version_1();
    for (agent, tokens) in [("claude-code", 2266), ("codex", 2302), ("pi", 2287)] {
        let file = format!("{agent}.jsonl.gz");
        let listing = listing(&scratch, &file);
        assert_eq!(listing["tokens"], tokens, "{agent}");
        assert_eq!(listing["blocks"][0]["turns"], "2-9", "{agent}");
        run(&scratch, &format!("check {file}"));
    }
}

#[test]
fn a_watch_goes_on_from_its_state() {
    let scratch = version_1();
    let copy = scratch.read("live/chat.jsonl");
    let mut watcher = Watcher::start(&scratch, "");
    let turn = "{\"role\":\"user\",\"content\":\"Thanks.\"}\n\
                {\"role\":\"assistant\",\"content\":\"Gladly.\"}\n";
    watcher.append("chat.jsonl", turn);
    watcher.next_report();
    assert_eq!(scratch.read("live/chat.jsonl"), copy + turn);
}

#[test]
fn recall_in_a_fork_finds_what_only_its_original_has() {
    let scratch = second_release();
    for agent in ["claude-code", "codex", "pi"] {
        let mut files = std::fs::read_dir(scratch.path(&format!("forks/{agent}"))).unwrap();
        let fork = files.next().unwrap().unwrap().path();
        let recall = || scratch.run(&["recall", fork.to_str().unwrap(), "--query=rounding_33"]);
        assert!(!recall().stdout.contains("rounding_33 = cents"), "{agent}");

        let original = std::fs::read(fixture(&format!("sessions/{agent}.jsonl"))).unwrap();
        scratch.write(&format!("forks/{agent}/{agent}.jsonl"), original);
        assert!(recall().exits(0).stdout.contains("rounding_33 = cents"), "{agent}");
    }
}

#[test]
fn the_plan_of_an_opencode_session_is_sent_again_and_its_original_recalled() {
    let scratch = second_release();
    let stored = |ending: &str| {
        let file = format!("home/.local/state/tcompact/opencode/ses_ledger.{ending}");
        scratch.json_lines(&file)[0]["messages"].clone()
    };
    // In a window this large, only the stored plan could change the messages.
    let event = json!({"messages": stored("json"), "limit": {"context": 1_000_000}});
    let answer = Run::of(&mut scratch.command(&["hook", "opencode"]), event.to_string().as_bytes());
    assert_eq!(serde_json::from_str::<Value>(&answer.exits(0).stdout).unwrap(), stored("plan"));

    assert!(!stored("plan").to_string().contains("part1_30 = "));
    let recalled = run(&scratch, "recall --session ses_ledger --query part1_30").stdout;
    assert!(recalled.contains("part1_30 = cents"), "{recalled}");
}

#[test]
fn what_install_wrote_is_upgraded_in_place_and_removed() {
    let installs = [
        ("claude-code", "home/.claude/settings.json", Some("{\n  \"model\": \"opus\"\n}\n")),
        ("codex", "home/.codex/hooks.json", None),
        ("pi", "home/.pi/agent/extensions/tcompact.js", None),
        ("opencode", "home/.config/opencode/plugins/tcompact.js", None),
    ];
    for (agent, file, before_install) in installs {
        let upgraded = second_release();
        run(&upgraded, &format!("install {agent}"));
        let text = upgraded.read(file);
        assert!(!text.contains("/opt/old"), "{text}");
        assert_eq!(text.matches(env!("CARGO_BIN_EXE_tcompact")).count(), 1, "{text}");

        for scratch in [upgraded, second_release()] {
            run(&scratch, &format!("uninstall {agent}"));
            let left = std::fs::read_to_string(scratch.path(file)).ok();
            assert_eq!(left.as_deref(), before_install, "{agent}");
        }
    }
}

#[test]
fn a_cached_reply_is_used_with_no_request() {
    let scratch = second_release();
    scratch.write("chat.jsonl", version_1().read("in/chat.jsonl"));
    // The file that the command printed is not there, so a request would fail.
    let flags =
        "compact chat.jsonl -o short.jsonl --keep-recent 2 --chain structured --cache replies";
    let mut arguments = Vec::from_iter(flags.split(' '));
    arguments.extend(["--llm-command", "cat reply.json"]);
    scratch.run(&arguments).exits(0);

    let usage = &scratch.json_lines("short.report.ndjson")[0]["llm"];
    assert_eq!((&usage["calls"], &usage["cached"]), (&json!(0), &json!(1)));
    assert!(scratch.read("short.jsonl").contains("The stored reply was used."));
}
