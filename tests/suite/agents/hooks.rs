//! What `hook` answers to each agent's event.

use super::*;
use crate::sessions::built::opencode_messages;

const TASK: &str = "The invoice totals are off by a cent.";

fn hook(scratch: &Scratch, agent: &str, event: &Value) -> Run {
    call(scratch, &[agent], event)
}

fn answer(scratch: &Scratch, agent: &str, event: &Value) -> Value {
    serde_json::from_str(&hook(scratch, agent, event).exits(0).stdout).unwrap()
}

#[test]
fn after_a_compaction_the_instructions_come_back_within_the_limit() {
    for agent in ["claude-code", "codex"] {
        let scratch = Scratch::new();
        scratch.write("s.jsonl", session(agent));
        let event = |source, id| {
            json!({"session_id": id, "transcript_path": scratch.path("s.jsonl"),
            "cwd": "/repo/ledger", "hook_event_name": "SessionStart", "source": source})
        };
        let output = &answer(&scratch, agent, &event("compact", "5e55"))["hookSpecificOutput"];
        assert_eq!(output["hookEventName"], "SessionStart");
        let text = output["additionalContext"].as_str().unwrap();
        for kept in [TASK, "Now add a changelog entry.", "tcompact recall --session 5e55"] {
            assert!(text.contains(kept) && text.len() < 10_000, "{kept}: {text}");
        }
        assert_eq!(hook(&scratch, agent, &event("startup", "5e55")).exits(0).stdout, "");
        assert!(
            !hook(&scratch, agent, &event("compact", "a; touch b"))
                .exits(0)
                .stdout
                .contains("touch")
        );
    }
}

#[test]
fn a_hook_that_fails_says_nothing_and_does_not_stop_the_agent() {
    let missing = json!({"session_id": "a", "transcript_path": "none", "source": "compact"});
    for agent in ["claude-code", "codex", "pi", "opencode"] {
        for event in [&missing, &json!("no event")] {
            assert_eq!(hook(&Scratch::new(), agent, event).exits(1).stdout, "");
        }
    }
}

#[test]
fn pi_gets_a_summary_of_all_before_the_entry_that_it_keeps() {
    let entries = records(&session("pi"));
    let kept = &entries[entries.len() - 2]["id"];
    let event = json!({"header": entries[0], "entries": entries[1..], "firstKeptEntryId": kept, "tokensBefore": 18_000, "window": 20_000});
    let compaction = &answer(&Scratch::new(), "pi", &event)["compaction"];
    assert_eq!(
        (&compaction["firstKeptEntryId"], &compaction["tokensBefore"]),
        (kept, &json!(18_000))
    );
    let summary = compaction["summary"].as_str().unwrap();
    assert!(summary.contains(TASK) && summary.contains("recall --session 5e551000"), "{summary}");
    assert!(!summary.contains("discounts_30"));
}

#[test]
fn opencode_sends_the_same_start_until_it_is_full_again_and_can_recall_the_rest() {
    let (scratch, mut messages) = (Scratch::new(), opencode_messages(12));
    let event = |messages: &[Value], context: usize| json!({"messages": messages, "limit": {"context": context, "output": 1000}});
    assert_eq!(hook(&scratch, "opencode", &event(&messages, 1_000_000)).exits(0).stdout, "");
    let first = answer(&scratch, "opencode", &event(&messages, 14_000));
    assert!(first.to_string().len() * 2 < json!(messages).to_string().len());
    assert!(first.to_string().contains(TASK));

    let known = messages.len();
    messages.extend(opencode_messages(13).into_iter().skip(known).take(1));
    let expected = [first.as_array().unwrap(), &messages[known..]].concat();
    assert_eq!(answer(&scratch, "opencode", &event(&messages, 14_000)), json!(expected));
    assert!(
        scratch
            .run(&["recall", "--session", "ses_ledger", "--query=part4_20"])
            .exits(0)
            .stdout
            .contains("part4_20")
    );
    // A revert takes back messages that the plan stands for.
    assert_eq!(hook(&scratch, "opencode", &event(&messages[..3], 14_000)).exits(0).stdout, "");
}

