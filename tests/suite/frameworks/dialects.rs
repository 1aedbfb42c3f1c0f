//! What is particular to each framework.

use serde_json::{Value, json};

use super::{Framework, compacted, size};
use crate::script::{Call, Dialect, Step, agent_run, calling, log, prompt, reply};
use crate::support::Scratch;

#[test]
fn one_run_has_the_same_size_and_facts_in_every_format() {
    let mut steps = agent_run(30, 40);
    steps.insert(9, calling(Call::new(99, log(99, 20) + "error: E0432 in src/ledger.rs\n")));
    if let Step::Response { text, .. } = &mut steps[10] {
        "The cause is that parse_ledger ignores the currency.".clone_into(text);
    }
    let plain = size(&Dialect::OpenAi.row_of(Dialect::OpenAi.messages(&steps)));
    for framework in Framework::ALL {
        let row = framework.row(&steps);
        assert!(size(&row).abs_diff(plain) * 10 < plain, "{framework:?}");
        let output = compacted(&row, plain / 4);
        assert!(size(&output) * 10 > plain / 4 * 9, "{framework:?}");
        for fact in ["Make the build pass.", "src/ledger.rs", "ignores the currency", "It passes."]
        {
            assert!(output.to_string().contains(fact), "{framework:?}: {fact}");
        }
    }
}

#[test]
fn every_command_takes_every_format() {
    let scratch = Scratch::new();
    let rows = Framework::ALL.map(|framework| {
        let mut row = framework.row(&agent_run(12, 30));
        row["probes"] = json!([{"question": "Does it pass?", "evidence": ["It passes"]}]);
        format!("{row}\n")
    });
    scratch.write("in.jsonl", rows.concat());
    for command in [&["check"][..], &["stats"], &["eval", "-t25%"], &["show", "--line=3", "-t1k"]] {
        scratch.run(&[command, &["in.jsonl"]].concat()).exits(0);
    }
    scratch.run(&["compact", "in.jsonl", "-o", "out.jsonl", "-t1k", "--archive=kept"]).exits(0);
    scratch.run(&["check", "out.jsonl", "-t1k"]).exits(0);
    assert_eq!(
        scratch.run(&["restore", "out.jsonl", "--archive=kept"]).exits(0).stdout,
        rows.concat()
    );
    scratch
        .run(&["compact", "in.jsonl", "-o", "chat.jsonl", "--to=openai", "--for=training", "-t1m"])
        .exits(0);
    for row in scratch.json_lines("chat.jsonl") {
        assert_eq!(row["messages"].as_array().unwrap().len(), 26);
    }
}

#[test]
fn gemini_pairs_calls_by_order_and_keeps_signatures_and_objects() {
    let call =
        |name| json!({"functionCall": {"name": name, "args": {}}, "thoughtSignature": "c2ln"});
    let result = |name, response| json!({"functionResponse": {"name": name, "response": response}});
    let row = json!({"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": [
        {"parts": [{"text": "Build both."}]},
        {"role": "model", "parts": [call("a"), call("b")]},
        {"role": "user", "parts": [result("a", json!({"log": log(1, 99)})), result("b", json!({"log": log(2, 99), "code": 0}))]},
        {"role": "model", "parts": [{"text": "Built."}, {"text": "", "thoughtSignature": "c2ln"}]},
    ]});
    let contents = &compacted(&row, 300)["contents"];
    assert_eq!([&contents[1], &contents[3]], [&row["contents"][1], &row["contents"][3]]);
    assert!(contents[2]["parts"][0]["functionResponse"]["response"]["log"].is_string());
    assert_eq!(contents[2]["parts"][1]["functionResponse"]["response"]["code"], 0);
    let scratch = Scratch::new();
    scratch.write("in.json", row.to_string());
    assert!(scratch.run(&["check", "in.json"]).exits(0).stderr.contains("0 errors, 0 warnings"));
}

#[test]
fn bedrock_must_alternate() {
    let scratch = Scratch::new();
    scratch.write("in.json", Framework::Bedrock.row(&[prompt("One."), prompt("Two.")]).to_string());
    assert!(scratch.run(&["check", "in.json"]).exits(1).stdout.contains("same-role"));
}

