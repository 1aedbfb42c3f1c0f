//! The working state at the end of a block, from any agent's tools or from prose.

use serde_json::json;

use super::{Run, assert_in_order};

const STEPS: &str = "1. Add the cents column.\n2. Backfill it in batches.\n3. Switch the readers.";

fn with_label(state: &[String], label: &str) -> Vec<String> {
    state.iter().filter_map(|line| line.strip_prefix(label)).map(Into::into).collect()
}

#[test]
fn the_plan_in_force_survives_whole_however_it_was_made() {
    let ways: [fn(&mut Run, &str); 3] = [
        |run, plan| _ = run.call("submit_plan", json!({ "plan": plan }), "Approved."),
        |run, plan| _ = run.call("save", json!({ "path": "docs/PLAN.md", "content": plan }), "ok"),
        |run, plan| _ = run.reply(&format!("Here is my plan:\n{plan}")).prompt("Go ahead."),
    ];
    for make in ways {
        let mut run = Run::new();
        make(&mut run, "1. Rewrite it all.\n2. Hope.");
        make(&mut run, STEPS);
        assert_eq!(with_label(&run.long_after().state(), "plan: ")[1..].join("\n"), STEPS);
    }
}

#[test]
fn a_plan_that_was_turned_down_is_not_in_force() {
    let mut run = Run::new();
    run.call("submit_plan", json!({ "plan": STEPS }), "The user rejected the plan.");
    assert!(!run.long_after().block().contains("\nplan: "));
}

#[test]
fn every_open_item_is_told_whether_set_in_one_call_or_one_a_call() {
    let title = |item: usize| format!("Port module {item} to cents");
    let status = |item| ["completed", "completed", "in_progress"].get(item).unwrap_or(&"pending");
    let mut whole = Run::new();
    let items = (0..18).map(|item| json!({ "title": title(item), "status": status(item) }));
    whole.call("set_checklist", json!({ "entries": Vec::from_iter(items) }), "ok");
    let mut single = Run::new();
    for item in 0..18 {
        single.call("task_add", json!({ "title": title(item) }), &format!("Added #{item}"));
    }
    for item in 0..3 {
        single.call("task_set", json!({ "id": item, "status": status(item) }), "ok");
    }
    for mut run in [whole, single] {
        let open = with_label(&run.long_after().state(), "to do: ");
        assert_eq!(open.len(), 16, "{open:?}");
        assert!(open[0].ends_with("Port module 2 to cents (in_progress)"), "{open:?}");
        assert!(open[15].ends_with(&title(17)), "{open:?}");
    }
}

#[test]
fn loaded_instructions_survive_or_else_their_name() {
    let rules = "Keep money in whole cents, and never in a float.\nRound half to even, once, at the \
        end.\nEvery new column needs a backfill script.";
    let mut run = Run::new();
    let state = run.call("load_skill", json!({ "name": "money" }), rules).long_after().state();
    assert_eq!(with_label(&state, "loaded: "), ["money"]);
    assert_eq!(with_label(&state, "rule: ").join("\n"), rules);

    let mut run = Run::new();
    run.shell("cat skills/tax/SKILL.md", &[rules, "\n"].concat().repeat(200));
    assert_eq!(with_label(&run.long_after().state(), "loaded: "), ["skills/tax/SKILL.md"]);
}

#[test]
fn only_what_succeeded_is_a_change_and_a_patch_changes_each_of_its_files() {
    let write = |path: &str| json!({ "path": path, "content": "x = 1" });
    let patch =
        "*** Begin Patch\n*** Update File: a.py\n@@\n+x\n*** Add File: b.py\n+y\n*** End Patch";
    let mut run = Run::new();
    run.call("write", write("refused.py"), "The user declined this edit.");
    run.call("write", write("locked.py"), "Error: permission denied");
    run.shell("sed -i s/a/b/ absent.py", "Exit code: 2\nsed: no such file");
    run.call("apply_patch", json!({ "input": patch }), "Done").shell("echo 1 > c.txt", "");
    let compacted = run.long_after();
    assert_eq!(with_label(&compacted.state(), "changed: "), ["a.py, c.txt, b.py"]);
    assert!(!compacted.block().contains("edited refused.py"));
}

#[test]
fn a_check_is_told_by_its_latest_result_and_says_when_that_is_out_of_date() {
    let mut run = Run::new();
    run.shell("cargo clippy", "Exit code: 1\nerror: unused import");
    run.shell("npm test", "Exit code: 1\n3 failed, 9 passed").shell("echo 1 > fix.js", "");
    run.shell("npm test", "12 passed").shell("git checkout release", "");
    let checked = [
        "`cargo clippy` → exit 1: error: unused import (turn 3); files have changed since",
        "`npm test` → 12 passed (turn 6)",
    ];
    assert_eq!(with_label(&run.long_after().state(), "checked: "), checked);
}

