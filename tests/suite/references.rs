//! What relies on content that a compaction removes, and rules that only some providers have.

use serde_json::{Value, json};
use tcompact::{CompactionConfig, Engine, Status};

const CHAINS: [&str; 3] = ["'extract',", "'outline',", ""];

fn log(lines: usize) -> String {
    (0..lines).map(|line| format!("valve {line} holds {} bar\n", line * 7 % 13)).collect()
}

fn say(role: &str, content: impl Into<Value>) -> Value {
    json!({"role": role, "content": content.into()})
}

fn chat(turns: usize) -> Vec<Value> {
    (0..turns)
        .flat_map(|nth| [say("user", format!("Gauge {nth}?")), say("assistant", log(12))])
        .collect()
}

/// The same in Bedrock's spelling.
fn bedrock_chat(turns: usize) -> Vec<Value> {
    let respell = |message: Value| {
        say(message["role"].as_str().unwrap(), json!([{"text": message["content"]}]))
    };
    chat(turns).into_iter().map(respell).collect()
}

fn errors(row: &Value) -> Vec<&'static str> {
    let findings =
        Engine::new(CompactionConfig::default()).unwrap().check(row.to_string().as_bytes());
    findings
        .unwrap()
        .into_iter()
        .filter(|finding| finding.is_error)
        .map(|finding| finding.rule)
        .collect()
}

/// What each chain makes of `row`. Each is valid, has the reported size, and is final.
fn compacted(row: &Value, settings: &str) -> [Value; 3] {
    CHAINS.map(|chain| {
        let config = CompactionConfig::parse(&format!("{settings}\nchain = [{chain} 'truncate']"));
        let engine = Engine::new(config.unwrap()).unwrap();
        let outcome = engine.compact(row.to_string().as_bytes()).unwrap();
        assert_eq!(outcome.report.status, Status::Compacted, "{:?}", outcome.report);
        let again = engine.compact(&outcome.output).unwrap();
        assert_eq!(
            (again.report.tokens_before, &again.output),
            (outcome.report.tokens_after, &outcome.output)
        );
        let output = serde_json::from_slice(&outcome.output).unwrap();
        assert_eq!(errors(&output), [""; 0], "{output}");
        output
    })
}

#[test]
fn a_cache_mark_in_a_folded_turn_moves_to_the_block() {
    let marked = |key: &str, value: Value| {
        say("user", json!([{"type": "text", "text": "Now the pumps.", key: value}]))
    };
    let ephemeral = json!({"type": "ephemeral", "ttl": "1h"});
    let cases = [
        (chat(5), marked("cache_control", ephemeral.clone()), "cache_control"),
        (
            chat(5),
            marked("prompt_cache_breakpoint", json!({"mode": "explicit"})),
            "prompt_cache_breakpoint",
        ),
        (
            chat(5),
            marked("providerOptions", json!({"anthropic": {"cacheControl": ephemeral}})),
            "cacheControl",
        ),
        (
            chat(5),
            json!({"role": "user", "content": "Now the pumps.", "cache_control": ephemeral}),
            "cache_control",
        ),
        (
            bedrock_chat(5),
            say("user", json!([{"text": "Now the pumps."}, {"cachePoint": {"type": "default"}}])),
            "cachePoint",
        ),
    ];
    for (around, message, key) in cases {
        let row = json!({"messages": ([&around[..], &[message], &around[1..], &around, &around].concat())});
        for output in compacted(&row, "target = 900") {
            let messages = output["messages"].as_array().unwrap().iter().map(Value::to_string);
            let marked = Vec::from_iter(messages.filter(|message| message.contains(key)));
            // Where roles alternate the block joins an earlier prompt, and the mark follows its reply.
            let is_placed = marked[0].contains("[tcompact:") || key == "cachePoint";
            assert!(marked.len() == 1 && is_placed, "{output}");
        }
    }
}

#[test]
fn a_cache_mark_inside_an_output_that_is_cut_stays() {
    let pieces = json!([{"type": "text", "text": log(400)}, {"type": "text", "text": "end", "cache_control": {"type": "ephemeral"}}]);
    let row = json!({"messages": [
        say("user", "Read it."),
        say("assistant", json!([{"type": "tool_use", "id": "c", "name": "read", "input": {}}])),
        say("user", json!([{"type": "tool_result", "tool_use_id": "c", "content": pieces}])),
    ]});
    for output in compacted(&row, "target = 300") {
        assert_eq!(output["messages"][2]["content"][0]["cache_control"]["type"], "ephemeral");
    }
}

