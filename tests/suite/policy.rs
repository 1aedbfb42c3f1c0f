//! When a transcript is compacted, and what stays: triggers, zones, limits, pins and scope.

use tcompact::{EditAction, Status, Trigger};

use crate::checker::{Original, count};
use crate::script::{
    Call, Dialect, STAGES, Step, agent_run, calling, chat, compact, log, prompt, reply,
};

/// A chat of exactly `tokens`.
fn chat_of(tokens: usize) -> String {
    let mut steps = chat(tokens / 150);
    let size = |steps: &[Step]| Original::new(&Dialect::OpenAi.row(steps)).tokens();
    steps[5] = reply(" a");
    steps[5] = reply(" a".repeat(1 + tokens - size(&steps)));
    assert_eq!(size(&steps), tokens);
    Dialect::OpenAi.row(&steps)
}

/// The output as text, with its line ends and quotes unescaped.
fn plain(output: &str) -> String {
    output.replace(r"\n", "\n").replace("\\\"", "\"")
}

fn block_in(output: &str) -> String {
    let text = plain(output);
    text[text.find("[tcompact:").unwrap()..text.find("[end of block").unwrap()].to_owned()
}

#[test]
fn a_window_of_100k_fires_above_81_000_tokens_of_conversation() {
    for (tokens, fires) in [(80_900, false), (81_000, false), (81_001, true), (81_100, true)] {
        let (_, report) = compact(&chat_of(tokens), "max_context_tokens = '100k'");
        assert_eq!(report.trigger, fires.then_some(Trigger::Threshold), "{tokens}");
        assert_eq!(report.tokens_after <= 50_000, fires);
    }
}

#[test]
fn a_system_prompt_counts_as_the_reserve_or_as_itself_if_larger() {
    let fires = |system_tokens: usize| {
        let steps = [vec![Step::System(" a".repeat(system_tokens))], chat(30)].concat();
        compact(&Dialect::OpenAi.row(&steps), "max_context_tokens = '10k'").1.trigger.is_some()
    };
    assert_eq!([fires(3_900), fires(4_900)], [false, true]);
}

#[test]
fn when_chooses_the_triggers() {
    let row = chat_of(9_000);
    for (toml, trigger) in [
        ("", Some(Trigger::Forced)),
        ("target = 9000", None),
        ("target = 8999", Some(Trigger::Target)),
        ("target = 3000\nmax_context_tokens = 10000", Some(Trigger::Target)),
        (
            "target = 3000\nmax_context_tokens = 10000\nwhen = ['threshold']",
            Some(Trigger::Threshold),
        ),
        ("target = 3000\nmax_context_tokens = 99000\nwhen = ['threshold']", None),
    ] {
        let (output, report) = compact(&row, toml);
        assert_eq!((report.trigger, output == row), (trigger, trigger.is_none()), "{toml}");
    }
}

#[test]
fn forced_folds_the_whole_middle_into_one_block_that_covers_every_turn() {
    for dialect in Dialect::ALL {
        let (output, _) = compact(&dialect.row(&agent_run(39, 60)), "");
        let block = block_in(&output);
        assert!(block.starts_with("[tcompact:v1 block b1: turns 3-30 folded"), "{dialect:?}");
        assert!((3..=30).all(|turn| block.contains(&format!("\nturn {turn}: "))), "{block}");
        assert!(plain(&output).contains(&log(2, 60)) && !plain(&output).contains(&log(31, 60)));
        assert!(output.contains("[turn 31: "));
    }
}

#[test]
fn a_block_stays_within_the_summary_budget_and_still_covers_its_turns() {
    let row = Dialect::OpenAi.row(&agent_run(299, 3));
    for budget in [100, 300, 2_000] {
        let block = block_in(&compact(&row, &format!("max_summary_tokens = {budget}")).0);
        assert!(count(&(block.clone() + "[end of block b1]")) <= budget, "{block}");
        let summary = block.split_once('\n').unwrap().1;
        assert!(summary.contains("turns 3-") && summary.contains("290: "), "{block}");
    }
}

#[test]
fn the_focus_opens_the_block_and_steers_the_outline() {
    let mut steps = agent_run(99, 9);
    steps[50] = calling(Call::new(50, log(50, 4) + "the invoice total is 4,711\n" + &log(50, 4)));
    let row = Dialect::OpenAi.row(&steps);
    assert!(!compact(&row, "").0.contains("4,711"));
    let block = block_in(&compact(&row, "focus_message = 'invoices'").0);
    assert_eq!(block.lines().nth(1), Some("[focus] invoices"));
    assert!(block.contains("4,711"));
}

#[test]
fn a_near_target_costs_only_the_oldest_outputs() {
    let row = Dialect::OpenAi.row(&agent_run(30, 100));
    let target = Original::new(&row).tokens() - 400;
    for stage in ["outline", "mask", "truncate"] {
        let (_, report) = compact(&row, &format!("target = {target}\nchain = ['{stage}']"));
        let edits: Vec<_> = report.edits.iter().map(|edit| (edit.action, edit.turns)).collect();
        assert_eq!(edits, [(EditAction::Shortened, [3, 3])], "{stage}");
    }
}

