//! What fills the context of one session.

use std::cmp::Reverse;

use serde::Serialize;

use super::Kind;
use super::census::tool_of;
use crate::text::one_line;
use crate::transcript::Transcript;

#[derive(Serialize)]
pub(crate) struct Filling {
    /// The agent's own figure, and how much of it no compaction changes.
    pub agent_tokens: Option<usize>,
    pub fixed_agent_tokens: Option<usize>,
    pub window: Option<usize>,
    pub largest_parts: Vec<LargePart>,
}

#[derive(Serialize)]
pub(crate) struct LargePart {
    pub turn: usize,
    pub tokens: usize,
    pub kind: Kind,
    /// The tool and the start of its call, or else the start of the text.
    pub what: String,
}

impl Filling {
    pub fn of(transcript: &Transcript<'_>, top: usize) -> Self {
        let mut parts = Vec::from_iter(transcript.parts(0..transcript.messages().len()));
        parts.sort_by_key(|(_, part)| Reverse(part.tokens()));
        let largest = parts.into_iter().take(top).map(|(at, part)| {
            let subject = part.call.and_then(|call| transcript.part(call)).unwrap_or(part);
            let tool = tool_of(transcript, part).unwrap_or_else(|| part.name.get().into_owned());
            let first = subject.arguments().into_iter().next().map(|argument| argument.value);
            let text = first.unwrap_or_else(|| subject.text().into_owned());
            let what = one_line(&format!("{tool} {text}"), 60);
            let kind = Kind::of(&transcript.messages()[at.message], part);
            let turn = transcript.turn_number_of(at.message);
            LargePart { turn, tokens: part.tokens(), kind, what }
        });
        let meter = transcript.meter();
        Self {
            agent_tokens: meter.map(|meter| meter.shows(transcript.tokens())),
            fixed_agent_tokens: meter.map(|meter| meter.fixed),
            window: transcript.recorded.window,
            largest_parts: largest.collect(),
        }
    }
}
