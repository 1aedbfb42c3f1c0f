//! What the `extract` stage keeps, and what it says of the rest.

mod again;
mod outputs;
mod prompts;
mod qualifiers;
mod record;
mod room;
mod state;

use serde_json::json;
use tcompact::{
    ChainReport, CompactionConfig, EditAction, Engine, Message, PartKind, Role, Status,
};

/// A run that is built a call at a time.
struct Run(Vec<Message<'static>>);

struct Compacted {
    messages: Vec<Message<'static>>,
    report: ChainReport,
}

impl Run {
    /// Starts with two small turns, which fill the first zone.
    fn new() -> Self {
        let mut run =
            Self(vec![Message::new(Role::User).with_text("Make the invoice tests pass.")]);
        run.shell("pwd", "/srv").shell("whoami", "build");
        run
    }

    fn call(&mut self, tool: &str, arguments: serde_json::Value, output: &str) -> &mut Self {
        let id = format!("c{}", self.0.len());
        self.0.push(Message::new(Role::Assistant).with_call(
            id.clone(),
            tool.to_owned(),
            arguments.to_string(),
        ));
        self.0.push(Message::new(Role::Tool).with_result(id, output.to_owned()));
        self
    }

    fn shell(&mut self, command: &str, output: &str) -> &mut Self {
        self.call("bash", json!({ "command": command }), output)
    }

    fn prompt(&mut self, text: &str) -> &mut Self {
        self.0.push(Message::new(Role::User).with_text(text.to_owned()));
        self
    }

    fn reply(&mut self, text: &str) -> &mut Self {
        self.0.push(Message::new(Role::Assistant).with_text(text.to_owned()));
        self
    }

    /// Enough further work that all before it is folded at a target of 1,500.
    fn long_after(&mut self) -> Compacted {
        self.filler(80, 8).compact("target = 1500")
    }

    /// Turns that say nothing of note, with `lines` of output each.
    fn filler(&mut self, turns: usize, lines: usize) -> &mut Self {
        for _ in 0..turns {
            let seed = self.0.len();
            self.shell(&format!("echo {}", words(seed, 12)), &log(seed, lines));
        }
        self
    }

    fn compact(&self, settings: &str) -> Compacted {
        let config = CompactionConfig::parse(settings).unwrap();
        let outcome = Engine::new(config).unwrap().compact_messages(self.0.clone()).unwrap();
        assert_eq!(outcome.report.status, Status::Compacted);
        Compacted { messages: outcome.output, report: outcome.report }
    }
}

impl Compacted {
    fn texts(&self, kind: PartKind) -> Vec<String> {
        let parts = self.messages.iter().flat_map(Message::parts);
        parts.filter(|part| part.kind() == kind).map(|part| part.text().into_owned()).collect()
    }

    fn output(&self, turn: usize) -> String {
        assert!(self.report.edits.iter().all(|edit| edit.action != EditAction::Folded));
        self.texts(PartKind::Result).swap_remove(turn - 1)
    }

    fn text(&self) -> String {
        let parts = self.messages.iter().flat_map(Message::parts);
        parts.map(|part| part.text().into_owned() + "\n").collect()
    }

    /// The lines of the last state that is told.
    fn state(&self) -> Vec<String> {
        let text = self.text();
        let (_, state) = text.rsplit_once("[state at turn ").unwrap_or_else(|| panic!("{text}"));
        state.lines().skip(1).take_while(|it| !it.starts_with("[end ")).map(Into::into).collect()
    }

    fn block(&self) -> String {
        self.texts(PartKind::Text)
            .into_iter()
            .find(|text| text.contains("[tcompact:v1 block"))
            .unwrap()
    }
}

#[track_caller]
fn assert_in_order(text: &str, pieces: &[&str]) {
    let mut rest = text;
    for piece in pieces {
        rest = rest
            .split_once(piece)
            .unwrap_or_else(|| panic!("no {piece:?} in its place:\n{text}"))
            .1;
    }
}

/// The row that the default chain makes of `row`, which must fit and break no rule.
fn compact_row(row: &serde_json::Value, settings: &str) -> (String, ChainReport) {
    let engine = Engine::new(CompactionConfig::parse(settings).unwrap()).unwrap();
    let outcome = engine.compact(row.to_string().as_bytes()).unwrap();
    assert_eq!(outcome.report.status, Status::Compacted);
    let scratch = crate::support::Scratch::new();
    scratch.write("out.jsonl", &outcome.output);
    scratch.run(&["check", "out.jsonl"]).exits(0);
    (scratch.read("out.jsonl"), outcome.report)
}

fn words(seed: usize, count: usize) -> String {
    let stock = [
        "copying", "linking", "quiet", "shelf", "amber", "river", "paper", "stone", "north",
        "ready", "small",
    ];
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..count).map(|_| stock[random.usize(..stock.len())]).collect::<Vec<_>>().join(" ")
}

fn log(seed: usize, lines: usize) -> String {
    (0..lines).map(|line| words(seed * 1_000 + line, 9) + "\n").collect()
}
