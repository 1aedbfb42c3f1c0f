//! What the archive knows of one compaction.

use serde::{Deserialize, Serialize};

use super::{hash, shortened};
use crate::format::Hints;
use crate::transcript::Edit;

pub(super) const SUFFIX: &str = ".entry";
/// The digits of a hash by which entries are looked up.
pub(super) const KEY_DIGITS: usize = 32;
const ID_DIGITS: usize = 12;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Entry {
    /// The same for each run over this original with these settings, so that a block can hold it.
    pub id: String,
    /// The hash of the original.
    pub original: String,
    pub file: Option<WholeFile>,
    pub format: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub messages_path: Option<String>,
    /// The user's own patterns, if it was redacted. What is recalled from it must be too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redaction_patterns: Option<Vec<String>>,
    /// It has a record a line, so it grows at its end.
    pub has_records: bool,
    pub output: Output,
    pub edits: Vec<Edit>,
    /// The names of the entries whose output the original was, or began with.
    pub parents: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(super) struct Output {
    pub hash: String,
    pub bytes: usize,
    /// The fingerprint of its texts, and how many they are.
    pub fingerprint: String,
    pub texts: usize,
    /// The length of a row's list of messages.
    pub messages: usize,
    /// The id and the turns of each block.
    pub blocks: Vec<(String, String)>,
    /// Where it was written, which tells equal outputs of different originals apart.
    pub path: Option<String>,
    pub line: usize,
}

/// An input file that is kept as an original too, because it was not plain UTF-8.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(crate) struct WholeFile {
    pub hash: String,
    /// The ending of its name that says how it is compressed, if it is.
    pub compression: Option<String>,
}

/// What the name of an entry's file says, so that a lookup need open no other.
pub(super) struct Name<'n> {
    /// The id and a checksum of the file.
    pub label: &'n str,
    /// The size of an output that grows at its end, else 0.
    pub bytes: usize,
    pub keys: [&'n str; 2],
}

pub(super) fn id_of(input_hash: &str, config_hash: &str) -> String {
    shortened(&hash([input_hash, config_hash].concat().as_bytes()), ID_DIGITS).to_owned()
}

impl Entry {
    /// How its original and its output are read.
    pub fn hints(&self) -> Hints<'_> {
        let format = self.format.as_deref().and_then(|name| name.parse().ok());
        Hints { format, messages_path: self.messages_path.as_deref() }
    }

    /// The name of the file that holds this entry as `json`.
    pub fn name(&self, json: &[u8]) -> String {
        let Self { id, output, .. } = self;
        let bytes = if self.has_records { output.bytes } else { 0 };
        let checksum = shortened(&hash(json), ID_DIGITS).to_owned();
        let by_bytes = shortened(&output.hash, KEY_DIGITS);
        let by_texts = shortened(&output.fingerprint, KEY_DIGITS);
        format!("{id}-{checksum}.{bytes}.{by_bytes}.{by_texts}{SUFFIX}")
    }
}

impl<'n> Name<'n> {
    pub fn parse(name: &'n str) -> Option<Self> {
        let fields: Vec<&str> = name.strip_suffix(SUFFIX)?.split('.').collect();
        let [label, bytes, by_bytes, by_texts] = fields[..] else { return None };
        Some(Self { label, bytes: bytes.parse().ok()?, keys: [by_bytes, by_texts] })
    }
}
