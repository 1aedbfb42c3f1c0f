//! Compacting an agent's whole context, for the hooks that may replace all of its messages.

use super::shared::{Failure, recall_line};
use crate::agents::Agent;
use crate::config::{CompactionConfig, Target, Trigger};
use crate::engine::{self, Engine, Request, Source};
use crate::format::Shape;
use crate::policy::trigger;
use crate::text::figure;
use crate::transcript::block::{self, Label};
use crate::transcript::{Message, Role};

/// The share of the conversation that a compaction leaves, and the most that a user may ask for.
const PERCENT_LEFT: f64 = 35.0;
const MOST_PERCENT_LEFT: f64 = 70.0;
/// In this wrapper the note on recall is no prompt, to an agent or to us.
const NOTE_OPENING: &str = "<system-reminder>\n[recall] ";

pub(super) struct Context<'c> {
    pub bytes: &'c [u8],
    pub shape: Shape,
    /// The size at which the agent would compact by itself.
    pub window: Option<usize>,
    /// The agent has not asked for a compaction, so there is none until the window is nearly full.
    pub may_wait: bool,
}

pub(super) struct Shrunk {
    pub bytes: Vec<u8>,
    pub before: usize,
    pub after: usize,
    /// The size that was aimed at.
    pub asked: usize,
    /// The size that would fill the window.
    pub full: usize,
    /// The input is at the size at which the agent would compact, or has overflowed.
    pub is_too_full: bool,
}

impl Shrunk {
    pub fn sizes(&self) -> String {
        format!("{} tokens to {}", figure(self.before), figure(self.after))
    }
}

/// None if it can wait. Otherwise `meanwhile` runs beside the compaction.
pub(super) fn shrink(
    context: &Context<'_>,
    mut config: CompactionConfig,
    meanwhile: impl FnOnce() -> Result<(), Failure> + Send,
) -> Result<Option<Shrunk>, Failure> {
    config.max_context_tokens = context.window;
    config.when = Some(vec![Trigger::Target, Trigger::Overflow]);
    let request = Request::default();
    let reader = Engine::new(config.clone())?;
    let source = Source::new(&reader, context.bytes, context.shape);
    let opened = engine::open(&reader, &source, &request)?;
    let transcript = &opened.transcript;
    let used = trigger::window_use(&config, transcript);
    if context.may_wait && used <= config.threshold() && !transcript.recorded.has_overflowed {
        return Ok(None);
    }

    // Shares are of what fits the window. A percentage rises to the least that is possible.
    let before = transcript.tokens();
    let fitting = context.window.map_or(1.0, |window| (window as f64 / used as f64).min(1.0));
    let percent = match config.target {
        None => PERCENT_LEFT * fitting,
        Some(Target::Percent(percent)) => percent * fitting,
        Some(Target::Tokens(tokens)) => 100.0 * tokens as f64 / before.max(1) as f64,
    };
    let target = Target::Percent(percent.min(MOST_PERCENT_LEFT * fitting));
    let engine = Engine::new(CompactionConfig { target: Some(target), ..config })?;
    let mut done = Ok(());
    let (output, report) = rayon::in_place_scope(|scope| {
        scope.spawn(|_| done = meanwhile());
        let compaction = engine::plan(&engine, &opened, &request)?;
        Ok::<_, Failure>(engine::write(&engine, &opened, &request, compaction)?)
    })?;
    done?;
    let bytes = match output {
        Some(output) => output.patch.to_vec(context.bytes),
        None => context.bytes.to_vec(),
    };
    Ok(Some(Shrunk {
        bytes,
        before,
        after: report.tokens_after,
        asked: target.of(before),
        full: context.window.unwrap_or(usize::MAX),
        is_too_full: fitting < 1.0 || transcript.recorded.has_overflowed,
    }))
}

/// The note that says how to recall. It stands outside the blocks, since there may be none.
pub(super) fn note(agent: Agent, id: &str) -> String {
    let line = recall_line(agent, id);
    format!("{NOTE_OPENING}This conversation was compacted. {line}\n</system-reminder>")
}

pub(super) fn is_note(text: &str) -> bool {
    text.starts_with(NOTE_OPENING)
}

/// Takes out of the blocks in users' `texts` each state but the newest, and what they say of recall.
pub(super) fn drop_repeats(mut texts: Vec<&mut String>) {
    let as_message = |text: &&mut String| Message::new(Role::User).with_text(text.to_string());
    let blocks = block::find_all(&mut Vec::from_iter(texts.iter().map(as_message)));
    let is_state = |section: &block::Section| matches!(section.label, Label::State(_));
    let with_state = blocks.iter().filter(|block| block.body().sections.iter().any(is_state));
    let newest = with_state.max_by_key(|block| block.header.id);
    // From the last, so that the ranges of those before it in the same text stay right.
    for block in blocks.iter().rev() {
        let mut body = block.body();
        body.recall.clear();
        if !newest.is_some_and(|newest| std::ptr::eq(newest, block)) {
            body.sections.retain(|section| !is_state(section));
        }
        if body != block.body() {
            texts[block.at.message].replace_range(block.range.clone(), &block.header.render(&body));
        }
    }
}
