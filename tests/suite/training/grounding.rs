//! Each row of a split shows what its responses rest on.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::script::{Call, Dialect, Step, calling, log, prompt, reply};
use crate::support::{Scratch, corpus};

const SPLIT: [&str; 5] = ["--to=openai", "--for=training", "--split", "-o", "out.jsonl"];

fn split(steps: &[Step], target: &str) -> (Vec<Value>, Value) {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", Dialect::OpenAi.row(steps));
    scratch.run(&[&["compact", "in.jsonl", target][..], &SPLIT].concat()).exits(0);
    (scratch.json_lines("out.jsonl"), scratch.json_lines("out.report.ndjson").remove(0))
}

fn source(line: usize) -> String {
    format!("let v{line} = {line} + {};", line * 7)
}

/// A file is read, much else happens, and then `arguments` edit it.
fn late_edit(arguments: &Value) -> Vec<Step> {
    let listing = (1..=60).map(|line| format!("{line:>6}\t    {}\n", source(line)));
    let edit = Call { arguments: arguments.to_string(), ..Call::new(99, "Edited.") };
    let work = (2..30).map(|turn| calling(Call::new(turn, log(turn, 20))));
    let start = [prompt("Tidy it."), calling(Call::new(1, String::from_iter(listing)))];
    start.into_iter().chain(work).chain([calling(edit), reply("Done.")]).collect()
}

#[test]
fn the_old_text_of_an_edit_is_in_its_row() {
    let old = Vec::from_iter((20..26).map(source));
    let patch = format!(
        "*** Begin Patch\n*** Update File: a\n@@\n {}\n-{}\n+new\n*** End Patch",
        old[..5].join("\n "),
        old[5]
    );
    for arguments in
        [json!({"old_string": old.join("\n    "), "new_string": "new"}), json!({"input": patch})]
    {
        let (rows, report) = split(&late_edit(&arguments), "-t1500");
        let row = rows.iter().find(|row| row.to_string().contains("c99")).unwrap();
        let opening = row["messages"][0]["content"].as_str().unwrap();
        assert!(
            old.iter().all(|line| opening.contains(line)) && !opening.contains(&source(50)),
            "{opening}"
        );
        assert!(report["ungrounded_quotes"].is_null());
    }
}

#[test]
fn an_edit_that_cannot_be_grounded_is_counted() {
    let steps = late_edit(&json!({"old_string": Vec::from_iter((1..=60).map(source)).join("\n")}));
    assert_eq!(split(&steps, "-t1200").1["ungrounded_quotes"], 1);
    let (_, report) =
        crate::script::compact(&Dialect::OpenAi.row(&steps), "target = 1200\npurpose = 'training'");
    assert_eq!(report.ungrounded_quotes, 1);
}

#[test]
fn the_request_comes_before_the_outputs_of_the_last_row() {
    let request = "Move my flight to the twentieth, and keep the same seat if you can.";
    let opening = [Step::System(log(0, 70)), prompt("Hello."), reply("Hello."), prompt(request)];
    let work = (1..12).map(|turn| calling(Call::new(turn, log(turn, 12))));
    let (rows, _) =
        split(&Vec::from_iter(opening.into_iter().chain(work).chain([reply("Moved.")])), "-t960");
    assert!(rows.len() > 5 && rows.iter().all(|row| row.to_string().contains(request)));
}

/// For each call with an `old…` argument in `row`: its id, and whether the row shows that text first.
fn edits_of(row: &Value) -> Vec<(String, bool)> {
    fn strings<'v>(value: &'v Value, key: &'v str, found: &mut Vec<(&'v str, &'v str)>) {
        match value {
            Value::String(text) => found.push((key, text)),
            Value::Array(all) => all.iter().for_each(|it| strings(it, key, found)),
            Value::Object(all) => all.iter().for_each(|(key, it)| strings(it, key, found)),
            _ => {}
        }
    }
    let (mut seen, mut edits) = (String::new(), Vec::new());
    for message in row["messages"].as_array().unwrap() {
        let mut said = message["content"].as_str().unwrap().to_owned();
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let (mut values, mut old) = (Vec::new(), Vec::new());
            strings(&call["function"]["arguments"], "", &mut values);
            for (key, text) in values {
                said.extend(["\n", text]);
                if key.starts_with("old") {
                    old.extend(text.lines());
                } else if text.starts_with("*** Begin Patch") {
                    old.extend(text.lines().filter_map(|line| line.strip_prefix([' ', '-'])));
                }
            }
            let is_shown = old.iter().all(|line| seen.contains(line.trim()));
            edits.extend((!old.is_empty()).then(|| (call["id"].to_string(), is_shown)));
        }
        seen += &said;
    }
    edits
}

