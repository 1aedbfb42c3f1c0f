//! [`ByteLevelCounter`] counts for the usual kind of `tokenizer.json`, byte-level BPE with a known
//! split pattern, with the splitter and the cache of `fast`. It gives the counts of the `tokenizers`
//! crate, to which any other kind of file is left.

mod added;
mod file;
mod merges;

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

use added::AddedTokens;
use file::File;
use merges::Merges;
use unicode_normalization_alignments::{IsNormalized, UnicodeNormalization, is_nfc_quick};

use super::TokenCounter;
use super::fast::{Pattern, PieceCache};

static LOADED: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// That of the counter which this thread used last, with its serial number.
    static CACHE: RefCell<Option<(u64, PieceCache)>> = const { RefCell::new(None) };
}

pub(super) struct ByteLevelCounter {
    name: String,
    serial: u64,
    /// Those that are looked for before the text is normalised, and those after.
    added: [AddedTokens; 2],
    is_composed: bool,
    pattern: Pattern,
    merges: Merges,
}

impl ByteLevelCounter {
    /// None if `json` is not of this kind.
    pub(super) fn new(name: String, json: &[u8]) -> Option<Self> {
        let file: File<'_> = serde_json::from_slice(json).ok()?;
        let (pattern, is_composed) = (file.pattern()?, file.is_composed()?);
        let (mut after, before): (Vec<_>, Vec<_>) =
            file.added_tokens.into_iter().partition(|token| token.normalized);
        if is_composed {
            for token in &mut after {
                token.content = composed(&token.content).into_owned();
            }
        }
        Some(Self {
            name,
            serial: LOADED.fetch_add(1, Ordering::Relaxed),
            added: [AddedTokens::new(before)?, AddedTokens::new(after)?],
            is_composed,
            pattern,
            merges: Merges::new(&file.model)?,
        })
    }

    fn count_finding(&self, text: &str, finds_special: bool) -> usize {
        let count = |cache: &mut PieceCache| {
            self.added[0].count(text, finds_special, |text| {
                let text = if self.is_composed { composed(text) } else { Cow::Borrowed(text) };
                self.added[1].count(&text, finds_special, |text| {
                    self.pattern.count(text, &self.merges, cache)
                })
            })
        };
        let cached = CACHE.try_with(|slot| {
            let mut slot = slot.borrow_mut();
            slot.take_if(|(serial, _)| *serial != self.serial);
            count(&mut slot.get_or_insert_with(|| (self.serial, PieceCache::new())).1)
        });
        // The cache is gone if a destructor calls this while the thread exits.
        cached.unwrap_or_else(|_| count(&mut PieceCache::new()))
    }
}

impl TokenCounter for ByteLevelCounter {
    fn name(&self) -> &str {
        &self.name
    }

    fn count(&self, text: &str) -> usize {
        self.count_finding(text, false)
    }

    fn count_rendered(&self, text: &str) -> usize {
        self.count_finding(text, true)
    }

    fn special_tokens(&self) -> Vec<String> {
        self.added.iter().flat_map(AddedTokens::special).collect()
    }
}

/// `text` in Unicode's form NFC, by the tables that `tokenizers` uses.
fn composed(text: &str) -> Cow<'_, str> {
    match text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        true => Cow::Borrowed(text),
        false => text.nfc().map(|(character, _)| character).collect(),
    }
}
