//! pi's `session_before_compact`. pi has chosen which messages it keeps, and we give the summary of
//! all before them. That is made from the originals each time, so nothing fades by being
//! summarised again.

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::settings::Settings;
use super::shared::{Answer, recall_line};
use super::status::Outcome;
use crate::agents::Agent;
use crate::engine::{Engine, handover, pinned_turns};
use crate::format::{self, Hints, Shape};
use crate::text::{boundary_before, figure};
use crate::transcript::{Message, Transcript};

/// The summary's share of the window and of the context that it shrinks, and its bounds.
const SHARE_OF_WINDOW: usize = 8;
const SHARE_OF_CONTEXT: usize = 5;
const LEAST_TOKENS: usize = 1_000;
const MOST_TOKENS: usize = 20_000;
/// The most of the context, or of a window that is smaller, that a setting may give to the summary,
/// and again to pinned turns.
const LARGEST_SHARE: usize = 3;
const BYTES_A_TOKEN: usize = 4;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    #[serde(borrow)]
    header: &'a RawValue,
    /// The branch, from its root.
    entries: Vec<&'a RawValue>,
    first_kept_entry_id: String,
    tokens_before: usize,
    window: Option<usize>,
    focus: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    id: String,
}

pub(super) fn answer(input: &[u8], settings: &Settings) -> Answer {
    let engine = Engine::new(settings.plain.clone())?;
    let input = &*engine.without_secrets(input);
    let event: Event<'_> = serde_json::from_slice(input)?;
    let is_kept = |entry: &&RawValue| {
        serde_json::from_str(entry.get())
            .is_ok_and(|entry: Entry| entry.id == event.first_kept_entry_id)
    };
    let (folded, kept) = event
        .entries
        .split_at(event.entries.iter().rposition(is_kept).unwrap_or(event.entries.len()));
    let [folded, kept] = [folded, kept].map(|entries| {
        let records =
            [&event.header].into_iter().chain(entries).flat_map(|record| [record.get(), "\n"]);
        String::from_iter(records)
    });
    let reading = format::read_history(folded.as_bytes(), Shape::Records, Hints::default())?;
    let line = recall_line(Agent::Pi, &reading.id.unwrap_or_default());
    let history = Transcript::uncounted(reading.conversation);
    let kept = Transcript::uncounted(
        format::read_history(kept.as_bytes(), Shape::Records, Hints::default())?.conversation,
    );

    let tokens = (event.tokens_before / SHARE_OF_CONTEXT)
        .min(event.window.unwrap_or(usize::MAX) / SHARE_OF_WINDOW);
    let config = settings.focused(event.focus.as_deref());
    let most = event.tokens_before.min(event.window.unwrap_or(usize::MAX)) / LARGEST_SHARE;
    let asked = config.max_summary_tokens.or(config.target.map(|of| of.of(event.tokens_before)));
    let tokens = asked.map_or(tokens.min(MOST_TOKENS), |asked| asked.min(most)).max(LEAST_TOKENS);
    let Some(mut summary) = handover(&history, tokens, config, &line)? else {
        return Ok(None);
    };
    summary += &pinned_turns(&engine, &history, most.saturating_mul(BYTES_A_TOKEN));
    // A block calls its prompts past, and this one is not.
    let latest = history.messages().iter().rfind(|message| message.is_prompt());
    if let Some(request) = latest.filter(|_| !kept.messages().iter().any(Message::is_prompt)) {
        let request = request.prompt_text();
        summary += "\n\nThe user's latest request, which the messages below are working on:\n";
        summary += &request[..boundary_before(&request, tokens.saturating_mul(BYTES_A_TOKEN))];
    }
    let before = figure(event.tokens_before);
    Outcome::Ran.record(Agent::Pi, &format!("wrote the summary of a context of {before} tokens"));
    let compaction = json!({"summary": summary, "firstKeptEntryId": event.first_kept_entry_id, "tokensBefore": event.tokens_before});
    Ok(Some(json!({"compaction": compaction}).to_string()))
}
