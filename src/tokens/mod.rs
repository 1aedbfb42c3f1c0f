//! Token counting. [`TokenCounter`] is all that the rest of the crate sees, and
//! [`load_counter`] turns the `tokenizer` setting into one.

mod fast;
mod legacy;

use std::sync::Arc;

use fast::FastCounter;
use legacy::LegacyCounter;
use tiktoken_rs::tokenizer::{Tokenizer as Encoding, get_tokenizer as encoding_of_model};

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

const ENCODINGS: [(&str, Encoding); 7] = [
    ("o200k_base", Encoding::O200kBase),
    ("o200k_harmony", Encoding::O200kHarmony),
    ("cl100k_base", Encoding::Cl100kBase),
    ("p50k_base", Encoding::P50kBase),
    ("p50k_edit", Encoding::P50kEdit),
    ("r50k_base", Encoding::R50kBase),
    ("gpt2", Encoding::Gpt2),
];

/// Loads the counter for an encoding or an OpenAI model name.
pub fn load_counter(name: &str) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    built_in_counter(name).ok_or_else(|| TokenizerError::Unknown(name.to_owned()))
}

fn built_in_counter(encoding_or_model: &str) -> Option<Arc<dyn TokenCounter>> {
    let of_model = encoding_of_model(encoding_or_model);
    let (name, encoding) = ENCODINGS
        .into_iter()
        .find(|&(name, encoding)| name == encoding_or_model || Some(encoding) == of_model)?;
    // Encodings that share an arm differ only in their special tokens.
    Some(match encoding {
        Encoding::O200kBase | Encoding::O200kHarmony => Arc::new(FastCounter::o200k(name)),
        Encoding::Cl100kBase => Arc::new(FastCounter::cl100k(name)),
        Encoding::P50kBase | Encoding::P50kEdit => Arc::new(LegacyCounter::p50k(name)),
        Encoding::R50kBase | Encoding::Gpt2 => Arc::new(LegacyCounter::r50k(name)),
    })
}
