use super::diary::{Kind, TASK};
use super::{blocks, compact, listing, run, with_four_blocks};
use crate::support::{Scratch, sample};

const TURNS: [&str; 4] = ["3-8", "9-14", "15-20", "21-26"];

/// The largest window of which `chat.jsonl` fills `percent`.
fn window_at(scratch: &Scratch, percent: u64) -> u64 {
    listing(scratch, "chat.jsonl")["used_tokens"].as_u64().unwrap() * 100 / percent
}

/// The tier and the blocks that the table of tiers gives.
fn expected(reached: u64, marks: &[usize]) -> (Option<&'static str>, Vec<String>) {
    let star = |id: usize| if marks.contains(&id) { "*" } else { "" };
    let kept = |id: usize| format!("b{id}{} {}", star(id), TURNS[id - 1]);
    match reached {
        100 => {
            let shrunk = (1..4).map(|id| format!("b{id} {}", TURNS[id - 1]));
            (Some("shrink"), shrunk.chain([kept(4)]).collect())
        }
        90 => (Some("merge_all"), vec!["b3 3-20".into(), kept(4)]),
        75 if marks.len() > 1 => (Some("merge_marked"), vec!["b4 3-8, 15-26".into(), kept(2)]),
        _ => ((reached >= 60).then_some("nudge"), (1..=4).map(kept).collect()),
    }
}

#[test]
fn each_tier_starts_at_its_threshold_with_any_marks_in_every_format() {
    for (nth, &kind) in Kind::ALL.iter().enumerate() {
        let scratch = with_four_blocks(kind);
        let edges = [(0, 60), (60, 75), (75, 90), (90, 100)].map(|(below, percent)| {
            let window = window_at(&scratch, percent);
            [(window + 1, below), (window, percent)]
        });
        for marks in [&[][..], &[1], &[1, 3, 4]] {
            for id in marks {
                run(&scratch, &format!("blocks mark chat.jsonl b{id}")).exits(0);
            }
            for &(window, reached) in sample(edges.as_flattened(), nth + marks.len()) {
                check_tier(&scratch, window, reached, marks, kind);
            }
        }
    }
}

fn check_tier(scratch: &Scratch, window: u64, reached: u64, marks: &[usize], kind: Kind) {
    let report = compact(scratch, &format!("chat.jsonl --when pressure --window {window}"));
    let case = format!("{kind:?} at {reached}% with {marks:?}: {report}");
    let (tier, left) = expected(reached, marks);
    assert_eq!(report["tier"].as_str(), tier, "{case}");
    assert_eq!(blocks(scratch, "out.jsonl"), left, "{case}");
    let output = scratch.read("out.jsonl");
    if matches!(tier, None | Some("nudge")) {
        assert_eq!(output, scratch.read("chat.jsonl"), "{case}");
        assert_eq!(report["stable_prefix_tokens"], report["tokens_before"], "{case}");
        let nudge = report["nudge"].as_str().unwrap_or("");
        assert_eq!(nudge.contains("merged"), tier.is_some() && marks.len() > 1, "{case}");
        assert_eq!(nudge.contains("b2 (turns 9-14)"), tier.is_some() && marks.len() < 2, "{case}");
        return;
    }
    assert!(report["trigger"] == "pressure" && report["status"] == "compacted", "{case}");
    assert_eq!(report["stages"], serde_json::json!([]), "{case}");
    assert!(report["tokens_after"].as_u64() < report["tokens_before"].as_u64(), "{case}");
    assert_eq!(listing(scratch, "out.jsonl")["tokens"], report["tokens_after"], "{case}");
    assert!(output.contains(TASK) && output.contains("[focus] glaze"), "{case}");
    assert_eq!(output.contains("How did firing 7 go?"), reached < 100, "{case}");
    run(scratch, "check out.jsonl").exits(0);
    let again = run(scratch, &format!("compact out.jsonl --when pressure --window {window}"));
    assert_eq!(again.exits(0).stdout, output, "{case}");
}

