//! What a session's own file holds from before its compactions, and for a fork what its original does.

use std::path::{Path, PathBuf};

use super::removed::Removed;
use crate::format::{self, About, Format, Hints, MaxBytes, Row, row_at};
use crate::fs::BatchError;
use crate::text::secrets::{Counts, Redactor};
use crate::transcript::Transcript;

/// Files that name each other as their original would otherwise be read for ever.
const MOST_ORIGINALS: usize = 100;

/// The session that a fork was made from.
struct Origin {
    path: PathBuf,
    needs_redaction: bool,
}

pub(super) fn removed_from(path: &Path, limit: MaxBytes) -> Result<Removed, BatchError> {
    let mut removed = Removed::default();
    let own = row_at(path, None, limit)?;
    let (live, mut origin, mut restarts) = add(&mut removed, path, &own, 0)?;
    let mut is_redacted = false;
    for _ in 0..MOST_ORIGINALS {
        let Some(Origin { path, needs_redaction }) = origin.take() else { break };
        is_redacted |= needs_redaction;
        let mut add_original = || -> Result<_, BatchError> {
            let mut row = row_at(&path, None, limit)?;
            if is_redacted
                && let Some(clean) =
                    Redactor::default().redact(row.transcript(), &mut Counts::new())
            {
                row = row.with_transcript(clean);
            }
            (_, origin, restarts) = add(&mut removed, &path, &row, restarts)?;
            Ok(())
        };
        if let Err(error) = add_original() {
            let problem = format!("the original of this fork was not searched: {error}");
            removed.problem = Some(BatchError(problem));
        }
    }
    removed.leave_out(&live);
    Ok(removed)
}

/// Adds the history of one file. Gives its live context, its original, and the restarts so far.
fn add<'r>(
    removed: &mut Removed,
    path: &Path,
    row: &'r Row,
    restarts: usize,
) -> Result<(Transcript<'r>, Option<Origin>, usize), BatchError> {
    let unread = |error| BatchError::at(path, error);
    let live = format::read(row.transcript(), row.shape, Hints::default()).map_err(unread)?;
    let Some(format) = live.format.parse().ok().filter(|&format| Format::is_session(format)) else {
        let problem = "it is no session, and holds nothing that was removed; give --archive";
        return Err(BatchError::at(path, problem));
    };
    let history =
        format::read_history(row.transcript(), row.shape, Hints::default()).map_err(unread)?;
    let live = Transcript::uncounted(live.conversation);
    let restarts =
        removed.add_history(&Transcript::uncounted(history.conversation), &live, restarts);

    let about = About::of_head(format, row.transcript()).unwrap_or_default();
    let path = about.origin.and_then(|(name, _)| original_beside(path, &name));
    Ok((live, path.map(|path| Origin { path, needs_redaction: about.is_redacted }), restarts))
}

fn original_beside(fork: &Path, name: &str) -> Option<PathBuf> {
    // The name is data, and must not lead out of the folder.
    let plain = fork.with_file_name(Path::new(name).file_name()?);
    // Codex compresses old files.
    let compressed = plain.with_extension("jsonl.zst");
    Some(if compressed.exists() && !plain.exists() { compressed } else { plain })
}
