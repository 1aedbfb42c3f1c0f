//! [`HuggingFaceCounter`] counts with a `tokenizer.json`, through the `tokenizers` crate. It turns
//! off the settings that shape a model's input, so that a count depends on the text alone.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use tokenizers::{ModelWrapper, Tokenizer};

use super::{TokenCounter, TokenizerError};

/// The regex engine gives up on a run of about a million characters, and `tokenizers` then drops
/// the rest of the text or leaves it unsplit, without an error. So longer runs than this many
/// bytes are counted in parts, which may be off by a few tokens at each cut.
const LONGEST_RUN: usize = 1 << 17;

struct HuggingFaceCounter {
    name: String,
    tokenizer: Tokenizer,
    /// The same, but it finds special tokens.
    for_rendered: OnceLock<Tokenizer>,
}

pub(super) fn load(path: &Path, json: &[u8]) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    let tokenizer =
        contain_panic(|| for_counting(Tokenizer::from_bytes(json)?)).map_err(|cause| {
            TokenizerError::Invalid { path: path.to_owned(), cause: cause.to_string() }
        })?;
    let name = path.display().to_string();
    Ok(Arc::new(HuggingFaceCounter { name, tokenizer, for_rendered: OnceLock::new() }))
}

impl TokenCounter for HuggingFaceCounter {
    fn name(&self) -> &str {
        &self.name
    }

    fn count(&self, text: &str) -> usize {
        count_with(&self.tokenizer, text)
    }

    fn count_rendered(&self, text: &str) -> usize {
        let with_specials = || {
            let mut tokenizer = self.tokenizer.clone();
            tokenizer.set_encode_special_tokens(false);
            tokenizer
        };
        count_with(self.for_rendered.get_or_init(with_specials), text)
    }

    fn special_tokens(&self) -> Vec<String> {
        let added = self.tokenizer.get_added_tokens_decoder().into_values();
        added.filter(|token| token.special).map(|token| token.content).collect()
    }
}

fn count_with(tokenizer: &Tokenizer, text: &str) -> usize {
    // Encoding fails if, say, a word is unknown and the file has no token for that. A token a
    // byte errs on the side of the budget.
    let count_section = |section: &str| {
        contain_panic(|| tokenizer.encode_fast(section, false))
            .map_or(section.len(), |encoding| encoding.len())
    };
    let (mut tokens, mut rest) = (0, text);
    while let Some(cut) = cut_in_long_run(rest) {
        let (section, after) = rest.split_at(cut);
        tokens += count_section(section);
        rest = after;
    }
    tokens + count_section(rest)
}

fn for_counting(mut tokenizer: Tokenizer) -> tokenizers::Result<Tokenizer> {
    tokenizer.with_padding(None).with_truncation(None)?;
    tokenizer.set_encode_special_tokens(true);
    // Dropout skips merges at random.
    if let ModelWrapper::BPE(model) = tokenizer.get_model()
        && model.dropout.is_some()
    {
        let mut model = model.clone();
        model.dropout = None;
        tokenizer.with_model(model);
    }
    Ok(tokenizer)
}

/// The first offset at which a run of whitespace, or of anything else, has reached `LONGEST_RUN`.
fn cut_in_long_run(text: &str) -> Option<usize> {
    let (mut run_start, mut in_whitespace) = (0, false);
    for (at, character) in text.char_indices() {
        if character.is_whitespace() != in_whitespace {
            run_start = at;
            in_whitespace = !in_whitespace;
        } else if at - run_start >= LONGEST_RUN {
            return Some(at);
        }
    }
    None
}

/// `tokenizers` panics on some damaged files, such as one with a bad `precompiled_charsmap`.
fn contain_panic<T>(work: impl FnOnce() -> tokenizers::Result<T>) -> tokenizers::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("the tokenizers library panicked on it".into()))
}
