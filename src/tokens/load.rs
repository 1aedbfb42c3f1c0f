//! From the `tokenizer` setting, or the model that a transcript names, to a counter.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tiktoken_rs::tokenizer::{Tokenizer as Encoding, get_tokenizer as encoding_of_model};
use tiktoken_rs::{p50k_base_singleton, r50k_base_singleton};

use super::byte_level::ByteLevelCounter;
use super::claude::ClaudeCounter;
use super::family::{self, Family};
use super::fast::FastCounter;
use super::legacy::LegacyCounter;
use super::{TokenCounter, TokenizerError, hugging_face, saved_model};

/// The setting that counts each transcript for the model that it names.
pub(crate) const AUTO: &str = "auto";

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
/// A folder is read as `transformers` 5 reads it. The counter is named after its encoding, or after
/// the path as given. Claude's is an estimate. A file that is not the usual byte-level BPE needs the
/// feature `hf-tokenizers`. Its padding, truncation and dropout are ignored, and a text that it
/// cannot encode counts as one token a byte.
pub fn load_counter(name: &str) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
    if let Some(counter) = named_counter(name) {
        return Ok(counter);
    }
    let path = tokenizer_file(name).ok_or_else(|| TokenizerError::Unknown(name.to_owned()))?;
    let json = tokenizer_json(name, &path)
        .map_err(|cause| TokenizerError::Unreadable { path: path.clone(), cause })?;
    match ByteLevelCounter::new(path.display().to_string(), &json) {
        Some(counter) => Ok(Arc::new(counter)),
        None => hugging_face::load(&path, &json),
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
fn tokenizer_file(name: &str) -> Option<PathBuf> {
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
        return if is_model { counter_of_model(name) } else { None };
    }
    match encoding_named(if name == AUTO { "o200k_base" } else { name }) {
        Some((name, encoding)) => Some(counter_for(name, encoding)),
        None if Path::new(name).exists() => None,
        None => counter_of_model(name),
    }
}

fn looks_like_path(name: &str) -> bool {
    name.ends_with(".json") || name.contains(std::path::is_separator)
}

/// The folder that [`load_counter`] takes `name` for, if it does.
pub(crate) fn model_folder(name: &str) -> Option<&Path> {
    Some(Path::new(name)).filter(|path| path.is_dir() && named_counter(name).is_none())
}

/// The file at `path`. If `name` is its folder, that is how `transformers` would change it.
fn tokenizer_json(name: &str, path: &Path) -> io::Result<Vec<u8>> {
    let saved = std::fs::read(path)?;
    Ok(model_folder(name).and_then(|folder| saved_model::rebuilt(folder, &saved)).unwrap_or(saved))
}

/// A hash of the files that the counter for `name` is made from, if any.
pub(crate) fn fingerprint(name: &str) -> Option<String> {
    let settings =
        ["tokenizer_config.json", "config.json"].map(|file| Some(model_folder(name)?.join(file)));
    let mut hasher = blake3::Hasher::new();
    for path in [tokenizer_file(name)?].into_iter().chain(settings.into_iter().flatten()) {
        hasher.update(&std::fs::read(path).unwrap_or_default());
    }
    Some(hasher.finalize().to_hex().to_string())
}

fn encoding_named(encoding_or_model: &str) -> Option<(&'static str, Encoding)> {
    let mut of_model = encoding_of_model(encoding_or_model);
    // Every model since GPT-5 has had its encoding, and tiktoken-rs cannot know those to come.
    if of_model.is_none() && gpt_major_version(encoding_or_model) >= Some(5) {
        of_model = Some(Encoding::O200kBase);
    }
    ENCODINGS
        .into_iter()
        .find(|&(name, encoding)| name == encoding_or_model || Some(encoding) == of_model)
}

fn gpt_major_version(model: &str) -> Option<u8> {
    model.strip_prefix("gpt-")?.split(['.', '-']).next()?.parse().ok()
}

fn counter_for(name: &'static str, encoding: Encoding) -> Arc<dyn TokenCounter> {
    // Encodings that share an arm differ only in their special tokens.
    match encoding {
        Encoding::O200kBase | Encoding::O200kHarmony => Arc::new(FastCounter::o200k(name)),
        Encoding::Cl100kBase => Arc::new(FastCounter::cl100k(name)),
        Encoding::P50kBase | Encoding::P50kEdit => {
            Arc::new(LegacyCounter { name, encoding: p50k_base_singleton() })
        }
        Encoding::R50kBase | Encoding::Gpt2 => {
            Arc::new(LegacyCounter { name, encoding: r50k_base_singleton() })
        }
    }
}
