//! What `watch` and `idle` must do for an agent's session beyond what they do for any format.

use serde_json::{Value, json};

use super::agents::{link_keys, with_usage};
use super::diary::{Kind, Step};
use super::watch::{CONFIG, SMALL, set_read_only};
use super::watcher::Watcher;
use super::{blocks, compact, listing, run};
use crate::support::Scratch;

/// A session that an agent adds to while it is watched.
struct Live<'s> {
    kind: Kind,
    scratch: &'s Scratch,
    watcher: Watcher<'s>,
    records: Vec<Value>,
    written: usize,
}

impl<'s> Live<'s> {
    fn start(kind: Kind, scratch: &'s Scratch, arguments: &str) -> Self {
        let watcher = Watcher::start(scratch, arguments);
        Self { kind, scratch, watcher, records: Vec::new(), written: 0 }
    }

    /// Adds `records` and gives the report, once the copy has read back as a sound session.
    #[track_caller]
    fn add(&mut self, records: impl IntoIterator<Item = Value>) -> Value {
        self.records.extend(records);
        let file = self.kind.wrap(self.records.clone());
        self.watcher.append("s.jsonl", &file[std::mem::replace(&mut self.written, file.len())..]);
        let report = self.watcher.next_report();
        let checked = run(self.scratch, "check live/s.jsonl").exits(0).stderr;
        assert!(!checked.contains("damaged-file"), "{:?}: {checked}", self.kind);
        assert_eq!(listing(self.scratch, "live/s.jsonl")["tokens"], report["tokens_after"]);
        report
    }

    #[track_caller]
    fn turns(&mut self, numbers: std::ops::RangeInclusive<usize>) -> Value {
        let kind = self.kind;
        self.add(numbers.flat_map(|turn| kind.turn(turn)))
    }

    #[track_caller]
    fn steps(&mut self, turn: usize, steps: &[Step]) -> Value {
        let kind = self.kind;
        self.add(steps.iter().map(|step| kind.record(turn, step)))
    }
}

fn prompt(turn: usize) -> Step {
    Step::Prompt(format!("Try {turn} again."))
}

#[test]
fn the_switch_governs_an_overflow_which_fires_once() {
    for kind in Kind::SESSIONS {
        let scratch = Scratch::new();
        run(&scratch, "auto off").exits(0);
        let mut live = Live::start(kind, &scratch, "");
        live.turns(1..=60);
        let report = live.steps(61, &[prompt(61), Step::Overflow]);
        assert!(report["trigger"].is_null() && report["status"] == "unchanged", "{kind:?}");

        run(&scratch, "auto on").exits(0);
        let report = live.steps(62, &[prompt(62), Step::Overflow]);
        assert!(report["trigger"] == "overflow" && report["status"] == "compacted", "{report}");
        let halved = report["tokens_after"].as_u64().unwrap();
        assert!(2 * halved <= report["tokens_before"].as_u64().unwrap());
        // This prompt hangs from the error, which the copy no longer has.
        let report = live.steps(63, &[prompt(63)]);
        assert!(report["trigger"].is_null(), "{kind:?} {report}");
        assert!(report["tokens_after"].as_u64() > Some(halved), "{kind:?} {report}");

        run(&scratch, "auto off").exits(0);
        live.turns(63..=90);
        assert!(live.steps(91, &[prompt(91), Step::Overflow])["trigger"].is_null(), "{kind:?}");
        set_read_only(&scratch, CONFIG);
        run(&scratch, "auto on").exits(2);
        assert!(live.steps(92, &[prompt(92), Step::Overflow])["trigger"].is_null(), "{kind:?}");
    }
}

#[test]
fn codex_repeating_its_full_count_is_not_a_second_overflow() {
    let scratch = Scratch::new();
    let usage = json!({"input_tokens": 0, "total_tokens": 9_000});
    let info = json!({"total_token_usage": usage, "last_token_usage": usage, "model_context_window": 9_000});
    let full = json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}});
    let mut live = Live::start(Kind::Codex, &scratch, "");
    live.turns(1..=60);
    assert_eq!(live.add([full.clone()])["trigger"], "overflow");
    assert!(live.add([Kind::Codex.record(61, &prompt(61)), full])["trigger"].is_null());
}

