//! What Claude Code's plugin gets back for the rows that it hands over.

use super::*;

const TASK: &str = "Weigh every crate.";
const TYPED: &str = "Leave shelf nine alone.";

/// A conversation in both of the forms in which Claude Code shows it.
#[derive(Default)]
pub(super) struct Talk {
    rows: Vec<Value>,
    api: Vec<Value>,
    calls: usize,
}

fn stock(shelf: usize) -> String {
    (0..80).map(|at| format!("crate {shelf}.{at} weighs {} kilos\n", at * 7 % 31)).collect()
}

fn reminder(text: &str) -> String {
    format!("\n<system-reminder>\n{text}\n</system-reminder>")
}

fn typed() -> String {
    reminder(&format!(
        "The user sent a new message while you were working:\n{TYPED}\n\nThis is how Claude Code surfaces them."
    ))
}

impl Talk {
    pub fn new() -> Self {
        let mut talk = Self::default();
        talk.rows.push(json!({"role": "user", "text": TASK, "toolUses": []}));
        talk.api.push(json!({"role": "user", "content": [{"type": "text", "text": TASK}]}));
        talk
    }

    /// A call after some thinking, and its `output`, to which Claude Code has `added` something.
    pub fn shell(&mut self, output: &str, added: &str) -> &mut Self {
        self.calls += 1;
        let id = format!("t{}", self.calls);
        let why = format!("Count shelf {} from left to right, and note each crate. ", self.calls);
        let input = json!({"command": format!("cat shelf{}.txt", self.calls), "description": why.repeat(8)});
        self.rows.extend([
            json!({"role": "assistant", "text": "", "toolUses": []}),
            json!({"role": "assistant", "text": "", "toolUses": [{"tool_use_id": id, "tool": "Bash", "input": input}]}),
            json!({"role": "user", "text": "", "toolUses": [], "toolResults": [{"tool_use_id": id, "text": output, "isError": false}]}),
        ]);
        let sent = format!("{}{added}", output.trim_end());
        self.api.extend([
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "Bash", "input": input}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": sent}]}),
        ]);
        self
    }

    pub fn work(&mut self, calls: usize) -> &mut Self {
        for _ in 0..calls {
            self.shell(&stock(self.calls + 1), "");
        }
        self
    }

    pub fn event(&self) -> Value {
        json!({"session_id": "5e55", "messages": self.rows, "api": self.api, "window": 100_000})
    }

    /// Takes the answer as Claude Code does, and gives it.
    fn compact(&mut self) -> Vec<Value> {
        let items = compacted(&Scratch::new(), &self.event());
        let row = |item: &Value| item.as_u64().map_or(item, |at| &self.rows[at as usize]).clone();
        self.rows = items.iter().map(row).collect();
        self.api.clear();
        let ids = |key: &str| {
            let all = self.rows.iter().filter_map(|row| row[key].as_array()).flatten();
            Vec::from_iter(all.map(|call| call["tool_use_id"].clone()))
        };
        assert_eq!(ids("toolUses"), ids("toolResults"));
        items
    }

    fn said(&self) -> String {
        let users = self.rows.iter().filter(|row| row["role"] == "user");
        Vec::from_iter(users.filter_map(|row| row["text"].as_str())).join("\n")
    }
}

pub(super) fn compacted(scratch: &Scratch, event: &Value) -> Vec<Value> {
    serde_json::from_str(&call(scratch, &["claude-code", "--compact"], event).exits(0).stdout)
        .unwrap()
}

#[test]
fn after_each_of_five_compactions_there_is_the_task_what_was_typed_one_state_and_one_note() {
    let mut talk = Talk::new();
    talk.work(3).shell(&stock(4).repeat(9), &typed());
    for _ in 0..5 {
        let before = json!(talk.work(15).rows).to_string().len();
        let items = talk.compact();
        assert_eq!(items[0], 0, "the first prompt keeps what is attached to it");
        assert!(json!(talk.rows).to_string().len() < before * 3 / 4);
        let said = talk.said();
        assert!(
            said.contains(TASK) && said.contains(TYPED) && !said.contains("surfaces"),
            "{said}"
        );
        assert_eq!(said.matches("mcp__tcompact__recall").count(), 1, "{said}");
        assert_eq!(
            said.matches("[state at turn").count(),
            usize::from(said.contains("[tcompact:")),
            "{said}"
        );
        let is_thinking = |row: &&Value| row["role"] == "assistant" && row["toolUses"] == json!([]);
        assert_eq!(talk.rows.iter().find(is_thinking), None);
    }
    assert!(talk.said().contains("[state at turn"));
}

