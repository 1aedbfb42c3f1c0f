//! OpenCode's `chat.messages.transform`, which comes before each request and stores nothing. So the
//! last compaction is kept on disk, and takes the place of the same messages every time. The start
//! of the request then stays the same, and the provider's cache holds.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::shared::{Answer, Failure, is_plain, recall_line};
use crate::agents::homes;
use crate::config::{CompactionConfig, Target, Trigger};
use crate::engine::{self, Engine, Request, Source};
use crate::format::Shape;
use crate::fs;
use crate::policy::trigger;

const VERSION: u32 = 1;
/// The share of the window that a compaction leaves to the conversation.
const PERCENT_LEFT: f64 = 35.0;
/// The most of what OpenCode sets aside for a reply, and for a compaction of its own.
const MOST_OUTPUT: usize = 32_000;
const MOST_RESERVED: usize = 20_000;

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
    limit: Limit,
}

#[derive(Deserialize)]
struct Limit {
    context: usize,
    input: Option<usize>,
    output: Option<usize>,
}

#[derive(Deserialize)]
struct Item {
    info: Info,
}

#[derive(Deserialize)]
struct Info {
    id: String,
    #[serde(rename = "sessionID")]
    session: String,
}

#[derive(Deserialize, Serialize)]
struct Plan<'a> {
    version: u32,
    /// How many messages it stands for, and a hash of their ids.
    covers: usize,
    ids: String,
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Export<'a> {
    #[serde(borrow)]
    messages: Vec<&'a RawValue>,
}

pub(super) fn answer(input: &[u8]) -> Answer {
    let Event { messages, limit } = serde_json::from_slice(input)?;
    let mut infos = Vec::new();
    for message in &messages {
        infos.push(serde_json::from_str::<Item>(message.get())?.info);
    }
    let session = infos
        .first()
        .map(|info| &*info.session)
        .filter(|id| is_plain(id))
        .ok_or("the session has no usable id")?;
    let ids = |count: usize| {
        let ids = String::from_iter(infos.get(..count)?.iter().map(|info| &*info.id));
        Some(blake3::hash(ids.as_bytes()).to_string())
    };
    let path = homes::opencode_state()
        .ok_or("there is no home folder")?
        .join(session)
        .with_extension("plan");
    let stored = std::fs::read(&path).unwrap_or_default();
    // After a revert, or a compaction by OpenCode, the plan is of other messages.
    let plan = serde_json::from_slice(&stored).ok();
    let plan = plan.filter(|plan: &Plan<'_>| {
        plan.version == VERSION && ids(plan.covers).as_ref() == Some(&plan.ids)
    });
    let current = plan
        .as_ref()
        .map_or(messages.clone(), |plan| [&plan.messages, &messages[plan.covers..]].concat());

    let mut export = Vec::with_capacity(input.len());
    write_export(&mut export, session, &current)?;
    let as_before = || Ok(plan.as_ref().map(|_| serde_json::to_string(&current)).transpose()?);
    let Some(config) = due(&export, limit.usable())? else { return as_before() };
    // OpenCode's own copy is in its database, where recall cannot read it. Ours is written during
    // the compaction, since the agent waits for both.
    let (compacted, saved) = rayon::join(
        || compacted(&export, session, config),
        || save(&path.with_extension("json"), |out| write_export(out, session, &messages)),
    );
    saved?;
    let Some(compacted) = compacted? else { return as_before() };
    let Export { messages: kept } = serde_json::from_slice(&compacted)?;
    let plan = Plan {
        version: VERSION,
        covers: messages.len(),
        ids: ids(messages.len()).unwrap_or_default(),
        messages: kept,
    };
    save(&path, |out| Ok(serde_json::to_writer(out, &plan)?))?;
    Ok(Some(serde_json::to_string(&plan.messages)?))
}

/// The settings that make `export` smaller, if it nearly fills the `window`.
fn due(export: &[u8], window: usize) -> Result<Option<CompactionConfig>, Failure> {
    let mut config = CompactionConfig {
        max_context_tokens: Some(window),
        when: Some(vec![Trigger::Threshold, Trigger::Overflow]),
        ..Default::default()
    };
    let transcript = Engine::new(config.clone())?.transcript(export, Shape::Row)?;
    let used = trigger::window_use(&config, &transcript);
    if used <= config.threshold() && !transcript.recorded.has_overflowed {
        return Ok(None);
    }
    config.target = Some(Target::Percent(PERCENT_LEFT * (window as f64 / used as f64).min(1.0)));
    Ok(Some(config))
}

fn compacted(
    export: &[u8],
    session: &str,
    config: CompactionConfig,
) -> Result<Option<Vec<u8>>, Failure> {
    let engine = Engine::new(config)?;
    let request = Request { recall_line: &recall_line(session), ..Request::default() };
    let (output, report) =
        engine::run(&engine, &Source::new(&engine, export, Shape::Row), &request)?;
    // A small gain is not worth the cache.
    let is_worth_it = report.tokens_after < report.tokens_before - report.tokens_before / 10;
    Ok(output.filter(|_| is_worth_it).map(|output| output.patch.to_vec(export)))
}

fn write_export(out: &mut dyn Write, session: &str, messages: &[&RawValue]) -> io::Result<()> {
    write!(out, r#"{{"info":{{"id":"{session}"}},"messages":"#)?;
    serde_json::to_writer(&mut *out, messages)?;
    out.write_all(b"}")
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write_durably(path, |file| {
        let mut out = BufWriter::new(file);
        write(&mut out).and_then(|()| out.flush())
    })
}

impl Limit {
    /// The size at which OpenCode would compact by itself.
    fn usable(&self) -> usize {
        let output = match self.output {
            None | Some(0) => MOST_OUTPUT,
            Some(output) => output.min(MOST_OUTPUT),
        };
        match self.input.filter(|&input| input > 0) {
            Some(input) => input.saturating_sub(output.min(MOST_RESERVED)),
            None => self.context.saturating_sub(output),
        }
    }
}
