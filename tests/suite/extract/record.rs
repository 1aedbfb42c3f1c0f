//! The block as a record of what was asked, found and done.

use serde_json::json;
use tcompact::{Message, PartKind, Role};

use super::{Run, assert_in_order, log, words};

#[test]
fn a_record_runs_oldest_first_and_says_whose_words_each_line_holds() {
    let (old, new) = ("total = round(subtotal * rate, 1)", "total = round(subtotal * rate, 2)");
    let mut run = Run::new();
    run.call("write", json!({ "path": "invoice.py", "content": format!("{old}\n") }), "ok");
    run.shell("pytest -q", &format!("Exit code: 1\n{}KeyError: 'currency'\n", log(2, 200)));
    run.reply("The test fails because refunds have no currency.").prompt("Never touch the ledger.");
    run.call("edit", json!({ "path": "invoice.py", "old_string": old, "new_string": new }), "ok");
    run.shell("queue submit", "Started task_9f31c in the background");
    run.reply("Totals now have two decimals.").prompt("Go on.");
    let block = run.filler(10, 1).compact("").block();

    let record = [
        "did: `pytest -q` → exit 1: KeyError: 'currency'\n",
        "said: The test fails because refunds have no currency.\n",
        "[past prompt, turn 6]\nNever touch the ledger.\n",
        &format!("did: edited invoice.py\nwrote: {new}\n"),
        "said: Totals now have two decimals.\n",
        "[state at turn 8; it replaces any earlier state]\nchanged: invoice.py\n",
        "running: `queue submit` → id task_9f31c (no end seen since turn 7)\n",
    ];
    assert_in_order(&block, &record);
    assert!(!block.contains(old), "a line that was replaced is told as written: {block}");
}

#[test]
fn a_finding_outlives_the_listings_around_it_in_any_language() {
    let findings = [
        "The totals drift because each line is rounded before the sum.",
        "Die Summen weichen ab, weil jede Zeile vor dem Addieren gerundet wird.",
        "合计有偏差，因为每一行在求和之前都先做了四舍五入。",
    ];
    for finding in findings {
        let mut run = Run::new();
        for folder in 0..60 {
            let files = (0..40).map(|file| format!("src/part_{folder}/file_{file}.py\n"));
            run.shell(&format!("ls src/part_{folder}"), &files.collect::<String>());
            if folder == 8 {
                run.reply(finding).prompt("Go on with the listing.");
            }
        }
        let block = run.compact("target = '8%'").block();
        assert!(block.contains(&format!("said: {finding}")), "{block}");
    }
}

#[test]
fn a_short_answer_keeps_the_question_and_the_options_that_it_names() {
    let offer = "I see three ways.\n1. Round per line.\n2. Round the sum.\n3. Use cents.\nWhich shall I do?";
    let mut run = Run::new();
    run.reply(&format!("{}{offer}", log(1, 60))).prompt("do 2 and 3");
    run.filler(3, 5).reply("Both are in.").prompt("Now the docs.");
    let pieces = ["2. Round the sum.", "3. Use cents.", "Which shall I do?", "]\ndo 2 and 3\n"];
    assert_in_order(&run.long_after().block(), &pieces);
}

#[test]
fn every_request_that_is_quoted_stands_with_what_came_of_it() {
    let mut run = Run::new();
    for order in 1..=6 {
        run.reply("Anything else?").prompt(&format!("Refund order {order}."));
        run.call("issue_refund", json!({ "order": order }), &format!("refund R{order} is paid"));
        run.filler(4, 20).shell("true", "").reply(&format!("Order {order} is refunded."));
        run.prompt("Thanks, check the queue.").filler(2, 20);
    }
    let compacted = run.long_after();
    for order in 1..=6 {
        let told = [format!("Refund order {order}."), format!("Order {order} is refunded.")];
        assert_in_order(&compacted.block(), &[&told[0], &told[1]]);
        let deed = format!("done: issue_refund(order={order}) → refund R{order} is paid");
        assert!(compacted.state().iter().any(|line| line.starts_with(&deed)), "{deed}");
    }
}

