//! What is particular to Codex.

use serde_json::json;

use super::*;

fn record(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-03-02T12:00:00.000Z", "type": kind, "payload": payload})
}

#[test]
fn ordinals_keep_rising() {
    for way in WAYS {
        let written = compact(&session("codex"), way, &["--force", "--keep-recent", "6"]);
        let ordinals: Vec<_> =
            resume::records(&written.text).iter().map(|it| number(&it["ordinal"])).collect();
        assert!(ordinals.is_sorted_by(|earlier, later| earlier < later), "{way:?}");
        assert!(
            way == Way::InPlace || ordinals.last() == Some(&(session("codex").lines().count() - 1))
        );
    }
}

#[test]
fn the_newest_developer_instructions_are_never_folded() {
    for way in WAYS {
        let written = compact(&session("codex"), way, &["--target", "1%"]);
        assert!(written.context().says("<collaboration_mode>Build"), "{way:?}");
    }
}

#[test]
fn a_history_that_a_compaction_left_is_edited_and_keeps_its_encrypted_summary() {
    let mut records = resume::records(&session("codex"));
    let items = records.iter().filter(|record| record["type"] == "response_item");
    let mut history: Vec<_> = items.map(|record| record["payload"].clone()).collect();
    history
        .insert(history.len() / 2, json!({"type": "compaction", "encrypted_content": "c2VjcmV0"}));
    let metadata = vec![json!({}); history.len()];
    let payload = json!({"message": "", "replacement_history": history, "replacement_history_metadata": metadata});
    records.push(record("compacted", payload));
    let original = lines(&records);
    for way in WAYS {
        let written = compact(&original, way, &["--force", "--keep-recent", "2"]);
        written.resumes_like(&original);
        let last = resume::records(&written.text)
            .into_iter()
            .rfind(|it| it["type"] == "compacted")
            .unwrap();
        assert!(last.to_string().contains("c2VjcmV0"));
        assert_eq!(last["payload"]["replacement_history_metadata"], Value::Null);
    }
}

#[test]
fn a_compaction_with_no_history_leaves_the_prompts_and_its_summary() {
    let mut records = resume::records(&session("codex"));
    let later = records[4..].to_vec();
    records.push(record("compacted", json!({"message": "Earlier: the totals were fixed."})));
    records.extend(later);
    let written = compact(&lines(&records), Way::InPlace, &["--target", "20%"]);
    assert_eq!(measure(&written.text)["tokens_before"], written.report["tokens_after"]);
    let last =
        resume::records(&written.text).into_iter().rfind(|it| it["type"] == "compacted").unwrap();
    let history = last["payload"]["replacement_history"].as_array().unwrap();
    let opening: Vec<_> =
        history[..4].iter().map(|item| item["content"][0]["text"].as_str().unwrap()).collect();
    assert_eq!((opening[0], opening[2]), (TASK, LATEST_PROMPT));
    assert!(opening[3].starts_with("Earlier: the totals"));
}

#[test]
fn rolled_back_turns_are_not_in_the_context() {
    let rollback = record("event_msg", json!({"type": "thread_rolled_back", "num_turns": 1}));
    let original = session("codex") + &lines(&[rollback]);
    for way in WAYS {
        let written = compact(&original, way, &["--target", "40%"]);
        assert!(!written.resumes_like(&original).says(LATEST_PROMPT));
    }
}

#[test]
fn a_rollout_that_continues_another_file_is_not_appended_to() {
    let mut records = resume::records(&session("codex"));
    records[0]["payload"]["history_base"] = json!({"thread_id": "parent"});
    let written = compact(&lines(&records), Way::InPlace, &["--target", "30%"]);
    assert_eq!(written.text, lines(&records));
    assert!(written.run.exits(2).stderr.contains("use --fork"));
}

#[test]
fn an_append_says_again_what_the_history_has_told_the_model() {
    let record = |kind: &str, payload: Value| json!({"type": kind, "payload": payload});
    let told = [
        record("world_state", json!({"full": true, "state": {"tools": "a"}})),
        record("world_state", json!({"full": false, "state": {"tools": "b"}})),
        record("turn_context", json!({"model": "newest"})),
    ];
    let original = session("codex") + &lines(&told);
    let written = compact(&original, Way::InPlace, &[]);
    let added = resume::records(&written.text[original.len()..]);
    assert_eq!(added[0]["type"], "compacted");
    assert!(added[1..4].iter().zip(&told).all(|(new, old)| new["payload"] == old["payload"]));
}

#[test]
fn counts_inside_an_item_are_text_and_are_not_reset() {
    let item = json!({"type": "novel", "info": {"last_token_usage": {"total_tokens": 14_000}}});
    let original = session("codex") + &lines(&[json!({"type": "response_item", "payload": item})]);
    assert!(compact(&original, Way::Copy, &[]).text.contains(&item.to_string()));
}
