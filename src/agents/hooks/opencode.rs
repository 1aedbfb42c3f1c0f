//! OpenCode's `chat.messages.transform`, which comes before each request and stores nothing. So the
//! last compaction is kept on disk, and takes the place of the same messages every time. The start
//! of the request then stays the same, and the provider's cache holds.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::settings::Settings;
use super::shared::{Answer, Failure, is_plain};
use super::shrink::{self, Context};
use super::status::Outcome;
use crate::agents::{Agent, homes};
use crate::engine::Engine;
use crate::format::Shape;
use crate::fs;

const VERSION: u32 = 1;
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
    #[serde(default)]
    role: String,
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

pub(super) fn answer(input: &[u8], settings: &Settings) -> Answer {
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
    let window = Some(limit.usable());
    let context = Context { bytes: &export, shape: Shape::Row, window, may_wait: true };
    // OpenCode's own copy is in its database, where recall cannot read it.
    let keep_copy = || {
        let mut whole = Vec::with_capacity(input.len());
        write_export(&mut whole, session, &messages)?;
        let clean = Engine::new(settings.plain.clone())?.without_secrets(&whole);
        Ok(save(&path.with_extension("json"), |out| out.write_all(&clean))?)
    };
    let Some(shrunk) = shrink::shrink(&context, settings.focused(None), keep_copy)? else {
        return as_before();
    };
    // A small gain is not worth the cache.
    if shrunk.after >= shrunk.before - shrunk.before / 10 {
        if shrunk.is_too_full {
            let sizes = shrunk.sizes();
            return Err(format!("it could only go from {sizes}, so OpenCode took over").into());
        }
        return as_before();
    }
    let Export { messages: kept } = serde_json::from_slice(&shrunk.bytes)?;
    let kept = told_once(&kept, session)?;
    let plan = Plan {
        version: VERSION,
        covers: messages.len(),
        ids: ids(messages.len()).unwrap_or_default(),
        messages: kept.iter().map(AsRef::as_ref).collect(),
    };
    save(&path, |out| Ok(serde_json::to_writer(out, &plan)?))?;
    Outcome::Ran.record(Agent::OpenCode, &format!("compacted {}", shrunk.sizes()));
    Ok(Some(serde_json::to_string(&plan.messages)?))
}

/// `messages` with one state, and with one note on recall, which is in the first of the user's.
fn told_once(messages: &[&RawValue], session: &str) -> Result<Vec<Box<RawValue>>, Failure> {
    let mut users = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        if serde_json::from_str::<Item>(message.get())?.info.role == "user" {
            users.push((index, serde_json::from_str::<Value>(message.get())?));
        }
    }
    if let Some((_, first)) = users.first_mut() {
        let id = first["info"]["id"].clone();
        let note = json!({"id": "prt_tcompact", "sessionID": session, "messageID": id, "type": "text",
            "text": shrink::note(Agent::OpenCode, session), "synthetic": true});
        if let Some(Value::Array(parts)) = first.get_mut("parts") {
            parts.retain(|part| !part["text"].as_str().is_some_and(shrink::is_note));
            parts.push(note);
        }
    }
    let parts = users.iter_mut().filter_map(|(_, user)| user.get_mut("parts")?.as_array_mut());
    let texts = parts.flatten().filter_map(|part| match part.get_mut("text") {
        Some(Value::String(text)) => Some(text),
        _ => None,
    });
    shrink::drop_repeats(texts.collect());

    let mut all = Vec::from_iter(messages.iter().map(|&message| message.to_owned()));
    for (index, user) in users {
        all[index] = to_raw_value(&user)?;
    }
    Ok(all)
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