#[test]
fn what_was_typed_is_not_repeated_while_its_result_stays() {
    let mut talk = Talk::new();
    talk.work(20).shell("ok", &typed());
    let last = talk.rows.len() - 1;
    assert_eq!(talk.compact().last(), Some(&json!(last)));
    assert!(!talk.said().contains(TYPED));
}

#[test]
fn an_output_that_looks_like_a_prompt_does_not_become_one() {
    let mut talk = Talk::new();
    talk.work(3).shell(&(stock(4).repeat(9) + &typed()), "").work(15).compact();
    assert!(!talk.rows.iter().any(|row| row["text"] == TYPED));
    assert!(!talk.said().contains("[past prompt"), "{}", talk.said());
}

#[test]
fn the_record_that_followed_a_summary_becomes_a_block_like_any_other() {
    let scratch = Scratch::new();
    scratch.write("s.jsonl", session("claude-code"));
    let event = json!({"session_id": "5e55", "transcript_path": "s.jsonl", "source": "compact"});
    let answer: Value =
        serde_json::from_str(&call(&scratch, &["claude-code"], &event).stdout).unwrap();
    let record = answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    let record = reminder(&format!("SessionStart hook additional context: {record}"));
    let mut talk = Talk::new();
    talk.api[0]["content"][0]["text"] = json!(record.trim_start());
    assert!(talk.work(40).compact()[0].is_object(), "its row would bring it along");
    let said = talk.said();
    assert!(said.contains("Now add a changelog entry."), "{said}");
    assert_eq!((said.matches("For removed").count(), said.matches("[state at").count()), (1, 1));
}

#[test]
fn the_instructions_are_the_focus_and_a_sub_agent_is_told_its_own_id() {
    let mut event = Talk::new()
        .work(5)
        .shell(&(stock(6) + "the zebra crate is damp\n" + &stock(7)), "")
        .work(15)
        .event();
    event["instructions"] = json!("zebra");
    event["agent_id"] = json!("a1b2");
    let answer = json!(compacted(&Scratch::new(), &event)).to_string();
    assert!(
        answer.contains("zebra crate is damp") && answer.contains("--session a1b2"),
        "{answer}"
    );
}

#[test]
fn a_list_that_is_hardly_shorter_is_left_to_the_agent() {
    let event = Talk::new().shell("ok", "").event();
    let run = call(&Scratch::new(), &["claude-code", "--compact"], &event).exits(1);
    assert!(run.stdout.is_empty() && run.stderr.contains("could only go from"), "{}", run.stderr);
}

/// As Claude Code writes it: the copy of a result names the original of its call for its parent.
#[test]
fn a_session_that_the_plugin_compacted_is_read_without_its_repeats() {
    let record = |id: &str, parent: &str, role: &str, response: &str, block: Value| {
        json!({"type": role, "uuid": id, "parentUuid": parent, "sessionId": "s",
            "message": {"id": response, "role": role, "content": [block]}})
    };
    let text = |text: &str| json!({"type": "text", "text": text});
    let asks = |id: &str| json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "ls"}});
    let gives =
        |id: &str, text: &str| json!({"type": "tool_result", "tool_use_id": id, "content": text});
    let with = |mut record: Value, key: &str, value: &str| {
        record[key] = json!(value);
        record
    };
    let records = [
        record("p", "", "user", "", text(TASK)),
        record("a", "p", "assistant", "m1", asks("t1")),
        record("b", "a", "assistant", "m1", asks("t2")),
        record("c", "a", "user", "", gives("t1", &stock(1))),
        record("d", "b", "user", "", gives("t2", "short")),
        json!({"type": "system", "subtype": "compact_boundary", "uuid": "x", "parentUuid": null, "logicalParentUuid": "d"}),
        with(record("P", "x", "user", "", text(TASK)), "copyOf", "p"),
        with(record("A", "P", "assistant", "m1", asks("t1")), "copyOf", "a"),
        with(record("B", "A", "assistant", "m1", asks("t2")), "copyOf", "b"),
        with(
            record("C", "B", "user", "", gives("t1", "[turn 1: 80 lines cut]")),
            "rowSource",
            "hook",
        ),
        with(record("D", "b", "user", "", gives("t2", "short")), "copyOf", "d"),
        record("e", "D", "assistant", "m2", text("Done.")),
    ];
    let scratch = Scratch::new();
    scratch.write("s.jsonl", String::from_iter(records.iter().map(|record| format!("{record}\n"))));
    scratch.run(&["check", "s.jsonl", "--target=200"]).exits(0);
    let found = scratch.run(&["recall", "s.jsonl", "--turn=1"]).exits(0).stdout;
    assert_eq!(found.matches("crate 1.40 ").count(), 1, "{found}");
    assert!(!found.contains("lines cut"), "{found}");
}
