//! The cache, the budget and the dry run.

use serde_json::{Value, json};

use super::mock::{Reply, Request, Step, Wire};
use super::{Bench, KEY, OFFLINE, QA, lockers};
use crate::support::Run;

fn total(reports: &[Value], field: &str) -> u64 {
    reports.iter().map(|report| report["llm"][field].as_u64().unwrap()).sum()
}

#[test]
fn a_repeated_run_pays_once() {
    let bench = Bench::new(Wire::OpenAi, Request::good).with_rows(3, 30);
    bench.report(&[]);
    let first = bench.scratch.read("out.jsonl");
    bench.report(&[]);
    assert_eq!((total(&bench.reports(), "calls"), total(&bench.reports(), "cached")), (0, 9));
    assert_eq!((bench.mock.requests().len(), bench.scratch.read("out.jsonl")), (9, first));

    bench.report(&["--no-cache"]);
    assert_eq!(bench.mock.requests().len(), 18);
}

#[test]
fn a_bad_reply_or_a_damaged_entry_is_asked_for_again() {
    let bench = Bench::new(Wire::OpenAi, |request| match request.index {
        2 => request.say("I cannot do that."),
        _ => request.good(),
    });
    let flags = ["--chain", "qa,truncate", "--cache", "replies"];
    assert_eq!(bench.report(&flags)["winning_stage"], "TruncatingCompactor");
    assert_eq!(bench.report(&flags)["winning_stage"], QA);
    let steps: Vec<Step> = bench.mock.requests().iter().map(Request::step).collect();
    assert_eq!(steps, [Step::Summary, Step::Questions, Step::Answers, Step::Answers]);

    let entries = walkdir::WalkDir::new(bench.scratch.path("replies")).min_depth(2);
    let damage = ["{\"version\":1,\"te", "{\"version\":2,\"text\":\"Newer.\"}", ""];
    for (entry, damage) in entries.into_iter().zip(damage) {
        std::fs::write(entry.unwrap().path(), damage).unwrap();
    }
    assert_eq!(bench.report(&flags)["llm"]["calls"], 3);
}

#[test]
fn a_cache_that_cannot_be_written_is_a_warning() {
    let report = Bench::new(Wire::OpenAi, Request::good).report(&["--cache", "in.jsonl"]);
    assert_eq!(report["winning_stage"], QA);
    assert!(report["warnings"][0].as_str().unwrap().starts_with("cannot cache replies"));
}

#[test]
fn past_the_budget_rows_fall_to_the_offline_stages() {
    let bench = Bench::new(Wire::Anthropic, Request::good).with_rows(20, 30);
    let run = bench.run(&["--llm-budget", "20k", "--llm-concurrency", "1", "-j", "1"]).exits(0);
    assert!(run.stderr.contains("raise --llm-budget"));
    let winners = bench.winners();
    assert_eq!((winners[0].as_str(), winners[19].as_str()), (QA, OFFLINE));
    let spent = total(&bench.reports(), "input_tokens") + total(&bench.reports(), "output_tokens");
    assert!((15_000..=20_000).contains(&spent), "{spent}");
}

#[test]
fn the_trials_of_an_eval_share_one_budget() {
    let bench = Bench::new(Wire::OpenAi, |request| {
        let Reply::Json(mut reply) = request.good() else { panic!() };
        reply["usage"]["prompt_tokens"] = 1_000_000.into();
        Reply::Json(reply)
    });
    // To be scored, a run must use names from its past just after three quarters of its turns.
    let (mut messages, files) =
        (lockers(0, 500), "gym/east_wing.csv gym/west_wing.csv gym/pool_side.csv");
    messages[2 * 100]["content"] = files.into();
    messages[2 * 378 - 1]["tool_calls"][0]["function"]["arguments"] =
        json!({"files": files}).to_string().into();
    let Bench { scratch, mock, .. } = bench.with(&messages);
    let mut eval =
        scratch.command(&["eval", "in.jsonl", "--target", "50%,25%", "--llm-budget", "1m"]);
    eval.args(["--model", "m", "--base-url", &mock.url, "--chain", "structured,truncate"]);
    Run::of(eval.env("OPENAI_API_KEY", KEY), b"").exits(0);
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn a_dry_run_counts_the_calls_and_sends_nothing() {
    let counter = tcompact::load_counter("o200k_base").unwrap();
    for (chain, calls) in [("qa", 9), ("structured", 3)] {
        let bench = Bench::new(Wire::OpenAi, Request::good).with_rows(3, 30);
        let run = bench.run(&["--dry-run", "--chain", chain, "--cache", "replies"]).exits(0);
        assert!(run.stderr.contains(&format!("a run would take about {calls} calls")));
        assert!(bench.mock.requests().is_empty());
        assert!(["out.jsonl", "replies"].iter().all(|it| !bench.scratch.path(it).exists()));
        assert_eq!(bench.reports()[0]["llm"]["dry_run"], true);
        let estimate = total(&bench.reports(), "input_tokens") as usize;

        bench.report(&["--chain", chain]);
        let size = |it: &Request| counter.count(it.system()) + counter.count(it.user());
        let sent: usize = bench.mock.requests().iter().map(size).sum();
        assert_eq!(bench.mock.requests().len(), calls);
        assert!(estimate.abs_diff(sent) < sent / 5, "{estimate} for {sent}");
    }
}

#[test]
fn a_row_that_needs_nothing_still_names_the_model() {
    let report = Bench::new(Wire::OpenAi, Request::good).report(&["--target", "1m"]);
    assert_eq!(report["llm"]["model"], "m");
    assert_eq!(report["llm"]["calls"], 0);
}
