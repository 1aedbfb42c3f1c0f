//! Token counting. [`TokenCounter`] is all that the rest of the crate sees, and
//! [`load_counter`] turns the `tokenizer` setting into one.

mod byte_level;
mod fast;
#[cfg(feature = "hf-tokenizers")]
mod hugging_face;
mod legacy;
mod memo;
mod template;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use byte_level::ByteLevelCounter;
use fast::FastCounter;
use legacy::LegacyCounter;
pub(crate) use memo::MemoCounter;
pub(crate) use template::ChatTemplate;
use tiktoken_rs::tokenizer::{Tokenizer as Encoding, get_tokenizer as encoding_of_model};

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
}

/// Why a tokenizer could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TokenizerError {
    /// The name is no encoding, model or file.
    #[error(
        "unknown tokenizer {0:?}: use an encoding such as o200k_base, an OpenAI model name, \
         or the path of a tokenizer.json"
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

const ENCODINGS: [(&str, Encoding); 7] = [
    ("o200k_base", Encoding::O200kBase),
    ("o200k_harmony", Encoding::O200kHarmony),
    ("cl100k_base", Encoding::Cl100kBase),
    ("p50k_base", Encoding::P50kBase),
    ("p50k_edit", Encoding::P50kEdit),
    ("r50k_base", Encoding::R50kBase),
    ("gpt2", Encoding::Gpt2),
];

/// Loads the counter for an encoding, an OpenAI model name, or the path of a `tokenizer.json` or
/// of its folder.
///
/// The counter is named after its encoding, or after the path as given. A file that is not
/// the usual byte-level BPE needs the feature `hf-tokenizers`. Its padding, truncation and dropout are ignored, and a text that it cannot
/// encode counts as one token a byte.
pub fn load_counter(name: &str) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    // Models are matched by prefix, which would take `gpt-oss-20b/tokenizer.json` for one.
    let looks_like_path = name.ends_with(".json") || name.contains(std::path::is_separator);
    if !looks_like_path && let Some(counter) = built_in_counter(name) {
        Ok(counter)
    } else if Path::new(name).is_dir() {
        file_counter(&Path::new(name).join("tokenizer.json"))
    } else if looks_like_path || Path::new(name).exists() {
        file_counter(Path::new(name))
    } else {
        Err(TokenizerError::Unknown(name.to_owned()))
    }
}

/// The folder that [`load_counter`] takes `name` for, if it does.
pub(crate) fn model_folder(name: &str) -> Option<&Path> {
    let is_built_in = !name.contains(std::path::is_separator) && built_in_counter(name).is_some();
    Some(Path::new(name)).filter(|path| path.is_dir() && !is_built_in)
}

fn file_counter(path: &Path) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    let json = std::fs::read(path);
    match json
        .as_ref()
        .ok()
        .and_then(|json| ByteLevelCounter::new(path.display().to_string(), json))
    {
        Some(counter) => Ok(Arc::new(counter)),
        None => general_counter(path, json),
    }
}

#[cfg(feature = "hf-tokenizers")]
fn general_counter(
    path: &Path,
    json: io::Result<Vec<u8>>,
) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    let json = json.map_err(|cause| TokenizerError::Unreadable { path: path.to_owned(), cause })?;
    Ok(Arc::new(hugging_face::HuggingFaceCounter::new(path, &json)?))
}

#[cfg(not(feature = "hf-tokenizers"))]
fn general_counter(
    path: &Path,
    _: io::Result<Vec<u8>>,
) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    Err(TokenizerError::FilesUnsupported(path.to_owned()))
}

fn built_in_counter(encoding_or_model: &str) -> Option<Arc<dyn TokenCounter>> {
    // Every model since GPT-5 has had its encoding, and tiktoken-rs cannot know those to come.
    let version = encoding_or_model.strip_prefix("gpt-").map(|it| it.split(['.', '-']).next());
    let is_newer = version.flatten().and_then(|it| it.parse().ok()).is_some_and(|it: u8| it >= 5);
    let of_model = encoding_of_model(encoding_or_model).or(is_newer.then_some(Encoding::O200kBase));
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
