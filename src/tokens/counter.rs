//! The trait of a tokenizer, and why one may not load.

use std::io;
use std::path::PathBuf;

/// Counts the tokens in a text.
pub trait TokenCounter: Send + Sync {
    /// The name that reports give for this counter.
    fn name(&self) -> &str;

    /// The number of tokens in `text`. Text that looks like a special token is ordinary text.
    fn count(&self, text: &str) -> usize;

    /// The number of tokens in what a chat template has rendered, where a special token is one.
    fn count_rendered(&self, text: &str) -> usize {
        self.count(text)
    }

    /// The texts that [`count_rendered`](Self::count_rendered) takes for special tokens.
    fn special_tokens(&self) -> Vec<String> {
        Vec::new()
    }

    /// The tokens that the provider writes around each call and each result.
    fn tool_overhead(&self) -> ToolOverhead {
        ToolOverhead::default()
    }
}

/// What a provider adds to the text of tool calls and their results.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct ToolOverhead {
    /// The tokens around a call's name and arguments.
    pub call: usize,
    /// The tokens around its result.
    pub result: usize,
}

/// Why a tokenizer could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizerError {
    /// The name is no encoding, model or file.
    #[error(
        "unknown tokenizer {0:?}: use auto, an encoding such as o200k_base, the name of an \
         OpenAI or a Claude model, or the path of a tokenizer.json"
    )]
    Unknown(String),

    /// The file could not be read.
    #[error("cannot read tokenizer {path}: {cause}; give the path of a local tokenizer.json")]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: io::Error,
    },

    /// The file holds no tokenizer.
    #[error(
        "{path} is not a usable tokenizer: {cause}; use the model's tokenizer.json, \
         not its tokenizer_config.json, vocab.json or tokenizer.model"
    )]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },

    /// The name is a file, and the feature that reads them is off.
    #[error("cannot load tokenizer {0}: build tcompact with the feature hf-tokenizers")]
    FilesUnsupported(PathBuf),
}
