//! What a session's own file holds from before its compactions, and for a fork what its original does.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::removed::Removed;
use crate::format::{self, About, Format, Hints, MaxBytes, Row, Shape, row_at};
use crate::fs::BatchError;
use crate::recall::{History, Past, pieces_of};
use crate::text::secrets::{Counts, Redactor};
use crate::transcript::Transcript;

/// Files that name each other as their original would otherwise be read for ever.
const MOST_ORIGINALS: usize = 100;

pub(super) fn removed_from(path: &Path, limit: MaxBytes) -> Result<Removed, BatchError> {
    let own = row_at(path, None, limit)?;
    let plan = opencode_plan(path);
    let mut problem = None;
    let read_history = || -> Result<_, BatchError> {
        let (history, about) = history_of(path, &own)?;
        let whole = with_originals(path, (&history, about), limit, MOST_ORIGINALS, &mut problem);
        Ok((history, whole))
    };
    let read_context = || -> Result<_, BatchError> {
        let read = |bytes, shape| format::read(bytes, shape, Hints::default());
        let reading = match plan.as_deref().and_then(|plan| read(plan, Shape::Row).ok()) {
            Some(planned) => planned,
            None => {
                read(own.transcript(), own.shape).map_err(|error| BatchError::at(path, error))?
            }
        };
        let context = Transcript::uncounted(reading.conversation);
        let present = pieces_of(&context);
        Ok((context, present))
    };
    let (history, context) = rayon::join(read_history, read_context);
    let ((history, whole), (context, present)) = (history?, context?);
    let mut past = Past::of_session((&history, whole), (&context, present));
    past.add_merged_blocks(own.transcript());
    Ok(Removed { past, problem })
}

/// The history of the session at `path`, with the one that it was forked from, if any, and so on
/// for at `most` so many. One that cannot be read is a `problem`.
fn with_originals(
    path: &Path,
    (own, about): (&Transcript<'_>, About),
    limit: MaxBytes,
    most: usize,
    problem: &mut Option<BatchError>,
) -> History {
    let original = about.origin.and_then(|(name, _)| original_beside(path, &name));
    let Some(path) = original.filter(|_| most > 0) else { return History::of(own) };
    let mut joined = || {
        let mut row = row_at(&path, None, limit)?;
        if about.is_redacted
            && let Some(clean) = Redactor::default().redact(row.transcript(), &mut Counts::new())
        {
            row = row.with_transcript(clean);
        }
        let (original, mut its) = history_of(&path, &row)?;
        its.is_redacted |= about.is_redacted;
        let older = with_originals(&path, (&original, its), limit, most - 1, problem);
        Ok(History::of_fork(own, &original, older))
    };
    joined().unwrap_or_else(|error: BatchError| {
        *problem = Some(BatchError(format!("the original of this fork was not searched: {error}")));
        History::of(own)
    })
}

fn history_of<'r>(path: &Path, row: &'r Row) -> Result<(Transcript<'r>, About), BatchError> {
    let history = format::read_history(row.transcript(), row.shape, Hints::default())
        .map_err(|error| BatchError::at(path, error))?;
    let Some(format) = history.format.parse().ok().filter(|&format| Format::is_session(format))
    else {
        let problem = "it is no session, and holds nothing that was removed; give --archive";
        return Err(BatchError::at(path, problem));
    };
    let about = About::of_head(format, row.transcript()).unwrap_or_default();
    Ok((Transcript::uncounted(history.conversation), about))
}

fn original_beside(fork: &Path, name: &str) -> Option<PathBuf> {
    // The name is data, and must not lead out of the folder.
    let plain = fork.with_file_name(Path::new(name).file_name()?);
    // Codex compresses old files.
    let compressed = plain.with_extension("jsonl.zst");
    Some(if compressed.exists() && !plain.exists() { compressed } else { plain })
}

/// The hook for OpenCode keeps what the model is sent beside its copy of the whole session. This
/// gives that as an export.
fn opencode_plan(copy: &Path) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Plan<'a> {
        #[serde(borrow)]
        messages: &'a RawValue,
    }

    let stored = std::fs::read(copy.with_extension("plan")).ok()?;
    let Plan { messages } = serde_json::from_slice(&stored).ok()?;
    Some(format!(r#"{{"info":{{"id":"ses_plan"}},"messages":{messages}}}"#).into_bytes())
}
