//! Broken files: each gets a warning that names the line, and loses nothing.

use super::*;

const LINKED: [(&str, &str, &str); 2] =
    [("claude-code", "uuid", "parentUuid"), ("pi", "id", "parentId")];

#[track_caller]
fn warns(written: &Written, line: usize, words: &str) {
    let warning = format!("line {line} {words}");
    assert!(written.run.stderr.contains(&warning), "{warning}: {}", written.run.stderr);
    assert!(written.report["warnings"].to_string().contains(&warning));
}

/// Gives the second prompt another parent, and asserts that all before it keeps its bytes.
fn breaks_a_link(parent: impl Fn(&[Value], &str) -> Value, words: &str) {
    for (agent, id_key, parent_key) in LINKED {
        let mut records = resume::records(&session(agent));
        let at = records.iter().position(|it| it.to_string().contains("Keep the public")).unwrap();
        records[at][parent_key] = parent(&records, id_key);
        let original = lines(&records);
        for way in [Way::Copy, Way::InPlace] {
            let written = compact(&original, way, &["--target", "40%"]);
            warns(&written, at + 1, words);
            assert!(written.resumes_like(&original).says("Keep the public"));
            assert!(written.text.starts_with(&lines(&records[..at])), "{agent}, {way:?}");
        }
    }
}

#[test]
fn a_dangling_parent() {
    breaks_a_link(|_, _| "gone".into(), "names a parent that is not in the file");
}

#[test]
fn a_cycle() {
    breaks_a_link(|records, id| records.last().unwrap()[id].clone(), "closes a cycle");
}

#[test]
fn two_records_on_one_line_are_read_and_get_a_line_each() {
    for (agent, way) in AGENTS.into_iter().flat_map(|agent| WAYS.map(|way| (agent, way))) {
        let whole = session(agent);
        let (at, _) = whole.match_indices('\n').nth_back(4).unwrap();
        let glued = [&whole[..at], &whole[at + 1..]].concat();
        let written = compact(&glued, way, &["--target", "40%"]);
        warns(&written, whole.lines().count() - 4, "holds 2 records");
        assert_eq!(written.report["tokens_before"], measure(&whole)["tokens_before"]);
        assert!(written.resumes_like(&whole).says(TASK));
    }
}

#[test]
fn a_torn_last_line_keeps_its_bytes() {
    for (agent, way) in AGENTS.into_iter().flat_map(|agent| WAYS.map(|way| (agent, way))) {
        let torn = r#"{"type":"message","text":"half of a rec"#;
        let original = session(agent) + torn;
        let written = compact(&original, way, &["--target", "40%"]);
        warns(&written, original.lines().count(), "is not a whole record");
        assert!(written.resumes_like(&original).says(TASK));
        assert!(written.text.lines().any(|line| line == torn));
    }
}

#[test]
fn a_session_with_any_one_record_missing_or_repeated_has_the_reported_size() {
    let mut config = tcompact::CompactionConfig::default();
    config.target = Some(tcompact::Target::Percent(30.0));
    let engine = tcompact::Engine::new(config).unwrap();
    for agent in AGENTS {
        let records = resume::records(&session(agent));
        for at in 1..records.len() {
            let missing = [&records[..at], &records[at + 1..]].concat();
            let repeated = [&records[..=at], &records[at..]].concat();
            for damaged in [missing, repeated] {
                let first = engine.compact(lines(&damaged).as_bytes()).unwrap();
                let second = engine.compact(&first.output).unwrap();
                assert_eq!(second.report.tokens_before, first.report.tokens_after, "{agent}:{at}");
            }
        }
    }
}

#[test]
fn a_result_that_would_read_as_another_conversation_is_not_written() {
    let records = resume::records(&session("claude-code"));
    let numbered = |number: usize| {
        let has_id = |it: &&Value| {
            it["uuid"].as_str().is_some_and(|id| id.ends_with(&format!("00{number:02}")))
        };
        records.iter().find(has_id).unwrap().clone()
    };
    // Out of order, so that the first is off the branch until the thinking after it goes.
    let mut damaged = [14, 8, 10, 11, 12, 13, 6, 7].map(numbered);
    damaged[1]["parentUuid"] = damaged[7]["uuid"].clone();
    damaged[2]["parentUuid"] = damaged[1]["uuid"].clone();
    damaged[5]["parentUuid"] = "gone".into();
    let written = compact(&lines(&damaged), Way::Copy, &["--target", "400"]);
    assert_eq!((written.run.code, &written.text), (1, &lines(&damaged)), "{}", written.run.stderr);
    assert!(written.run.stderr.contains("would make the result read as another conversation"));
}

#[test]
fn a_result_that_would_start_with_a_broken_line_is_not_written() {
    let record = |number: usize| {
        let (role, text) = [("assistant", "Noted. ".repeat(200)), ("user", "Go on.".to_owned())]
            [number % 2]
            .clone();
        let parent = number.checked_sub(1).map(|parent| format!("u{parent}"));
        serde_json::json!({"type": role, "uuid": format!("u{number}"), "parentUuid": parent,
            "sessionId": "s", "message": {"role": role, "content": text}})
    };
    let session = lines(&[0, 1, 2].map(record)).replacen('\n', "\n{\"torn\n", 1);
    let config = crate::script::config("target = 300\nterminal_min_recent = 1");
    let outcome = tcompact::Engine::new(config).unwrap().compact(session.as_bytes()).unwrap();
    assert_eq!(outcome.report.status, tcompact::Status::Failed);
    assert!(outcome.output == session.as_bytes());
}

#[test]
fn sessions_that_were_joined_are_not_converted_as_one() {
    let scratch = Scratch::new();
    for agent in AGENTS {
        let first = session(agent);
        let id = measure(&first)["id"].as_str().unwrap().to_owned();
        let second = first
            .replace(&id, "another")
            .replace("uuid\":\"", "uuid\":\"b")
            .replace("Uuid\":\"", "Uuid\":\"b");
        scratch.write("both.jsonl", [&*first, &second].concat());
        let error = scratch.run(&["compact", "both.jsonl", "--to=openai"]).exits(2).stderr;
        assert!(error.contains("another session starts here"), "{error}");
        assert!(scratch.run(&["check", "both.jsonl"]).stderr.contains("starts another session"));
    }
}

#[test]
fn counts_that_were_saved_as_strings_are_read_and_reset() {
    let counts =
        regex::Regex::new(r#"("(?:\w+_tokens|input|output|cacheRead|totalTokens)":)(\d+)"#)
            .unwrap();
    for agent in AGENTS {
        let quoted = counts.replace_all(&session(agent), "$1\"$2\"").into_owned();
        let size = |session: &str| measure(session)["agent_tokens_before"].as_u64();
        assert!(quoted != session(agent) && size(&quoted) == size(&session(agent)));
        assert_eq!(size(&compact(&quoted, Way::Copy, &[]).text), None);
    }
}