#[test]
fn declared_tools_are_counted_and_converted() {
    let schema = json!({"type": "object", "properties": {"command": {"type": "string"}}});
    let cases = [
        (
            Framework::Bedrock,
            "toolConfig",
            json!({"tools": [{"toolSpec": {"name": "bash", "inputSchema": {"json": schema}}}]}),
        ),
        (
            Framework::Gemini,
            "config",
            json!({"tools": [{"function_declarations": [{"name": "bash", "parameters": schema}]}]}),
        ),
        (
            Framework::Atif,
            "agent",
            json!({"tool_definitions": [{"function": {"name": "bash", "parameters": schema}}]}),
        ),
    ];
    for (framework, key, tools) in cases {
        let (scratch, mut row) = (Scratch::new(), framework.row(&agent_run(1, 1)));
        let bare = size(&row);
        row[key] = tools;
        assert!(size(&row) > bare + 15);
        scratch.write("in.json", row.to_string());
        scratch.run(&["compact", "in.json", "--to=openai", "-o", "out.jsonl"]).exits(0);
        assert_eq!(
            scratch.json_lines("out.jsonl")[0]["tools"][0]["function"]["parameters"],
            schema
        );
    }
}

#[test]
fn steps_of_a_ui_message_without_parts_are_folded_inside_it() {
    let call = |step| json!({"state": "result", "step": step, "toolCallId": format!("c{step}"), "toolName": "make", "args": {"step": log(step, 9)}, "result": "ok"});
    let reply = json!({"id": "2", "role": "assistant", "content": "Built.", "toolInvocations": Value::from_iter((0..20).map(call))});
    let row = json!({"messages": [{"id": "1", "role": "user", "content": "Build."}, reply]});
    let messages = &compacted(&row, 700)["messages"];
    assert!(messages[0]["content"].as_str().unwrap().contains("[tcompact:v1 block"));
    let calls = messages[1]["toolInvocations"].as_array().unwrap();
    assert!(
        calls.len() < 10 && calls.last() == Some(&call(19)) && messages[1]["content"] == "Built."
    );
}

#[test]
fn each_spelling_of_langchain_has_one_size_and_is_kept() {
    let row = Framework::LangChain.row(&agent_run(20, 9));
    let spellings: [fn(&str, Value) -> Value; 3] = [
        |kind, data| json!({"type": kind, "data": data}),
        |kind, mut fields| {
            fields["type"] = kind.into();
            fields
        },
        |kind, mut fields| {
            (fields["role"], fields["additional_kwargs"]) = (kind.into(), json!({}));
            fields
        },
    ];
    for spell in spellings {
        let respelled = row["messages"].as_array().unwrap().iter().map(|message| {
            let kind = message["id"][2].as_str().unwrap().replace("Message", "").to_lowercase();
            spell(&kind, message["kwargs"].clone())
        });
        let respelled = Value::from_iter(respelled);
        assert_eq!(size(&respelled), size(&row));
        let output = compacted(&respelled, 600);
        for key in ["type", "role", "data"] {
            assert!(
                output
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|it| it[key].is_null() == respelled[0][key].is_null())
            );
        }
    }
}

#[test]
fn in_swe_agent_only_the_task_is_a_prompt() {
    let mut row = Framework::SweAgent.row(&[
        prompt("Fix it."),
        reply("ls"),
        prompt(log(1, 99)),
        reply("submit"),
    ]);
    row["trajectory"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"role": "system", "system_prompt": "Act.", "text": null}));
    assert!(compacted(&row, 99)["trajectory"][3]["text"].as_str().unwrap().contains("lines cut]"));
}

#[test]
fn an_inspect_log_has_a_transcript_for_each_sample() {
    let (scratch, sample) = (Scratch::new(), |calls| Framework::Inspect.row(&agent_run(calls, 30)));
    let unread = json!({"epoch": 1});
    let log = json!({"version": 2, "eval": {"samples": [1]}, "plan": {}, "samples": [unread, sample(12), sample(1)], "stats": [{}]});
    for text in [format!("{log}"), format!("{log:#}")] {
        scratch.write("in.json", text);
        scratch
            .run(&["compact", "in.json", "-o", "out.json", "-t1k", "--rejects=bad.json"])
            .exits(0);
        let statuses = Vec::from_iter(
            scratch.json_lines("out.report.ndjson").iter().map(|it| it["status"].clone()),
        );
        assert_eq!(statuses, ["invalid", "compacted", "unchanged"]);
        let mut expected = log.clone();
        expected["samples"] = json!([compacted(&sample(12), 1_000), sample(1)]);
        assert_eq!(serde_json::from_str::<Value>(&scratch.read("out.json")).unwrap(), expected);
    }
}
