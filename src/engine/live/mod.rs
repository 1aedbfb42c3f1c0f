//! `live`: a history is compacted as if that had been done before each of its responses. A [`Walk`]
//! takes the messages in order and cuts a request that crosses the ceiling. Each cut depends only on
//! what came before it, so a longer history repeats it, and the provider's cache holds.
//!
//! `stored` walks the bytes of a transcript, and keeps its last cut in `memory`. `cuts` adds
//! them up for the report.

mod cuts;
pub(super) mod memory;
mod stored;
mod walk;

pub(super) use stored::run;
pub(crate) use walk::{Walk, starts_response};

use super::compaction::Compaction;
use super::setup::Engine;
use crate::chain::FatalError;
use crate::transcript::{Conversation, Message, Rules};
use cuts::Cuts;

/// The next request for a program's own `messages`.
pub(super) fn of_messages<'a>(
    engine: &Engine,
    messages: Vec<Message<'a>>,
    rules: Rules,
) -> Result<(Vec<Message<'a>>, Compaction), FatalError> {
    let mut walk = Walk::new(engine, &Conversation::default(), rules);
    walk.memory = Some(&engine.memory);
    let mut cuts = Cuts::default();
    for index in 0..=messages.len() {
        let is_next_request = index == messages.len();
        if (is_next_request || starts_response(&messages, index))
            && let Some(cut) = walk.cut_if_due()?
        {
            cuts.add(cut, is_next_request);
        }
        if let Some(message) = messages.get(index) {
            // Its size may be by another engine's counter.
            walk.push(message.with_parts(message.parts.clone()));
        }
    }
    let compaction = walk.conclude(cuts);
    Ok((walk.into_messages(), compaction))
}
