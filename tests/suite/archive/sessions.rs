//! Sessions that were written each way, and that their agent then resumed.

use serde_json::{Value, json};

use super::{restored, run};
use crate::support::{Scratch, fixture};

const AGENTS: [&str; 3] = ["claude-code", "codex", "pi"];
const WAYS: [&str; 3] = ["-o copy.jsonl", "--fork", "--in-place"];

/// Compacts `file` one `way`, and gives the name of the result.
fn compact(scratch: &Scratch, file: &str, way: &str, target: &str) -> String {
    run(scratch, &format!("compact {file} {way} --target {target} --report report")).exits(0);
    let report = scratch.json_lines("report").remove(0);
    report["fork"].as_str().or(way.strip_prefix("-o ")).unwrap_or(file).to_owned()
}

/// `session` with a prompt after its last record.
fn resumed(agent: &str, session: &str, prompt: &str) -> String {
    let mut records = session.lines().rev().map(|it| serde_json::from_str::<Value>(it).unwrap());
    let leaf = |key: &str| records.clone().find_map(|record| record.get(key).cloned());
    let (id, time) = (format!("{:08x}", prompt.len() + 0xabc00), "2026-03-03T09:00:00.000Z");
    let message = json!({"role": "user", "content": [{"type": "text", "text": prompt}]});
    let record = match agent {
        "claude-code" => json!({"type": "user", "uuid": id, "parentUuid": leaf("uuid"),
            "sessionId": leaf("sessionId"), "timestamp": time, "message": message}),
        "pi" => json!({"type": "message", "id": id, "parentId": leaf("id"), "timestamp": time,
            "message": message}),
        _ => json!({"type": "response_item", "timestamp": time,
            "ordinal": records.next().unwrap()["ordinal"].as_u64().unwrap() + 1,
            "payload": {"type": "message", "role": "user",
                "content": [{"type": "input_text", "text": prompt}]}}),
    };
    format!("{session}{record}\n")
}

fn session(agent: &str) -> (Scratch, String) {
    let text = std::fs::read_to_string(fixture(&format!("sessions/{agent}.jsonl"))).unwrap();
    let scratch = Scratch::new();
    scratch.write("session.jsonl", &text);
    (scratch, text)
}

#[test]
fn a_session_is_restored_and_recalled_before_and_after_it_is_resumed() {
    for (agent, way) in AGENTS.into_iter().flat_map(|agent| WAYS.map(|way| (agent, way))) {
        let (scratch, original) = session(agent);
        let file = compact(&scratch, "session.jsonl", way, "20%");
        assert!(restored(&scratch, &file) == original.as_bytes(), "{agent} {way}");

        scratch.write(&file, resumed(agent, &scratch.read(&file), "And the tests?"));
        let page = run(&scratch, &format!("recall {file} --query shipping_20")).exits(0).stdout;
        assert!(page.starts_with("[turn ") && page.contains("let shipping_20 = cents(52);"));

        // New records keep a fork's id, and their place after the records that were appended.
        let records = |text: &str| -> Vec<Value> {
            let mut records: Vec<Value> = text.lines().map(|it| it.parse().unwrap()).collect();
            assert!(records.iter().filter_map(|it| it["ordinal"].as_u64()).is_sorted());
            for key in ["sessionId", "ordinal"] {
                records.last_mut().unwrap()[key].take();
            }
            records
        };
        let back = String::from_utf8(restored(&scratch, &file)).unwrap();
        assert!(back.starts_with(&original));
        let wanted = resumed(agent, &original, "And the tests?");
        assert_eq!(records(&back).last(), records(&wanted).last(), "{agent} {way}");
    }
}

#[test]
fn a_session_that_the_agent_compacted_since_can_be_searched_but_not_restored() {
    let (scratch, original) = session("codex");
    compact(&scratch, "session.jsonl", "--in-place", "20%");
    let summary = json!({"type": "message", "role": "user",
        "content": [{"type": "input_text", "text": "So far so good."}]});
    let record = json!({"type": "compacted", "timestamp": "2026-03-03T09:00:00.000Z",
        "payload": {"message": "", "replacement_history": [summary]}});
    scratch.write("session.jsonl", format!("{}{record}\n", scratch.read("session.jsonl")));

    let page = run(&scratch, "recall session.jsonl --query shipping_20").exits(0).stdout;
    assert!(page.contains("let shipping_20 = cents(52);"));
    let refusal = run(&scratch, "restore session.jsonl").exits(2);
    let id = &refusal.stderr.split_once("--id ").unwrap().1[..12];
    assert!(refusal.stdout.is_empty());
    assert!(restored(&scratch, &format!("--id {id}")) == original.as_bytes());
}