#[test]
fn an_action_on_the_world_is_told_unless_it_failed() {
    let mut run = Run::new();
    run.shell("git commit -m Cents && git push", "main -> main");
    run.call("send_mail", json!({ "to": "ops" }), r#"{"error":"mailbox is full"}"#);
    let done = with_label(&run.long_after().state(), "done: ");
    assert_eq!(done, ["`git commit -m Cents; git push` → main -> main (turn 3)"]);
}

#[test]
fn an_amended_commit_is_told_by_its_last_hash() {
    let mut run = Run::new();
    run.shell("git commit -m Cents", "[main 1a2b3c4] Cents")
        .shell("git commit --amend", "[main 5d6e7f8] Cents");
    let done = with_label(&run.long_after().state(), "done: ");
    assert_eq!(done, ["`git commit --amend` → [main 5d6e7f8] Cents (turn 4)"]);
}

#[test]
fn every_action_on_the_world_is_listed_before_any_output_is_quoted() {
    let mut run = Run::new();
    for seat in 0..14 {
        let booking = json!({ "booking": format!("QX{seat}7K"), "notes": super::log(seat, 12) });
        run.call(
            "cancel_booking",
            json!({ "booking": format!("QX{seat}7K"), "reason": "storm" }),
            &booking.to_string(),
        );
    }
    let done = with_label(&run.filler(80, 8).compact("target = 700").state(), "done: ");
    assert!(
        (0..14).all(|seat| done[seat].starts_with(&format!("cancel_booking(QX{seat}7K"))),
        "{done:?}"
    );
}

#[test]
fn each_file_is_listed_once_as_it_is_now() {
    let write = |path: &str| json!({ "path": path, "content": "x = 1" });
    let patcher = "cat > fix.py << 'EOF'\nopen('rates.py', 'w').write('')\nEOF";
    let mut run = Run::new();
    run.shell("sed -i -e 's/a/b/' -e s/c/d/ tax.py", "").call("write", write("/srv/tax.py"), "ok");
    run.call("write", write("/srv/draft.py"), "ok").shell("rm /srv/draft.py old.py", "");
    run.shell("sed -i s/a/b/ fees.py", "").shell("git mv fees.py dues.py", "");
    run.shell("sed -i s/a/b/ undone.py", "").shell("git checkout -- undone.py", "");
    run.shell(patcher, "").shell("python fix.py", "").shell("git branch --list 'fix/*'", "fix/tax");
    let state = run.long_after().state();
    assert_eq!(with_label(&state, "changed: "), ["rates.py, dues.py, /srv/tax.py, fix.py"]);
    assert_eq!(with_label(&state, "deleted: "), ["old.py"]);
    assert!(with_label(&state, "done: ").is_empty(), "{state:?}");
}

#[test]
fn the_exit_code_is_trusted_and_a_poll_ends_the_command_that_it_asks_about() {
    let printed =
        |status: &str, text: &str| format!("Wall time: 1.0 seconds\n{status}\nOutput:\n{text}");
    let mut run = Run::new();
    run.call(
        "exec_command",
        json!({ "cmd": "cargo test" }),
        &printed("Process running with session ID 41", ""),
    );
    run.call(
        "write_stdin",
        json!({ "session_id": 41 }),
        &printed("Process exited with code 0", "7 passed"),
    );
    let pushed = printed("Process exited with code 0", "error: hook is slow\nmain -> main");
    run.call("exec_command", json!({ "cmd": "git push" }), &pushed);
    let told =
        ["done: `git push` → main -> main (turn 5)", "checked: `cargo test` → 7 passed (turn 4)"];
    assert_eq!(run.long_after().state(), told);
}

#[test]
fn work_in_flight_says_what_it_is_and_where_it_happens() {
    let mut run = Run::new();
    run.shell("cd /srv/review", "")
        .shell("git switch -c cents", "Switched to a new branch 'cents'");
    for (job, id) in [("Check the tax tables", "a41f07c2"), ("Check the fee tables", "b52e18d3")] {
        let started = json!({ "status": "running", "agent_id": id }).to_string();
        run.call("spawn_agent", json!({ "task": job }), &started);
    }
    run.call("wait_agent", json!({ "agent_id": "a41f07c2" }), "The tax tables are right.");
    let running =
        "running: spawn_agent(Check the fee tables) → id b52e18d3 (no end seen since turn 6)";
    let mut state = run.long_after().state();
    state.retain(|line| !line.starts_with("done: "));
    assert_eq!(state, ["folder: /srv/review", "branch: cents", running]);
}

#[test]
fn what_only_looks_like_state_is_not_told() {
    let skill = "Keep money in whole cents.\nRound half to even.\n".repeat(4);
    let sample = r#"{"session_id": "77ab-31", "output": "a line of a fixture"}"#;
    let mut run = Run::new();
    run.shell("cat skills/tax/SKILL.md", &skill).shell("sed -i s/a/b/ skills/tax/SKILL.md", "");
    run.shell("cat skills/tax/SKILL.md", &skill);
    run.shell("cat sample.jsonl", &format!("Exit code: 0\nOutput:\n{sample}"));
    run.shell("touch /srv/gone.py", "")
        .shell("ls /srv/gone.py", "ls: /srv/gone.py: No such file or directory");
    run.shell("gh issue close 7", "! Issue 7 is already closed");
    run.shell("rm -rf dist *.egg-info", "")
        .shell("pip install -e .", "")
        .shell("pip install .", "");
    let told =
        ["read: sample.jsonl", "changed: skills/tax/SKILL.md", "done: `pip install .` (turn 12)"];
    assert_eq!(run.long_after().state(), told);
}

#[test]
fn a_summary_by_another_stage_ends_with_the_same_prompts_and_state() {
    let mut run = Run::new();
    run.shell("echo 1 > rate.txt", "").reply("Written.").prompt("Keep the old rate too.");
    run.filler(3, 5).reply("Kept.").prompt("Now the docs.").filler(80, 8);
    let block = run.compact("target = 1500\nchain = ['outline', 'truncate']").block();
    assert_in_order(
        &block,
        &["]\nKeep the old rate too.\n", "]\nchanged: rate.txt\n[end of block"],
    );
}
