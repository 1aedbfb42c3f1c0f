//! Token counting. [`TokenCounter`] is all that the rest of the crate sees, and
//! [`load_counter`] turns the `tokenizer` setting into one.

use std::sync::Arc;

/// Counts the tokens in a text.
pub trait TokenCounter: Send + Sync {
    /// The name that reports give for this counter.
    fn name(&self) -> &str;

    /// The number of tokens in `text`. Text that looks like a special token is ordinary text.
    fn count(&self, text: &str) -> usize;
}

/// Why a tokenizer could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizerError {
    /// The name is no encoding, model or file.
    #[error("unknown tokenizer {0:?}: use an encoding such as o200k_base, or an OpenAI model name")]
    Unknown(String),
}

/// Loads the counter for an encoding or an OpenAI model name.
pub fn load_counter(name: &str) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    let bpe = match name {
        "o200k_base" => tiktoken_rs::o200k_base_singleton(),
        "cl100k_base" => tiktoken_rs::cl100k_base_singleton(),
        _ => return Err(TokenizerError::Unknown(name.to_owned())),
    };
    Ok(Arc::new(Tiktoken { name: name.to_owned(), bpe }))
}

struct Tiktoken {
    name: String,
    bpe: &'static tiktoken_rs::CoreBPE,
}

impl TokenCounter for Tiktoken {
    fn name(&self) -> &str {
        &self.name
    }

    fn count(&self, text: &str) -> usize {
        self.bpe.encode_ordinary(text).len()
    }
}
