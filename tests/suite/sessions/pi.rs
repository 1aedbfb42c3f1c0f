//! What is particular to pi.

use serde_json::json;

use super::*;

/// The fixture with a compaction before its latest prompt, which keeps from the second prompt on.
fn compacted() -> (Vec<Value>, usize) {
    let mut records = resume::records(&session("pi"));
    let find = |words| records.iter().position(|it| it.to_string().contains(words)).unwrap();
    let (first_kept, at) = (find("Keep the public") + 1, find(LATEST_PROMPT));
    let compaction = json!({"type": "compaction", "id": "c1", "parentId": records[at]["parentId"],
        "summary": "Earlier: the totals were fixed.", "firstKeptEntryId": records[first_kept]["id"]});
    records[at]["parentId"] = "c1".into();
    records.insert(at, compaction);
    (records, first_kept)
}

#[test]
fn a_compaction_whose_first_entry_is_folded_names_the_next_that_is_left() {
    let original = lines(&compacted().0);
    for (way, target) in WAYS.into_iter().flat_map(|way| [(way, "50%"), (way, "10%")]) {
        let written = compact(&original, way, &["--target", target, "--keep-first", "0"]);
        let context = written.resumes_like(&original);
        assert!(context.says("Earlier: the totals") && !context.says(TASK));
    }
}

#[test]
fn version_1_is_copied_with_its_indices_mended_and_never_appended_to() {
    let (mut records, first_kept) = compacted();
    records[0].as_object_mut().unwrap().remove("version");
    for record in records[1..].iter_mut().filter_map(Value::as_object_mut) {
        record.retain(|key, _| key != "id" && key != "parentId");
        if record.remove("firstKeptEntryId").is_some() {
            record.insert("firstKeptEntryIndex".into(), first_kept.into());
        }
    }
    let original = lines(&records);
    let forked = compact(&original, Way::Fork, &["--target", "15%", "--keep-first", "0"]);
    assert!(!forked.resumes_like(&original).says(TASK));
    assert!(!forked.text.contains("parentId"));

    let refused = compact(&original, Way::InPlace, &["--target", "15%"]);
    assert_eq!(refused.text, original);
    assert!(refused.run.exits(2).stderr.contains("version 1 has no ids to append to; use --fork"));
}

#[test]
fn the_content_of_a_context_edit_is_what_is_counted_and_shortened() {
    let mut records = resume::records(&session("pi"));
    let result = records.iter().rfind(|it| it["message"]["role"] == "toolResult").unwrap();
    let content: String = (0..200).map(|line| format!("edited line {line}\n")).collect();
    records.push(
        json!({"type": "context_edit", "id": "e1", "parentId": records.last().unwrap()["id"],
        "targetId": result["id"], "replacement": {"content": content}}),
    );
    let original = lines(&records);
    for way in WAYS {
        let written = compact(&original, way, &["--target", "99%", "--tool-lines", "8"]);
        let context = written.resumes_like(&original);
        assert!(context.says("edited line 199") && !context.says("edited line 100"), "{way:?}");
    }
}

#[test]
fn a_task_with_an_image_follows_an_empty_summary() {
    let mut records = resume::records(&session("pi"));
    let task = records.iter_mut().find(|it| it["message"]["role"] == "user").unwrap();
    task["message"]["content"]
        .as_array_mut()
        .unwrap()
        .push(json!({"type": "image", "data": "AAAA"}));
    let written = compact(&lines(&records), Way::InPlace, &["--target", "40%"]);
    let context = written.resumes_like(&lines(&records));
    assert!(context.says(TASK) && context.0.contains(&resume::Piece::Image));
}

#[test]
fn a_last_entry_with_no_id_is_named() {
    let original = session("pi") + "{\"type\":\"note\"}\n";
    let warning = format!("line {} is last and has no id", original.lines().count());
    assert!(measure(&original)["warnings"].to_string().contains(&warning));
}
