//! What the tokens of one transcript are spent on.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use crate::text::one_line;
use crate::transcript::{Message, Part, PartKind, Role, Transcript};

/// Every token is of exactly one kind.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    System,
    ToolSchemas,
    Prompts,
    /// Text in the user role that no person typed.
    HarnessNotes,
    Blocks,
    Responses,
    Reasoning,
    Calls,
    Outputs,
    Images,
    Other,
    Overhead,
}

#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct ToolUse {
    pub outputs: usize,
    pub tokens: usize,
}

#[derive(Default)]
pub(crate) struct Census {
    pub tokens: usize,
    pub turns: usize,
    /// The part of the preamble that no compaction touches.
    pub fixed_tokens: usize,
    pub kinds: BTreeMap<Kind, usize>,
    pub tools: BTreeMap<String, ToolUse>,
}

impl Kind {
    pub fn of(message: &Message<'_>, part: &Part<'_>) -> Self {
        match (part.kind(), message.role()) {
            (PartKind::Call, _) => Self::Calls,
            (PartKind::Result | PartKind::Submission, _) => Self::Outputs,
            (PartKind::Reasoning, _) => Self::Reasoning,
            (PartKind::Image, _) => Self::Images,
            (PartKind::Other, _) | (PartKind::Text, Role::Other) => Self::Other,
            (PartKind::Text, Role::System) => Self::System,
            (PartKind::Text, Role::Assistant) => Self::Responses,
            (PartKind::Text, Role::Tool) => Self::Outputs,
            (PartKind::Text, Role::User) if message.is_prompt() && part.is_typed() => Self::Prompts,
            (PartKind::Text, Role::User) if part.holds_only_blocks() => Self::Blocks,
            (PartKind::Text, Role::User) => Self::HarnessNotes,
        }
    }
}

impl Census {
    /// `size` is that of `transcript` by the chat template, if there is one.
    pub fn of(transcript: &Transcript<'_>, size: usize) -> Self {
        let mut census = Self {
            tokens: transcript.tokens(),
            turns: transcript.turns().len(),
            ..Self::default()
        };
        census.add(Kind::ToolSchemas, transcript.schema_tokens());
        for message in transcript.system.iter().chain(transcript.messages()) {
            census.add(Kind::Overhead, message.overhead());
            message.parts().iter().for_each(|part| census.add_part(transcript, message, part));
        }
        let in_turns: usize = transcript.turns().iter().map(|turn| turn.tokens()).sum();
        let in_blocks = census.kinds.get(&Kind::Blocks).copied().unwrap_or(0);
        census.fixed_tokens = census.tokens.saturating_sub(in_turns + in_blocks);
        census.resize(size);
        census
    }

    /// Makes the kinds add up to `size`. What a template adds is overhead. What it leaves out is
    /// reasoning as a rule, and any more is taken from the kinds that templates drop most often.
    fn resize(&mut self, size: usize) {
        self.add(Kind::Overhead, size.saturating_sub(self.tokens));
        let mut excess = self.tokens.saturating_sub(size);
        let likely = [Kind::Reasoning, Kind::Images, Kind::Other, Kind::ToolSchemas, Kind::Calls];
        let rest = Vec::from_iter(self.kinds.keys().rev().copied());
        for kind in likely.into_iter().chain(rest) {
            if let Some(tokens) = self.kinds.get_mut(&kind) {
                let taken = excess.min(*tokens);
                *tokens -= taken;
                excess -= taken;
            }
        }
        self.kinds.retain(|_, tokens| *tokens > 0);
        self.fixed_tokens = self.fixed_tokens.min(size);
        self.tokens = size;
    }

    fn add_part(&mut self, transcript: &Transcript<'_>, message: &Message<'_>, part: &Part<'_>) {
        let images = part.attachments.iter().filter(|file| file.kind() == PartKind::Image);
        let images: usize = images.map(Part::tokens).sum();
        let mut own = part.tokens() - images;
        self.add(Kind::Images, images);
        if !part.ours.is_empty() {
            let host = transcript.counter().count(&part.own_text()).min(own);
            self.add(Kind::Blocks, own - host);
            own = host;
        }
        let kind = Kind::of(message, part);
        self.add(kind, own);
        if kind == Kind::Outputs {
            let name = tool_of(transcript, part).unwrap_or_else(|| "(unnamed)".to_owned());
            let tool = self.tools.entry(name).or_default();
            tool.outputs += 1;
            tool.tokens += own;
        }
    }

    fn add(&mut self, kind: Kind, tokens: usize) {
        if tokens > 0 {
            *self.kinds.entry(kind).or_default() += tokens;
        }
    }
}

/// The tool that gave `output`.
pub(super) fn tool_of(transcript: &Transcript<'_>, output: &Part<'_>) -> Option<String> {
    transcript.part(output.call?)?.tool_names().into_iter().find(|name| !name.is_empty())
}

/// What fills the context of one session.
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
