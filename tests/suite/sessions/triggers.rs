//! The agent's own figure, and its record of an overflow.

use serde_json::json;

use super::*;

/// The fixture, then a prompt that was refused as too long, and another prompt.
pub fn overflowed(agent: &str) -> String {
    let time = "2026-03-02T12:00:00.000Z";
    let last = resume::records(&session(agent)).pop().unwrap();
    let prompt = |text| json!({"role": "user", "content": [{"type": "text", "text": text}]});
    let item = |text| json!({"type": "message", "role": "user", "content": [{"type": "input_text", "text": text}]});
    let mut added = match agent {
        "claude-code" => vec![
            json!({"type": "user", "uuid": "o1", "parentUuid": last["uuid"], "message": prompt("Go on.")}),
            json!({"type": "assistant", "uuid": "o2", "parentUuid": "o1", "isApiErrorMessage": true,
                "message": {"id": "e", "model": "<synthetic>", "content": [{"type": "text", "text": "Prompt is too long"}]}}),
            json!({"type": "user", "uuid": "o3", "parentUuid": "o2", "message": prompt("Hello?")}),
        ],
        "codex" => vec![
            json!({"type": "response_item", "payload": item("Go on.")}),
            json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"model_context_window": 9000,
                "total_token_usage": {"input_tokens": 0, "total_tokens": 9000}, "last_token_usage": {"total_tokens": 1}}}}),
            json!({"type": "event_msg", "payload": {"type": "task_complete", "error": {"codex_error_info": "context_window_exceeded"}}}),
            json!({"type": "response_item", "payload": item("Hello?")}),
        ],
        _ => vec![
            json!({"type": "message", "id": "o1", "parentId": last["id"], "message": prompt("Go on.")}),
            json!({"type": "message", "id": "o2", "parentId": "o1", "message": {"role": "assistant", "content": [],
                "stopReason": "error", "errorMessage": "400: context_length_exceeded"}}),
            json!({"type": "context_edit", "id": "o3", "parentId": "o2", "targetId": "o2", "replacement": null}),
            json!({"type": "message", "id": "o4", "parentId": "o3", "message": prompt("Hello?")}),
        ],
    };
    added.iter_mut().for_each(|record| record["timestamp"] = time.into());
    session(agent) + &lines(&added)
}

#[test]
fn an_overflow_halves_a_session_once_whatever_our_count_says() {
    for (agent, way) in AGENTS.into_iter().flat_map(|agent| WAYS.map(|way| (agent, way))) {
        let original = overflowed(agent);
        let written = compact(&original, way, &["--window", "1m"]);
        assert!(written.resumes_like(&original).says("Hello?"));
        assert_eq!(written.report["trigger"], "overflow");
        assert!(
            number(&written.report["tokens_after"]) * 2 <= number(&written.report["tokens_before"])
        );
        let again = compact(&written.text, way, &["--window", "1m"]);
        assert_eq!(again.report["trigger"], Value::Null, "{agent}, {way:?}");
    }
}

#[test]
fn an_overflow_does_not_fire_after_a_response_or_when_it_is_not_named() {
    for agent in AGENTS {
        let left_out =
            compact(&overflowed(agent), Way::Copy, &["--when", "threshold", "--window", "1m"]);
        assert_eq!(left_out.report["trigger"], Value::Null);

        let message = json!({"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Here."}]});
        let response = match agent {
            "claude-code" => {
                json!({"type": "assistant", "uuid": "r", "parentUuid": "o3", "message": message})
            }
            "codex" => json!({"type": "response_item", "payload": message}),
            _ => json!({"type": "message", "id": "r", "parentId": "o4", "message": message}),
        };
        let recovered = overflowed(agent) + &lines(&[response]);
        assert_eq!(
            compact(&recovered, Way::Copy, &["--window", "1m"]).report["trigger"],
            Value::Null
        );
    }
}

#[test]
fn the_window_is_as_full_as_the_agent_says_and_the_target_is_scaled_to_match() {
    for agent in AGENTS {
        let original = session(agent);
        let flags = ["--window", "20k", "--reserve", "0"];
        let written = compact(&original, Way::Copy, &flags);
        written.resumes_like(&original);
        let ours = number(&written.report["tokens_before"]);
        assert!(ours < 10_000, "our count alone would not fire");
        assert_eq!(written.report["trigger"], "threshold");
        assert_eq!(written.report["agent_tokens_before"], 18_000);
        assert_eq!(written.report["target_tokens"], 10_000 * ours / 18_000);
        assert!(number(&written.report["agent_tokens_after"]) < 12_000);
        assert!(written.run.stderr.contains("by the agent's count: 18,000 -> about"));
        assert_eq!(compact(&written.text, Way::Copy, &flags).text, written.text);
    }
}

#[test]
fn a_target_that_only_our_count_meets_suggests_the_meter() {
    let written = compact(&session("codex"), Way::Copy, &["--target", "10k"]);
    assert_eq!(written.report["status"], "unchanged");
    assert!(written.run.stderr.contains("use --meter 10000"), "{}", written.run.stderr);
    assert!(
        !compact(&session("codex"), Way::Copy, &["--target", "18k"])
            .run
            .stderr
            .contains("use --meter")
    );
}
