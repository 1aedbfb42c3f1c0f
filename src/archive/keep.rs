//! Putting an original into the archive. It is on disk when [`Archive::keep`] returns.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use super::entry::{self, Entry, Output, WholeFile};
use super::{Archive, Subject};
use crate::chain::ChainReport;
use crate::format::{MessageLists, Shape, Table};
use crate::fs::{self, BatchError};

/// Enough bytes to hold any byte-order mark.
const HEAD_BYTES: u64 = 8;

/// One compaction, whose output has not been written yet.
pub(crate) struct Compaction<'c> {
    pub original: Subject<'c>,
    pub output: &'c [u8],
    /// The file that the output goes to, with links resolved.
    pub destination: Option<&'c Path>,
    /// What [`Archive::keep_encoded`] gave for the input's file.
    pub file: Option<&'c WholeFile>,
    pub report: &'c ChainReport,
    /// The user's own patterns, if secrets were to be replaced.
    pub redaction_patterns: Option<&'c [String]>,
}

impl Archive {
    pub fn keep(&self, compaction: &Compaction<'_>) -> Result<(), BatchError> {
        let &Compaction { original, report, .. } = compaction;
        // The original comes first, so that no entry ever names one that is still to come.
        self.put_original(&report.input_hash, original.bytes)?;
        self.put_entry(&Entry {
            id: entry::id_of(&report.input_hash, &report.config_hash),
            original: report.input_hash.clone(),
            file: compaction.file.cloned(),
            format: report.format.clone(),
            messages_path: original.hints.messages_path.map(str::to_owned),
            redaction_patterns: compaction.redaction_patterns.map(<[String]>::to_vec),
            has_records: original.shape == Shape::Records,
            output: compaction.described_output(),
            edits: report.edits.clone(),
            parents: self.latest_of(&original, &[]),
        })
    }

    /// Keeps the whole file at `path` if reading it changes its bytes, as with a byte-order
    /// mark, UTF-16, compression or Parquet, since its transcripts alone would not give it back.
    pub fn keep_encoded(&self, path: &Path) -> Result<Option<WholeFile>, BatchError> {
        let found = encoded_file(path).map_err(|error| {
            BatchError::at(path, format!("cannot archive it: {error}; run again"))
        })?;
        let Some((hash, file)) = found else { return Ok(None) };
        self.put_original(&hash, file)?;
        Ok(Some(WholeFile { hash, compression: fs::compression_ending(path) }))
    }
}

impl Compaction<'_> {
    fn described_output(&self) -> Output {
        let output = Subject { bytes: self.output, ..self.original };
        let texts = output.texts();
        let blocks = output.transcript().map(|transcript| transcript.blocks).unwrap_or_default();
        Output {
            hash: self.report.output_hash.clone(),
            bytes: self.output.len(),
            fingerprint: texts
                .iter()
                .flat_map(|texts| texts.fingerprints())
                .last()
                .unwrap_or_default(),
            texts: texts.map_or(0, |texts| texts.hashes.len()),
            messages: match output.shape {
                Shape::Row => MessageLists::of(self.output).count(),
                Shape::Records => 0,
            },
            blocks: blocks
                .iter()
                .map(|block| (block.name(), block.header.turns.to_string()))
                .collect(),
            path: self.destination.map(|path| path.to_string_lossy().into_owned()),
            line: output.line,
        }
    }
}

/// The hash of the file and the file, at its start, unless it is read as it is.
fn encoded_file(path: &Path) -> io::Result<Option<(String, File)>> {
    let mut file = File::open(path)?;
    let is_table = Table::is_in(&file)?;
    let mut stored = Vec::new();
    let mut read = Vec::new();
    (&file).take(HEAD_BYTES).read_to_end(&mut stored)?;
    fs::decoded(File::open(path)?).take(HEAD_BYTES).read_to_end(&mut read)?;
    if stored == read && !fs::is_compressed(path) && !is_table {
        return Ok(None);
    }
    let hash = blake3::Hasher::new().update(&stored).update_reader(&file)?.finalize();
    file.rewind()?;
    Ok(Some((hash.to_string(), file)))
}
