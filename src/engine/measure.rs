//! What "size" means in one call.

use super::open::{ChatRow, Form, Opened};
use super::setup::Engine;
use super::template::Renderer;
use crate::format::{ReadError, chat_row};
use crate::policy::trigger::rescaled;
use crate::transcript::{Conversation, Draft, Meter, Transcript};

pub(super) enum Measure<'m> {
    /// The sum of the parts, which is what stages aim by.
    Parts,
    /// The figure that the agent whose session it is would show.
    Agent(Meter),
    /// The texts of a converted row. Their counts do not add up, once they are joined.
    Joined(&'m ChatRow),
    /// The text that a chat template renders, and the size of the input's.
    Template(Renderer<'m>, usize),
}

/// The size of `opened`, as a report's `tokens_before` gives it.
pub(crate) fn size_of(engine: &Engine, opened: &Opened<'_>) -> Result<usize, ReadError> {
    match Measure::of(engine, opened)? {
        Measure::Template(_, before) => Ok(before),
        _ => Ok(opened.transcript.tokens()),
    }
}

impl<'m> Measure<'m> {
    /// It is an error if the template refuses the input.
    pub fn of(engine: &'m Engine, opened: &'m Opened<'_>) -> Result<Self, ReadError> {
        if let Some(renderer) = Renderer::of(engine) {
            let before = renderer.size(opened, &Draft::unchanged(&opened.transcript))?;
            return Ok(Self::Template(renderer, before));
        }
        if let Form::ChatRow(row) = opened.form {
            return Ok(Self::Joined(row));
        }
        if engine.config().meter.is_some()
            && let Some(meter) = opened.transcript.meter()
        {
            return Ok(Self::Agent(meter));
        }
        Ok(Self::Parts)
    }

    /// The size of an input whose parts add up to `own`.
    pub fn before(&self, own: usize) -> usize {
        match self {
            Self::Parts | Self::Joined(_) => own,
            Self::Agent(meter) => meter.shows(own),
            Self::Template(_, before) => *before,
        }
    }

    /// The size of the output.
    pub fn after(&self, opened: &Opened<'_>, draft: &Draft) -> Result<usize, ReadError> {
        match self {
            Self::Parts => Ok(draft.tokens),
            Self::Agent(meter) => Ok(meter.shows(draft.tokens)),
            Self::Joined(row) => Ok(joined_size(row, &opened.transcript, draft)),
            Self::Template(_, before) if draft.is_unchanged() => Ok(*before),
            Self::Template(renderer, _) => renderer.size(opened, draft),
        }
    }

    /// The sum of parts that should meet `target`, for an input whose parts add up to `own`.
    /// None where the two counts are much the same.
    pub fn aim(&self, own: usize, target: usize) -> Option<usize> {
        match self {
            Self::Parts | Self::Joined(_) => None,
            Self::Agent(meter) => Some(meter.allows(target).max(1)),
            // What a template adds mostly stays, and what it leaves out goes in proportion.
            &Self::Template(_, before) => {
                let scaled = rescaled(target, before, own);
                let shifted = (target + own).saturating_sub(before);
                Some(shifted.clamp(scaled - scaled / 10, scaled).max(1))
            }
        }
    }

    /// Whether a report's sizes are by this measure. The agent's have fields of their own.
    pub fn is_reported(&self) -> bool {
        matches!(self, Self::Joined(_) | Self::Template(..))
    }
}

fn joined_size(row: &ChatRow, chat: &Transcript<'_>, draft: &Draft) -> usize {
    let tools = chat.tools.as_ref().map_or(0, |tools| tools.count(&*row.counter));
    let conversation =
        Conversation { messages: draft.to_messages(chat), ..Conversation::default() };
    let edited = Transcript::new(conversation, row.counter.clone(), chat.overhead);
    let messages = edited.messages().iter().map(|message| chat_row::written_size(message, chat));
    tools + chat.answer_tokens.unwrap_or(0) + messages.sum::<usize>()
}