#[test]
fn the_latest_request_is_followed_by_the_block_that_tells_it_was_carried_out() {
    let mut run = Run::new();
    run.filler(20, 8).reply("Halfway there.").prompt("Drop the staging database too.");
    let compacted = run.shell("dropdb staging", "DROP DATABASE").long_after();
    let pieces = ["Drop the staging database too.", "[tcompact:v1", "done: `dropdb staging`"];
    assert_in_order(&compacted.text(), &pieces);
}

#[test]
fn a_reply_stands_below_the_question_that_it_answers() {
    let mut run = Run::new();
    run.filler(20, 8).reply("Shall I drop the staging database too?").prompt("yes");
    let compacted = run.shell("dropdb staging", "DROP DATABASE").long_after();
    let pieces =
        ["staging database too?", "[end of block b1]", "\nyes\n", "done: `dropdb staging`"];
    assert_in_order(&compacted.text(), &pieces);
}

#[test]
fn a_long_reply_does_not_stay_only_to_stand_between_two_prompts() {
    let mut run = Run(Vec::new());
    run.prompt("Hello, I have a problem.").reply("Which account?").prompt("It is account K-2210.");
    run.filler(10, 8).reply(&log(1, 30)).prompt("Close it.").filler(30, 8);
    let text = run.compact("target = 620").text();
    assert_in_order(&text, &["Hello, I have a problem.", "It is account K-2210.", "Close it."]);
}

#[test]
fn prose_keeps_its_lines_and_an_announcement_is_not_kept_alone() {
    let advice = "My recommendation:\n1. Store `cents` as an integer.\n2. Round once, in `settle`.\n\
        3. Backfill the 412 old invoices.";
    let mut run = Run::new();
    run.reply(&format!("Let me look at the ledger first.\n{advice}")).prompt("Now the docs.");
    let block = run.filler(3, 5).reply("Written.").prompt("Thanks.").long_after().block();
    assert!(block.contains(&advice.replace('\n', "\n ")) && !block.contains("Let me"), "{block}");
}

#[test]
fn a_folder_that_every_path_shares_is_said_once() {
    let mut run = Run::new();
    for name in ["tax", "fees", "totals"] {
        run.call(
            "write",
            json!({ "path": format!("/srv/shop/billing/{name}.py"), "content": "x" }),
            "ok",
        );
    }
    let block = run.long_after().block();
    assert_eq!(block.matches("/srv/shop").count(), 1, "{block}");
    assert_in_order(&block, &["[folder] …/ stands for /srv/shop/billing/\n", "…/fees.py"]);
}

#[test]
fn a_short_edit_is_told_with_what_it_replaced_and_a_failed_check_with_its_cause() {
    let edit = json!({ "path": "tax.py", "old_string": "RATE = legacy_rate(0.19)", "new_string": "RATE = 1900" });
    let failure = "FAILED test_tax.py::test_reduced - assert 700 == 1900\n";
    let mut run = Run::new();
    run.call("edit", edit, "ok")
        .shell("pytest 2>&1 | tail -50", &format!("{failure}{}1 failed, 8 passed", log(1, 40)));
    let told = [
        "did: edited tax.py\nwrote: RATE = 1900\nremoved: RATE = legacy_rate(0.19)\n",
        "`pytest` → FAILED test_tax.py::test_reduced - assert 700 == 1900 … 1 failed, 8 passed",
    ];
    assert_in_order(&run.long_after().block(), &told);
}

