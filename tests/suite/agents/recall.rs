//! Each turn and block that a hook or a marker names can be recalled from the session's own file.

use std::ops::RangeInclusive;

use super::*;
use crate::growing::agents::link_keys;
use crate::growing::diary::{Kind, Step, lines};
use crate::sessions::built::opencode_messages;

/// A session of the kiln's diary, in which turn `n` tells of firing or load `n`.
struct Session {
    kind: Kind,
    scratch: Scratch,
    file: String,
}

impl Session {
    fn new(kind: Kind, turns: usize) -> Self {
        let scratch = Scratch::new();
        scratch.write("s.jsonl", kind.file(turns));
        Self { kind, scratch, file: "s.jsonl".to_owned() }
    }

    fn append(&self, added: impl IntoIterator<Item = Value>) {
        let mut all = records(&self.scratch.read(&self.file));
        let (id, parent) = link_keys(self.kind);
        for mut record in added {
            if self.kind != Kind::Codex {
                let leaf = all.iter().rev().find_map(|earlier| earlier.get(id)).cloned();
                let link = if record["subtype"].is_null() { parent } else { "logicalParentUuid" };
                record[link] = leaf.into();
                record[id] = format!("n{}-{}", self.file, all.len()).into();
            }
            all.push(record);
        }
        self.scratch.write(&self.file, lines(&all));
    }

    fn grow(&self, turns: RangeInclusive<usize>) {
        self.append(turns.flat_map(|turn| self.kind.turn(turn)));
    }

    /// The agent's own compaction. Codex carries over the `carried` items.
    fn summarise(&self, carried: &[Value]) {
        let mut summary = self.kind.record(0, &Step::Prompt("So far so good.".to_owned()));
        if self.kind == Kind::Codex {
            let items =
                Vec::from_iter(carried.iter().chain([&summary]).map(|item| &item["payload"]));
            return self
                .append([json!({"type": "compacted", "payload": {"replacement_history": items}})]);
        }
        summary["isCompactSummary"] = true.into();
        self.append([json!({"type": "system", "subtype": "compact_boundary"}), summary]);
    }

    /// Runs the hook that follows such a compaction, and stores its text as the agent does.
    fn hook(&self) -> String {
        let agent = if self.kind == Kind::Codex { "codex" } else { "claude-code" };
        let path = self.scratch.path(&self.file);
        let event = json!({"session_id": "kiln", "transcript_path": path, "source": "compact"});
        let text = &self.answer(agent, &event)["hookSpecificOutput"]["additionalContext"];
        self.append([if self.kind == Kind::Codex {
            let content = json!([{"type": "input_text", "text": text}]);
            json!({"type": "response_item", "payload": {"type": "message", "role": "developer", "content": content}})
        } else {
            json!({"type": "attachment", "attachment": {"type": "hook_additional_context", "content": [text]}})
        }]);
        text.as_str().unwrap().to_owned()
    }

    fn answer(&self, agent: &str, event: &Value) -> Value {
        let run =
            Run::of(&mut self.scratch.command(&["hook", agent]), event.to_string().as_bytes());
        serde_json::from_str(&run.exits(0).stdout).unwrap()
    }

    fn compact(&mut self, flags: &str) {
        let line = format!("compact {} --report report {flags}", self.file);
        self.scratch.run(&Vec::from_iter(line.split(' '))).exits(0);
        if let Some(fork) = self.scratch.json_lines("report")[0]["fork"].as_str() {
            self.file = fork.to_owned();
        }
    }

    #[track_caller]
    fn recall(&self, request: &str) -> String {
        let line = format!("recall {} --max-tokens 99k {request}", self.file);
        self.scratch.run(&Vec::from_iter(line.split(' '))).exits(0).stdout
    }

    /// The diary's turns that a `request` gives.
    #[track_caller]
    fn loads(&self, request: &str) -> Vec<usize> {
        let load = regex::Regex::new(r"load:? (\d+)").unwrap();
        Vec::from_iter(
            load.captures_iter(&self.recall(request)).map(|found| found[1].parse().unwrap()),
        )
    }

    /// Checks each block in `text`, whose turn 1 is the diary's turn after `before`.
    #[track_caller]
    fn has_blocks_of(&self, text: &str, before: usize) {
        let header = regex::Regex::new(r"block (b\d+): turns (\d+)(?:-(\d+))? folded").unwrap();
        assert!(header.is_match(text), "{text}");
        for found in header.captures_iter(text) {
            let first: usize = found[2].parse().unwrap();
            let last = found.get(3).map_or(first, |last| last.as_str().parse().unwrap());
            let expected = Vec::from_iter(before + first..=before + last);
            assert_eq!(self.loads(&format!("--block {}", &found[1])), expected, "{:?}", self.kind);
            assert_eq!(self.loads(&format!("--turn {last}")), [before + last], "{:?}", self.kind);
        }
    }
}

#[test]
fn a_hooks_turns_and_blocks_are_recalled_after_each_of_the_agents_compactions() {
    for kind in [Kind::ClaudeCode, Kind::Codex] {
        let session = Session::new(kind, 30);
        for turns in [31..=45, 46..=60] {
            session.summarise(&[]);
            let text = session.hook();
            session.grow(turns);
            session.has_blocks_of(&text, 0);
            assert!(session.recall("--turn 1").contains("How did firing 1 go?"));
            assert_eq!(session.loads("--turn 8"), [8]);
            // The hook's text quotes the prompt, so there is no need to give it again.
            assert!(text.contains("How did firing 28 go?"));
            session
                .scratch
                .run(&["recall", "s.jsonl", "--role=user", "--query=firing 28 go"])
                .exits(1);
        }
    }
}

