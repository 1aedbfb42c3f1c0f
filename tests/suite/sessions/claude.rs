//! What is particular to Claude Code.

use serde_json::json;

use super::*;

fn user(uuid: &str, parent: &Value, text: &str) -> Value {
    json!({"type": "user", "uuid": uuid, "parentUuid": parent, "message": {"role": "user", "content": text}})
}

fn boundary(metadata: Value) -> [Value; 2] {
    let mut summary = user("summary", &"boundary".into(), "Earlier: the totals were fixed.");
    summary["isCompactSummary"] = true.into();
    let boundary = json!({"type": "system", "subtype": "compact_boundary", "uuid": "boundary", "parentUuid": null, "compactMetadata": metadata});
    [boundary, summary]
}

fn size(session: &str) -> usize {
    number(&measure(session)["tokens_before"])
}

#[test]
fn a_parallel_result_and_a_meta_message_count_and_other_branches_do_not() {
    let original = session("claude-code");
    let size_with_more =
        |after: &str| size(&original.replace(after, &format!("{after} and some more words")));
    for counted in ["taxes_30", "Skill notes"] {
        assert!(size_with_more(counted) > size(&original), "{counted}");
    }
    for ignored in ["An abandoned question", "A sub-agent's errand"] {
        assert!(original.contains(ignored));
        assert_eq!(size_with_more(ignored), size(&original), "{ignored}");
    }
}

#[test]
fn every_link_of_a_copy_leads_to_a_record() {
    let written = compact(&session("claude-code"), Way::Copy, &["--force", "--keep-recent", "2"]);
    let records = resume::records(&written.text);
    let keys = ["parentUuid", "leafUuid", "sourceToolAssistantUUID"];
    let links = records.iter().flat_map(|record| keys.map(|key| &record[key]));
    for link in links.filter(|link| link.is_string()) {
        assert!(records.iter().any(|record| record["uuid"] == *link), "{link}");
    }
    assert!(written.context().says("harness: Skill notes"), "a meta message is not a prompt");
}

#[test]
fn an_append_is_a_boundary_a_summary_and_records_with_new_ids() {
    let original = session("claude-code");
    let written = compact(&original, Way::InPlace, &["--target", "30%"]);
    let (old, new) = (resume::records(&original), resume::records(&written.text[original.len()..]));
    assert_eq!(
        (&new[0]["subtype"], &new[0]["parentUuid"]),
        (&"compact_boundary".into(), &Value::Null)
    );
    assert_eq!(new[1]["isCompactSummary"], true);
    assert!(new[1]["message"]["content"].as_str().unwrap().starts_with(TASK));
    assert!(new.iter().any(|record| record["attachment"]["type"] == "queued_command"));
    for record in &new {
        assert!(old.iter().all(|it| it["timestamp"].as_str() < record["timestamp"].as_str()));
        let ids = [&record["uuid"], &record["message"]["id"]];
        assert!(ids.iter().filter_map(|id| id.as_str()).all(|id| !original.contains(id)));
    }
}

#[test]
fn a_native_compaction_hides_all_before_it() {
    let compacted = session("claude-code") + &lines(&boundary(json!({"trigger": "auto"})));
    assert!(size(&compacted) < 20);
    assert_eq!(measure(&compacted)["agent_tokens_before"], Value::Null);
}

#[test]
fn preserved_messages_are_put_back_and_named_again_in_a_copy() {
    let mut records = resume::records(&session("claude-code"));
    let head = records.iter().find(|it| it.to_string().contains("Keep the public")).unwrap();
    let (head, tail) = (&head["uuid"], &records.last().unwrap()["uuid"]);
    let segment =
        json!({"preservedSegment": {"headUuid": head, "anchorUuid": "summary", "tailUuid": tail}});
    records.extend(boundary(segment));
    records.push(user("next", &"summary".into(), "What is left?"));
    let original = lines(&records);
    assert!((1_000..size(&session("claude-code"))).contains(&size(&original)));
    assert_eq!(measure(&original)["agent_tokens_before"], Value::Null);
    for way in WAYS {
        let written = compact(&original, way, &["--target", "20%"]);
        assert_eq!(written.report["tokens_after"], size(&written.text), "{way:?}");
        let context = written.context();
        assert!(context.says("Earlier: the totals") && context.says("The changelog is updated"));
    }
}

#[test]
fn a_sub_agents_file_is_a_transcript_of_its_own() {
    let mut records = resume::records(&session("claude-code"));
    records.retain(|record| record["isSidechain"] == false);
    for record in &mut records {
        (record["isSidechain"], record["agentId"]) = (true.into(), "a1b2c3".into());
    }
    let written = compact(&lines(&records), Way::Fork, &["--target", "30%"]);
    assert!(written.resumes_like(&lines(&records)).says(TASK));
    let last = resume::records(&written.text).pop().unwrap();
    assert_eq!(
        written.report["fork"],
        format!("agent-{}.jsonl", last["agentId"].as_str().unwrap())
    );
    assert_eq!((&last["sessionId"], &*written.run.stdout), (&records[0]["sessionId"], ""));
}

#[test]
fn a_file_of_bookkeeping_is_an_empty_session() {
    let written =
        compact(r#"{"type":"summary","summary":"Totals","leafUuid":"u1"}"#, Way::Copy, &[]);
    assert_eq!((written.run.code, &written.report["format"]), (0, &"claude-code".into()));
}
