//! Pastes and images in the user role, which must not leave a transcript stuck over its budget.

use serde_json::json;
use tcompact::{CompactionConfig, Engine, Message, Role, Status};

use super::Compacted;
use super::{Run, assert_in_order, compact_row};

fn with_log(before: &str, after: &str) -> String {
    let line = |at| match at {
        700 => "09:700 ERROR pool exhausted\n".to_owned(),
        _ => format!("09:{at:03} INFO request {at} served\n"),
    };
    format!("{before}\n{}{after}", (0..1_500).map(line).collect::<String>())
}

fn warns_of_a_paste(warnings: &[String]) -> bool {
    warnings.iter().any(|warning| warning.starts_with("what was pasted"))
}

#[test]
fn a_paste_in_the_first_prompt_is_thinned_as_a_last_resort_and_never_for_training() {
    let first = with_log("Why does it stall?", "Do not restart the pool.");
    let mut run = Run(Vec::new());
    run.prompt(&first).filler(40, 20);
    assert!(run.compact("target = '85%'").text().contains(&first));

    let compacted = run.compact("target = 3000");
    let kept = ["Why does it stall?", "ERROR pool exhausted", "Do not restart the pool."];
    assert_in_order(&compacted.text(), &kept);
    assert!(warns_of_a_paste(&compacted.report.warnings));

    let config = CompactionConfig::parse("target = 3000\npurpose = 'training'").unwrap();
    let outcome = Engine::new(config).unwrap().compact_messages(run.0).unwrap();
    assert_eq!(outcome.report.status, Status::OverBudget);
    assert!(outcome.output[0].parts()[0].text().starts_with(&first));
}

#[test]
fn a_paste_in_the_last_turns_does_not_leave_a_session_stuck() {
    let mut run = Run::new();
    run.filler(5, 5).reply("They pass.").prompt(&with_log("Now this.", "What broke?"));
    let compacted = run.compact("target = 2000");
    assert!(warns_of_a_paste(&compacted.report.warnings));

    run.0.push(Message::new(Role::Assistant).with_text("That is too long."));
    let compacted = run.prompt("Try again.").compact("target = 2000");
    assert_in_order(&compacted.text(), &["Now this.", " cut]", "What broke?", "Try again."]);
    assert!(!warns_of_a_paste(&compacted.report.warnings), "its loop is over");
}

#[test]
fn old_screenshots_go_in_every_format_and_their_words_and_the_latest_stay() {
    let url = "data:image/png;base64,iVBORw0KGgo=";
    let source = json!({ "type": "base64", "media_type": "image/png", "data": "iVBORw0KGgo=" });
    let kinds = [
        ("messages", "text", json!({ "type": "image_url", "image_url": { "url": url } })),
        ("messages", "text", json!({ "type": "image", "source": source })),
        ("input", "input_text", json!({ "type": "input_image", "image_url": url })),
    ];
    for (key, text, image) in kinds {
        let shown = |page| {
            let words = json!({ "type": text, "text": format!("Page {page} looks wrong.") });
            json!({ "role": "user", "content": [words, image] })
        };
        // An agent's own compaction leaves old prompts in a row like this, before any response.
        let mut messages: Vec<_> = (1..=20).map(shown).collect();
        let reply = json!({ "role": "assistant", "content": "Fixed." });
        messages.extend([reply.clone(), shown(21), reply]);
        let (output, _) = compact_row(&json!({ key: messages }), "target = 5000");
        assert!((1..=21).all(|page| output.contains(&format!("Page {page} looks"))), "{output}");
        assert!((1..=2).contains(&output.matches("iVBOR").count()), "{output}");
        assert_in_order(&output, &["[image removed]", "Page 21"]);
    }
}

#[test]
fn a_summary_of_no_tokens_ends() {
    let compacted = Run::new().filler(40, 8).compact("target = 900\nmax_summary_tokens = 0");
    assert_eq!(compacted.block().lines().count(), 2);
}

#[test]
fn the_messages_of_a_result_have_their_own_sizes() {
    let Compacted { mut messages, report } = Run::new().filler(40, 30).compact("target = 3000");
    assert_eq!(messages.iter().map(Message::tokens).sum::<usize>(), report.tokens_after);
    let edited = messages.remove(0).with_text(" And mind the ledger.");
    assert_eq!(edited.tokens(), 0);
}

#[test]
fn a_percentage_takes_no_paste_that_is_still_unanswered() {
    let pasted: String =
        (0..300).map(|line| format!("2026-03-02 10:00:{line} ERROR shard={line}\n")).collect();
    let compacted =
        Run::new().filler(30, 8).reply("Done.").prompt(&pasted).compact("target = '10%'");
    assert!(compacted.text().contains(&pasted));
}
