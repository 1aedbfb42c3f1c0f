//! Agents' sessions: read as the agent would, and written so that it resumes them.

pub mod built;
mod claude;
mod codex;
mod corpus;
mod damage;
mod discovery;
mod gemini_and_opencode;
mod meter;
mod pi;
mod resume;
pub mod triggers;
mod ways;

use resume::Context;
use serde_json::Value;

use crate::support::{Run, Scratch, fixture};

const AGENTS: [&str; 3] = ["claude-code", "codex", "pi"];
const TASK: &str = "The invoice totals are off by a cent. Find out why and fix it.";
const LATEST_PROMPT: &str = "Now add a changelog entry.";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Way {
    Copy,
    Fork,
    InPlace,
}

const WAYS: [Way; 3] = [Way::Copy, Way::Fork, Way::InPlace];

/// A compacted session.
struct Written {
    text: String,
    report: Value,
    run: Run,
}

fn session(name: &str) -> String {
    std::fs::read_to_string(fixture(&format!("sessions/{name}.jsonl"))).unwrap()
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn compact(session: &str, way: Way, flags: &[&str]) -> Written {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", session);
    let (way_flags, output): (&[&str], _) = match way {
        Way::Copy => (&["-o", "out.jsonl"], "out.jsonl"),
        Way::Fork => (&["--fork"], "in.jsonl"),
        Way::InPlace => (&["--in-place"], "in.jsonl"),
    };
    let run = scratch.run(&[&["compact", "in.jsonl", "--report", "r"], way_flags, flags].concat());
    assert!(scratch.path("r").exists(), "{}", run.stderr);
    let report = scratch.json_lines("r").remove(0);
    assert!(way == Way::InPlace || scratch.read("in.jsonl") == session);
    Written { text: scratch.read(report["fork"].as_str().unwrap_or(output)), report, run }
}

/// The report of a run that changes nothing.
fn measure(session: &str) -> Value {
    compact(session, Way::Copy, &["--target", "100%", "--when", "target"]).report
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

impl Written {
    fn context(&self) -> Context {
        Context::of(&self.text)
    }

    /// Asserts what must hold of every compacted session, and gives what it resumes with.
    #[track_caller]
    fn resumes_like(&self, original: &str) -> Context {
        assert_eq!(self.report["status"], "compacted", "{}", self.run.stderr);
        let size = number(&self.report["tokens_after"]);
        assert!(size <= number(&self.report["target_tokens"]));
        let parses = |line: &&str| serde_json::from_str::<Value>(line).is_ok();
        let parsed: String = self.text.split_inclusive('\n').filter(parses).collect();
        let again = compact(&parsed, Way::Copy, &["--target", &size.to_string()]);
        assert_eq!(again.report["tokens_before"], size);
        assert_eq!(again.report["status"], "unchanged");
        assert_eq!(again.report["agent_tokens_before"], Value::Null);
        assert_eq!(again.report["last_activity"], self.report["last_activity"]);

        let (before, after) = (Context::of(original), self.context());
        assert!(after.unpaired().is_subset(&before.unpaired()), "{:?}", after.unpaired());
        assert_eq!(after.ending(), before.ending());
        after
    }
}
