//! What providers really send: work that they run themselves, declarations, summaries and media.

use serde_json::{Value, json};
use tcompact::{ChainReport, CompactionConfig, Engine};

use crate::support::{Run, Scratch};

const CHAINS: [&str; 4] = ["'extract',", "'outline',", "'mask',", ""];

fn log(lines: usize) -> String {
    (0..lines).map(|line| format!("valve {line} holds {} bar\n", line * 7 % 13)).collect()
}

fn say(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

/// Plain turns, which every dialect reads.
fn chat(turns: usize) -> Vec<Value> {
    (0..turns)
        .flat_map(|it| [say("user", &format!("Gauge {it}?")), say("assistant", &log(12))])
        .collect()
}

/// `middle`, far from both ends of a chat and after a prompt.
fn amid(middle: &[Value]) -> Vec<Value> {
    [&chat(6)[..], &[say("user", "Go on.")], middle, &chat(16)].concat()
}

fn compacted(row: &Value, settings: &str) -> (Value, ChainReport) {
    let engine = Engine::new(CompactionConfig::parse(settings).unwrap()).unwrap();
    let outcome = engine.compact(row.to_string().as_bytes()).unwrap();
    assert_eq!(outcome.report.error, None);
    let again = engine.compact(&outcome.output).unwrap().report;
    assert_eq!(again.tokens_before, outcome.report.tokens_after);
    (serde_json::from_slice(&outcome.output).unwrap(), outcome.report)
}

fn size(row: &Value) -> usize {
    compacted(row, "target = '1m'").1.tokens_before
}

/// Each result of `row` over a range of targets and stages. None may break a rule.
fn all_results(row: &Value, settings: &str) -> Vec<Value> {
    let targets = (1..10).flat_map(|tenth| CHAINS.map(|chain| (tenth * 10, chain)));
    let run = |(percent, chain)| {
        format!("target = '{percent}%'\nchain = [{chain} 'truncate']\n{settings}")
    };
    let results: Vec<Value> = targets.map(|it| compacted(row, &run(it)).0).collect();
    assert_eq!(errors(&[&results[..], std::slice::from_ref(row)].concat()), [""; 0]);
    results
}

fn errors(rows: &[Value]) -> Vec<String> {
    let input: String = rows.iter().map(|row| format!("{row}\n")).collect();
    let run = Run::of(&mut Scratch::new().command(&["check", "--json", "-q"]), input.as_bytes());
    let rule = |line| serde_json::from_str::<Value>(line).unwrap()["rule"].as_str().map(Into::into);
    run.stdout.lines().filter_map(rule).collect()
}

fn count(row: &Value, text: &str) -> usize {
    row.to_string().matches(text).count()
}

fn across_responses(opening: Value, closing: Value) -> Vec<Value> {
    let call = json!({"type": "tool_use", "id": "t1", "name": "gauge", "input": {}});
    let result = json!({"type": "tool_result", "tool_use_id": "t1", "content": log(20)});
    vec![
        json!({"role": "assistant", "content": [opening, call]}),
        json!({"role": "user", "content": [result]}),
        json!({"role": "assistant", "content": [closing, {"type": "text", "text": log(9)}]}),
    ]
}

#[test]
fn a_call_that_the_server_runs_stays_or_goes_with_its_result() {
    for (call, result) in
        [("server_tool_use", "web_search_tool_result"), ("mcp_tool_use", "mcp_tool_result")]
    {
        let opening = json!({"type": call, "id": "srv_7", "name": "search", "input": {}});
        let mut middle = across_responses(
            opening,
            json!({"type": result, "tool_use_id": "srv_7", "content": []}),
        );
        let kept: Vec<usize> = all_results(&json!({"messages": amid(&middle)}), "")
            .iter()
            .map(|it| count(it, "\"srv_7\""))
            .collect();
        assert!(kept.contains(&0) && kept.contains(&2) && !kept.contains(&1), "{kept:?}");

        let broken = |middle: &[Value]| errors(&[json!({"messages": amid(middle)})]);
        assert_eq!(broken(&middle[2..]), ["orphan-result"]);
        assert_eq!(broken(&middle[..2]), ["unanswered-call"]);
        middle[1]["content"]
            .as_array_mut()
            .unwrap()
            .push(json!({"type": "text", "text": "Hurry."}));
        assert_eq!(broken(&middle), ["text-during-server-call"]);
    }
}

#[test]
fn programs_approvals_and_unknown_items_are_valid_and_stay_whole() {
    let reasoning = json!({"type": "reasoning", "id": "rs_7", "summary": []});
    let histories = [
        vec![
            json!({"type": "program", "call_id": "tie_7", "code": "gauge()"}),
            json!({"type": "function_call", "call_id": "c1", "name": "gauge", "arguments": "{}"}),
            json!({"type": "function_call_output", "call_id": "c1", "output": log(20)}),
            json!({"type": "program_output", "call_id": "tie_7", "result": "9"}),
        ],
        vec![
            json!({"type": "mcp_approval_request", "id": "tie_7", "name": "open", "arguments": "{}"}),
            json!({"type": "mcp_approval_response", "approval_request_id": "tie_7", "approve": true}),
        ],
        vec![
            json!({"type": "clock_call", "call_id": "tie_7"}),
            json!({"type": "clock_call_output", "call_id": "tie_7", "output": "noon"}),
        ],
        vec![json!({"type": "hunch", "of": ["tie_7", "tie_7"]})],
    ];
    for history in histories {
        let middle = [&[reasoning.clone()][..], &history, &[say("assistant", "Done.")]].concat();
        for result in all_results(&json!({"input": amid(&middle)}), "") {
            assert_eq!(count(&result, "\"tie_7\""), 2 * count(&result, "\"rs_7\""), "{result}");
        }
    }
}

#[test]
fn a_call_that_is_still_running_takes_a_later_result() {
    let result = |status: &str| {
        let result = json!({"type": "tool_result", "tool_use_id": "job_7", "status": status, "content": status});
        json!({"role": "user", "content": [result]})
    };
    let call = json!({"type": "tool_use", "id": "job_7", "name": "flush", "input": {}});
    let middle = [
        json!({"role": "assistant", "content": [call]}),
        result("running"),
        say("assistant", "Waiting."),
        result("completed"),
        say("assistant", "Flushed."),
    ];
    let row = json!({"messages": amid(&middle)});
    assert!(all_results(&row, "").iter().all(|it| [0, 3].contains(&count(it, "\"job_7\""))));
    let mut command = Scratch::new().command(&["compact", "--to=openai", "-t1m"]);
    let converted = Run::of(command.current_dir("/"), row.to_string().as_bytes()).exits(0).stdout;
    assert!(converted.contains(r#"{"role":"user","content":"completed"}"#), "{converted}");
}

#[test]
fn an_output_keeps_the_type_that_its_schema_requires() {
    let outcome = json!({"type": "exit", "exit_code": 3});
    let streams = json!([{"stdout": log(300), "stderr": "leak\n", "outcome": outcome}]);
    let shell = [
        json!({"type": "shell_call", "call_id": "c1", "action": {"commands": ["gauge"]}}),
        json!({"type": "shell_call_output", "call_id": "c1", "output": streams}),
        json!({"type": "video_read_call", "call_id": "c2"}),
        json!({"type": "video_read_call_output", "call_id": "c2", "output": {"notes": log(60)}}),
    ];
    let row = json!({"input": ([&chat(2)[..], &[say("user", "Go.")], &shell].concat())});
    let (result, _) = compacted(&row, "tool_output_max_lines = 5");
    let cut = &result["input"][6]["output"][0];
    assert!(cut["stdout"].as_str().unwrap().lines().count() <= 5 && cut["stderr"].is_string());
    assert_eq!((&cut["outcome"], &result["input"][8]), (&outcome, &shell[3]));
}

#[test]
fn what_later_requests_depend_on_counts_and_stays() {
    let tools = json!([{"type": "function", "name": "vent", "description": log(15)}]);
    let done = say("assistant", "Found.");
    let search = |id: Value, execution: &str| {
        let call = json!({"type": "tool_search_call", "call_id": id, "execution": execution, "arguments": {}});
        vec![
            call,
            json!({"type": "tool_search_output", "call_id": id, "execution": execution, "tools": tools}),
        ]
    };
    let items = [
        vec![json!({"type": "additional_tools", "role": "developer", "tools": tools})],
        vec![json!({"type": "configuration_update", "tools": {"add": tools}})],
        vec![json!({"type": "mcp_list_tools", "server_label": "plant", "tools": tools})],
        vec![json!({"type": "compaction", "encrypted_content": "Zm9v".repeat(5_000)})],
        search(json!("c1"), "client"),
        search(Value::Null, "server"),
    ];
    let plain = size(&json!({"input": amid(std::slice::from_ref(&done))}));
    for items in items {
        let row = json!({"input": amid(&[&items[..], std::slice::from_ref(&done)].concat())});
        assert!((plain + 100..plain + 1_700).contains(&size(&row)), "{items:?}");
        let stays = |it: &Value| it["input"].as_array().unwrap().contains(items.last().unwrap());
        assert!(all_results(&row, "").iter().all(stays), "{items:?}");
    }

    let reference = json!([{"type": "tool_reference", "tool_name": "vent"}]);
    let middle = [
        json!({"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "find", "input": {}}]}),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": reference}]}),
        done,
    ];
    let results = all_results(&json!({"messages": amid(&middle)}), "tool_output_max_tokens = 4");
    assert!(results.iter().all(|result| count(result, &reference.to_string()) == 1));
}

#[test]
fn history_starts_at_the_providers_own_summary() {
    let summary = |content: Value| json!({"role": "assistant", "content": [{"type": "compaction", "content": content}]});
    let messages = amid(&[summary(json!("Valve 4 leaks."))]);
    let row = json!({"messages": messages});
    assert_eq!(size(&row), size(&json!({"messages": messages[13..]})));
    for result in all_results(&row, "") {
        assert_eq!(result["messages"].as_array().unwrap()[..14], messages[..14]);
    }
    let failed = json!({"messages": amid(&[summary(Value::Null)])});
    assert!(size(&failed) > size(&json!({"messages": chat(22)})));

    let scratch = Scratch::new();
    scratch.write("in.jsonl", row.to_string());
    let converted = scratch.run(&["compact", "in.jsonl", "--to=openai", "-t1m"]).exits(0).stdout;
    assert!(converted.contains(r#""messages":[{"role":"user","content":"Valve 4 leaks."}"#));
}

#[test]
fn media_of_no_known_size_and_sealed_content_have_an_allowance() {
    let bytes = "UERG".repeat(20_000);
    let with = |part: Value| {
        size(
            &json!({"messages": [{"role": "user", "content": [{"type": "text", "text": "See."}, part]}]}),
        )
    };
    let media = [
        json!({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": bytes}}),
        json!({"type": "document", "source": {"type": "url", "url": "bill.pdf"}}),
        json!({"type": "file", "file": {"file_data": format!("data:application/pdf;base64,{bytes}")}}),
        json!({"type": "input_audio", "input_audio": {"data": bytes}}),
        json!({"type": "hologram", "sealed": bytes}),
    ];
    media.into_iter().for_each(|part| assert!((1_600..1_630).contains(&with(part))));
    assert!(
        with(json!({"type": "document", "source": {"type": "text", "data": log(400)}})) > 3_000
    );
}

#[test]
fn marks_and_their_list_stay_in_step() {
    let turn = |at: usize| {
        let shot = format!(
            "<image>Screen {at} is shown.{}",
            if at.is_multiple_of(5) { "<video>" } else { "" }
        );
        [json!({"from": "human", "value": shot}), json!({"from": "gpt", "value": log(9)})]
    };
    let (images, videos) = (Vec::from_iter(0..25), Vec::from_iter((0..25).step_by(5)));
    let row = json!({"conversations": Vec::from_iter((0..25).flat_map(turn)), "images": images, "videos": videos});
    let results = all_results(&row, "purpose = 'training'");
    assert!(results.iter().any(|result| count(result, "<image>") < 9));
    for result in results {
        let text = result["conversations"].to_string();
        let number = |rest: &str| rest.split(' ').nth(1).unwrap().parse::<usize>().unwrap();
        let shown: Vec<usize> = text.split("<image>").skip(1).map(number).collect();
        assert_eq!(result["images"], json!(shown));
        assert_eq!(result["videos"], json!(Vec::from_iter(shown.iter().filter(|it| *it % 5 == 0))));
    }
}

#[test]
fn masks_and_labels_are_carried_into_every_row() {
    let mut messages = chat(12);
    (messages[7]["content"], messages[7]["weight"]) = (json!("Wrong."), json!(0));
    messages[11]["loss"] = json!(false);
    messages.insert(12, json!({"role": "assistant", "content": "And more.", "loss": true}));
    let scratch = Scratch::new();
    scratch.write("in.jsonl", json!({"messages": messages, "label": false}).to_string());
    for flags in [&["-t1m"][..], &["-t500", "--split"]] {
        let args =
            [&["compact", "in.jsonl", "-oout.jsonl", "--to=openai", "--for=training"], flags];
        scratch.run(&args.concat()).exits(0);
        assert!(scratch.json_lines("out.jsonl").iter().all(|row| row["label"] == false));
        let rows = scratch.read("out.jsonl");
        assert!(
            rows.contains(r#""Wrong.","weight":0}"#)
                && rows.contains(r#"And more.","loss":false}"#)
        );
    }
}

#[test]
fn a_preference_row_counts_its_longer_answer() {
    let prompt = [chat(3), vec![say("user", "Which?")]].concat();
    let long = say("assistant", &log(40));
    let row = json!({"messages": prompt, "chosen": say("assistant", "Four."), "rejected": [long]});
    assert_eq!(size(&row), size(&json!({"messages": ([prompt, vec![long]].concat())})));
    let scratch = Scratch::new();
    scratch.write("in.jsonl", row.to_string());
    scratch.run(&["check", "in.jsonl", "--for=training"]).exits(0);
}
