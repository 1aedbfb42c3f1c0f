//! Compacting what was compacted before.

use serde_json::json;
use tcompact::{CompactionConfig, Engine};

use super::{Run, assert_in_order, log, words};

#[test]
fn a_finding_a_prompt_and_a_change_do_not_wear_away() {
    let finding = "said: The totals drift because each line is rounded before the sum.";
    let mut run = Run::new();
    run.shell("echo 2 > places.txt", "").reply(&finding[6..]).prompt("Leave the ledger alone.");
    for round in 0..5 {
        run.filler(3, 5).reply("That part is done.").prompt(&format!("Now part {round}."));
        let compacted = run.long_after();
        assert_in_order(&compacted.text(), &[finding, "]\nLeave the ledger alone.\n"]);
        assert!(compacted.state().contains(&"changed: places.txt".to_owned()), "round {round}");
        run = Run(compacted.messages);
    }
}

#[test]
fn the_newest_state_is_last_and_has_no_finished_item() {
    let list = |first: &str| {
        let item = |text: &str, status: &str| json!({ "content": text, "status": status });
        json!({ "todos": [item("Fix the rounding", first), item("Write the notes", "pending")] })
    };
    let mut run = Run(Run::new().call("todo", list("pending"), "ok").long_after().messages);
    let compacted = run.call("todo", list("completed"), "ok").long_after();
    assert_eq!(compacted.state(), ["to do: Write the notes"]);
    assert!(!compacted.text().contains("to do: Fix the rounding"), "{}", compacted.text());
}

#[test]
fn a_digest_with_headings_is_material_too() {
    let digest = format!(
        "[tcompact:v1 block b1: turns 3-40 folded, 9000 tokens]\n\
         Files changed (+ marks a line that was written):\n\
         - src/tax.py (turn 9)\n + RATE_IN_BASIS_POINTS = 1900\n\
         Calls made:\n{}\
         The assistant said:\n- The rate was stored as a float, which caused the drift.\n\
         Still open at the end of these turns:\n- turn 30, to do: Backfill; Announce\n\
         [ids] task_77c1\n[past prompt, turn 12]\nNever round twice.\n[end of block b1]",
        log(1, 90).lines().map(|line| format!("- `echo {line}`\n")).collect::<String>()
    );
    let compacted = Run::new().prompt(&digest).long_after();
    assert!(!compacted.text().contains("block b1"));
    let kept = ["task_77c1", "which caused the drift.", "]\nNever round twice.\n"];
    assert!(kept.iter().all(|it| compacted.block().contains(it)), "{}", compacted.block());
    assert_eq!(compacted.state(), ["changed: src/tax.py", "to do: Backfill", "to do: Announce"]);
}

#[test]
fn a_chat_that_is_compacted_after_every_turn_goes_on_for_ever() {
    let config = CompactionConfig::parse("target = 1000").unwrap();
    let engine = Engine::new(config).unwrap();
    let mut chat = Run(Vec::new());
    for round in 0..80 {
        chat.prompt(&format!("Question {round}: {}?", words(round, 60))).reply(&log(round, 14));
        let outcome = engine.compact_messages(chat.0).unwrap();
        assert!(outcome.report.tokens_after <= 1_000, "round {round}: {:?}", outcome.report);
        chat = Run(outcome.output);
    }
    assert!(chat.0[0].parts()[0].text().starts_with("Question 0: "));
}

#[test]
fn what_a_block_says_of_itself_is_never_material() {
    let mut run = Run::new();
    for round in 0..4 {
        run.reply(&format!("Shelf {round} holds 40 crates.")).prompt("Go on.");
        let compacted = run.long_after();
        let text = compacted.text();
        assert_eq!(
            text.matches("A record of earlier turns").count(),
            text.matches("[tcompact:v1").count()
        );
        assert!(!text.contains("summary:"), "{text}");
        run = Run(compacted.messages);
    }
}
