//! Labels, repeated responses, and what `check` finds that would teach the wrong thing.

use serde_json::{Value, json};

use crate::script::{Call, Dialect, agent_run, calling, prompt, reply};
use crate::support::Scratch;

fn convert(scratch: &Scratch, flags: &[&str]) -> Vec<Value> {
    let command = ["compact", "in.jsonl", "-o", "out.jsonl", "--to=openai", "--for=training"];
    scratch.run(&[&command, flags].concat()).exits(0);
    scratch.json_lines("out.jsonl")
}

#[test]
fn masks_labels_and_kept_fields_are_in_every_row() {
    let (scratch, mut messages) = (Scratch::new(), Dialect::OpenAi.messages(&agent_run(12, 30)));
    messages
        .iter_mut()
        .enumerate()
        .for_each(|(index, message)| message["loss"] = json!(index % 3 == 0));
    scratch.write(
        "in.jsonl",
        json!({"messages": messages, "label": true, "reward": 0.5, "meta": {"a": [1]}}).to_string(),
    );
    let rows = convert(&scratch, &["--split", "-t1500", "--keep-field=reward"]);
    assert!(
        rows.len() > 2
            && rows
                .iter()
                .all(|row| row["label"] == true && row["reward"] == 0.5 && row["meta"].is_null())
    );
    for message in rows.iter().flat_map(|row| &row["messages"].as_array().unwrap()[1..]) {
        assert!(messages.contains(message), "{message}");
    }
    assert_eq!(convert(&scratch, &["--keep-field=all"])[0]["meta"], json!({"a": [1]}));
}

#[test]
fn dedupe_writes_a_shared_history_once_and_keeps_it_as_context() {
    let step = |turn: usize| {
        calling(Call { id: format!("call_aZ3kQ9xLm2Pw{turn}"), ..Call::new(turn, "ok") })
    };
    let original = [prompt("Build."), step(1), step(2), reply("Done.")];
    let fork = [&original[..], &[prompt("Again."), step(3), reply("Done.")]].concat();
    let block = "[tcompact:v1 block b1: turns 1-1 folded, 20 tokens]\n[end of block b1]";
    let compacted = [
        prompt(format!("Build.\n\n{block}")),
        step(2),
        reply("Done."),
        prompt("More."),
        reply("Done."),
    ];
    let other = [prompt("Test."), reply("Done.")];
    let scratch = Scratch::new();
    let rows = [&original[..], &fork, &original, &compacted, &other]
        .map(|steps| Dialect::OpenAi.row(steps) + "\n");
    scratch.write("in.jsonl", rows.concat());
    let learned = |rows: &[Value]| {
        let is_learned = |it: &&Value| it["role"] == "assistant" && it["weight"] != 0;
        Vec::from_iter(
            rows.iter()
                .map(|row| row["messages"].as_array().unwrap().iter().filter(is_learned).count()),
        )
    };
    assert_eq!(learned(&convert(&scratch, &["--dedupe", "-t9k"])), [3, 2, 1, 1]);
    let split = convert(&scratch, &["--dedupe", "--split", "-t9k"]);
    assert_eq!(learned(&split), [3, 2, 1, 1]);
    assert!(
        !split[1].to_string().contains("Pw1") && split[1].to_string().contains("turns 1-3 folded")
    );
    assert_eq!(
        scratch.json_lines("out.report.ndjson")[2]["conversion"]["repeated_turns"],
        json!([1, 2, 3])
    );
}

#[test]
fn supplied_tools_count_and_are_checked_against() {
    let scratch = Scratch::new();
    let call = |tool: &str, arguments: &str| {
        calling(Call { tool: tool.into(), arguments: arguments.into(), ..Call::new(1, "ok") })
    };
    let steps = [prompt("Go."), call("bash", "{}"), call("fly", "{}"), reply("Done.<|im_end|>")];
    scratch.write("in.jsonl", Dialect::OpenAi.row(&steps));
    scratch.write(
        "tools.json",
        json!({"tools": [{"name": "bash", "inputSchema": {"required": ["command"]}}]}).to_string(),
    );
    let warnings =
        scratch.run(&["check", "in.jsonl", "--for=training", "--tools=tools.json"]).exits(0).stderr;
    for rule in [
        "missing-argument: warning: message 1",
        "duplicate-call-id: warning: message 3",
        "undeclared-tool: warning: message 3",
        "special-token: warning: message 5",
    ] {
        assert!(warnings.contains(rule), "{warnings}");
    }
    assert!(!scratch.run(&["check", "in.jsonl", "--for=training"]).stderr.contains("undeclared"));
    assert!(scratch.run(&["check", "in.jsonl"]).stderr.contains("0 warnings"));

    let size = |flags: &[&str]| {
        (
            convert(&scratch, flags).remove(0),
            scratch.json_lines("out.report.ndjson")[0]["tokens_after"].as_u64(),
        )
    };
    let ((_, bare), (row, with_tools)) =
        (size(&[]), size(&["--tools=tools.json", "--arguments=object"]));
    assert!(with_tools > bare && row["tools"][0]["function"]["name"] == "bash");
    assert_eq!(row["messages"][1]["tool_calls"][0]["function"]["arguments"], json!({}));
    assert!(
        scratch
            .run(&["check", "in.jsonl", "--tools=in.jsonl"])
            .exits(2)
            .stderr
            .contains("not a JSON list of tools")
    );
}
