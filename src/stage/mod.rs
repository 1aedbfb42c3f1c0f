//! The built-in stages, a file each, and the names that `--chain` knows them by. A stage that
//! only writes the text of a block is a [`Summarizer`], and [`SummaryStage`] does the rest.

mod carry;
mod digest;
mod excerpt;
mod extract;
mod gist;
mod interview;
mod mask;
mod merge;
mod outline;
mod passage;
mod qa;
mod registry;
mod reply;
mod structured;
mod summarizer;

pub use excerpt::Excerpt;
pub use extract::ExtractiveCompactor;
pub use mask::MaskingCompactor;
pub(crate) use merge::{merge_to_fit, merged, shrunk};
pub use outline::OutlineSummarizer;
pub use qa::QaSummarizer;
pub(crate) use registry::{chain_names, chain_of, chain_with};
pub use structured::StructuredSummarizer;
pub use summarizer::{Summarizer, SummaryStage};
