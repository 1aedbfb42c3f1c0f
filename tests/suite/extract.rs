//! What the `extract` stage keeps, and what it says of the rest.

use serde_json::json;
use tcompact::{
    ChainReport, CompactionConfig, EditAction, Engine, Message, PartKind, Role, Status,
};

/// A run that is built a call at a time.
struct Run(Vec<Message<'static>>);

struct Compacted {
    messages: Vec<Message<'static>>,
    report: ChainReport,
}

impl Run {
    /// Starts with two small turns, which fill the first zone.
    fn new() -> Self {
        let mut run =
            Self(vec![Message::new(Role::User).with_text("Make the invoice tests pass.")]);
        run.shell("pwd", "/srv").shell("whoami", "build");
        run
    }

    fn call(&mut self, tool: &str, arguments: serde_json::Value, output: &str) -> &mut Self {
        let id = format!("c{}", self.0.len());
        self.0.push(Message::new(Role::Assistant).with_call(
            id.clone(),
            tool.to_owned(),
            arguments.to_string(),
        ));
        self.0.push(Message::new(Role::Tool).with_result(id, output.to_owned()));
        self
    }

    fn shell(&mut self, command: &str, output: &str) -> &mut Self {
        self.call("bash", json!({ "command": command }), output)
    }

    /// Turns that say nothing of note, with `lines` of output each.
    fn filler(&mut self, turns: usize, lines: usize) -> &mut Self {
        for _ in 0..turns {
            let seed = self.0.len();
            self.shell(&format!("echo {}", words(seed, 12)), &log(seed, lines));
        }
        self
    }

    fn compact(&self, settings: &str) -> Compacted {
        let config = CompactionConfig::parse(settings).unwrap();
        let outcome = Engine::new(config).unwrap().compact_messages(self.0.clone()).unwrap();
        assert_eq!(outcome.report.status, Status::Compacted);
        Compacted { messages: outcome.output, report: outcome.report }
    }
}

impl Compacted {
    fn texts(&self, kind: PartKind) -> Vec<String> {
        let parts = self.messages.iter().flat_map(Message::parts);
        parts.filter(|part| part.kind() == kind).map(|part| part.text().into_owned()).collect()
    }

    fn output(&self, turn: usize) -> String {
        assert!(self.report.edits.iter().all(|edit| edit.action != EditAction::Folded));
        self.texts(PartKind::Result).swap_remove(turn - 1)
    }

    fn block(&self) -> String {
        self.texts(PartKind::Text)
            .into_iter()
            .find(|text| text.contains("[tcompact:v1 block"))
            .unwrap()
    }
}

fn words(seed: usize, count: usize) -> String {
    let stock = [
        "copying", "linking", "quiet", "shelf", "amber", "river", "paper", "stone", "north",
        "ready", "small",
    ];
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..count).map(|_| stock[random.usize(..stock.len())]).collect::<Vec<_>>().join(" ")
}

fn log(seed: usize, lines: usize) -> String {
    (0..lines).map(|line| words(seed * 1_000 + line, 9) + "\n").collect()
}

#[test]
fn an_old_log_keeps_its_failure_and_its_result_verbatim_and_in_order() {
    let failure = "FAILED tests/test_invoice.py::test_rounding - AssertionError: 10.05 != 10.04";
    let original = format!("{}{failure}\n{}1 failed, 41 passed\n", log(1, 150), log(2, 150));
    let compacted = Run::new()
        .shell("pytest -q", &original)
        .filler(12, 60)
        .filler(10, 1)
        .compact("target = '20%'");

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
fn the_block_tells_of_files_commands_prompts_ids_and_what_is_open() {
    let (old, new) = ("total = round(subtotal * rate, 1)", "total = round(subtotal * rate, 2)");
    let todos = json!({ "todos": [
        { "content": "Fix the rounding", "status": "completed" },
        { "content": "Update the changelog", "status": "pending" },
    ] });
    let mut run = Run::new();
    run.call("read", json!({ "path": "docs/tax.md" }), &log(1, 30));
    run.call("write", json!({ "path": "src/invoice.py", "content": format!("def total_due(rate):\n    {old}\n") }), "ok");
    run.call(
        "edit",
        json!({ "path": "src/invoice.py", "old_string": old, "new_string": new }),
        "ok",
    );
    run.0.push(Message::new(Role::User).with_text("Never touch the ledger."));
    run.shell("queue submit", "Started task_9f31c in the background").call(
        "todo_write",
        todos,
        "ok",
    );
    run.shell(
        "pytest tests/test_invoice.py",
        &format!("Exit code: 1\n{}KeyError: 'currency'\n", log(2, 200)),
    );
    run.0.push(Message::new(Role::User).with_text("Go on."));
    let block = run.filler(10, 1).compact("").block();

    let section =
        |title: &str| block.split_once(title).unwrap_or_else(|| panic!("no {title}: {block}")).1;
    assert!(
        section("Files changed").contains(&format!("- src/invoice.py (turn 5)\n + {new}\n")),
        "{block}"
    );
    assert!(section("Files read").contains("- docs/tax.md (turn 3)"));
    assert!(section("Still open").contains("to do: Update the changelog\n"));
    assert!(
        section("Still open")
            .contains("`pytest tests/test_invoice.py` → exit 1, \"KeyError: 'currency'\"")
    );
    assert!(
        section("[ids]").contains("task_9f31c")
            && section("[past prompt, turn 6]").contains("Never touch the ledger.")
    );
    assert!(!block.contains(old), "a line that was replaced is told as written: {block}");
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
        let has_line = |settings: &str| run.compact(settings).output(3).contains(line);
        assert!(has_line(&format!("target = '15%'\nfocus_message = '{focus}'")), "{focus}");
        assert!(focus.len() == "毛利率".len() || !has_line("target = '15%'"));
    }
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
    assert!(run.compact("target = 5000").block().contains("turns 8 folded"));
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
fn a_line_end_in_a_json_output_is_no_part_of_a_name() {
    let data = json!({"text": "Totals\nHowever\tledger_total", "path": "C:\\new_ledger"});
    let mut run = Run::new();
    run.shell("fetch it", &data.to_string()).shell("dir it", r"[INFO] C:\new_folder");
    let block = run.filler(30, 30).compact("").block();
    assert!(["ledger_total", "new_ledger", "new_folder"].iter().all(|name| block.contains(name)));
    assert!([" nHowever", " tledger", " ew_"].iter().all(|junk| !block.contains(junk)), "{block}");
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
