//! Token counting. [`TokenCounter`] is all that the rest of the crate sees, and
//! [`load_counter`] turns the `tokenizer` setting into one.

mod byte_level;
mod claude;
mod family;
mod fast;
#[cfg(feature = "hf-tokenizers")]
mod hugging_face;
mod legacy;
mod media;
mod memo;
mod pdf;
mod template;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use byte_level::ByteLevelCounter;
use claude::ClaudeCounter;
pub(crate) use family::{Family, is_other_than_claude};
use fast::FastCounter;
use legacy::LegacyCounter;
pub(crate) use media::{Detail, Stated, UNKNOWN_MEDIA_TOKENS, media_tokens};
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

/// The setting that counts each transcript for the model that it names.
pub(crate) const AUTO: &str = "auto";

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

const ENCODINGS: [(&str, Encoding); 7] = [
    ("o200k_base", Encoding::O200kBase),
    ("o200k_harmony", Encoding::O200kHarmony),
    ("cl100k_base", Encoding::Cl100kBase),
    ("p50k_base", Encoding::P50kBase),
    ("p50k_edit", Encoding::P50kEdit),
    ("r50k_base", Encoding::R50kBase),
    ("gpt2", Encoding::Gpt2),
];

/// Loads the counter for an encoding, the name of an OpenAI or a Claude model, or the path of a
/// `tokenizer.json` or of its folder. With no transcript to name a model, `auto` is `o200k_base`.
///
/// The counter is named after its encoding, or after the path as given. Claude's is an estimate.
/// A file that is not the usual byte-level BPE needs the feature `hf-tokenizers`. Its padding,
/// truncation and dropout are ignored, and a text that it cannot encode counts as one token a byte.
pub fn load_counter(name: &str) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    if let Some(counter) = named_counter(name) {
        return Ok(counter);
    }
    match tokenizer_file(name) {
        Some(path) => file_counter(&path),
        None => Err(TokenizerError::Unknown(name.to_owned())),
    }
}

/// The counter for the `model` that a transcript names, if we know it.
pub(crate) fn counter_of_model(model: &str) -> Option<Arc<dyn TokenCounter>> {
    if let Family::Claude { is_newer } = Family::of(model) {
        return Some(Arc::new(ClaudeCounter::new(is_newer)));
    }
    // The older encodings are slow to load, and were for models that had no chats.
    let (name, encoding) = encoding_named(family::without_provider(model))?;
    matches!(encoding, Encoding::O200kBase | Encoding::Cl100kBase)
        .then(|| counter_for(name, encoding))
}

/// The file that [`load_counter`] reads for `name`, if it reads one.
pub(crate) fn tokenizer_file(name: &str) -> Option<PathBuf> {
    let path = Path::new(name);
    if named_counter(name).is_some() {
        None
    } else if path.is_dir() {
        Some(path.join("tokenizer.json"))
    } else {
        (looks_like_path(name) || path.exists()).then(|| path.to_owned())
    }
}

fn named_counter(name: &str) -> Option<Arc<dyn TokenCounter>> {
    // Models are matched by prefix, which would take `gpt-oss-20b/tokenizer.json` for one.
    if looks_like_path(name) {
        let is_model = !name.ends_with(".json")
            && name.starts_with(char::is_alphabetic)
            && !Path::new(name).exists();
        return counter_of_model(name).filter(|_| is_model);
    }
    match encoding_named(if name == AUTO { "o200k_base" } else { name }) {
        Some((name, encoding)) => Some(counter_for(name, encoding)),
        None => counter_of_model(name).filter(|_| !Path::new(name).exists()),
    }
}

fn looks_like_path(name: &str) -> bool {
    name.ends_with(".json") || name.contains(std::path::is_separator)
}

/// The folder that [`load_counter`] takes `name` for, if it does.
pub(crate) fn model_folder(name: &str) -> Option<&Path> {
    Some(Path::new(name)).filter(|path| path.is_dir() && named_counter(name).is_none())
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

fn encoding_named(encoding_or_model: &str) -> Option<(&'static str, Encoding)> {
    // Every model since GPT-5 has had its encoding, and tiktoken-rs cannot know those to come.
    let version = encoding_or_model.strip_prefix("gpt-").map(|it| it.split(['.', '-']).next());
    let is_newer = version.flatten().and_then(|it| it.parse().ok()).is_some_and(|it: u8| it >= 5);
    let of_model = encoding_of_model(encoding_or_model).or(is_newer.then_some(Encoding::O200kBase));
    ENCODINGS
        .into_iter()
        .find(|&(name, encoding)| name == encoding_or_model || Some(encoding) == of_model)
}

fn counter_for(name: &'static str, encoding: Encoding) -> Arc<dyn TokenCounter> {
    // Encodings that share an arm differ only in their special tokens.
    match encoding {
        Encoding::O200kBase | Encoding::O200kHarmony => Arc::new(FastCounter::o200k(name)),
        Encoding::Cl100kBase => Arc::new(FastCounter::cl100k(name)),
        Encoding::P50kBase | Encoding::P50kEdit => Arc::new(LegacyCounter::p50k(name)),
        Encoding::R50kBase | Encoding::Gpt2 => Arc::new(LegacyCounter::r50k(name)),
    }
}
