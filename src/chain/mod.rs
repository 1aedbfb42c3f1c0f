//! Stages, and the chain that tries them. A [`ContextCompactor`] turns a [`Context`] into a plan.
//! A [`FallbackCompactor`], made by a [`ChainBuilder`], runs its stages best first, judges each
//! plan by its own recount, and says what happened in a [`ChainReport`].

mod builder;
mod compactor;
mod conclusion;
mod context;
mod fallback;
mod fit;
mod report;
mod truncate;

pub use builder::{ChainBuilder, FallbackConfig};
pub use compactor::{ContextCompactor, FatalError, StageError};
pub(crate) use conclusion::{ChainRun, Conclusion};
pub use context::Context;
pub use fallback::FallbackCompactor;
pub use report::{ChainReport, CompactionOutcome, Conversion, ConvertedRow, StageOutcome, Status};
pub use truncate::{TerminalCapture, TruncatingCompactor};
