//! Generated transcripts and settings, held to the guarantees. The seed is fixed; for a longer
//! search, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tcompact::{CompactionConfig, Purpose, Scope, Target};

use crate::frameworks::Framework;
use crate::script::{Call, Dialect, STAGES, Step, compacted_twice, reply, without_damage};

const PIN: &str = "PINNED";
/// Becomes half a surrogate pair once the row is JSON, since no Rust string can hold one.
const LONE_SURROGATE: &str = "<LONE>";

const QUOTED_MARKER: &str = "When I opened the log that the agent kept, the part that I needed was gone, and it said:\n[turn 3: 9 lines cut]\n";

fn text(most_repeats: usize) -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        16 => "[a-z]{1,8}( [a-z]{1,8}){0,4}[.\n]",
        4 => vec(any::<char>(), 1..6).prop_map(String::from_iter),
        4 => select(&["", " ", "\n", "\r\n", "数据😀\n", "\"\\", "<|endoftext|>", "task_41 ", "x"][..])
            .prop_map(String::from),
        1 => select(&[LONE_SURROGATE, QUOTED_MARKER, "\n[end of block b1]\n"][..])
            .prop_map(String::from),
    ];
    let repeats = prop_oneof![1..3_usize, 1..=most_repeats];
    (piece, repeats, prop::bool::weighted(0.02)).prop_map(|(piece, repeats, is_pinned)| {
        piece.repeat(repeats) + if is_pinned { PIN } else { "" }
    })
}

fn call() -> impl Strategy<Value = Call> {
    let damage = (prop::bool::weighted(0.05), prop::bool::weighted(0.05));
    (0..4_usize, "[a-z ]{0,30}", text(150), prop::bool::weighted(0.05), damage).prop_map(
        |(id, argument, output, has_image, (is_unanswered, is_torn))| Call {
            tool: if id == 3 { "write_plan" } else { "bash" }.to_owned(),
            arguments: if is_torn { "{\"a".to_owned() } else { json!({"a": argument}).to_string() },
            output: (!is_unanswered).then_some(output),
            has_image,
            ..Call::new(id, "")
        },
    )
}

fn step() -> impl Strategy<Value = Step> {
    let response = |calls| {
        (weighted(0.3, text(20)), text(20), vec(call(), calls))
            .prop_map(|(thought, text, calls)| Step::Response { thought, text, calls })
    };
    prop_oneof![
        10 => text(20).prop_map(Step::Prompt),
        10 => response(0..1),
        20 => response(1..2),
        5 => response(2..4),
        1 => text(5).prop_map(Step::Picture),
        1 => text(5).prop_map(Step::System),
        1 => text(50).prop_map(Step::Orphan),
    ]
}

pub fn steps() -> impl Strategy<Value = Vec<Step>> {
    (vec(step(), 0..30), any::<(bool, bool)>()).prop_map(|(mut steps, (is_damaged, is_open))| {
        // No format can be detected in a row with nothing in it.
        steps.insert(steps.len().saturating_sub(is_open.into()), reply("Done."));
        if is_damaged { steps } else { without_damage(steps) }
    })
}