#[test]
fn a_sub_agent_gets_its_own_record_or_nothing() {
    let own_task = "Only count the invoices.";
    let mut own = String::new();
    for mut record in records(&session("claude-code").replace(TASK, own_task)) {
        record["isSidechain"] = json!(true);
        record["agentId"] = json!("a1b2");
        own += &format!("{record}\n");
    }
    for place in ["s/subagents", "s/subagents/workflows/w1", "."] {
        let scratch = Scratch::new();
        scratch.write("s.jsonl", session("claude-code"));
        scratch.write(&format!("{place}/agent-a1b2.jsonl"), &own);
        let event = |id: &str| json!({"session_id": "s", "transcript_path": scratch.path("s.jsonl"), "source": "compact", "agent_id": id});
        let text = hook(&scratch, "claude-code", &event("a1b2")).exits(0).stdout;
        assert!(text.contains(own_task) && text.contains("recall --session a1b2"), "{text}");
        assert!(!text.contains(TASK), "{text}");
        for (agent, id) in [("claude-code", "c3d4"), ("claude-code", "/../../s"), ("codex", "c3d4")]
        {
            assert_eq!(hook(&scratch, agent, &event(id)).exits(0).stdout, "");
        }
    }
}

#[test]
fn opencode_is_told_once_how_to_recall_and_its_copies_go_with_the_install() {
    let scratch = Scratch::new();
    scratch.run(&["install", "opencode"]).exits(0);
    let mut sent = String::new();
    for turns in [12, 24, 36, 48, 60] {
        let event = json!({"messages": opencode_messages(turns), "limit": {"context": 14_000, "output": 1000}});
        sent = answer(&scratch, "opencode", &event).to_string();
        assert_eq!(sent.matches("call the tool recall").count(), 1, "{sent}");
        assert!(sent.matches("[state at turn").count() <= 1, "{sent}");
    }
    assert!(sent.contains("[state at turn"), "{sent}");
    let recall = |id: &str| {
        let event = json!({"session_id": id, "arguments": {"query": "part4_20", "turn": ""}});
        call(&scratch, &["opencode", "--recall"], &event).exits(0).stdout
    };
    assert!(recall("ses_ledger").contains("part4_20"));
    assert!(recall("../opencode/ses_ledger").contains("nothing to recall"));

    let copies = scratch.path("home/.local/state/tcompact/opencode");
    scratch.run(&["uninstall", "opencode", "--dry-run"]).exits(0);
    assert!(copies.exists());
    assert!(
        scratch.run(&["uninstall", "opencode"]).exits(0).stdout.contains("copies of conversations")
    );
    assert!(!copies.exists());
}

#[test]
fn the_arguments_of_the_recall_tool_are_data_and_name_no_session() {
    let scratch = Scratch::new();
    scratch.write("s.jsonl", session("claude-code"));
    scratch.write("other.jsonl", session("claude-code").replace("discounts_30", "rebates_30"));
    scratch.write("agent-a1.jsonl", scratch.read("other.jsonl"));
    scratch.write("s/subagents/agent-b2.jsonl", scratch.read("other.jsonl"));
    for file in ["s.jsonl", "s/subagents/agent-b2.jsonl"] {
        scratch.run(&["compact", file, "--in-place", "--force", "--keep-recent=2"]).exits(0);
    }
    let recall = |agent_id: Option<&str>, arguments: Value| {
        let event =
            json!({"transcript_path": "s.jsonl", "agent_id": agent_id, "arguments": arguments});
        call(&scratch, &["claude-code", "--recall"], &event).exits(0).stdout
    };
    assert!(
        recall(None, json!({"query": "--help $(touch x) discounts_30"})).contains("discounts_30")
    );
    assert!(!scratch.path("x").exists());
    assert!(recall(None, json!({"turn": 4, "role": "tool"})).starts_with("[turn 4, tool"));
    assert!(recall(None, json!({})).contains("Give a query"));
    assert!(recall(None, json!({"turn": "soon"})).contains("names no turns"));

    let elsewhere =
        json!({"query": "rebates_30", "transcript_path": "other.jsonl", "agent_id": "b2"});
    for agent_id in [None, Some("a1"), Some("../../other")] {
        assert!(!recall(agent_id, elsewhere.clone()).contains("rebates_30"));
    }
    assert!(recall(Some("b2"), elsewhere).contains("rebates_30"));
}
