//! Each dialect and file layout, read and written back in its own bytes.

use serde_json::{Value, json};
use tcompact::Engine;

use crate::checker::Original;
use crate::script::{Dialect, agent_run, compact, compacted_twice, config, log};
use crate::support::{Run, Scratch, fixture};

const SETTINGS: [&str; 2] = ["--target=2k", "--chain=outline,truncate"];

fn piped(input: impl AsRef<[u8]>) -> Run {
    let scratch = Scratch::new();
    scratch.write("in.json", input);
    scratch.run(&[&["compact", "in.json"], &SETTINGS[..]].concat())
}

fn long_messages() -> Vec<Value> {
    Dialect::OpenAi.messages(&agent_run(30, 20))
}

fn values(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
}

#[test]
fn the_readme_command_compacts_every_fixture() {
    let scratch = Scratch::new();
    scratch.run(&["compact", &fixture(""), "-o", "small", "--target", "2k"]).exits(0);
    let reports = scratch.json_lines("small.report.ndjson");
    assert!(reports.iter().all(|report| report["status"] == "compacted"));
    for format in ["openai", "anthropic", "sharegpt", "responses"] {
        assert!(reports.iter().any(|report| report["format"] == format), "{format}");
    }
    scratch.run(&["check", "small", "--target", "2k"]).exits(0);
}

