//! What a change of format adds to the report.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How a transcript became OpenAI chat rows.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Conversion {
    /// The rows that it made, in order.
    pub rows: Vec<ConvertedRow>,
    /// What has no place in the format, by kind.
    pub dropped: BTreeMap<String, usize>,
    /// How often each repair was made.
    pub repairs: BTreeMap<String, usize>,
    /// The numbers of the turns whose response is in no row of a split.
    pub left_out_turns: Vec<usize>,
    /// The numbers of the turns whose response `--dedupe` found in an earlier transcript.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repeated_turns: Vec<usize>,
    /// The indices of the turns whose response some row trains on.
    #[serde(skip)]
    pub(crate) learnt_turns: Vec<usize>,
    /// The names given to `--keep-field` that this transcript does not have.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unmatched_fields: Vec<String>,
}

/// One row of a conversion.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ConvertedRow {
    /// The row's `id`.
    pub id: String,
    /// How many responses it holds.
    pub responses: usize,
    /// Its size, counted from the bytes that were written.
    pub tokens: usize,
}

impl Conversion {
    pub(crate) fn note_dropped(&mut self, kind: &str, count: usize) {
        add(&mut self.dropped, kind, count);
    }

    pub(crate) fn note_repair(&mut self, kind: &str, count: usize) {
        add(&mut self.repairs, kind, count);
    }
}

fn add(counts: &mut BTreeMap<String, usize>, kind: &str, count: usize) {
    if count > 0 {
        *counts.entry(kind.to_owned()).or_default() += count;
    }
}
