//! The trait of a stage, and the two ways in which one fails.

use super::Context;
use crate::transcript::{Plan, PlanError};

/// A strategy for making a transcript smaller.
///
/// This one folds the whole middle and says how much went:
///
/// ```
/// use std::sync::Arc;
/// use tcompact::{
///     ChainBuilder, CompactionConfig, Context, ContextCompactor, Engine, Message, Plan, Role,
///     StageError, TruncatingCompactor,
/// };
///
/// struct FoldTheMiddle;
///
/// impl ContextCompactor for FoldTheMiddle {
///     fn compact(&self, context: &Context<'_>) -> Result<Plan, StageError> {
///         let middle = context.middle();
///         let mut plan = context.plan();
///         plan.summarize(format!("{} turns of small talk.", middle.len()));
///         plan.fold(middle);
///         Ok(plan)
///     }
/// }
///
/// let chain = ChainBuilder::new()
///     .stage("FoldTheMiddle", Arc::new(FoldTheMiddle))
///     .terminal(&TruncatingCompactor::default())
///     .build();
/// let engine = Engine::with_chain(CompactionConfig::default(), chain)?;
///
/// let chat = (1..=40).flat_map(|day| {
///     let question = Message::new(Role::User).with_text(format!("What is on for day {day}?"));
///     [question, Message::new(Role::Assistant).with_text("Nothing so far.")]
/// });
/// let outcome = engine.compact_messages(chat.collect())?;
/// assert_eq!(outcome.report.winning_stage.as_deref(), Some("FoldTheMiddle"));
/// assert!(outcome.output[4].parts()[0].text().contains("28 turns of small talk."));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait ContextCompactor: Send + Sync {
    /// Extends [`Context::plan`] so that the transcript lands at or under [`Context::target`].
    fn compact(&self, context: &Context<'_>) -> Result<Plan, StageError>;
}

/// Why a stage has no plan. The message goes into the report, so it should hold no transcript
/// text and no key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct StageError {
    message: String,
    /// The run must stop.
    pub(super) is_fatal: bool,
}

impl StageError {
    /// A failure after which the next stage runs.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_fatal: false }
    }

    /// A failure that every transcript would meet, such as a wrong key. It stops the run.
    pub fn fatal(message: impl Into<String>) -> Self {
        Self { message: message.into(), is_fatal: true }
    }
}

impl From<PlanError> for StageError {
    fn from(error: PlanError) -> Self {
        Self::new(error.to_string())
    }
}

/// Why no more transcripts should be tried.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FatalError {
    /// A stage gave [`StageError::fatal`].
    #[error("{stage}: {cause}")]
    #[non_exhaustive]
    Stage {
        /// The stage's name.
        stage: String,
        /// What it said.
        cause: String,
    },
    /// The output could not be written.
    #[error(transparent)]
    Write(#[from] std::io::Error),
}
