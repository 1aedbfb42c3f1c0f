//! What is left of the outputs of turns that stay.

use serde_json::json;
use tcompact::{CompactionConfig, Engine, PartKind, Role};

use super::{Compacted, Run, log, words};

#[test]
fn an_old_log_keeps_its_failure_and_its_result_verbatim_and_in_order() {
    let failure = "FAILED tests/test_invoice.py::test_rounding - AssertionError: 10.05 != 10.04";
    let original = format!("{}{failure}\n{}1 failed, 41 passed\n", log(1, 150), log(2, 150));
    let compacted = Run::new()
        .shell("pytest -q", &original)
        .filler(12, 60)
        .filler(10, 1)
        .compact("target = '20%'\nkeep_recent_turns = 22");

    let thinned = compacted.output(3);
    assert!(thinned.contains(failure) && thinned.ends_with("1 failed, 41 passed\n"), "{thinned}");
    assert!(thinned.contains("[turn 3: ") && thinned.len() < original.len() / 2, "{thinned}");
    let mut lines = original.lines();
    assert!(
        thinned
            .lines()
            .filter(|line| !line.ends_with(" cut]"))
            .all(|kept| lines.any(|line| line == kept))
    );
}

#[test]
fn repeats_go_before_anything_that_is_said_once() {
    let (file, unique) = (log(1, 80), log(2, 40));
    let read = || json!({ "path": "notes.txt" });
    let bars: String =
        (1..=60).map(|step| format!("{step}%|####      | {step}/60 [9.1it/s]\n")).collect();
    let mut run = Run::new();
    run.shell("make report", &unique).call("read", read(), &log(3, 80)).shell("cat a b", &file);
    run.shell("make fetch", &bars).call("read", read(), &file).filler(10, 1);
    let compacted = run.compact("target = '48%'");

    assert_eq!(compacted.output(3), unique);
    assert_eq!(compacted.output(7), file);
    assert!([4, 5, 6].iter().all(|&turn| compacted.output(turn).contains(" cut]")));
}

#[test]
fn colour_codes_go_and_their_text_stays() {
    let coloured: String =
        log(1, 40).lines().map(|line| format!("\u{1b}[1;32m{line}\u{1b}[0m\n")).collect();
    let compacted = Run::new().shell("make all", &coloured).filler(10, 1).compact("target = '90%'");
    assert_eq!(compacted.output(3), log(1, 40));
}