#[test]
fn a_merge_fits_the_summary_budget_with_its_prompts_aside() {
    let scratch = with_four_blocks(Kind::Lines);
    let window = window_at(&scratch, 90);
    compact(
        &scratch,
        &format!("chat.jsonl --when pressure --window {window} --summary-tokens 150"),
    );
    let messages = scratch.json_lines("out.jsonl");
    let mut texts = messages.iter().filter_map(|message| message["content"].as_str());
    let text = texts.find(|text| text.contains("block b3")).unwrap();
    let block = &text[text.find("[tcompact:").unwrap()..text.find("[end of block").unwrap()];
    let prompts = regex::Regex::new(r"\[past prompt.*\n.*\n").unwrap();
    let summary = prompts.replace_all(block, "");
    let counter = tcompact::load_counter("o200k_base").unwrap();
    let tokens = counter.count(&format!("{summary}[end of block b3]"));
    assert!((100..=150).contains(&tokens), "{tokens}: {summary}");
    assert!(summary.contains(TASK) && summary.contains("[focus] glaze\n"), "{summary}");
    assert!([4, 7, 10, 13, 16, 19].iter().all(|turn| text.contains(&format!("firing {turn} go?"))));
}

#[test]
fn a_tier_runs_before_the_chain_and_the_target_still_holds() {
    let scratch = with_four_blocks(Kind::Lines);
    run(&scratch, "blocks mark chat.jsonl b1 b2").exits(0);
    let tokens = listing(&scratch, "chat.jsonl")["tokens"].as_u64().unwrap();
    let window = window_at(&scratch, 80);
    let report =
        compact(&scratch, &format!("chat.jsonl --window {window} --target {}", tokens - 9));
    assert!(report["trigger"] == "target" && report["tier"] == "merge_marked", "{report}");
    assert_eq!(blocks(&scratch, "out.jsonl"), ["b2 3-14", "b3 15-20", "b4 21-26"]);

    let report = compact(&scratch, "chat.jsonl --target 600");
    assert!(report["tokens_after"].as_u64() <= Some(600) && report["tier"].is_null(), "{report}");
    assert_eq!(blocks(&scratch, "out.jsonl")[0], "b4 3-26");
    assert!(scratch.read("out.jsonl").contains(TASK));
}

#[test]
fn the_newest_block_shrinks_only_when_the_others_free_too_little() {
    let scratch = with_four_blocks(Kind::OpenAi);
    compact(&scratch, "chat.jsonl --when pressure --window 4100 --reserve 4000");
    let output = scratch.read("out.jsonl");
    assert!(output.contains(TASK) && !output.contains("[focus]"), "{output}");
    assert_eq!(blocks(&scratch, "out.jsonl").len(), 4);
}

#[test]
fn the_nudge_goes_to_stderr_and_names_the_output() {
    let scratch = with_four_blocks(Kind::OpenAi);
    let window = window_at(&scratch, 65);
    let ran = run(&scratch, &format!("compact chat.jsonl -o out.jsonl --window {window}")).exits(0);
    assert!(ran.stderr.contains("`tcompact blocks mark out.jsonl --line 1 b1`"), "{}", ran.stderr);
}

#[test]
fn thresholds_come_from_the_config_and_must_ascend() {
    let scratch = with_four_blocks(Kind::OpenAi);
    scratch.write(
        "low.toml",
        "nudge_at_pct = 0.1\nmerge_marked_at_pct = '20%'\nmerge_all_at_pct = 0.3",
    );
    let window = window_at(&scratch, 31);
    let report = compact(&scratch, &format!("chat.jsonl --config low.toml --window {window}"));
    assert_eq!(report["tier"], "merge_all");

    scratch.write("flat.toml", "merge_marked_at_pct = 0.9");
    let refused = run(&scratch, "compact chat.jsonl --config flat.toml").exits(2).stderr;
    assert!(
        refused.contains("merge_all_at_pct (0.9) must be above merge_marked_at_pct"),
        "{refused}"
    );
}
