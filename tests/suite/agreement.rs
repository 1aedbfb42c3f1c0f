//! Every caller takes one way through the engine, so on generated transcripts and settings `show`,
//! `eval`, `stats` and the library all say what `compact` does.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tcompact::{ChainReport, CompactionConfig, Engine, Status, Target};

use crate::properties::{settings, steps};
use crate::script::{Dialect, Step, prompt};
use crate::support::{Scratch, sample};

const DIALECTS: [Dialect; 5] =
    [Dialect::OpenAi, Dialect::Anthropic, Dialect::Responses, Dialect::Hermes, Dialect::Tags];
/// It adds much to each message, and leaves out reasoning.
const TEMPLATE: &str = "{% for message in messages %}<the {{ message.role }} now speaks at length>
{{ message.content }}{{ message.tool_calls | default([]) | tojson }}{% endfor %}";
const SECRET: &str = "DB_PASSWORD=kq7Vx2mPz9Lw4RtN";

/// Gives the text of each step a word of its own, and returns those words.
fn add_facts(steps: &mut [Step]) -> Vec<String> {
    let mut facts = Vec::new();
    for step in steps {
        let text = match step {
            Step::Prompt(text) => text,
            Step::Response { calls, .. } => match calls.first_mut() {
                Some(call) => call.output.get_or_insert_default(),
                None => continue,
            },
            _ => continue,
        };
        let fact = format!("fact{}q", facts.len());
        *text = format!("It is {fact}.\n{text}");
        facts.push(fact);
    }
    facts
}

fn with_commas(number: usize) -> String {
    match number {
        ..1_000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1_000), number % 1_000),
    }
}

/// `report` without what only a batch or a clock can tell.
fn comparable(mut report: ChainReport) -> ChainReport {
    report.stages.iter_mut().for_each(|stage| stage.duration_ms = 0);
    report.source.clear();
    report.line = 0;
    report.nudge = None;
    report
}

fn all_agree(scratch: &Scratch, row: &str, facts: &[String], config: &CompactionConfig) {
    scratch.write("in.jsonl", row);
    scratch.write("settings.toml", toml::to_string(config).unwrap());
    let run = |command: &[&str]| {
        let force: &[&str] = if config.force { &["--force"] } else { &[] };
        let force = if command[0] == "stats" { &[] } else { force };
        scratch.run(&[command, &["in.jsonl", "--config=settings.toml"], force].concat())
    };
    let output = run(&["compact", "--report=report.ndjson"]).stdout;
    let report: ChainReport = serde_json::from_str(&scratch.read("report.ndjson")).unwrap();
    assert_ne!(report.status, Status::Invalid, "{:?}", report.error);
    let (before, after) = (report.tokens_before, report.tokens_after);

    let engine = Engine::new(config.clone()).unwrap();
    let outcome = engine.compact(row.as_bytes()).unwrap();
    assert_eq!(String::from_utf8(outcome.output).unwrap(), output);
    assert_eq!(comparable(outcome.report), comparable(report.clone()));
    assert_eq!(engine.count(row.as_bytes()).unwrap(), before);
    assert_eq!(engine.count(output.as_bytes()).unwrap(), after);

    let stats: Value = serde_json::from_str(&run(&["stats", "--json"]).stdout).unwrap();
    assert_eq!(stats["tokens"], before);

    let shown = run(&["show", "--cuts", "--brief"]).stdout;
    let status = json!(report.status);
    let sizes = match before == after {
        true => with_commas(before),
        false => format!("{} -> {}", with_commas(before), with_commas(after)),
    };
    let closing = format!("\n{}: {sizes} tokens", status.as_str().unwrap());
    assert!(shown.contains(&closing), "{closing} is not in\n{shown}");
    assert_eq!(shown.matches("\nwarning: ").count(), report.warnings.len(), "{shown}");

    // Without a target, `eval` tries its own.
    let Some(target) = config.target.filter(|_| !facts.is_empty()) else { return };
    let budget = match target {
        Target::Tokens(tokens) => tokens,
        Target::Percent(percent) => (before as f64 * percent / 100.0) as usize,
        _ => unreachable!(),
    };
    let fits = after * 100 <= budget * 102;
    let mut kept: Value = serde_json::from_str(&output).unwrap();
    kept["probes"].take();
    let kept = kept.to_string();
    let lost = Vec::from_iter(facts.iter().filter(|fact| !fits || !kept.contains(*fact)));
    let score: Value =
        serde_json::from_str(&run(&["eval", "--json", "--show-lost"]).stdout).unwrap();
    let scored = score["lost"].as_array().unwrap().iter().map(|loss| &loss["text"]);
    assert_eq!(json!(Vec::from_iter(scored)), json!(lost));
    assert_eq!(score["fit"], f64::from(fits));
}

#[test]
fn show_eval_stats_and_the_library_agree_with_compact() {
    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 50, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (sample(0..280, 0).count() as u32, RngSeed::Fixed(1));
    }
    let scratch = Scratch::new();
    scratch.write("chat.jinja", TEMPLATE);
    let cases = (steps(), settings(), select(&DIALECTS[..]), any::<(bool, bool)>());
    let outcome = TestRunner::new(config).run(&cases, |case| {
        let (mut steps, mut config, dialect, (has_template, redacts)) = case;
        let facts = add_facts(&mut steps);
        if has_template {
            config.chat_template = Some(scratch.path("chat.jinja"));
        }
        if redacts {
            steps.insert(0, prompt(SECRET));
            config.redact = Some(true);
        }
        let mut row = dialect.row_of(dialect.messages(&steps));
        let probes = facts.iter().map(|fact| json!({"question": fact, "evidence": [fact]}));
        row["probes"] = probes.collect();
        all_agree(&scratch, &row.to_string(), &facts, &config);
        Ok(())
    });
    if let Err(error) = outcome {
        panic!("{:.3000}", error.to_string());
    }
}
