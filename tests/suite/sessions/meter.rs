//! `--meter`, and the window that a session records.

use super::*;

#[test]
fn a_meter_target_is_met_by_the_agents_figure() {
    for agent in AGENTS {
        for (meter, most) in [("10k", 10_000), ("50%", 9_000)] {
            let written = compact(&session(agent), Way::Copy, &["--meter", meter]);
            written.resumes_like(&session(agent));
            let after = number(&written.report["agent_tokens_after"]);
            assert!((most / 2..=most).contains(&after), "{agent}, {meter}: {after}");
        }
        assert_eq!(
            compact(&session(agent), Way::Copy, &["--meter", "18k"]).report["status"],
            "unchanged"
        );
    }
}

#[test]
fn a_meter_below_the_fixed_part_is_said_to_be_out_of_reach() {
    let written = compact(&session("codex"), Way::Copy, &["--meter", "100"]);
    let stderr = written.run.exits(1).stderr;
    assert!(stderr.contains("system prompt and tools alone"), "{stderr}");
    assert!(stderr.contains("for --meter 100") && !stderr.contains("a target of"), "{stderr}");
}

#[test]
fn the_window_is_the_one_that_the_session_records() {
    let with_window = |window: usize, flags: &[&str]| {
        let usage = serde_json::json!({"input_tokens": 17_990, "total_tokens": 18_000});
        let info = serde_json::json!({"model_context_window": window, "total_token_usage": usage, "last_token_usage": usage});
        let count = serde_json::json!({"type": "event_msg", "payload": {"type": "token_count", "info": info}});
        let flags = [flags, &["--when=threshold"]].concat();
        compact(&(session("codex") + &lines(&[count])), Way::Copy, &flags).report
    };
    assert_eq!(with_window(19_000, &[])["trigger"], "threshold");
    assert_eq!(with_window(250_000, &[])["trigger"], Value::Null);
    assert_eq!(with_window(19_000, &["--window", "250k"])["trigger"], Value::Null);
}