#[test]
fn usage_that_was_measured_on_the_original_is_lowered_by_what_was_saved() {
    for kind in Kind::SESSIONS {
        let scratch = Scratch::new();
        let mut live = Live::start(kind, &scratch, "--window 10k --reserve 0");
        let mut report_usage = |first: usize, last: usize, tokens: usize| {
            let answer = kind.record(last, &Step::Answer("Done.".into()));
            let turns = (first..last).flat_map(|turn| kind.turn(turn));
            live.add(turns.chain(with_usage(kind, answer, tokens)))
        };
        let first = report_usage(1, 60, 9_000);
        assert_eq!(first["trigger"], "threshold", "{kind:?} {first}");
        let next = report_usage(61, 63, 9_400);
        assert!(next["trigger"].is_null(), "{kind:?} {next}");
        assert_eq!(
            next["agent_tokens_before"],
            first["agent_tokens_after"].as_u64().unwrap() + 400
        );
        assert_eq!(report_usage(64, 90, 14_000)["trigger"], "threshold", "{kind:?}");
    }
}

#[test]
fn a_return_to_a_folded_turn_makes_the_copy_again() {
    for kind in Kind::SESSIONS {
        let scratch = Scratch::new();
        let mut live = Live::start(kind, &scratch, SMALL);
        assert_eq!(live.turns(1..=60)["trigger"], "threshold");
        let mut records = vec![kind.record(61, &prompt(61))];
        if kind == Kind::Codex {
            let rollback = json!({"type": "thread_rolled_back", "num_turns": 18});
            records.insert(0, json!({"type": "event_msg", "payload": rollback}));
        } else {
            // The answer of turn 6.
            records[0][link_keys(kind).1] = "r12".into();
        }
        let report = live.add(records);
        assert!(report["warnings"].to_string().contains("made again"), "{kind:?} {report}");
        assert_eq!(scratch.read("live/s.jsonl"), scratch.read("in/s.jsonl"));
    }
}

#[test]
fn a_session_compacted_in_place_as_idle_is_not_woken_by_our_records() {
    for kind in Kind::SESSIONS {
        let scratch = Scratch::new();
        let turns = (1..=60).flat_map(|turn| kind.turn(turn));
        scratch
            .write("s.jsonl", kind.wrap(turns.chain([kind.record(7_260, &prompt(61))]).collect()));
        let idle = "s.jsonl --when idle --idle-after 30m --now 2026-03-01T11:01:01Z";
        let in_place = || {
            run(&scratch, &format!("compact {idle} --target 2k --in-place")).exits(0);
            scratch.json_lines("s.report.ndjson").remove(0)
        };
        assert_eq!(in_place()["trigger"], "idle", "{kind:?}");
        assert!(in_place()["trigger"].is_null(), "{kind:?}");
        let report = compact(&scratch, &format!("{idle} --target 1k"));
        assert_eq!(report["last_activity"], "2026-03-01T09:01:00Z", "{kind:?}");
        assert_eq!(report["trigger"], "idle", "{kind:?}");
    }
}

#[test]
fn marks_follow_a_session_into_its_fork_and_through_an_append() {
    for kind in Kind::SESSIONS {
        let scratch = super::with_four_blocks(kind);
        run(&scratch, "blocks mark chat.jsonl b2").exits(0);
        for way in ["--fork", "--in-place"] {
            let fold = "--keep-recent 2 --min-recent 1 --report r.report.ndjson";
            run(&scratch, &format!("compact chat.jsonl {way} {fold}")).exits(0);
            let report = scratch.json_lines("r.report.ndjson").remove(0);
            let left = blocks(&scratch, report["fork"].as_str().unwrap_or("chat.jsonl"));
            assert!(left.len() == 5 && left[1] == "b2* 9-14", "{kind:?} {way}: {left:?}");
        }
    }
}