#[test]
fn a_block_adapts_to_the_target_unless_its_size_is_set() {
    let mut run = Run::new();
    for step in 0..400 {
        let finding = format!("Shard {step} is slow because of {}.", words(step, 5));
        let call = Message::new(Role::Assistant).with_text(finding);
        run.0.push(call.with_call("c", "bash", json!({ "command": log(step, 4) }).to_string()));
        run.0.push(Message::new(Role::Tool).with_result("c", "ok"));
    }
    let counter = tcompact::load_counter("o200k_base").unwrap();
    let size = |settings| counter.count(&run.compact(settings).block());
    assert!(size("target = 9000") > 4_000);
    assert!((400..=600).contains(&size("target = 9000\nmax_summary_tokens = 600")));
}

#[test]
fn a_chat_too_long_to_quote_keeps_what_each_side_told_of_itself() {
    let facts =
        ["My sister Ingrid moved to Tromsø last March.", "I adopted a greyhound on Tuesday."];
    let mut chat = Run(Vec::new());
    for day in 0..200 {
        let told = |side: usize| {
            let fact = if day == 30 + 40 * side { facts[side] } else { "" };
            format!("So {}. {fact} And {}.", words(day * 2 + side, 14), words(day + 999, 14))
        };
        chat.prompt(&told(0)).reply(&told(1));
    }
    let block = chat.compact("target = '10%'").block();
    let line_of = |fact: &str| block.lines().find(|line| line.contains(fact)).unwrap_or("");
    assert!(line_of(facts[0]).starts_with("user: "), "{block}");
    assert!(line_of(facts[1]).starts_with("said: "), "{block}");
}

#[test]
fn a_name_that_a_kept_call_uses_stays_introduced_and_other_stages_report_its_loss() {
    let mut run = Run::new();
    run.shell("ls -R", &format!("{}/srv/billing/tax_rules.py\n{}", log(1, 90), log(2, 90)))
        .filler(80, 5);
    run.shell("cat billing/tax_rules.py", "RATE = 0.2");

    let extracted = run.compact("target = 1500\npurpose = 'training'");
    assert!(extracted.block().contains("billing/tax_rules.py"), "{}", extracted.block());
    assert_eq!(extracted.report.ungrounded, 0);
    assert_eq!(run.compact("target = 1500\nchain = ['truncate']").report.ungrounded, 1);
}

#[test]
fn a_chat_keeps_every_prompt_and_the_gist_of_old_answers() {
    let mut chat = Run(Vec::new());
    for day in 1..=40 {
        chat.0.push(Message::new(Role::User).with_text(format!("第{day}天去哪里？")));
        let answer = format!("第{day}天建议去参观当地的博物馆，然后在河边散步。\n{}", log(day, 20));
        chat.0.push(Message::new(Role::Assistant).with_text(answer));
    }
    let compacted = chat.compact("target = '50%'");
    let text = compacted.texts(PartKind::Text).concat();
    assert!((1..=40).all(|day| text.contains(&format!("第{day}天去哪里？"))));
    assert!(compacted.block().contains("天建议去参观当地的博物馆"), "{}", compacted.block());
}

#[test]
fn a_turn_too_large_to_keep_is_folded_alone() {
    let mut run = Run::new();
    run.filler(5, 2)
        .call("write", json!({ "path": "data.txt", "content": log(1, 900) }), "ok")
        .filler(15, 2);
    let block = run.compact("target = 5000").block();
    assert!(block.contains("turns 8 folded"), "{block}");
}

#[test]
fn a_line_end_in_a_json_output_is_no_part_of_a_name() {
    let data = json!({"text": "Totals\nHowever\tledger_total", "path": "C:\\new_ledger"});
    let mut run = Run::new();
    run.shell("fetch it", &data.to_string()).shell("dir it", r"[INFO] C:\new_folder");
    let block = run.filler(30, 30).compact("").block();
    assert!(["ledger_total", "new_ledger", "new_folder"].iter().all(|name| block.contains(name)));
    assert!([" nHowever", " tledger", " ew_"].iter().all(|junk| !block.contains(junk)), "{block}");
}
