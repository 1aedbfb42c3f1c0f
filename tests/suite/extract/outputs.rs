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
    assert!(thinned.contains("[turn 3: ") && thinned.len() < original.len() / 10, "{thinned}");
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

    assert_eq!((compacted.output(3), compacted.output(7)), (unique, file));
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
fn no_marker_hides_less_than_it_costs() {
    let lines = |turn: usize| (0..40).map(move |at| format!("unit_{turn}_{at} ok\n}}\n"));
    let mut run = Run::new();
    (3..23).for_each(|turn| _ = run.shell("make", &lines(turn).collect::<String>()));
    let outputs = run.filler(10, 1).compact("target = '70%'").texts(PartKind::Result).join("\n");
    let markers = outputs.lines().filter_map(|line| line.strip_suffix(" cut]"));
    let hidden: Vec<&str> = markers.filter_map(|it| it.rsplit(['[', ':']).next()).collect();
    assert!(!hidden.is_empty(), "{outputs}");
    // Any one line of these outputs is cheaper than a marker.
    let is_one_line = |it: &&str| it.trim() == "1 lines" || it.ends_with("chars");
    assert!(!hidden.iter().any(is_one_line), "{outputs}");
}