/// The rows of these `folders` of the corpus.
fn corpus_rows(folders: &[&str], target: &str) -> Vec<Value> {
    let (scratch, inputs) = (Scratch::new(), Vec::from_iter(folders.iter().map(|it| corpus(it))));
    let inputs = Vec::from_iter(inputs.iter().map(String::as_str));
    let flags = ["compact", target, "--arguments=object", "--rejects=bad"];
    scratch.run(&[&flags[..], &inputs, &SPLIT].concat()).exits(0);
    scratch.json_lines("out.jsonl")
}

/// The id of the transcript that `row` is of.
fn name(row: &Value) -> String {
    row["id"].as_str().unwrap().split('#').next().unwrap().to_owned()
}

/// The messages of each transcript. A row also ends where roles clash, so they are joined again.
fn wholes(folders: &[&str]) -> HashMap<String, Vec<Value>> {
    let mut wholes: HashMap<String, Vec<Value>> = HashMap::new();
    for row in corpus_rows(folders, "-t100m") {
        wholes.entry(name(&row)).or_default().extend(row["messages"].as_array().unwrap().clone());
    }
    wholes
}

/// In these runs, unlike in sessions, every user message is a request.
#[test]
#[ignore = "needs TCOMPACT_CORPUS"]
fn no_row_of_the_corpus_runs_lacks_its_request_at_8k() {
    let words = |message: &Value| {
        Vec::from_iter(message["content"].as_str().unwrap().split_whitespace()).join(" ")
    };
    let (wholes, rows) = (wholes(&["openai-chat"]), corpus_rows(&["openai-chat"], "-t8k"));
    let (mut passed, mut continuations) = (HashMap::new(), 0);
    for row in &rows {
        let (messages, whole) = (row["messages"].as_array().unwrap(), &wholes[&name(row)]);
        let first = messages.iter().position(|it| it["role"] == "assistant").unwrap();
        let from = passed.entry(name(row)).or_insert(0);
        continuations += usize::from(*from > 0);
        let at = *from + whole[*from..].iter().position(|it| *it == messages[first]).unwrap();
        *from = at + messages.len() - first;
        let request = words(whole[..at].iter().rfind(|it| it["role"] == "user").unwrap());
        // A long request is cut to its head and tail.
        let tail = request.char_indices().nth_back(60).map_or(&*request, |(at, _)| &request[at..]);
        assert!(messages[..first].iter().any(|it| words(it).contains(tail)), "{}", row["id"]);
    }
    assert!(continuations > 100, "{continuations}");
}

#[test]
#[ignore = "needs TCOMPACT_CORPUS"]
fn the_corpus_sessions_are_grounded_at_8k() {
    let folders = ["claude-code", "codex", "pi"];
    let wholes = wholes(&folders);
    let shown = wholes.values().flat_map(|messages| edits_of(&json!({"messages": messages})));
    let shown = HashSet::<_>::from_iter(shown.filter(|(_, is_shown)| *is_shown).map(|(id, _)| id));
    let rows = corpus_rows(&folders, "-t8k");
    let edits = Vec::from_iter(rows.iter().flat_map(edits_of).filter(|(id, _)| shown.contains(id)));
    let grounded = edits.iter().filter(|(_, is_shown)| *is_shown).count();
    let responses =
        |messages: &Vec<Value>| messages.iter().filter(|it| it["role"] == "assistant").count();
    let written: usize =
        rows.iter().map(|row| responses(row["messages"].as_array().unwrap())).sum();
    // A session whose preamble alone is over the target has no row.
    let all: usize = wholes
        .iter()
        .filter(|(id, _)| rows.iter().any(|row| name(row) == **id))
        .map(|(_, it)| responses(it))
        .sum();
    println!(
        "{grounded} of {} edits; {written} of {all} responses; {} rows",
        edits.len(),
        rows.len()
    );
    assert!(edits.len() > 100 && grounded * 100 >= edits.len() * 97 && written * 100 >= all * 97);
}
