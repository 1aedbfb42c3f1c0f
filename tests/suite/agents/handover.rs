//! What the hooks hand back after an agent has compacted its own session.

use super::*;

/// A session of Claude Code that is built a record at a time.
#[derive(Default)]
struct Session(Vec<Value>);

impl Session {
    fn push(&mut self, role: &str, content: Value) -> &mut Self {
        let at = self.0.len();
        let parent = at.checked_sub(1).map(|parent| format!("r{parent}"));
        let message = json!({"id": format!("m{at}"), "role": role, "content": content});
        self.0.push(json!({"type": role, "uuid": format!("r{at}"), "parentUuid": parent,
            "sessionId": "s", "message": message}));
        self
    }

    fn command(&mut self, name: &str, arguments: &str) -> &mut Self {
        let tags = format!(
            "<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>"
        );
        self.push("user", json!(tags))
    }

    fn shell(&mut self, command: &str, output: &str) -> &mut Self {
        let id = format!("t{}", self.0.len());
        self.push(
            "assistant",
            json!([{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}]),
        );
        self.push("user", json!([{"type": "tool_result", "tool_use_id": id, "content": output}]))
    }

    fn work(&mut self) -> &mut Self {
        (0..12).for_each(|shelf| _ = self.shell(&format!("cat shelf{shelf}"), &stock(shelf)));
        self.push("assistant", json!([{"type": "text", "text": "That part is done."}]))
    }
}

fn stock(shelf: usize) -> String {
    (0..80).map(|at| format!("crate {shelf}.{at} weighs {} kilos\n", at * 7 % 31)).collect()
}

fn handed_back(agent: &str, records: &[Value]) -> String {
    let scratch = Scratch::new();
    scratch
        .write("s.jsonl", records.iter().map(|record| format!("{record}\n")).collect::<String>());
    let event =
        json!({"session_id": "s", "transcript_path": scratch.path("s.jsonl"), "source": "compact"});
    let run = Run::of(&mut scratch.command(&["hook", agent]), event.to_string().as_bytes());
    let answer: Value = serde_json::from_str(&run.exits(0).stdout).unwrap();
    answer["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned()
}

#[test]
fn a_command_that_sets_the_task_is_a_prompt() {
    let mut session = Session::default();
    session.command("/goal", "Weigh every crate");
    session.push("user", json!("<local-command-stdout>Goal set</local-command-stdout>")).work();
    let text = handed_back("claude-code", &session.0);
    assert!(text.contains("[past prompt, turn 1]\n/goal Weigh every crate\n"), "{text}");
}

#[test]
fn the_rules_of_a_command_end_with_its_task_and_its_name_stays() {
    let rule = "Only count the crates, and never move one.";
    let mut session = Session::default();
    session.command("/count", "").push("user", json!(format!("Take stock.\n{rule}")));
    session.0[1]["isMeta"] = json!(true);
    let text = handed_back("claude-code", &session.work().0);
    assert!(text.contains(&format!("rule: {rule}")), "{text}");

    let text = handed_back("claude-code", &session.push("user", json!("Now move them.")).work().0);
    assert!(text.contains("loaded: /count\n") && !text.contains(rule), "{text}");
}

#[test]
fn an_error_in_the_middle_of_a_long_output_comes_back() {
    let error = "ERROR scale 4 is not calibrated";
    let mut session = Session::default();
    session
        .push("user", json!("Weigh them."))
        .shell("cat scales.log", &format!("{}{error}\n{}", stock(20), stock(21)));
    assert!(handed_back("claude-code", &session.work().0).contains(error));
}

#[test]
fn tools_that_a_search_loaded_take_no_room_from_the_record() {
    let tool =
        |at| json!({"type": "function", "name": format!("scale_{at}"), "description": stock(at)});
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let mut records = records(&session("codex"));
    let plain = handed_back("codex", &records);
    let search = [
        json!({"type": "tool_search_call", "call_id": "s1", "execution": "client", "arguments": {"query": "scales"}}),
        json!({"type": "tool_search_output", "call_id": "s1", "execution": "client", "tools": Vec::from_iter((0..20).map(tool))}),
    ];
    let first_call =
        records.iter().position(|record| record["payload"]["type"] == "function_call").unwrap();
    records.splice(first_call..first_call, search.map(item));
    let text = handed_back("codex", &records);
    assert!(text.contains("[state at turn") && text.len() * 10 > plain.len() * 9, "{text}");
}
