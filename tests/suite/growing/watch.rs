use std::fs;

use serde_json::Value;

use super::diary::{Kind, Step, TASK, lines};
use super::watcher::Watcher;
use super::{blocks, listing, run};
use crate::support::{Scratch, fixture};

/// Thirty turns of the diary are over its threshold, and twenty are under it.
pub const SMALL: &str = "--window 2400 --reserve 100 --summary-tokens 150";
pub const CONFIG: &str = "home/.config/tcompact/config.toml";

fn turns(numbers: std::ops::RangeInclusive<usize>) -> String {
    numbers.map(|turn| lines(&Kind::Lines.turn(turn))).collect()
}

/// Adds `text` to the chat, and gives the trigger. Without one, the copy must only have grown.
#[track_caller]
fn add(watcher: &mut Watcher<'_>, scratch: &Scratch, text: &str) -> Value {
    let before = fs::read_to_string(scratch.path("live/chat.jsonl")).unwrap_or_default();
    watcher.append("chat.jsonl", text);
    let report = watcher.next_report();
    let has_only_grown = scratch.read("live/chat.jsonl") == before + text;
    assert_eq!(has_only_grown, report["trigger"].is_null(), "{report}");
    report["trigger"].clone()
}

pub fn set_read_only(scratch: &Scratch, name: &str) {
    let mut permissions = fs::metadata(scratch.path(name)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(scratch.path(name), permissions).unwrap();
}

#[test]
fn the_switch_reaches_a_running_watch_and_a_failed_save_does_not() {
    let scratch = Scratch::new();
    run(&scratch, "auto off").exits(0);
    let mut watcher = Watcher::start(&scratch, SMALL);
    assert_eq!(add(&mut watcher, &scratch, &turns(1..=40)), Value::Null);
    run(&scratch, "auto on").exits(0);
    assert_eq!(add(&mut watcher, &scratch, &turns(41..=41)), "threshold");
    run(&scratch, "auto off").exits(0);
    assert_eq!(add(&mut watcher, &scratch, &turns(42..=80)), Value::Null);

    set_read_only(&scratch, CONFIG);
    assert!(run(&scratch, "auto on").exits(2).stderr.contains("cannot save the switch"));
    assert_eq!(run(&scratch, "auto status").stdout, "off\n");
    assert_eq!(add(&mut watcher, &scratch, &turns(81..=81)), Value::Null);
    fs::remove_file(scratch.path(CONFIG)).unwrap();
    run(&scratch, "auto on").exits(0);
    set_read_only(&scratch, CONFIG);
    run(&scratch, "auto off").exits(2);
    assert_eq!(add(&mut watcher, &scratch, &turns(82..=82)), "threshold");
    assert_eq!(scratch.read("in/chat.jsonl"), turns(1..=82));
}

#[test]
fn with_live_the_target_is_a_ceiling_and_the_switch_still_holds() {
    let scratch = Scratch::new();
    run(&scratch, "auto off").exits(0);
    let mut watcher = Watcher::start(&scratch, "--live --target 2000");
    assert_eq!(add(&mut watcher, &scratch, &turns(1..=40)), Value::Null);
    run(&scratch, "auto on").exits(0);
    assert_eq!(add(&mut watcher, &scratch, &turns(41..=41)), "target");
    assert_eq!(add(&mut watcher, &scratch, &turns(42..=42)), Value::Null);
}

#[test]
fn a_changed_setting_is_obeyed_and_a_broken_config_is_not() {
    let scratch = Scratch::new();
    scratch.write(CONFIG, "target = 1000");
    let mut watcher = Watcher::start(&scratch, "");
    assert_eq!(add(&mut watcher, &scratch, &turns(1..=40)), Value::Null);
    scratch.write("next.toml", "target = 1000\nwhen = ['target']\nfocus_message = 'the glaze'");
    fs::rename(scratch.path("next.toml"), scratch.path(CONFIG)).unwrap();
    assert_eq!(add(&mut watcher, &scratch, &turns(41..=41)), "target");
    assert!(scratch.read("live/chat.jsonl").contains("[focus] the glaze"));

    scratch.write("next.toml", "enabled = false\ntarget = [");
    fs::rename(scratch.path("next.toml"), scratch.path(CONFIG)).unwrap();
    assert_eq!(add(&mut watcher, &scratch, &turns(42..=50)), "target");
    watcher.says("the settings stay as they were");
}

#[test]
fn a_half_written_line_and_an_open_call_wait() {
    let scratch = Scratch::new();
    let mut watcher = Watcher::start(&scratch, SMALL);
    add(&mut watcher, &scratch, &turns(1..=4));
    let turn = turns(5..=5);
    let (most, rest) = turn.split_at(turn.len() - 20);
    watcher.append("chat.jsonl", most);
    watcher.stays_quiet();
    assert_eq!(scratch.read("live/chat.jsonl"), turns(1..=4));
    watcher.append("chat.jsonl", rest);
    watcher.next_report();
    assert_eq!(scratch.read("live/chat.jsonl"), turns(1..=5));

    let abandoned = [Step::Call, Step::Prompt("Never mind.".into())];
    add(&mut watcher, &scratch, &lines(&abandoned.map(|step| Kind::Lines.record(6, &step))));
}

#[test]
fn a_copy_in_each_format_grows_behind_its_block() {
    for &kind in Kind::ALL {
        let scratch = Scratch::new();
        let name = if kind == Kind::Document { "deep/chat.json" } else { "deep/chat.jsonl" };
        let (source, copy) = (format!("in/{name}"), format!("live/{name}"));
        let mut watcher = Watcher::start(&scratch, SMALL);
        let mut earlier_blocks = Vec::new();
        for (last, trigger) in [(6, None), (36, Some("threshold")), (37, None), (39, None)] {
            scratch.write(&source, kind.file(last));
            let report = watcher.next_report();
            assert_eq!(report["trigger"].as_str(), trigger, "{kind:?} {report}");
            assert_eq!(report["warnings"], serde_json::json!([]), "{kind:?}");
            assert_eq!(listing(&scratch, &copy)["tokens"], report["tokens_after"], "{kind:?}");
            assert_eq!(scratch.read(&copy) == kind.file(last), last == 6, "{kind:?}");
            if trigger.is_some() {
                earlier_blocks = blocks(&scratch, &copy);
            }
            assert_eq!(blocks(&scratch, &copy), earlier_blocks, "{kind:?}");
            run(&scratch, &format!("check {copy}")).exits(0);
        }
        let text = scratch.read(&copy);
        assert!(text.contains(TASK) && text.contains("load 39 held"), "{kind:?}: {text}");
        assert_eq!(text.matches("How did firing 37 go?").count(), 1, "{kind:?}");
    }
}

#[test]
fn a_document_waits_while_it_is_half_written_and_keeps_its_own_fields() {
    let scratch = Scratch::new();
    let mut watcher = Watcher::start(&scratch, SMALL);
    scratch.write("in/run.json", Kind::Document.file(36));
    watcher.next_report();
    let compacted = scratch.read("live/run.json");
    scratch.write("in/run.json", &Kind::Document.file(37)[..4_000]);
    watcher.stays_quiet();
    assert_eq!(scratch.read("live/run.json"), compacted);

    let mut records: Vec<Value> = (1..=38).flat_map(|turn| Kind::Document.turn(turn)).collect();
    records.pop();
    scratch.write("in/run.json", Kind::Document.wrap(records.clone()));
    watcher.next_report();
    let copy = scratch.read("live/run.json");
    assert!(copy.starts_with(&compacted[..compacted.rfind("\n  ],").unwrap()]), "{copy}");
    assert!(copy.contains("\"c37\"") && !copy.contains("\"c38\""), "{copy}");
    assert_eq!(serde_json::from_str::<Value>(&copy).unwrap()["steps"], records.len());
}

#[test]
fn only_the_new_rows_of_a_dataset_are_judged() {
    let scratch = Scratch::new();
    let mut watcher = Watcher::start(&scratch, SMALL);
    watcher.append("data.jsonl", &Kind::OpenAi.file(36));
    assert_eq!(watcher.next_report()["status"], "compacted");
    let first = scratch.read("live/data.jsonl");

    let row = Kind::ShareGpt.file(3);
    watcher.append("data.jsonl", &format!("not JSON\n{}", &row[..50]));
    let report = watcher.next_report();
    assert!(report["status"] == "invalid" && report["line"] == 2, "{report}");
    assert_eq!(scratch.read("live/data.jsonl"), format!("{first}not JSON\n"));
    watcher.append("data.jsonl", &row[50..]);
    assert_eq!(watcher.next_report()["line"], 3);
    assert_eq!(scratch.read("live/data.jsonl"), format!("{first}not JSON\n{row}"));
}

#[test]
fn a_watch_goes_on_after_a_restart_and_keeps_a_second_one_out() {
    let scratch = Scratch::new();
    let mut watcher = Watcher::start(&scratch, SMALL);
    assert_eq!(add(&mut watcher, &scratch, &turns(1..=36)), "threshold");
    assert!(run(&scratch, "watch in -o live").exits(2).stderr.contains("another watch"));
    drop(watcher);

    let before = scratch.read("live/chat.jsonl");
    scratch.write("in/chat.jsonl", turns(1..=37));
    let mut watcher = Watcher::start(&scratch, SMALL);
    assert_eq!(watcher.next_report()["status"], "unchanged");
    assert_eq!(scratch.read("live/chat.jsonl"), before + &turns(37..=37));
    assert_eq!(scratch.json_lines("live.report.ndjson").len(), 2);
}

#[test]
fn a_copy_that_someone_changed_is_left_alone_until_it_is_moved() {
    let scratch = Scratch::new();
    let mut watcher = Watcher::start(&scratch, SMALL);
    add(&mut watcher, &scratch, &turns(1..=3));
    let edited = turns(1..=3).replace("held", "slid");
    scratch.write("live/chat.jsonl", &edited);
    watcher.append("chat.jsonl", &turns(4..=4));
    watcher.says("live/chat.jsonl: someone else wrote or changed this copy");
    watcher.stays_quiet();
    assert_eq!(scratch.read("live/chat.jsonl"), edited);

    fs::rename(scratch.path("live/chat.jsonl"), scratch.path("mine.jsonl")).unwrap();
    watcher.next_report();
    assert_eq!(scratch.read("live/chat.jsonl"), turns(1..=4));
}

#[test]
fn a_source_whose_past_changed_gets_a_new_copy() {
    let scratch = Scratch::new();
    let mut watcher = Watcher::start(&scratch, SMALL);
    add(&mut watcher, &scratch, &turns(1..=36));
    scratch.write("in/chat.jsonl", turns(4..=9));
    assert!(watcher.next_report()["warnings"][0].as_str().unwrap().contains("made again"));
    assert_eq!(scratch.read("live/chat.jsonl"), turns(4..=9));
}

#[test]
fn idleness_is_noticed_without_a_file_event_and_only_once() {
    let scratch = Scratch::new();
    let mut watcher = Watcher::start(&scratch, "--idle-after 1s --target 50%");
    // A response from the future cannot be idle when it is first seen, however slow this test is.
    let mut answer = Kind::Lines.record(36, &Step::Answer("Done.".into()));
    answer["timestamp"] = "9000-01-01T00:00:00Z".into();
    assert_eq!(
        add(&mut watcher, &scratch, &(turns(1..=35) + &lines(&[answer.clone()]))),
        Value::Null
    );
    let clock = std::time::UNIX_EPOCH.elapsed().unwrap();
    answer["timestamp"] = clock.as_secs_f64().into();
    watcher.append("chat.jsonl", &(turns(37..=38) + &lines(&[answer])));
    while watcher.next_report()["trigger"] != "idle" {}

    let prompt = Kind::Lines.record(40, &Step::Prompt("Still there?".into()));
    assert_eq!(add(&mut watcher, &scratch, &lines(&[prompt])), Value::Null);
    watcher.append("undated.jsonl", &turns(1..=3).replace("timestamp", "note"));
    watcher.says("never idle");
}

#[test]
fn marks_on_a_copy_are_merged_when_its_window_fills() {
    let scratch = super::with_four_blocks(Kind::Lines);
    run(&scratch, "blocks mark chat.jsonl b1").exits(0);
    let used = listing(&scratch, "chat.jsonl --reserve 0")["used_tokens"].as_u64().unwrap();
    scratch.write("in/chat.jsonl", scratch.read("chat.jsonl"));
    scratch.write("in/chat.jsonl.marks", scratch.read("chat.jsonl.marks"));
    let window = format!("--reserve 0 --window {}", used * 100 / 74);
    let mut watcher = Watcher::start(&scratch, &window);
    let nudge = watcher.next_report()["nudge"].to_string();
    assert!(nudge.contains("`tcompact blocks mark live/chat.jsonl b2`"), "{nudge}");

    run(&scratch, "blocks mark live/chat.jsonl b2").exits(0);
    assert_eq!(add(&mut watcher, &scratch, &turns(31..=31)), "pressure");
    assert_eq!(blocks(&scratch, "live/chat.jsonl"), ["b2 3-14", "b3 15-20", "b4 21-26"]);
    assert!(!scratch.path("live/chat.jsonl.marks").exists());
}

#[test]
fn a_watch_that_could_only_do_harm_is_refused() {
    let scratch = Scratch::new();
    scratch.write("in/chat.jsonl", turns(1..=3));
    let refusals = [
        ("in -o in", "could replace the transcripts"),
        ("in -o .", "could replace the transcripts"),
        ("in/chat.jsonl -o live", "is not a folder"),
        ("in -o live --report in/chat.jsonl", "the report would be added to"),
        ("in -o live --force", "cannot be forced"),
        ("in -o live --when target --target 50%", "after every turn"),
    ];
    for (arguments, cause) in refusals {
        let said = run(&scratch, &format!("watch {arguments}")).exits(2).stderr;
        assert!(said.contains(cause), "{arguments}: {said}");
    }
}

#[test]
fn a_session_that_is_rewound_into_folded_turns_is_copied_again() {
    let scratch = Scratch::new();
    let session = fs::read_to_string(fixture("sessions/pi.jsonl")).unwrap();
    let mut watcher =
        Watcher::start(&scratch, "--when target --target 500 --chain outline,truncate");
    assert_eq!(add(&mut watcher, &scratch, &session), "target");

    assert!(!scratch.read("live/chat.jsonl").contains("call_discounts"));
    let folded = session.lines().find(|line| line.contains("discounts_30")).unwrap();
    let parent = &serde_json::from_str::<Value>(folded).unwrap()["id"];
    let prompt = r#"{"role":"user","content":"Try another way."}"#;
    let entry = format!(r#"{{"type":"message","id":"r","parentId":{parent},"message":{prompt}}}"#);
    watcher.append("chat.jsonl", &(entry + "\n"));
    watcher.next_report();
    assert!(run(&scratch, "check live/chat.jsonl").stderr.contains("0 errors, 0 warnings"));
}

#[cfg(unix)]
#[test]
fn a_copy_is_closed_when_its_source_is() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = Scratch::new();
    let set_mode = |name, mode| {
        fs::set_permissions(scratch.path(name), fs::Permissions::from_mode(mode)).unwrap();
    };
    let mode = || scratch.path("live/chat.jsonl").metadata().unwrap().permissions().mode() & 0o777;
    let mut watcher = Watcher::start(&scratch, SMALL);
    add(&mut watcher, &scratch, &turns(1..=2));
    set_mode("live/chat.jsonl", 0o644);
    set_mode("in/chat.jsonl", 0o640);
    watcher.stays_quiet();
    assert_eq!(mode(), 0o640);

    drop(watcher);
    set_mode("in/chat.jsonl", 0o600);
    let mut watcher = Watcher::start(&scratch, SMALL);
    add(&mut watcher, &scratch, &turns(3..=3));
    assert_eq!(mode(), 0o600);
}

#[test]
fn what_a_killed_watch_left_is_removed_at_the_start() {
    let scratch = Scratch::new();
    let name = ".tcompact-0123456789abcdef-Ab12Cd.tmp";
    let left =
        ["live", "live/gone", "live/.tcompact-watch"].map(|folder| format!("{folder}/{name}"));
    let kept = ["live/notes.tmp".to_owned(), format!("live/busy/{name}")];
    for name in left.iter().chain(&kept) {
        scratch.write(name, "half a copy");
    }
    let _other_run = fs::File::options().append(true).open(scratch.path(&kept[1])).unwrap();
    let _watcher = Watcher::start(&scratch, SMALL);
    assert!(left.iter().all(|name| !scratch.path(name).exists()));
    assert!(kept.iter().all(|name| scratch.path(name).exists()));
}
