//! What a count needs of a `tokenizer.json`. A file with a step that is not known here is left to
//! the `tokenizers` crate.

use std::borrow::{Borrow, Cow};
use std::fmt;

use rustc_hash::FxHashMap;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::added::AddedToken;
use crate::tokens::fast::Pattern;

const LLAMA_3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

#[derive(Deserialize)]
pub(super) struct File<'a> {
    #[serde(default)]
    pub added_tokens: Vec<AddedToken>,
    #[serde(default)]
    normalizer: Value,
    pre_tokenizer: Value,
    #[serde(borrow)]
    pub model: Model<'a>,
}

#[derive(Deserialize)]
pub(super) struct Model<'a> {
    #[serde(rename = "type")]
    kind: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
    unk_token: Option<String>,
    byte_fallback: Option<bool>,
    /// A piece that is in the vocabulary is one token, whatever the merges would make of it.
    pub ignore_merges: Option<bool>,
    #[serde(borrow)]
    pub vocab: FxHashMap<Spelling<'a>, u32>,
    merges: &'a RawValue,
}

/// A token, with a printable character for each byte.
#[derive(Deserialize, Eq, Hash, PartialEq)]
pub(super) struct Spelling<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Borrow<str> for Spelling<'_> {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl File<'_> {
    pub fn pattern(&self) -> Option<Pattern> {
        let (last, earlier) = steps(&self.pre_tokenizer, "pretokenizers").split_last()?;
        if last["type"] != "ByteLevel" || last["add_prefix_space"] != false {
            return None;
        }
        match (earlier, last["use_regex"] != false) {
            ([], true) => Some(Pattern::Gpt2),
            ([digits], true)
                if digits["type"] == "Digits" && digits["individual_digits"] == true =>
            {
                Some(Pattern::Gpt2AfterDigits)
            }
            // These patterns match everything, so both ways to keep the matches are the same.
            ([split], false) if split["type"] == "Split" => {
                match (split["behavior"].as_str()?, split["invert"].as_bool()?) {
                    ("Isolated", false) | ("Removed", true) => {
                        named(split["pattern"]["Regex"].as_str()?)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether text is put in the form NFC, or else left as it is.
    pub fn is_composed(&self) -> Option<bool> {
        let steps = steps(&self.normalizer, "normalizers");
        steps.iter().all(|step| step["type"] == "NFC").then_some(!steps.is_empty())
    }
}

impl Model<'_> {
    pub fn is_plain_bpe(&self) -> bool {
        let affixes = [&self.continuing_subword_prefix, &self.end_of_word_suffix];
        self.kind.as_ref().is_none_or(|kind| kind == "BPE")
            && affixes.into_iter().flatten().all(String::is_empty)
    }

    /// Whether a byte that has no token is simply left out.
    pub fn drops_unknown_bytes(&self) -> bool {
        self.unk_token.is_none() && self.byte_fallback != Some(true)
    }

    /// Gives `take` the two halves of each merge, in order. Older files part them with a space.
    pub fn each_merge(&self, take: impl FnMut(&str, &str) -> Option<()>) -> Option<()> {
        let json = self.merges.get();
        let is_paired = json.strip_prefix('[')?.trim_ascii_start().starts_with('[');
        serde_json::Deserializer::from_str(json)
            .deserialize_seq(EachMerge { is_paired, take })
            .ok()?
    }
}

/// A list of the merges would take more memory than the table that they go into.
struct EachMerge<F> {
    is_paired: bool,
    take: F,
}

impl<'a, F: FnMut(&str, &str) -> Option<()>> Visitor<'a> for EachMerge<F> {
    type Value = Option<()>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of merges")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut merges: A) -> Result<Option<()>, A::Error> {
        loop {
            let taken = match self.is_paired {
                true => merges
                    .next_element()?
                    .map(|[left, right]: [Spelling<'a>; 2]| (self.take)(&left.0, &right.0)),
                false => merges.next_element()?.map(|line: Spelling<'a>| {
                    line.0.split_once(' ').and_then(|(left, right)| (self.take)(left, right))
                }),
            };
            match taken {
                None => return Ok(Some(())),
                Some(None) => return Ok(None),
                Some(Some(())) => {}
            }
        }
    }
}

fn steps<'v>(step: &'v Value, list: &str) -> &'v [Value] {
    match step[list].as_array().filter(|_| step["type"] == "Sequence") {
        Some(steps) => steps,
        None if step.is_null() => &[],
        None => std::slice::from_ref(step),
    }
}

fn named(regex: &str) -> Option<Pattern> {
    match regex {
        LLAMA_3 => Some(Pattern::Llama3),
        tiktoken_rs::O200K_BASE_PAT_STR => Some(Pattern::O200k),
        _ => (regex == LLAMA_3.replace("{1,3}", "")).then_some(Pattern::Qwen),
    }
}
