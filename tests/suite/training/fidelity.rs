//! Converted rows hold what the model saw and said, and each response is trained on once.

use serde_json::{Value, json};

use crate::support::Scratch;

const CALL_ID: &str = "call_Zq81LmxPw4TbN7";

fn say(role: &str, content: &str) -> Value {
    json!({"role": role, "content": content})
}

fn chat(turns: std::ops::Range<usize>) -> Vec<Value> {
    let reply = |nth: usize| format!("Reply {nth}: {}", "the gauge holds. ".repeat(12));
    turns
        .flat_map(|nth| [say("user", &format!("Gauge {nth}?")), say("assistant", &reply(nth))])
        .collect()
}

/// The rows that `lines` become with these `flags`, and the reports.
fn converted(lines: &[Value], flags: &[&str]) -> (Vec<Value>, Vec<Value>) {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", String::from_iter(lines.iter().map(|line| format!("{line}\n"))));
    let command = ["compact", "in.jsonl", "--to=openai", "--for=training", "-o", "out.jsonl"];
    let target: &[&str] =
        if flags.iter().any(|flag| flag.starts_with("-t")) { &[] } else { &["-t16k"] };
    scratch.run(&[&command, flags, target].concat()).exits(0);
    (scratch.json_lines("out.jsonl"), scratch.json_lines("out.report.ndjson"))
}

fn messages(rows: &[Value]) -> impl Iterator<Item = &Value> {
    rows.iter().flat_map(|row| row["messages"].as_array().unwrap())
}

/// The start of each response that is trained on.
fn learnt(rows: &[Value]) -> Vec<&str> {
    let responses =
        messages(rows).filter(|message| message["role"] == "assistant" && message["weight"] != 0);
    responses
        .map(|response| response["content"].as_str().unwrap().split(':').next().unwrap())
        .collect()
}

fn claude_session(records: &[Value]) -> Vec<Value> {
    let link = |(nth, record): (usize, &Value)| {
        let mut record = record.clone();
        let id = |nth: usize| format!("00000000-0000-4000-8000-{nth:012}");
        record["uuid"] = id(nth).into();
        record["parentUuid"] = nth.checked_sub(1).map(id).into();
        record["sessionId"] = "s".into();
        record
    };
    records.iter().enumerate().map(link).collect()
}

fn record(role: &str, content: Value) -> Value {
    json!({"type": role, "message": {"role": role, "content": content, "model": "claude-opus-5"}})
}

fn calling(id: &str, result: &str) -> [Value; 2] {
    [
        record(
            "assistant",
            json!([{"type": "text", "text": format!("Step {id}:")}, {"type": "tool_use", "id": id, "name": "Bash", "input": {}}]),
        ),
        record("user", json!([{"type": "tool_result", "tool_use_id": id, "content": result}])),
    ]
}

#[test]
fn a_response_repeats_only_if_all_that_it_saw_and_said_is_the_same() {
    let with = |prompt: &str, thought: &str, tool: &str| {
        let call = json!({"id": CALL_ID, "type": "function", "function": {"name": "read", "arguments": "{}"}});
        let response = json!({"role": "assistant", "content": "So:", "reasoning_content": thought, "tool_calls": [call]});
        json!({"tools": [{"name": tool}], "messages": [say("user", prompt), response]})
    };
    let rows = [
        with("A?", "Hm.", "read"),
        with("B?", "Hm.", "read"),
        with("A?", "Ah.", "read"),
        with("A?", "Hm.", "grep"),
    ];
    assert_eq!(converted(&[&rows[..], &rows].concat(), &["--dedupe"]).0.len(), 4);
}

#[test]
fn only_a_copy_that_is_written_and_unmasked_owns_a_response() {
    let mut masked = chat(0..2);
    masked[1]["weight"] = 0.into();
    let (rows, _) =
        converted(&[json!({"messages": masked}), json!({"messages": chat(0..2)})], &["--dedupe"]);
    assert_eq!(learnt(&rows), ["Reply 1", "Reply 0"]);

    let too_large =
        [&chat(0..2)[..], &[say("user", "And?"), say("assistant", &"Long. ".repeat(900))]].concat();
    let inputs = [
        json!({"messages": too_large}),
        json!({"messages": chat(0..2)}),
        json!({"messages": chat(0..2)}),
    ];
    let (rows, reports) = converted(&inputs, &["--dedupe", "-t500", "--rejects=rejects.jsonl"]);
    assert_eq!(
        (learnt(&rows), &reports[0]["rejected"]),
        (vec!["Reply 0", "Reply 1"], &json!(true))
    );

    // The first copy has room for few of its responses.
    let (rows, _) = converted(
        &[json!({"messages": chat(0..30)}), json!({"messages": chat(0..6)})],
        &["--dedupe", "-t700"],
    );
    for nth in 0..6 {
        assert_eq!(
            learnt(&rows).iter().filter(|reply| **reply == format!("Reply {nth}")).count(),
            1,
            "{nth}"
        );
    }
}