#[test]
fn citations_are_renumbered_or_go_with_their_source() {
    let sources = |name: &str| {
        let document = json!({"type": "document", "source": {"type": "text", "data": name}});
        let found = json!({"type": "search_result", "source": name, "title": name, "content": []});
        [
            say("user", json!([document, found, {"type": "text", "text": "Read these."}])),
            say("assistant", log(12)),
        ]
    };
    let cite =
        |key: &str, index: usize| json!({"cited_text": format!("source {index}"), key: index});
    let citations = |indices: &[(usize, usize)]| {
        let both = |&(old, new): &(usize, usize)| {
            ["document_index", "search_result_index"]
                .map(|key| json!({"cited_text": cite(key, old)["cited_text"], key: new}))
        };
        Value::from_iter(indices.iter().flat_map(both))
    };
    let reply = say(
        "assistant",
        json!([{"type": "text", "text": "So.", "citations": citations(&[(0, 0), (1, 1), (2, 2)])}]),
    );
    let messages =
        [&sources("a")[..], &chat(4), &sources("b"), &chat(14), &sources("c")[..1], &[reply]]
            .concat();
    for output in compacted(&json!({"messages": messages}), "target = 900") {
        let last = output["messages"].as_array().unwrap().last().unwrap();
        assert_eq!(last["content"][0]["citations"], citations(&[(0, 0), (2, 1)]));
    }
}

#[test]
fn bedrock_wants_each_documents_name_once_and_its_citations_follow_too() {
    let document = |name: &str| {
        let document =
            json!({"document": {"name": name, "format": "txt", "source": {"text": "Valves."}}});
        [
            say("user", json!([{"text": "Read it."}, document])),
            say("assistant", json!([{"text": log(12)}])),
        ]
    };
    assert_eq!(
        errors(&json!({"messages": ([document("a"), document("a")].concat())})),
        ["duplicate-document"]
    );

    let cite = |index: usize| json!({"location": {"documentChar": {"documentIndex": index, "start": 0, "end": 3}}});
    let reply = json!([{"citationsContent": {"content": [{"text": "So."}], "citations": [cite(0), cite(1)]}}]);
    let messages = [
        &bedrock_chat(4)[..],
        &document("a"),
        &bedrock_chat(14),
        &document("b")[..1],
        &[say("assistant", reply)],
    ];
    for output in compacted(&json!({"messages": messages.concat()}), "target = 900") {
        let last = output["messages"].as_array().unwrap().last().unwrap();
        assert_eq!(last["content"][0]["citationsContent"]["citations"], json!([cite(0)]));
    }
}

#[test]
fn a_later_system_message_stays_before_a_response_or_at_the_end() {
    let order = say("system", "From now on, answer in bar.");
    let turn = [say("user", "Go on."), order.clone(), say("assistant", log(12))];
    let row = |messages: Vec<Value>| json!({"system": "Be brief.", "messages": messages});
    let open_end = [&chat(4)[..], &turn, &chat(14), &[say("user", "And now?")]].concat();
    for settings in ["target = 900", "target = 330\nterminal_min_recent = 1"] {
        for output in compacted(&row(open_end.clone()), settings) {
            assert!(output["messages"].as_array().unwrap().contains(&order), "{output}");
        }
    }
    assert_eq!(errors(&row([&chat(1)[..], &[order], &chat(1)].concat())), ["misplaced-system"]);
}

#[test]
fn a_reference_to_reasoning_stays_with_its_call() {
    let turn = |nth: usize| {
        let reference = if nth.is_multiple_of(2) {
            json!({"type": "item_reference", "id": format!("rs_{nth}")})
        } else {
            json!({"id": format!("rs_{nth}")})
        };
        let call = json!({"type": "function_call", "id": format!("fc_{nth}"), "call_id": nth.to_string(), "name": "read", "arguments": json!({"a": log(4)}).to_string()});
        [
            reference,
            call,
            json!({"type": "function_call_output", "call_id": nth.to_string(), "output": log(12)}),
        ]
    };
    let input = Value::from_iter([say("user", "Go.")].into_iter().chain((0..24).flat_map(turn)));
    for output in compacted(&json!({"input": input}), "target = 800") {
        let ids = |start: &str| {
            let ids =
                output["input"].as_array().unwrap().iter().filter_map(|item| item["id"].as_str());
            Vec::from_iter(ids.filter_map(|id| id.strip_prefix(start)))
        };
        assert!(ids("rs_") == ids("fc_") && ids("rs_").len() < 24, "{output}");
    }
}