#[test]
fn spelling_order_and_unknown_fields_are_copied() {
    let odd = r#"{ "z":1.50E+2, "role" : "user","content":"caf\u00E9 \/", "a":[ ] }"#;
    let rest = json!(long_messages()[1..]).to_string();
    let (opening, closing) =
        (r#"{"n": 1.0,  "messages" :[ "#, r#", "big":12345678901234567890123}"#);
    let (output, _) = compact(&format!("{opening}{odd},{}{closing}", &rest[1..]), "");
    assert!(output.starts_with(&[opening, odd].concat()) && output.ends_with(closing));
}

#[test]
fn every_layout_gives_the_same_messages_in_the_same_layout() {
    let messages = json!(long_messages());
    let short = values(&piped(messages.to_string()).exits(0).stdout).remove(0);
    assert_ne!(short, messages);
    let layouts: [fn(&Value) -> String; 8] = [
        |list| format!("{}\n{}", json!({"messages": list}), json!({"history": list})),
        |list| format!("{list}\r\n\r\n{list}\r\n"),
        |list| format!("{list:#}\n"),
        |list| format!("{:#}\n{:#}\n", json!({"messages": list}), json!({"messages": list})),
        |list| json!([{"messages": list}, {"messages": list}]).to_string(),
        |list| format!("{:#}\n", json!([list, list])),
        |list| list.as_array().unwrap().iter().map(|message| format!("{message}\n")).collect(),
        |list| list.as_array().unwrap().iter().map(|message| format!("{message}\r\n")).collect(),
    ];
    for layout in layouts {
        let (output, expected) = (piped(layout(&messages)).exits(0).stdout, layout(&short));
        assert_eq!(values(&output), values(&expected));
        assert_eq!(output.matches('\r').count(), expected.matches('\r').count());
        assert_eq!(output.ends_with('\n'), expected.ends_with('\n'));
    }
}

#[test]
fn a_file_saved_on_windows_is_read() {
    let row = json!(long_messages()).to_string();
    let utf_16: Vec<u8> =
        format!("\u{feff}{row}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = piped(&row).exits(0).stdout;
    assert_eq!(piped(utf_16).exits(0).stdout, expected);
    assert_eq!(piped(format!("\u{feff}{row}")).exits(0).stdout, expected);
}

#[test]
fn each_row_has_its_own_format_unless_one_is_named() {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", Dialect::ALL.map(|it| it.row(&agent_run(3, 1)) + "\n").concat());
    let formats = |more: &[&str]| {
        scratch.run(&[&["compact", "in.jsonl", "-o", "out.jsonl"], more].concat());
        let reports = scratch.json_lines("out.report.ndjson");
        Vec::from_iter(reports.iter().map(|it| it["format"].as_str().unwrap_or("-"))).join(" ")
    };
    assert_eq!(formats(&[]), "openai anthropic responses sharegpt sharegpt openai openai");
    assert_eq!(formats(&["--format=sharegpt"]), "- - - sharegpt sharegpt - -");
}

#[test]
fn the_dialects_of_agents_pair_their_calls() {
    let flat = |id: usize| {
        let call = json!({"id": id.to_string(), "tool_name": "bash", "arguments": "{}"});
        let text =
            json!([{"type": "text", "text": log(id, 70), "cache_control": {"type": "ephemeral"}}]);
        [
            json!({"role": "assistant", "content": "", "tool_calls": [call], "tool_call_id": null}),
            json!({"role": "tool", "tool_call_ids": [id.to_string()], "content": text}),
        ]
    };
    let mut messages = vec![json!({"role": "user", "content": "Go.", "tool_calls": []})];
    messages
        .extend((1..=20).flat_map(flat).chain([json!({"role": "exit", "content": log(0, 70)})]));
    let (output, report) = compact(&json!(messages).to_string(), "");
    assert!(output.contains("turns 3-10 folded") && report.warnings.is_empty());
    // One in each output that stays, and one on the block.
    assert_eq!(output.matches("cache_control").count(), 13);
    assert_eq!(values(&output)[0].as_array().unwrap().last(), messages.last());
}

#[test]
fn a_bookkeeping_copy_shrinks_with_its_output() {
    let mut messages = Dialect::OpenAi.messages(&agent_run(3, 1));
    messages[6]["content"] = format!("<output>\n{}</output>", log(3, 500)).into();
    messages[6]["extra"] = json!({"raw_output": log(3, 500), "returncode": 0});
    let short = values(&compact(&json!(messages).to_string(), "").0).remove(0);
    let copy = short[6]["extra"]["raw_output"].as_str().unwrap();
    assert_eq!(short[6]["content"], format!("<output>\n{copy}</output>"));
    assert_eq!((copy.lines().count(), &short[6]["extra"]["returncode"]), (48, &json!(0)));
}

#[test]
fn stale_token_ids_are_dropped_only_after_an_edit() {
    let mut row = Dialect::Responses.row_of(Dialect::Responses.messages(&agent_run(30, 9)));
    row["request"]["input"][0]["prompt_token_ids"] = json!([1, 2]);
    let last = row["response"]["output"].as_array_mut().unwrap().last_mut().unwrap();
    last["prompt_token_ids"] = json!([1, 2, 3]);
    let outcome = Engine::new(config("")).unwrap().compact(row.to_string().as_bytes()).unwrap();
    let (output, report) = (String::from_utf8(outcome.output).unwrap(), outcome.report);
    assert!(report.warnings[0].ends_with(": prompt_token_ids"));
    assert!(output.contains("[1,2]") && !output.contains("[1,2,3]"));
    assert!(compact(&row.to_string(), "target = '1m'").1.warnings.is_empty());
}

#[test]
fn a_row_is_left_if_a_fold_would_make_it_one_that_cannot_be_read() {
    let mut messages = Vec::new();
    for day in 0..20 {
        let text = "It holds. ".repeat(40);
        // Only this part shows a row of Responses, in which an item needs no role.
        let reply =
            if day == 5 { json!([{"type": "output_text", "text": text}]) } else { json!(text) };
        let key = if day == 19 { "speaker" } else { "role" };
        messages.push(json!({key: "user", "content": format!("Gauge {day}?")}));
        messages.push(json!({"role": "assistant", "content": reply}));
    }
    let row = json!({"messages": messages}).to_string();
    let outcome = Engine::new(config("target = 900")).unwrap().compact(row.as_bytes()).unwrap();
    assert!(outcome.report.error.unwrap().ends_with("any message that has no role"));
    assert_eq!(outcome.output, row.as_bytes());
}

#[test]
fn two_rows_on_a_line_are_both_read_and_a_torn_end_is_kept() {
    let row = json!({"messages": long_messages()}).to_string();
    let short = piped(&row).stdout;
    let run = piped(format!("{row}{row}\n{}", &row[..99])).exits(2);
    assert_eq!(run.stdout, format!("{short}{short}\n{}", &row[..99]));
    assert!(run.stderr.contains("in.json:2: the JSON is cut short"), "{}", run.stderr);
}

#[test]
fn in_a_file_of_messages_glued_and_torn_lines_are_warnings() {
    let lines: String = long_messages().iter().map(|message| format!("{message}\n")).collect();
    let run = piped(lines.replacen('\n', "", 1) + r#"{"role":"us"#).exits(0);
    assert!(run.stderr.contains("line 1 holds 2 records") && run.stderr.contains("line 62 is not"));
    let whole = values(run.stdout.strip_suffix(r#"{"role":"us"#).unwrap());
    assert!(Original::new(&json!(whole).to_string()).tokens() <= 2_000);
}

#[test]
fn other_formats_are_refused_by_name() {
    for foreign in [
        json!({"messages": [{"type": "user", "content": "Hi"}]}),
        json!({"messages": [{"info": {"role": "user"}, "parts": []}]}),
    ] {
        let run = piped(foreign.to_string()).exits(2);
        assert!(run.stderr.contains("in.json: not a supported") && run.stderr.contains("ShareGPT"));
        assert_eq!(run.stdout, "");
    }
}

#[test]
fn responses_under_an_unknown_role_are_a_warning() {
    let run = piped(json!(long_messages()).to_string().replace("assistant", "speaker_b")).exits(1);
    assert!(run.stderr.contains("name the model's role assistant"), "{}", run.stderr);
}

#[test]
fn a_chat_that_borrows_a_type_of_content_keeps_its_calls() {
    let mut messages = Dialect::OpenAi.messages(&agent_run(30, 20));
    messages[0]["content"] = json!([{"type": "input_text", "text": "Make the build pass."}]);
    let row = Dialect::OpenAi.row_of(messages).to_string();
    let engine = tcompact::Engine::new(config("target = 1500")).unwrap();
    let report = engine.compact(row.as_bytes()).unwrap().report;
    let (_, plain) = compact(&Dialect::OpenAi.row(&agent_run(30, 20)), "target = 1500");
    assert_eq!((report.format, report.tokens_before), (plain.format, plain.tokens_before));
}

#[test]
fn a_row_keeps_its_size_when_a_fold_takes_all_that_showed_its_format() {
    let says = |role: &str, text: &str| json!({"role": role, "content": text});
    let row = json!({"messages": [
        says("user", "Go."),
        {"type": "function_call", "call_id": "c", "name": "ls", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "a.txt ".repeat(999)},
        says("assistant", "Listed."),
        says("user", "And?"),
        says("assistant", "One."),
        says("assistant", "Two."),
        says("assistant", "Three."),
    ]});
    let engine = tcompact::Engine::new(config("target = 60\nchain = ['truncate']")).unwrap();
    let first = engine.compact(row.to_string().as_bytes()).unwrap();
    let second = engine.compact(&first.output).unwrap().report;
    assert_eq!(second.format.as_deref(), Some("openai"));
    assert_eq!(second.tokens_before, first.report.tokens_after);
}

#[test]
fn no_fold_leaves_an_item_that_cannot_be_read_without_those_that_it_took() {
    let says = |role: &str, text: &str| json!({"role": role, "content": text});
    for kind in ["web_search_call", "mcp_approval_response", "reasoning", "unknown"] {
        let row = json!({"messages": [
            says("user", "Go."),
            {"type": "function_call", "call_id": "c", "name": "ls", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "c", "output": "a.txt ".repeat(999)},
            says("assistant", "Listed."),
            says("user", "And?"),
            says("assistant", "One."),
            says("user", "And?"),
            {"type": kind},
            says("assistant", "Two."),
        ]});
        let engine = tcompact::Engine::new(config("target = 70\nchain = ['truncate']")).unwrap();
        let first = engine.compact(row.to_string().as_bytes()).unwrap();
        let second = engine.compact(&first.output).unwrap().report;
        assert_eq!(second.tokens_before, first.report.tokens_after, "{kind}: {second:?}");
        assert_eq!(second.tokens_before <= 70, kind == "web_search_call", "{kind}: {second:?}");
    }
}

#[test]
fn a_block_goes_after_an_orphan_result_in_its_message() {
    let call =
        json!({"type": "tool_use", "id": "c0", "name": "bash", "input": {"a": "ls ".repeat(99)}});
    let result = |id| json!([{"type": "tool_result", "tool_use_id": id, "content": "a.txt"}]);
    let row = json!({"messages": [
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": result("c0")},
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": result("gone")},
        {"role": "assistant", "content": "Done."},
    ]});
    let (output, _) = compact(
        &row.to_string(),
        "keep_first_turns = 0\nkeep_recent_turns = 1\nterminal_min_recent = 1",
    );
    assert!(output.find("tool_result").unwrap() < output.find("[tcompact:v1").unwrap(), "{output}");
}

#[test]
fn an_orphan_result_after_the_latest_prompt_leaves_nothing_for_a_second_run() {
    let call = json!({"name": "bash", "arguments": {"a": "ls ".repeat(99)}}).to_string();
    let messages = [
        ("gpt", &*"Hello. ".repeat(99)),
        ("human", "List the files."),
        ("observation", "stale"),
        ("function_call", &call),
        ("observation", "a.txt"),
        ("human", ""),
        ("gpt", "Done."),
    ]
    .map(|(from, value)| json!({"from": from, "value": value}));
    let settings = "keep_first_turns = 0\nkeep_recent_turns = 1\nterminal_min_recent = 1";
    let row = json!({"conversations": messages}).to_string();
    let output = compacted_twice(&row, &config(settings)).unwrap();
    assert!(!output.contains("function_call"), "{output}");
}

#[test]
fn results_within_their_limit_keep_their_tags_where_markers_would_exceed_it() {
    let call = "<tool_call>{\"name\": \"ls\", \"arguments\": {}}</tool_call>".repeat(3);
    let results = "<tool_response>a</tool_response>".repeat(3);
    let messages = [("human", "Go on."), ("gpt", &*call), ("tool", &results), ("gpt", "Done.")]
        .map(|(from, value)| json!({"from": from, "value": value}));
    let row = json!({"conversations": messages}).to_string();
    let settings = config("target = 10\ntool_output_max_tokens = 32");
    assert_eq!(compacted_twice(&row, &settings).unwrap(), row);
}

#[test]
fn an_empty_response_stays_as_it_was_when_the_last_fenced_call_is_folded() {
    let call = format!("{}\n```bash\nls\n```", "Let me look. ".repeat(99));
    let output = "<returncode>0</returncode>\na.txt";
    let messages = [
        ("user", "List the files."),
        ("assistant", &*call),
        ("user", output),
        ("assistant", ""),
        ("user", output),
        ("assistant", "Done."),
    ]
    .map(|(role, content)| json!({"role": role, "content": content}));
    let settings = "keep_first_turns = 0\nkeep_recent_turns = 2\nterminal_min_recent = 2";
    let row = json!({"messages": messages}).to_string();
    let output = compacted_twice(&row, &config(settings)).unwrap();
    assert!(!output.contains("```"), "{output}");
    assert!(output.contains(&messages[3].to_string()), "{output}");
}

#[test]
fn a_result_that_follows_no_fence_does_not_make_fences_calls() {
    let reply = format!("{}\n```bash\nls\n```", "Try this. ".repeat(99));
    let messages = [
        ("user", "How do I list files?"),
        ("assistant", &*reply),
        ("user", "Here is what I got."),
        ("user", "<returncode>0</returncode>\na.txt"),
        ("user", "Is that all?"),
        ("assistant", "Yes."),
    ]
    .map(|(role, content)| json!({"role": role, "content": content}));
    let row = json!({"messages": messages}).to_string();
    let output = compacted_twice(&row, &config("target = 100")).unwrap();
    assert!(!output.contains(&"Try this. ".repeat(99)), "{output}");
    assert!(output.contains("Here is what I got."), "{output}");
}