#[test]
fn repeats_are_folded_even_without_a_split() {
    let (rows, reports) = converted(
        &[json!({"messages": chat(0..3)}), json!({"messages": chat(0..5)})],
        &["--dedupe"],
    );
    assert_eq!(learnt(&rows[1..]), ["Reply 3", "Reply 4"]);
    assert!(messages(&rows).all(|message| message.get("weight").is_none()));
    assert!(rows[1]["messages"][0]["content"].as_str().unwrap().contains("turns 1-3 folded"));
    assert_eq!(reports[1]["status"], "compacted");
}

#[test]
fn what_a_person_typed_during_a_turn_is_user_text() {
    let queued = json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Also mind the pumps."}});
    let refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nNot that valve.";
    let records = [
        &[record("user", "Check the gauges.".into())][..],
        &calling("a", "ok"),
        &[queued],
        &calling("b", refusal),
        &calling("c", "ok"),
        &[record("assistant", "Done:".into())],
    ];
    let session = claude_session(&records.concat());
    for (flags, responses) in [(&["--split"][..], 4), (&[], 2)] {
        let (rows, _) = converted(&session, flags);
        assert_eq!(learnt(&rows).len(), responses);
        let last = rows.last().unwrap()["messages"][0]["content"].as_str().unwrap();
        assert!(
            last.contains("Also mind the pumps.") && last.ends_with("\n\nNot that valve."),
            "{last}"
        );
    }
}

#[test]
fn what_the_model_did_not_write_is_dropped_or_masked() {
    let mut synthetic = record("assistant", "No response requested.".into());
    synthetic["message"]["model"] = "<synthetic>".into();
    let records = [
        record("user", "Wait.".into()),
        synthetic,
        record("user", "Go.".into()),
        record("assistant", "Own:".into()),
    ];
    let (rows, reports) = converted(&claude_session(&records), &[]);
    assert_eq!(
        (learnt(&rows), &reports[0]["conversion"]["dropped"]["harness_response"]),
        (vec!["Own"], &json!(1))
    );

    let given =
        |key: &str, value: Value| json!({"role": "assistant", "content": "Given:", key: value});
    let after = |given: Value| {
        json!([say("user", "One?"), given, say("user", "Two?"), say("assistant", "Own:")])
    };
    let step = |nth: usize, source: &str, text: &str| json!({"step_id": nth, "source": source, "message": text, "is_copied_context": nth < 3});
    let inputs = [
        json!({"history": after(given("is_demo", true.into()))}),
        json!({"epoch": 1, "input": "", "target": "", "messages": after(given("source", "input".into()))}),
        json!({"steps": [step(1, "user", "One?"), step(2, "agent", "Given:"), step(3, "user", "Two?"), step(4, "agent", "Own:")]}),
    ];
    assert_eq!(learnt(&converted(&inputs, &[]).0), ["Own"; 3]);
}

#[test]
fn the_pieces_of_a_reply_are_joined_as_its_vendor_joins_them() {
    let pieces = ["It opened", " ", "in 1987", "."];
    let typed = pieces.map(|text| json!({"type": "text", "text": text}));
    let inputs = [
        json!({"system": "x", "messages": [say("user", "When?"), {"role": "assistant", "content": typed}]}),
        json!({"contents": [{"parts": [{"text": "When?"}]}, {"role": "model", "parts": pieces.map(|text| json!({"text": text}))}]}),
    ];
    assert_eq!(learnt(&converted(&inputs, &[]).0), ["It opened in 1987."; 2]);
}

#[test]
fn a_kto_row_keeps_its_three_columns() {
    let row = json!({"id": "k", "prompt": [say("user", "Sky?")], "completion": [say("assistant", "Green.")], "label": false});
    assert_eq!(converted(std::slice::from_ref(&row), &[]).0, [row]);
}

#[test]
fn token_ids_that_an_edit_makes_stale_are_dropped() {
    let mut messages = chat(0..30);
    for response in [1, 59] {
        messages[response]["prompt_token_ids"] = json!([1, 2]);
        messages[response]["generation_token_ids"] = json!([3]);
    }
    let scratch = Scratch::new();
    let row = |messages| json!({"input_ids": [1, 2], "labels": [-100, 2], "messages": messages, "score": [1]});
    scratch.write("in.jsonl", format!("{}\n{}\n", row(messages), row(chat(0..1))));
    let run = scratch.run(&["compact", "in.jsonl", "-t900", "-o", "out.jsonl"]).exits(0);
    assert!(
        run.stderr.contains("were dropped; tokenize again: input_ids, labels, prompt_token_ids"),
        "{}",
        run.stderr
    );
    let rows = scratch.json_lines("out.jsonl");
    assert_eq!(Vec::from_iter(rows[0].as_object().unwrap().keys()), ["messages", "score"]);
    let count = |key: &str| rows[0].to_string().matches(key).count();
    assert_eq!([count("prompt_token_ids"), count("generation_token_ids")], [1, 2]);
    assert_eq!(rows[1], row(chat(0..1)));
}
