//! Shrinks LLM conversation transcripts to a token budget.

mod tokens;

pub use tokens::{TokenCounter, TokenizerError, load_counter};
