use serde_json::{Value, json};

use super::diary::{Kind, Step};
use super::{compact, run};
use crate::support::Scratch;

const IDLE: &str = "--when idle --idle-after 30m --target 1500 --chain outline,truncate";
/// Two hours, in turns of the diary.
const LATER: usize = 7_230;

fn turns(kind: Kind, last: usize) -> Vec<Value> {
    (1..=last).flat_map(|turn| kind.turn(turn)).collect()
}

fn trigger_at(scratch: &Scratch, file: &str, now: &str) -> Value {
    compact(scratch, &format!("{file} {IDLE} --now 2026-03-01T{now}Z"))["trigger"].clone()
}

#[test]
fn a_prompt_after_two_hours_is_idle_once_and_a_response_ends_that() {
    for &kind in Kind::ALL {
        let scratch = Scratch::new();
        let mut records = turns(kind, 30);
        records.push(kind.record(LATER, &Step::Prompt("Back again. Is it cool?".into())));
        scratch.write("chat.jsonl", kind.wrap(records.clone()));
        assert_eq!(trigger_at(&scratch, "chat.jsonl", "11:00:31"), "idle", "{kind:?}");
        let once = scratch.read("out.jsonl");
        assert!(once.contains("block b1") && once.contains("Back again."), "{kind:?}");

        scratch.write("once.jsonl", &once);
        assert_eq!(trigger_at(&scratch, "once.jsonl", "11:00:32"), Value::Null, "{kind:?}");
        assert_eq!(scratch.read("out.jsonl"), once);

        records.push(kind.record(LATER + 1, &Step::Answer("It is.".into())));
        scratch.write("chat.jsonl", kind.wrap(records));
        assert_eq!(trigger_at(&scratch, "chat.jsonl", "11:00:32"), Value::Null, "{kind:?}");
    }
}

#[test]
fn the_gap_runs_from_the_last_result_however_its_time_is_written() {
    let spellings = [
        ("timestamp", json!("2026-03-01T12:00:00+02:00")),
        ("created_at", json!(1_772_359_200_000_u64)),
        ("extra", json!({"timestamp": 1_772_359_200.0})),
    ];
    for kind in [Kind::Lines, Kind::TextTools] {
        for (key, ten_o_clock) in &spellings {
            let scratch = Scratch::new();
            let mut records = turns(kind, 32);
            let result = records.last_mut().unwrap();
            (result["timestamp"], result[key]) = (Value::Null, ten_o_clock.clone());
            if kind == Kind::Lines {
                records.push(json!({"type": "heartbeat", "timestamp": "2026-03-01T10:29:00Z"}));
            }
            scratch.write("chat.jsonl", kind.wrap(records));
            assert_eq!(trigger_at(&scratch, "chat.jsonl", "10:29:59"), Value::Null, "{key}");
            assert_eq!(trigger_at(&scratch, "chat.jsonl", "10:30:00"), "idle", "{key}");
        }
    }
}

#[test]
fn the_summary_says_why_nothing_was_idle() {
    let scratch = Scratch::new();
    scratch.write("dated.jsonl", Kind::OpenAi.file(30));
    scratch.write("undated.jsonl", Kind::OpenAi.file(30).replace("timestamp", "note"));
    let cases = [
        (format!("undated.jsonl {IDLE}"), "1 transcript had no timestamp"),
        (format!("dated.jsonl {IDLE} --now 2026-03-01T09:10:00Z"), "has been idle for 30m"),
        ("dated.jsonl --when idle --target 1500".to_owned(), "give --idle-after"),
    ];
    for (arguments, hint) in cases {
        let said = run(&scratch, &format!("compact --dry-run {arguments}")).exits(0).stderr;
        assert!(said.contains("1 unchanged") && said.contains(hint), "{said}");
    }
}
