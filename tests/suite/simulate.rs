//! `tcompact simulate`: the requests, the cache, the prices, the losses, and what it says.

use serde_json::{Value, json};
use tcompact::{CompactionConfig, Engine};

use crate::script::{Call, Dialect, agent_run, calling, log, prompt};
use crate::support::{Run, Scratch, fixture};

const START: u64 = 1_780_000_000;

fn simulate(row: &Value, flags: &str) -> Run {
    let words = Vec::from_iter(["simulate"].into_iter().chain(flags.split_whitespace()));
    Run::of(&mut Scratch::new().command(&words), row.to_string().as_bytes())
}

/// The line of no policy, and then those of the others.
fn lines(row: &Value, flags: &str) -> Vec<Value> {
    let stdout = simulate(row, &format!("--json {flags}")).exits(0).stdout;
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn run_of(calls: usize) -> Value {
    json!({"messages": Dialect::OpenAi.messages(&agent_run(calls, 100))})
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_close(value: &Value, expected: f64) {
    assert!((number(value) - expected).abs() < 1e-9, "{value} and {expected}");
}

/// A chat with a response for each of `inputs`, which the provider recorded as its request's size.
fn billed(model: &str, inputs: &[usize], seconds_apart: u64) -> Value {
    let mut messages = Vec::new();
    for (time, input) in (START..).step_by(seconds_apart as usize).zip(inputs) {
        messages.push(json!({"role": "user", "content": "Go on.", "timestamp": time}));
        let usage = json!({"prompt_tokens": input, "completion_tokens": 1_000});
        messages.push(json!({"role": "assistant", "content": "Yes.", "usage": usage}));
    }
    json!({"model": model, "messages": messages})
}

#[test]
fn its_requests_are_those_that_live_makes() {
    let row = run_of(30);
    let history = row["messages"].as_array().unwrap();
    for (line, target) in lines(&row, "--target 8k").iter().zip(["1m", "8k"]) {
        let config = CompactionConfig::parse(&format!("live = true\ntarget = '{target}'")).unwrap();
        let engine = Engine::new(config).unwrap();
        let (mut input, mut cached, mut peak, mut last, mut cuts) = (0, 0, 0, 0, 0);
        for end in (1..history.len()).step_by(2) {
            let report =
                engine.compact(json!(history[..end]).to_string().as_bytes()).unwrap().report;
            if report.cuts == cuts && last >= 1_024 {
                cached += last;
            }
            (last, cuts) = (report.tokens_after, report.cuts);
            input += last;
            peak = peak.max(last);
        }
        let keys = ["requests", "compactions", "peak_tokens", "input_tokens", "cached_tokens"];
        assert_eq!(keys.map(|key| number(&line[key]) as usize), [31, cuts, peak, input, cached]);
        // The first request is too short to be cached, and is not charged for a write.
        let relative = (0.1 * cached as f64 + 1.25 * (input - cached) as f64) / 1e6;
        assert!((number(&line["cost"]) - relative).abs() < 1e-5);
        assert_eq!(line["unit"], "relative");
    }
}

#[test]
fn prices_are_the_models_own_with_its_long_prompt_tier_or_the_users() {
    // For a million tokens: 3.75 to write and 15 for output, and over 200,000, 7.50 and 22.50.
    let at = |size: usize, flags: &str| {
        lines(&billed("claude-sonnet-4-5", &[size], 1), flags)[0].clone()
    };
    assert_close(&at(200_000, "")["cost"], 0.75 + 0.015);
    assert_close(&at(400_000, "")["cost"], 3.0 + 0.0225);
    assert_eq!(at(2_000, "")["unit"], "USD");
    assert_close(&at(200_000, "--price gpt-4o")["cost"], 0.5 + 0.01);
    assert_close(&at(200_000, "--price input=1,output=10,write=2")["cost"], 0.4 + 0.01);
    for gateway in ["anthropic", "litellm_proxy", "litellm_proxy/anthropic"] {
        let row = billed(&format!("{gateway}/claude-sonnet-4-5"), &[200_000], 1);
        assert_close(&lines(&row, "")[0]["cost"], 0.765);
    }

    let unknown = billed("claude-sonnet-99", &[200_000], 1);
    assert_eq!(lines(&unknown, "")[0]["unit"], "relative");
    let run = simulate(&unknown, "").exits(0);
    assert!(
        run.stderr.contains("no price is known for claude-sonnet-99") && !run.stdout.contains('$')
    );
    for price in ["my-own-model", "input=-1", "output=3", "input=nan", "inptu=3"] {
        assert!(
            simulate(&unknown, &format!("--price {price}")).exits(2).stderr.contains("input=3")
        );
    }
}

#[test]
fn the_cache_expires_by_the_transcripts_times() {
    let cached = |model: &str, seconds: u64, flags: &str| {
        number(&lines(&billed(model, &[50_000, 50_010], seconds), flags)[0]["cached_tokens"]) > 0.0
    };
    assert!(cached("claude-sonnet-4-5", 300, "") && !cached("claude-sonnet-4-5", 301, ""));
    assert!(cached("claude-sonnet-4-5", 3_000, "--cache-lifetime 1h"));
    assert!(cached("gpt-5.5", 1_800, "") && !cached("gpt-5.5", 1_801, ""));
}

#[test]
fn a_miss_that_was_recorded_is_a_miss_unless_another_cache_is_asked_about() {
    let mut row = billed("gpt-5.5", &[50_000, 50_010, 50_020], 1);
    row["messages"][3]["usage"]["prompt_tokens_details"] = json!({"cached_tokens": 49_920});
    row["messages"][5]["usage"]["prompt_tokens_details"] = json!({"cached_tokens": 2_000});
    let cached = |flags| number(&lines(&row, flags)[0]["cached_tokens"]).round() as usize / 1_000;
    assert_eq!([cached(""), cached("--cache-lifetime 30m")], [52, 100]);
}

#[test]
fn an_agents_own_compaction_starts_a_new_context() {
    let none = &lines(&billed("gpt-5.5", &[90_000, 90_010, 20_000, 20_010], 1), "")[0];
    assert!((number(&none["input_tokens"]) - 220_020.0).abs() < 20.0, "{none}");
}

#[test]
fn what_a_sessions_file_omits_counts_towards_the_ceiling() {
    let scratch = Scratch::new();
    let session = fixture("sessions/claude-code.jsonl");
    let stdout = scratch.run(&["simulate", &session, "--target=12k", "--json"]).exits(0).stdout;
    let lines =
        Vec::from_iter(stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    // The file has 5,729 tokens, and the agent recorded 18,000.
    assert!(number(&lines[0]["peak_tokens"]) > 17_000.0, "{stdout}");
    assert!(number(&lines[1]["compactions"]) > 0.0 && number(&lines[1]["peak_tokens"]) <= 12_000.0);
}

#[test]
fn it_counts_the_prompts_names_and_facts_that_are_lost() {
    let mut steps = agent_run(30, 100);
    steps[5] = calling(Call::new(5, format!("{}conf/late_fees.toml\n{}", log(5, 50), log(5, 50))));
    steps.insert(8, prompt("Never touch the ledger of last year."));
    let using = |number, name| Call {
        arguments: json!({"path": name}).to_string(),
        ..Call::new(number, "conf/new.toml")
    };
    steps.splice(
        31..31,
        [calling(using(40, "conf/late_fees.toml")), calling(using(41, "conf/new.toml"))],
    );
    let fact = |quote| json!({"question": "What?", "evidence": [quote]});
    let probes = [fact("step 9: compiled unit 50 of"), fact("step 30: compiled unit 50 of")];
    let row = json!({"messages": Dialect::OpenAi.messages(&steps), "probes": probes});
    let [none, cut] = &lines(&row, "--target 8k --chain truncate")[..] else { panic!() };
    for (kind, lost, of) in [("names", 1, 2), ("facts", 1, 2), ("prompts", 0, 2)] {
        assert_eq!(none[kind], json!({"lost": 0, "of": of}));
        assert_eq!(cut[kind], json!({"lost": lost, "of": of}), "{kind}");
    }
}

#[test]
fn it_names_the_cheapest_or_says_that_compacting_does_not_pay() {
    let long = simulate(&run_of(100), "").exits(0);
    assert!(long.stdout.contains("The cheapest is 16k. It saves"), "{}", long.stdout);
    assert!(long.stdout.contains(" 64k ") && !long.stdout.contains("256k"));
    assert!(long.stdout.lines().all(|line| line.len() <= 80), "{}", long.stdout);
    assert_eq!(long.stderr.matches("holds the agent's steps fixed").count(), 1);
    assert!(simulate(&run_of(3), "").exits(0).stdout.contains("does not pay: no request"));
    assert!(
        simulate(&run_of(14), "-t16k").exits(0).stdout.contains("does not pay: the broken cache")
    );
    assert_eq!(lines(&run_of(30), "--window 20k")[1]["policy"], "window 20k");
    simulate(&run_of(3), "-t 50%").exits(2);
    simulate(&json!([{"role": "user", "content": "Hello"}]), "").exits(2);
}

#[test]
#[cfg_attr(windows, ignore = "Windows allows no such file name")]
fn the_page_has_three_plots_and_shows_names_as_text() {
    let scratch = Scratch::new();
    let mut row = run_of(30);
    row["model"] = json!("<script>{style}");
    scratch.write("<img src=x>.jsonl", row.to_string());
    scratch.run(&["simulate", ".", "-t8k,16k", "--html=cost.html"]).exits(0);
    let page = scratch.read("cost.html");
    assert_eq!(page.matches("<svg").count(), 3);
    assert!(page.contains("&lt;img src=x>") && page.contains("&lt;script>{style}"));
    assert!(!page.contains("<img") && !page.contains("<script") && !page.contains("NaN"));
    scratch.run(&["simulate", ".", "--html=<img src=x>.jsonl"]).exits(2);
}