#[test]
fn pis_summaries_are_recalled_even_where_the_hook_read_only_a_part() {
    let session = Session::new(Kind::Pi, 30);
    for (turns, bytes) in [(31..=45, 0), (46..=90, 150_000)] {
        let last = *turns.end();
        session.append(turns.flat_map(|turn| Kind::Pi.turn(turn)).map(|mut record| {
            if record["message"]["role"] == "toolResult" && bytes > 0 {
                record["message"]["content"][0]["text"] = "ash ".repeat(bytes / 4).into();
            }
            record
        }));
        let entries = records(&session.scratch.read("s.jsonl"));
        // The call of the last turn but two, whose prompt is then summarised.
        let kept = &entries[entries.len() - 5]["id"];
        let event = json!({"header": entries[0], "entries": entries[1..], "firstKeptEntryId": kept, "tokensBefore": 18_000});
        let mut compaction = session.answer("pi", &event)["compaction"].take();
        compaction["type"] = "compaction".into();
        let summary = compaction["summary"].as_str().unwrap().to_owned();
        session.append([compaction]);
        assert!(
            summary.contains("block b1: turns 1-")
                && summary.contains(&format!("{} folded", last - 3)),
            "{summary}"
        );
        for turn in [2, 17, last - 3, last] {
            assert_eq!(session.loads(&format!("--turn {turn} --role assistant")), [turn]);
        }
        assert_eq!(session.loads("--block b1 --role assistant")[..3], [1, 2, 3]);
    }
}

#[test]
fn our_turns_are_recalled_from_appends_and_forks_after_a_summary_of_the_agents() {
    for (kind, way) in [Kind::ClaudeCode, Kind::Codex]
        .into_iter()
        .flat_map(|kind| [(kind, "--in-place"), (kind, "--fork")])
    {
        let mut session = Session::new(kind, 30);
        session.summarise(&[]);
        for turns in [31..=60, 61..=75, 76..=90] {
            session.grow(turns);
            session.compact(&format!("{way} --force"));
            session.has_blocks_of(&session.scratch.read(&session.file), 30);
        }
        assert_eq!(session.loads("--turn 2"), [32], "{kind:?} {way}");
        assert!(session.recall("--query task_5e1d").starts_with("[earlier turn 5, tool probe"));
    }
}

#[test]
fn a_copy_never_gives_an_earlier_turn_for_one_that_it_folded() {
    let mut session = Session::new(Kind::Codex, 30);
    session.summarise(&[]);
    session.grow(31..=60);
    session.compact("-o copy.jsonl --force");
    session.file = "copy.jsonl".to_owned();
    assert_eq!(session.loads("--turn 1-30"), [31, 32, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60]);
}

#[test]
fn what_the_original_did_after_the_fork_is_no_part_of_it() {
    let mut session = Session::new(Kind::ClaudeCode, 30);
    session.compact("--fork --force");
    session.grow(61..=66);
    let fork = std::mem::replace(&mut session.file, "s.jsonl".to_owned());
    session.summarise(&[]);
    session.grow(31..=40);
    session.file = fork;
    assert_eq!(session.loads("--turn 7,31-40"), [7, 61, 62, 63, 64, 65, 66]);
}

#[test]
fn replies_that_codex_carried_over_are_the_first_turns_after_its_summary() {
    let mut session = Session::new(Kind::Codex, 30);
    let picked = [(1, 3), (7, 9), (13, 15)]
        .map(|(prompt, reply)| [prompt, reply].map(|turn| Kind::Codex.turn(turn).remove(0)));
    session.summarise(&picked.concat());
    session.grow(31..=60);
    session.compact("--in-place --force --keep-first 1");
    assert!(session.recall("--turn 2").contains("How did firing 7 go?"));
    assert_eq!(session.loads("--turn 2-5"), [9, 15, 31, 32]);
}

#[test]
fn a_hooks_turns_stay_in_reach_beside_those_of_a_later_append() {
    let mut session = Session::new(Kind::Codex, 30);
    session.summarise(&[]);
    session.hook();
    session.grow(31..=60);
    session.compact("--in-place --force");
    assert_eq!(session.loads("--turn 8"), [38, 8]);
    assert!(session.recall("--turn 8").contains("[earlier turn 8, tool probe]"));
}

#[test]
fn a_block_that_was_merged_away_is_still_known() {
    let mut session = Session::new(Kind::Pi, 30);
    for flags in ["--force", "--force --keep-recent 7", "--force --keep-recent 4", "--target 600"] {
        session.compact(&format!("--in-place {flags}"));
    }
    assert!(!session.scratch.run(&["blocks", "list", "s.jsonl"]).stdout.contains("b1"));
    assert_eq!(session.loads("--block b1"), Vec::from_iter(3..=20));
}

#[test]
fn opencodes_plan_gives_the_blocks_and_what_is_still_shown() {
    let session = Session::new(Kind::Pi, 1);
    let header = regex::Regex::new(r"block (b\d+): turns (\d+)").unwrap();
    for turns in [80, 160] {
        let event = json!({"messages": opencode_messages(turns), "limit": {"context": 14_000, "output": 1000}});
        let sent = session.answer("opencode", &event).to_string();
        let recall = |request: &[&str]| {
            session.scratch.run(&[&["recall", "--session=ses_ledger"], request].concat())
        };
        assert!(header.is_match(&sent));
        for found in header.captures_iter(&sent) {
            let page = recall(&["--block", &found[1]]).exits(0).stdout;
            assert!(page.starts_with(&format!("[turn {}, ", &found[2])), "{page}");
        }
        assert!(recall(&["--turn=21"]).exits(0).stdout.contains("cat src/part10.rs"));
        let last = format!("--query=check part {}.", turns - 1);
        assert!(
            recall(&[&last, "--role=user"]).exits(1).stderr.contains("still in the transcript")
        );
    }
}
