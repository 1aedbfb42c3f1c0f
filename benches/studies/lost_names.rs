//! How many of the names that `eval` finds lost can be recalled. It needs the pasts that `eval`
//! cuts, which no command writes, so it is not in the suite.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::archive::{Archive, Compaction, RecallLine, Subject};
use crate::batch::{self, Event, Inputs, Options, Row};
use crate::engine::{self, Request, Source};
use crate::eval::{Case, Score};
use crate::format::Shape;
use crate::transcript::{Message, PartKind, Role};
use crate::{CompactionConfig, Engine, Lookup, Target};

const PAGE_TOKENS: usize = 500;

/// One message in OpenAI's format, where each result is a message of its own.
fn as_json(message: &Message<'_>) -> Vec<Value> {
    let mut messages = Vec::new();
    let mut calls = Vec::new();
    let mut texts = Vec::new();
    for part in message.parts() {
        let (id, text) = (part.call_id(), part.text());
        match part.kind() {
            PartKind::Call => {
                let function = json!({"name": part.tool_names().concat(), "arguments": text});
                calls.push(json!({"id": id, "type": "function", "function": function}));
            }
            PartKind::Result => {
                messages.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
            }
            _ => texts.push(text),
        }
    }
    let role = match message.role() {
        Role::System => "system",
        Role::Assistant => "assistant",
        _ => "user",
    };
    if !texts.is_empty() || !calls.is_empty() {
        messages.push(json!({"role": role, "content": texts.join("\n"), "tool_calls": calls}));
    }
    messages
}

/// For each of `names`, whether a query for it shows it once the past of `case` is compacted.
fn recalled(engine: &Engine, case: &Case<'_>, names: Vec<String>) -> Vec<(String, bool)> {
    let past = &case.past.transcript;
    let messages = past.system.iter().chain(past.messages()).flat_map(as_json);
    let original = json!({"messages": messages.collect::<Vec<_>>()}).to_string();
    let original = Subject::new(original.as_bytes(), Shape::Row, Default::default());
    let folder = tempfile::tempdir().unwrap();
    let line = RecallLine::new(folder.path(), &engine.config_hash).unwrap();
    let request = Request { recall_line: &line.of(original.bytes), ..Request::new(engine) };
    let source = Source::new(engine, original.bytes, Shape::Row);
    let (output, report) = engine::run(engine, &source, &request).unwrap();
    let (output, report) = (&output.unwrap().patch.to_vec(original.bytes), &report);
    let compaction = Compaction {
        original,
        output,
        destination: None,
        file: None,
        report,
        redaction_patterns: None,
    };
    Archive::create(folder.path()).unwrap().keep(&compaction).unwrap();

    let archive = Archive::open(folder.path()).unwrap();
    let removed = archive.removed_from(&Subject { bytes: output, ..original }, &[]);
    let shows = |name: String| {
        let lookup = Lookup { query: name.clone(), max_tokens: PAGE_TOKENS, ..Lookup::default() };
        let page = lookup.answer(&removed.past, past.counter()).unwrap().text;
        assert!(past.counter().count(&page) <= PAGE_TOKENS);
        let is_shown = page.contains(&name);
        (name, is_shown)
    };
    names.into_iter().map(shows).collect()
}

#[test]
#[ignore = "needs TCOMPACT_CORPUS"]
fn a_query_shows_the_names_that_eval_finds_lost_at_a_tenth() {
    let corpus = PathBuf::from(std::env::var_os("TCOMPACT_CORPUS").unwrap());
    let inputs = Inputs::find(&[corpus], &[], &[], drop).unwrap();
    let config = CompactionConfig { target: Some(Target::Percent(10.0)), ..Default::default() };
    let engine = Engine::new(config).unwrap();
    let work = move |row: &Row| {
        let source = Source::new(&engine, row.transcript(), row.shape);
        let of_case = |case: &Case<'_>| {
            recalled(&engine, case, Score::of(&engine, case, 0).unwrap().names.lost)
        };
        Case::all_in(&engine, &source, false)
            .iter()
            .flatten()
            .filter(|case| case.is_long)
            .flat_map(of_case)
            .collect::<Vec<_>>()
    };
    let mut names = Vec::new();
    let gather = |_, event| {
        if let Event::Row(_, found) = event {
            names.extend(found);
        }
        std::ops::ControlFlow::Continue(())
    };
    batch::stream(&inputs.files, Options::default(), work, gather).unwrap();

    let missed: Vec<_> = names.iter().filter(|(_, is_shown)| !is_shown).collect();
    println!(
        "{} of {} lost names shown; missed: {missed:?}",
        names.len() - missed.len(),
        names.len()
    );
    assert!(!names.is_empty() && missed.len() * 100 <= names.len() * 5);
}
