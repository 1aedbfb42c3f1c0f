//! Compacting what was compacted before.

use serde_json::json;

use super::{Run, assert_in_order, log};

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