pub fn settings() -> impl Strategy<Value = CompactionConfig> {
    let target = prop_oneof![
        2 => (1..600_usize).prop_map(Target::Tokens),
        3 => (600..5_000_usize).prop_map(Target::Tokens),
        2 => (1..=100).prop_map(|percent| Target::Percent(f64::from(percent))),
    ];
    let rarely = |range| weighted(0.2, range);
    let chance = prop::bool::weighted;
    let when = (weighted(0.85, target), chance(0.1), weighted(0.9, select(&STAGES[..])));
    let zones =
        (rarely(0..4_usize), rarely(0..6), weighted(0.4, 0..8_usize), chance(0.2), chance(0.1));
    let limits = (rarely(0..12), rarely(0..200), rarely(0..400), rarely(0..20));
    let scope = prop_oneof![(0..3_usize).prop_map(Scope::Loops), Just(Scope::TokenBudget)];
    let rest = (weighted(0.15, scope), weighted(0.2, text(10)), any::<bool>());
    (when, zones, limits, rest).prop_map(|(when, zones, limits, (scope, focus, is_training))| {
        let mut config = CompactionConfig::default();
        (config.target, config.force) = (when.0, when.1);
        config.chain = Some(when.2.into_iter().chain(["truncate"]).map(String::from).collect());
        (config.keep_first_turns, config.keep_recent_turns) = (zones.0, zones.1);
        config.terminal_min_recent = zones.2;
        config.pin = zones.3.then(|| vec![PIN.to_owned()]);
        config.pin_tools = zones.4.then(|| vec!["write_plan".to_owned()]);
        (config.tool_output_max_lines, config.tool_output_max_tokens) = (limits.0, limits.1);
        (config.max_summary_tokens, config.message_overhead) = (limits.2, limits.3);
        (config.compaction_scope, config.focus_message) = (scope, focus);
        config.purpose = is_training.then_some(Purpose::Training);
        config
    })
}

/// Each row is compacted, and sometimes compacted again under other settings, blocks and all.
fn holds(
    row_of: impl Fn(&[Step]) -> Value,
    compact: impl Fn(&str, &CompactionConfig) -> Result<String, String>,
) {
    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 1_000, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (150, RngSeed::Fixed(1));
    }
    let cases = (steps(), vec(settings(), 1..3), any::<bool>());
    let outcome = TestRunner::new(config).run(&cases, |(steps, rounds, is_pretty)| {
        let row = row_of(&steps);
        let row = if is_pretty { format!("{row:#}") } else { row.to_string() };
        let row = row.replace(LONE_SURROGATE, r"\ud83d");
        let last = rounds.iter().try_fold(row, |row, config| compact(&row, config));
        last.map(drop).map_err(TestCaseError::fail)
    });
    match outcome {
        Err(proptest::test_runner::TestError::Fail(fault, _)) => panic!("{fault}"),
        other => other.unwrap(),
    }
}

fn holds_for(dialect: Dialect) {
    holds(|steps| dialect.row_of(dialect.messages(steps)), compacted_twice);
}

fn holds_in(framework: Framework) {
    holds(|steps| framework.row(steps), |row, config| framework.compacted_twice(row, config));
}

#[test]
fn openai() {
    holds_for(Dialect::OpenAi);
}

#[test]
fn anthropic() {
    holds_for(Dialect::Anthropic);
}

#[test]
fn responses() {
    holds_for(Dialect::Responses);
}

#[test]
fn llama_factory() {
    holds_for(Dialect::LlamaFactory);
}

#[test]
fn hermes() {
    holds_for(Dialect::Hermes);
}

#[test]
fn calls_in_fences() {
    holds_for(Dialect::Fences);
}

#[test]
fn calls_in_tags() {
    holds_for(Dialect::Tags);
}

#[test]
fn atif() {
    holds_in(Framework::Atif);
}

#[test]
fn bedrock() {
    holds_in(Framework::Bedrock);
}

#[test]
fn gemini() {
    holds_in(Framework::Gemini);
}

#[test]
fn inspect() {
    holds_in(Framework::Inspect);
}

#[test]
fn langchain() {
    holds_in(Framework::LangChain);
}

#[test]
fn ms_swift() {
    holds_in(Framework::MsSwift);
}

#[test]
fn swe_agent() {
    holds_in(Framework::SweAgent);
}

#[test]
fn vercel_model_messages() {
    holds_in(Framework::Model);
}

#[test]
fn vercel_ui_4() {
    holds_in(Framework::Ui4);
}

#[test]
fn vercel_ui_5() {
    holds_in(Framework::Ui5);
}

#[test]
fn messages_in_a_string() {
    holds_in(Framework::Quoted);
}