#[test]
fn mask_blanks_outputs_and_keeps_every_message() {
    let row = Dialect::OpenAi.row(&agent_run(30, 40));
    let (output, report) = compact(&row, "target = '50%'\nchain = ['mask', 'truncate']");
    assert_eq!(report.winning_stage.as_deref(), Some("MaskingCompactor"));
    assert_eq!(output.matches("\"role\"").count(), row.matches("\"role\"").count());
    assert!(output.contains(r#""content":"[turn 3: 40 lines cut]""#));
    assert!(plain(&output).contains(&log(30, 40)));
}

#[test]
fn a_limit_that_was_set_is_exact_and_a_default_applies_as_needed() {
    let row = Dialect::OpenAi.row(&agent_run(30, 100));
    let cuts = |toml| compact(&row, &format!("target = '95%'\n{toml}")).0.matches(" cut]").count();
    assert!(cuts("") < 5);
    assert_eq!([cuts("tool_output_max_lines = 50"), cuts("tool_output_max_tokens = 99")], [28, 28]);
}

#[test]
fn default_zones_give_way_and_zones_that_were_set_do_not() {
    let row = Dialect::OpenAi.row(&agent_run(30, 100));
    let (_, report) = compact(&row, "target = 900");
    assert_eq!(report.status, Status::Compacted);
    assert_eq!(report.relaxed, ["tool_output_max_tokens", "keep_recent_turns", "keep_first_turns"]);

    let (output, report) =
        compact(&row, "target = 900\nkeep_first_turns = 2\nkeep_recent_turns = 9");
    assert_eq!(report.status, Status::OverBudget);
    assert!(plain(&output).contains(&log(2, 100)) && output.contains("turns 3-22 folded"));
}

#[test]
fn a_percentage_is_raised_to_the_least_that_it_can_be() {
    let (_, report) = compact(&Dialect::OpenAi.row(&chat(20)), "target = '1%'");
    assert_eq!((report.status, report.target_tokens), (Status::Compacted, report.tokens_after));
    assert!(report.relaxed.contains(&"target".to_owned()));
}

#[test]
fn pins_at_turn_7_of_300_survive_verbatim_at_every_target() {
    let rule = "RULE: never touch the \"billing\" tables.";
    let mut steps = agent_run(299, 6);
    steps[40] = calling(Call { tool: "write_plan".to_owned(), ..Call::new(40, log(40, 120)) });
    steps.splice(6..7, [reply("Any rules?"), prompt(rule)]);
    steps.splice(200..201, [reply("Shall I go on?"), prompt("Yes.")]);
    let mut stages = STAGES.into_iter().cycle();
    for dialect in Dialect::ALL {
        let row = dialect.row(&steps);
        for target in ["target = '50%'", "target = '10%'", "target = '4k'", "target = 1", ""] {
            let stage = stages.next().unwrap();
            let pins = "pin = ['RULE:']\npin_tools = ['write_plan']";
            let toml = format!("{pins}\nchain = ['{stage}', 'truncate']\n{target}");
            let (output, report) = compact(&row, &toml);
            assert!(report.tokens_after < report.tokens_before && report.pinned_turns == 2);
            assert!(plain(&output).contains(&log(40, 120)), "{dialect:?} {toml}");
            assert!(plain(&output).contains(rule) && !output.contains("[past prompt, turn 7]"));
        }
    }
}

#[test]
fn a_scope_keeps_the_latest_loop_folds_some_and_drops_the_rest() {
    let one_loop = |number: usize| {
        let calls =
            (1..=3).map(move |call| calling(Call::new(number * 10 + call, log(number, 20))));
        [prompt(format!("Task {number}."))].into_iter().chain(calls).chain([reply("Finished.")])
    };
    let steps =
        [Step::System("Be careful.".to_owned())].into_iter().chain((1..=6).flat_map(one_loop));
    let row = Dialect::OpenAi.row(&Vec::from_iter(steps));
    for (scope, summarised) in [
        ("compaction_scope = 0", 6),
        ("compaction_scope = 2", 4),
        ("compaction_scope = {FixedCount = 2}", 4),
        (
            "compaction_scope = 'token-budget'\nmax_context_tokens = 2500\ntarget = 2400\nwhen = ['forced']",
            3,
        ),
    ] {
        let (output, _) = compact(&row, scope);
        let block = block_in(&output);
        assert!(block.contains("turns 1-20 folded"), "{block}");
        for number in 2..6 {
            let is_told_of = [format!("Task {number}."), format!("make step{number}1")];
            assert_eq!(
                is_told_of.map(|it| block.contains(&it)),
                [number >= summarised; 2],
                "{scope}"
            );
        }
        assert!(output.contains("Be careful.") && output.contains("Task 6."));
        assert_eq!(output.matches("tool_call_id").count(), 3);
    }
}

#[test]
fn the_overhead_is_counted_for_each_message() {
    let size = |toml| compact(&Dialect::OpenAi.row(&chat(5)), toml).1.tokens_before;
    assert_eq!(size("message_overhead = 10") - size(""), 7 * 10);
}

#[test]
fn a_closing_submission_is_shortened_last_and_with_a_warning() {
    let mut steps = agent_run(30, 30);
    steps[31] = calling(Call::new(31, log(31, 300)));
    let row = Dialect::Fences.row(&steps);
    let (output, report) = compact(&row, "target = '4k'");
    assert!(plain(&output).contains(&log(31, 300)) && report.warnings.is_empty());
    let (_, report) = compact(&row, "target = '2k'");
    assert_eq!(report.status, Status::Compacted);
    assert!(report.warnings[0].contains("closing submission was shortened"));
}