#[test]
fn one_line_json_keeps_the_member_that_a_later_call_uses() {
    let order = |number| json!({ "order": format!("ORD_{number}"), "note": words(number, 14) });
    let orders = serde_json::Value::from_iter((1_000..1_200).map(order)).to_string();
    let mut run = Run::new();
    run.call("list_orders", json!({}), &orders).call(
        "refund",
        json!({ "order": "ORD_1117" }),
        "done",
    );
    let compacted = run.filler(10, 1).compact("target = '20%'\npurpose = 'training'");

    assert!(compacted.output(3).contains(r#""order":"ORD_1117""#), "{}", compacted.output(3));
    assert!(compacted.output(3).contains(" chars cut]"));
    assert_eq!(compacted.report.ungrounded, 0);
}

#[test]
fn the_focus_keeps_lines_that_would_go_in_any_script() {
    for (focus, line) in [
        ("the warehouse", "the warehouse closes at noon on fridays"),
        ("毛利率", "第三季度毛利率略有下降"),
    ] {
        let mut run = Run::new();
        run.shell("make notes", &format!("{}{line}\n{}", log(1, 100), log(2, 100)))
            .filler(12, 60)
            .filler(10, 1);
        let has_line = |settings: &str| run.compact(settings).text().contains(line);
        assert!(has_line(&format!("target = '15%'\nfocus_message = '{focus}'")), "{focus}");
        assert!(focus.len() == "毛利率".len() || !has_line("target = '15%'"));
    }
}

#[test]
fn old_reasoning_goes_before_its_turn_but_never_for_training() {
    let mut run = Run::new();
    run.filler(40, 1);
    for message in run.0.iter_mut().filter(|message| message.role() == Role::Assistant) {
        *message = message.clone().with_reasoning(log(message.parts().len(), 12));
    }
    let has_cut =
        |compacted: Compacted| compacted.texts(PartKind::Reasoning).concat().contains(" cut]");
    assert!(has_cut(run.compact("target = '65%'")));
    assert!(!has_cut(run.compact("target = '65%'\npurpose = 'training'")));
}

#[test]
fn millions_of_tokens_keep_their_first_turns_and_fill_the_target() {
    struct Dear;
    impl tcompact::TokenCounter for Dear {
        fn name(&self) -> &str {
            "dear"
        }

        fn count(&self, text: &str) -> usize {
            text.len()
        }
    }
    let mut run = Run::new();
    run.filler(1_200, 30).shell("make", "error: ledger_total is not defined").filler(30, 30);
    let engine = Engine::new(CompactionConfig::parse("target = '40k'").unwrap()).unwrap();
    let outcome = engine.with_counter(std::sync::Arc::new(Dear)).compact_messages(run.0).unwrap();
    let compacted = Compacted { messages: outcome.output, report: outcome.report };

    assert!(compacted.report.tokens_before > 2_000_000);
    assert!((35_000..=40_000).contains(&compacted.report.tokens_after));
    let outputs = compacted.texts(PartKind::Result);
    assert_eq!(outputs[..2], ["/srv", "build"]);
    assert!((outputs.concat() + &compacted.block()).contains("ledger_total is not defined"));
}

#[test]
fn a_long_output_keeps_a_few_whole_definitions_or_says_what_it_was() {
    let function = |turn: usize, at: usize| {
        let (about, body) =
            (words(turn * 99 + at, 9), words(turn * 77 + at, 4).replace(' ', " + "));
        format!(
            "# {about}\n# and no more.\ndef rate_{turn}_{at}(total):\n    base = {body}\n    return base\n"
        )
    };
    let file = |turn: usize| (0..60).map(|at| function(turn, at)).collect::<Vec<_>>().join("\n");
    let mut run = Run::new();
    (3..23).for_each(|turn| {
        _ = run.call("read", json!({ "path": format!("r{turn}.py") }), &file(turn))
    });
    run.filler(10, 1);
    let counter = tcompact::load_counter("o200k_base").unwrap();
    let mut thinned = 0;
    for target in ["10%", "30%", "70%"] {
        let compacted = run.compact(&format!("target = '{target}'"));
        for turn in 3..23 {
            let output = compacted.output(turn);
            let gaps = output.matches(" cut]").count();
            assert!(gaps <= (counter.count(&output) / 60).max(3), "{output}");
            let mut kept =
                (0..60).filter(|at| output.contains(&format!("def rate_{turn}_{at}("))).peekable();
            if kept.peek().is_none() {
                assert_eq!(
                    output.trim_end(),
                    format!("[turn {turn}: 359 lines cut] text of r{turn}.py")
                );
            } else {
                thinned += usize::from(gaps > 0);
            }
            assert!(kept.all(|at| output.contains(&function(turn, at))), "{output}");
        }
    }
    assert!(thinned > 0);
}

#[test]
fn a_short_output_stays_whole_and_no_line_is_cut_inside() {
    let rows: String = (0..50).map(|row| words(row, 60) + "\n").collect();
    let mut run = Run::new();
    run.shell("df -h", &log(1, 7)).shell("report", &rows).filler(20, 60).filler(10, 1);
    let compacted = run.compact("target = '35%'");
    assert_eq!(compacted.output(3), log(1, 7));
    let is_whole = |line: &str| line.contains(" cut]") || rows.lines().any(|row| row == line);
    assert!(compacted.output(4).lines().all(is_whole), "{}", compacted.output(4));
}

#[test]
fn an_error_outranks_filler_wherever_it_stands_and_however_short() {
    let ticks = |count| {
        (0..count).map(|at| format!("08:{at:02} INFO batch {at} sent\n")).collect::<String>()
    };
    for (before, after) in [(0, 90), (45, 45), (90, 0)] {
        for error in ["FATAL: no seats", "08:50 ERROR spool is locked"] {
            let mut run = Run::new();
            run.shell("cat night.log", &format!("{}{error}\n{}", ticks(before), ticks(after)));
            let text = run.filler(40, 40).compact("target = '10%'").text();
            assert!(text.contains(error) && text.matches("INFO").count() < 16, "{text}");
        }
    }
}

#[test]
fn a_fetched_report_outlives_the_files_that_can_be_read_again() {
    let report = "Totals are a cent short on invoices with three or more lines.\n\n\
        It began with release 4.2, and only customers in Denmark see it.\n";
    let mut run = Run::new();
    run.call("fetch_ticket", json!({ "ticket": "BILL-88" }), &format!("{report}\n{}", log(1, 12)));
    for file in 0..60 {
        run.call("read", json!({ "path": format!("src/part_{file}.py") }), &log(file + 2, 40));
    }
    let text = run.compact("target = '8%'").text();
    assert!(report.lines().all(|line| text.contains(line)), "{text}");
}
