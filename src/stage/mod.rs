//! The built-in stages, a file each, and the names that `--chain` knows them by. A stage that
//! only writes the text of a block is a [`Summarizer`], and [`SummaryStage`] does the rest.

mod block;
pub(crate) mod extract;
mod mask;
pub(crate) mod model;
mod outline;
mod registry;
mod summarizer;
pub(crate) mod work;

pub(crate) use block::carry::trim;
pub(crate) use block::losses::{LOST_PROMPTS, lost_prompts};
pub(crate) use block::merge::{merged, shrunk};
pub use extract::ExtractiveCompactor;
pub use mask::MaskingCompactor;
pub use model::qa::QaSummarizer;
pub use model::structured::StructuredSummarizer;
pub use outline::OutlineSummarizer;
pub(crate) use registry::{chain_name, chain_names, chain_with};
pub use summarizer::{Excerpt, Summarizer, SummaryStage};
