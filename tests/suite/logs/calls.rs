//! Logs of calls: gateways', OpenTelemetry's and Langfuse's.

use serde_json::{Value, json};

use super::{converted, engine, lines, outline, runs_in, say};
use crate::support::Scratch;

fn call(id: &str) -> Value {
    let function = json!({"name": "weigh", "arguments": format!(r#"{{"crate": "{id}"}}"#)});
    json!({"role": "assistant", "content": null, "tool_calls": [{"id": id, "function": function}]})
}

/// A prompt, two calls with their results, and an answer.
fn run(name: &str) -> Vec<Value> {
    let mut messages = vec![say("user", "Weigh two crates.")];
    for id in [format!("{name}1"), format!("{name}2")] {
        messages
            .extend([call(&id), json!({"role": "tool", "tool_call_id": id, "content": "9 kg"})]);
    }
    messages.push(say("assistant", format!("{name} is weighed.")));
    messages
}

fn logged(request: &[Value], response: &Value) -> Value {
    let usage = json!({"prompt_tokens": 50, "completion_tokens": 5});
    json!({"request": {"model": "gpt-4o", "messages": request}, "response": {"choices": [{"message": response}], "usage": usage}})
}

/// The call that gave the response at `index` of `run`.
fn step(run: &[Value], index: usize) -> Value {
    logged(&run[..index], &run[index])
}

fn plain(messages: &[Value]) -> Vec<String> {
    outline(&converted(json!(messages)))
}

#[test]
fn interleaved_and_retried_calls_are_joined_in_any_order() {
    let (a, b) = (run("a"), run("b"));
    let failed = json!({"request": {"model": "gpt-4o", "messages": a[..3]}, "error": "timeout"});
    let mut log = vec![
        step(&a, 1),
        step(&b, 1),
        failed,
        logged(&a[..3], &say("assistant", "A reply that was thrown away.")),
        json!({"event": "health check"}),
        step(&a, 3),
        step(&b, 3),
        step(&b, 3),
        step(&a, 5),
        step(&b, 5),
    ];
    let (runs, reports) = runs_in(&lines(&log));
    assert_eq!(runs, [plain(&a), plain(&b)]);
    let skipped = json!({"failed": [3], "no_messages": [5], "retried": [4, 8]});
    assert_eq!(reports[0]["log"], json!({"lines": [1, 6, 9], "skipped": skipped}));
    assert_eq!(reports[1]["log"], json!({"lines": [2, 7, 10]}));
    assert_eq!(runs_in(&lines(&log).replace('\n', "")).0, runs);
    log.reverse();
    assert_eq!(runs_in(&json!(log).to_string()).0.len(), 2);
    assert_eq!(runs_in(&lines(&log)).0, [plain(&b), plain(&a)]);
}

#[test]
fn a_rewritten_history_and_a_second_sample_are_runs_of_their_own() {
    let a = run("a");
    let mut cut = a.clone();
    cut[2]["content"] = json!("[cleared]");
    let samples = ["Yes.", "No."].map(|answer| [say("user", "Ripe?"), say("assistant", answer)]);
    let log = [step(&a, 1), step(&a, 3), step(&cut, 5), step(&samples[0], 1), step(&samples[1], 1)];
    let expected = [&a[..4], &cut, &samples[0], &samples[1]].map(plain);
    assert_eq!(runs_in(&lines(&log)).0, expected);
}

#[test]
fn a_streamed_response_joins_the_request_that_spells_it_anew() {
    let events = [
        json!({"type": "message_start", "message": {"model": "claude-sonnet-4-5", "usage": {"input_tokens": 9}}}),
        json!({"index": 0, "content_block": {"type": "thinking", "thinking": "Use the scale."}}),
        json!({"index": 1, "content_block": {"type": "tool_use", "id": "t", "name": "weigh", "input": {}}}),
        json!({"index": 1, "delta": {"partial_json": r#"{"n": 1, "#}}),
        json!({"index": 1, "delta": {"partial_json": r#""in": "kg"}"#}}),
    ];
    let stream: String =
        events.iter().map(|event| format!("event: any\ndata: {event}\n\n")).collect();
    let marked =
        json!([{"type": "text", "text": "Weigh it.", "cache_control": {"type": "ephemeral"}}]);
    let history = [
        say("user", "Weigh it."),
        say(
            "assistant",
            json!([{"type": "tool_use", "id": "t", "name": "weigh", "input": {"in": "kg", "n": 1}}]),
        ),
        say("user", json!([{"type": "tool_result", "tool_use_id": "t", "content": "9"}])),
    ];
    let chunks = ["It is ", "9 kg."].map(|text| json!({"choices": [{"delta": {"content": text}}]}));
    let request =
        |messages: &[Value]| json!({"body": {"system": "Be exact.", "messages": messages}});
    let log = [
        json!({"request": request(&[say("user", marked)]), "response": {"body_raw": stream}}),
        json!({"request": request(&history), "response": chunks}),
    ];
    let row = converted(lines(&log));
    let expected = [
        "system: Be exact.",
        "user: Weigh it.",
        r#"assistant: <weigh {"n": 1, "in": "kg"}>"#,
        "tool: 9",
        "assistant: It is 9 kg.",
    ];
    assert_eq!(outline(&row), expected);
    assert_eq!(row["messages"][2]["reasoning_content"], "Use the scale.");
}

#[test]
fn calls_that_name_a_stored_response_follow_it() {
    let exchange = |id: &str, previous: Value, input: Value, output: Value| {
        let request = json!({"model": "gpt-5", "instructions": "Be exact.", "previous_response_id": previous, "input": input});
        json!({"request": request, "response": {"id": id, "output": output}})
    };
    let call = json!([{"type": "reasoning", "summary": []}, {"type": "function_call", "call_id": "c", "name": "weigh", "arguments": "{}"}]);
    let result = json!([{"type": "function_call_output", "call_id": "c", "output": "9"}]);
    let log = [
        exchange("r2", json!("r1"), result, json!([say("assistant", "9 kg.")])),
        exchange("r1", Value::Null, json!("Weigh it."), call),
    ];
    let expected = [
        "system: Be exact.",
        "user: Weigh it.",
        "assistant: <weigh {}>",
        "tool: 9",
        "assistant: 9 kg.",
    ];
    assert_eq!(outline(&converted(lines(&log))), expected);
}

#[test]
fn spans_of_each_convention_give_the_same_run() {
    let expected = ["user: Weigh it.", "assistant: <weigh {}>", "tool: 9", "assistant: 9 kg."];
    let with = |role: &str, part: Value| json!({"role": role, "parts": [part]});
    let latest = [
        with("user", json!({"type": "text", "content": "Weigh it."})),
        with("assistant", json!({"type": "tool_call", "id": "c", "name": "weigh"})),
        with("tool", json!({"type": "tool_call_response", "id": "c", "response": "9"})),
        with("assistant", json!({"type": "text", "content": "9 kg."})),
    ];
    let attribute =
        |key: &str, value: Value| json!({"key": key, "value": {"stringValue": value.to_string()}});
    let span = |end: usize| {
        let messages = [
            attribute("gen_ai.input.messages", json!(latest[..end])),
            attribute("gen_ai.output.messages", json!([latest[end]])),
        ];
        json!({"traceId": "t", "startTimeUnixNano": "1767225600000000000", "attributes": messages})
    };
    let otlp = json!({"resourceSpans": [{"scopeSpans": [{"spans": [span(1), span(3)]}]}]});
    let (runs, reports) = runs_in(&otlp.to_string());
    assert_eq!(runs, [expected]);
    assert_eq!([&reports[0]["id"], &reports[0]["last_activity"]], ["t", "2026-01-01T00:00:00Z"]);

    let numbered = json!({"span_id": "s", "attributes": {
        "gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Weigh it.",
        "gen_ai.prompt.2.role": "assistant", "gen_ai.prompt.2.tool_calls.0.name": "weigh",
        "gen_ai.prompt.10.role": "tool", "gen_ai.prompt.10.content": "9",
        "gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "9 kg.",
    }});
    assert_eq!(outline(&converted(numbered)), expected);

    let event = |name: &str, body: Value| json!({"span_id": "s", "attributes": {}, "event_name": format!("gen_ai.{name}"), "body": body});
    let events = [
        event("user.message", json!({"content": "Weigh it."})),
        event(
            "assistant.message",
            json!({"tool_calls": [{"id": "c", "function": {"name": "weigh", "arguments": "{}"}}]}),
        ),
        event("tool.message", json!({"id": "c", "content": "9"})),
        event("choice", json!({"message": {"content": "9 kg."}})),
    ];
    assert_eq!(outline(&converted(lines(&events))), expected);
}

#[test]
fn langfuse_generations_are_joined_within_their_session() {
    let a = run("a");
    let schema = say("tool", json!({"type": "function", "function": {"name": "weigh"}}));
    let generation = |session: &str, index: usize| {
        let input = json!([&a[..index], std::slice::from_ref(&schema)].concat()).to_string();
        json!({"type": "GENERATION", "traceId": index, "sessionId": session, "input": input, "output": a[index], "model": "claude-sonnet-4-5"})
    };
    let page = json!({"data": [generation("s", 5), generation("other", 3), generation("s", 1)]});
    let (runs, reports) = runs_in(&page.to_string());
    assert_eq!(runs, [plain(&a), plain(&a[..4])]);
    assert_eq!([&reports[0]["id"], &reports[0]["tokenizer"]], ["s", "claude-4.6-estimate"]);
}

#[test]
fn a_log_is_read_by_every_command_and_written_by_none() {
    let (a, scratch) = (run("a"), Scratch::new());
    let log = lines(&[step(&a, 1), step(&a, 3), step(&a, 5)]);
    scratch.write("log.jsonl", &log);
    assert!(
        scratch.run(&["show", "log.jsonl:2", "-t50"]).exits(0).stdout.contains("a is weighed.")
    );
    scratch.run(&["check", "log.jsonl"]).exits(0);
    let refused = scratch.run(&["compact", "log.jsonl", "--in-place", "-t50"]).exits(2);
    assert_eq!(refused.stderr.matches("add --to openai").count(), 1, "{}", refused.stderr);
    assert_eq!(scratch.read("log.jsonl"), log);
    assert!(
        engine("").compact(log.as_bytes()).unwrap().report.error.unwrap().contains("--to openai")
    );
    assert!(
        scratch
            .run(&["stats", "log.jsonl", "--max-bytes=900"])
            .exits(2)
            .stderr
            .contains("raise --max-bytes")
    );

    scratch.write("torn.jsonl", log + "{\"request\": {");
    let torn = scratch.run(&["compact", "torn.jsonl", "--to=openai", "-t9k"]).exits(2);
    assert!(
        torn.stderr.contains("torn.jsonl:4") && torn.stdout.lines().count() == 1,
        "{}",
        torn.stderr
    );
    scratch.write(
        "bare.jsonl",
        json!({"span_id": "s", "attributes": {"gen_ai.operation.name": "chat"}}).to_string(),
    );
    assert!(scratch.run(&["stats", "bare.jsonl"]).exits(2).stderr.contains("capture of content"));
}

#[test]
fn a_secret_is_found_once_anywhere_in_a_log() {
    let mut messages = run("a");
    messages[2]["content"] = json!("DB_PASSWORD=kq7Vx2mPz9Lw4RtN");
    let mut log = [1, 3, 5].map(|index| step(&messages, index));
    for call in &mut log {
        call["headers"] = json!({"authorization": "Bearer m4Zr8Qx1Vt6Ky3Wp9Bn2Hs7Dc5Jf"});
    }
    let scratch = Scratch::new();
    scratch.write("log.jsonl", lines(&log));
    scratch.run(&["check", "log.jsonl"]).exits(0);
    let run = scratch.run(&["check", "log.jsonl", "--secrets"]).exits(1);
    let [header, output] = Vec::from_iter(run.stdout.lines())[..] else { panic!("{}", run.stdout) };
    assert!(header.starts_with("log.jsonl:1: secret") && header.contains("headers"), "{header}");
    assert!(output.starts_with("log.jsonl:2: secret"), "{output}");
    assert!(run.stderr.contains("1 transcript checked"), "{}", run.stderr);
}
