//! Any conversation, in any dataset format and under any settings, satisfies the tests' checker.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../suite/checker/mod.rs"]
mod checker;
#[path = "../suite/script.rs"]
mod script;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use script::{Call, Dialect, STAGES, Step, compacted_twice, reply, without_damage};
use serde_json::json;
use tcompact::{CompactionConfig, Engine, Purpose, Scope, Target};

/// The checker does not know a harness's tags or calls written as text, unless it wrote them.
const MARKUP: [char; 3] = ['<', '[', '`'];

fn text(data: &mut Unstructured<'_>) -> Result<String> {
    let length = data.int_in_range(0..=24)?.min(data.len());
    let piece = String::from_utf8_lossy(data.bytes(length)?).replace(MARKUP, "\n");
    Ok(piece.repeat(*data.choose(&[1, 1, 2, 7, 60])?))
}

fn call(data: &mut Unstructured<'_>) -> Result<Call> {
    let plain = Call::new(data.int_in_range(0..=3)?, "");
    let arguments = json!({"a": text(data)?.replace('\n', " ")}).to_string();
    let output = data.ratio(19, 20)?.then(|| text(data)).transpose()?;
    Ok(Call { arguments, output, has_image: data.int_in_range(0..=19)? == 19, ..plain })
}

fn step(data: &mut Unstructured<'_>) -> Result<Step> {
    Ok(match data.int_in_range(0..=15)? {
        0..=9 => Step::Response {
            thought: data.arbitrary::<bool>()?.then(|| text(data)).transpose()?,
            text: text(data)?,
            calls: (0..*data.choose(&[1, 0, 1, 3])?).map(|_| call(data)).collect::<Result<_>>()?,
        },
        10..=12 => Step::Prompt(text(data)?),
        13 => Step::Picture(text(data)?),
        14 => Step::System(text(data)?),
        _ => Step::Orphan(text(data)?),
    })
}

fn settings(data: &mut Unstructured<'_>) -> Result<CompactionConfig> {
    let mut config = CompactionConfig::default();
    let mut up_to = |most: usize| -> Result<Option<usize>> {
        data.arbitrary::<bool>()?.then(|| data.int_in_range(0..=most)).transpose()
    };
    config.target = up_to(2_000)?.map(|tokens| Target::Tokens(tokens + 1));
    (config.keep_first_turns, config.keep_recent_turns) = (up_to(3)?, up_to(5)?);
    (config.terminal_min_recent, config.max_summary_tokens) = (up_to(7)?, up_to(400)?);
    (config.tool_output_max_lines, config.tool_output_max_tokens) = (up_to(11)?, up_to(200)?);
    config.compaction_scope = up_to(2)?.map(Scope::Loops);
    config.purpose = up_to(0)?.map(|_| Purpose::Training);
    config.chain = Some(vec![data.choose(&STAGES)?.to_string(), "truncate".to_owned()]);
    Ok(config)
}

/// A row, and its settings.
fn case(data: &mut Unstructured<'_>) -> Result<(String, CompactionConfig)> {
    let (config, dialect) = (settings(data)?, *data.choose(&Dialect::ALL)?);
    let (is_damaged, is_pretty, is_ascii): (bool, bool, bool) = data.arbitrary()?;
    let mut steps = Vec::new();
    while !data.is_empty() && steps.len() < 30 {
        steps.push(step(data)?);
    }
    steps.push(reply("Done."));
    let steps = if is_damaged { steps } else { without_damage(steps) };
    let row = dialect.row_of(dialect.messages(&steps));
    let row = if is_pretty { format!("{row:#}") } else { row.to_string() };
    // As Python writes JSON, so that cuts fall among escapes and surrogate pairs.
    let escaped = row.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    Ok((if is_ascii { escaped.collect() } else { row }, config))
}

/// The exception that docs/limits.md gives: a row that breaks a rule shrinks in a second run.
fn is_known_exception(row: &str, config: &CompactionConfig, fault: &str) -> bool {
    let engine = Engine::new(config.clone()).unwrap();
    let second = engine.compact(&engine.compact(row.as_bytes()).unwrap().output).unwrap().report;
    fault.starts_with("a second run made it")
        && second.tokens_after < second.tokens_before
        && checker::Original::new(row).is_damaged(config.purpose == Some(Purpose::Training))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok((row, config)) = case(&mut Unstructured::new(bytes))
        && let Err(fault) = compacted_twice(&row, &config)
    {
        assert!(is_known_exception(&row, &config, &fault), "{fault}");
    }
});