#[test]
fn only_claude_loses_signed_thinking() {
    let turn = |nth: usize| {
        let thought = json!({"type": "thinking", "thinking": "Hm.", "signature": "c2ln"});
        [
            say(
                "assistant",
                json!([thought, {"type": "tool_use", "id": nth.to_string(), "name": "read", "input": {}}]),
            ),
            say(
                "user",
                json!([{"type": "tool_result", "tool_use_id": nth.to_string(), "content": log(200)}]),
            ),
        ]
    };
    let messages = Value::from_iter([say("user", "Go.")].into_iter().chain((0..3).flat_map(turn)));
    let models = [
        ("deepseek-v4-pro", true),
        ("moonshotai/Kimi-K3", true),
        ("glm-5", true),
        ("claude-opus-5", false),
        ("our-route", false),
    ];
    for (model, keeps) in models {
        for output in compacted(&json!({"model": model, "messages": messages}), "target = 900") {
            let last = output["messages"].as_array().unwrap().iter().nth_back(1).unwrap();
            assert_eq!(last.to_string().contains("c2ln"), keeps, "{model}");
        }
    }
}

#[test]
fn reasoning_that_is_written_twice_is_cut_in_neither_place() {
    let copies = [
        ("reasoning_content", json!(log(20))),
        ("reasoning_details", json!([{"type": "reasoning.text", "text": log(20)}])),
        ("provider_specific_fields", json!({"reasoning_content": log(20)})),
    ];
    for (key, copy) in copies {
        let reply =
            json!({"role": "assistant", "content": "Fine.", "reasoning": log(20), key: copy});
        let messages = Value::from_iter(
            (0..40).flat_map(|nth| [say("user", format!("Gauge {nth}?")), reply.clone()]),
        );
        for output in compacted(&json!({"messages": messages}), "target = 4000") {
            let mut replies = output["messages"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|message| message["role"] == "assistant");
            assert!(replies.all(|kept| *kept == reply), "{key}");
        }
    }
}

#[test]
fn a_gemini_cache_may_hold_the_call_that_the_first_result_answers() {
    let contents = json!([{"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {}}}]}]);
    assert_eq!(errors(&json!({"contents": contents})), ["orphan-result"]);
    assert_eq!(
        errors(&json!({"contents": contents, "cachedContent": "cachedContents/1"})),
        [""; 0]
    );
    assert_eq!(
        errors(&json!({"contents": contents, "config": {"cached_content": "cachedContents/1"}})),
        [""; 0]
    );
}

#[test]
fn boxes_and_bare_images_stay_in_step_with_their_lists() {
    let numbers = |output: &Value, pointer: &str| {
        Vec::from_iter(
            output.pointer(pointer).unwrap().as_array().unwrap().iter().map(Value::to_string),
        )
    };
    let kept = |output: &Value| {
        let replies = output["messages"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|message| message["role"] == "assistant");
        Vec::from_iter(replies.map(|reply| reply["nth"].to_string()))
    };
    let turns = |prompt: Value, mark: &str| {
        let turn = |nth: usize| {
            [
                say("user", prompt.clone()),
                json!({"role": "assistant", "content": mark.to_owned() + &log(12), "nth": nth}),
            ]
        };
        Value::from_iter((0..20).flat_map(turn))
    };
    let all = Value::from_iter(0..20);
    let boxes = json!({"messages": turns(json!("Find <ref-object>"), "<bbox>"), "objects": {"ref": all, "bbox": all, "image_id": all}});
    for output in compacted(&boxes, "target = 900\npurpose = 'training'") {
        for list in ["/objects/ref", "/objects/bbox", "/objects/image_id"] {
            assert_eq!(numbers(&output, list), kept(&output), "{output}");
        }
    }
    let images = json!({"messages": turns(json!([{"type": "image"}, {"type": "text", "text": "See."}]), ""), "images": all});
    for output in compacted(&images, "target = 9000") {
        assert_eq!(numbers(&output, "/images"), kept(&output), "{output}");
    }
}

#[test]
fn a_ui_message_with_steering_can_be_folded_anywhere() {
    let text = |words: String| json!({"type": "text", "text": words});
    let step = |nth: usize| {
        let work = match nth % 3 {
            0 => text(log(10)),
            _ => {
                json!({"type": "tool-read", "toolCallId": nth.to_string(), "state": "output-available", "input": {"a": log(8)}, "output": "ok"})
            }
        };
        let steering = json!({"type": "steering-message", "id": "s", "parts": [text(format!("Mind gate {nth}."))]});
        [json!({"type": "step-start"}), work]
            .into_iter()
            .chain((nth % 4 == 1 || nth.is_multiple_of(6)).then_some(steering))
    };
    let reply =
        json!({"id": "2", "role": "assistant", "parts": Value::from_iter((0..24).flat_map(step))});
    let row =
        json!({"messages": [{"id": "1", "role": "user", "parts": [text("Go.".into())]}, reply]});
    for target in (600..2_000).step_by(170) {
        for output in compacted(&row, &format!("target = {target}")) {
            assert!(output.to_string().contains("Mind gate 21."), "{output}");
        }
    }
}
