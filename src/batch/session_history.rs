//! What a session's own file holds from before its compactions, and for a fork what its original does.

use std::path::{Path, PathBuf};

use super::{BatchError, Row, row_at};
use crate::archive::Removed;
use crate::format::{self, About, Format, Hints, MaxBytes};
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
        let read = row_at(&path, None, limit)
            .map(|row| if is_redacted { redacted(row) } else { row })
            .and_then(|row| add(&mut removed, &path, &row, restarts).map(|it| (it.1, it.2)));
        match read {
            Ok(next) => (origin, restarts) = next,
            Err(error) => {
                removed.problem =
                    Some(format!("the original of this fork was not searched: {error}").into())
            }
        }
    }
    removed.leave_out(&live);
    Ok(removed)
}

fn redacted(row: Row) -> Row {
    match Redactor::default().redact(row.transcript(), &mut Counts::new()) {
        Some(bytes) => Row { body: 0..bytes.len(), bytes, ..row },
        None => row,
    }
}

/// Adds the history of one file. Gives its live context, its original, and the restarts so far.
fn add<'r>(
    removed: &mut Removed,
    path: &Path,
    row: &'r Row,
    restarts: usize,
) -> Result<(Transcript<'r>, Option<Origin>, usize), BatchError> {
    let refusal =
        |cause: &dyn std::fmt::Display| BatchError(format!("{}: {cause}", path.display()));
    let live =
        format::read(row.transcript(), row.shape, Hints::default()).map_err(|it| refusal(&it))?;
    let format = live.format.parse().ok().filter(|&it| Format::is_session(it));
    let format = format.ok_or_else(|| {
        refusal(&"it is no session, and holds nothing that was removed; give --archive")
    })?;
    let history = format::read_history(row.transcript(), row.shape, Hints::default())
        .map_err(|it| refusal(&it))?;
    let live = Transcript::uncounted(live.conversation);
    let restarts =
        removed.add_history(&Transcript::uncounted(history.conversation), &live, restarts);

    let about = About::of_head(format, row.transcript()).unwrap_or_default();
    // The name is data, and must not lead out of the folder. Codex compresses old files.
    let origin =
        about.origin.and_then(|(name, _)| Some(path.with_file_name(Path::new(&name).file_name()?)));
    let compressed = |plain: &PathBuf| {
        Some(plain.with_extension("jsonl.zst")).filter(|it| it.exists() && !plain.exists())
    };
    let path = origin.as_ref().and_then(compressed).or(origin);
    Ok((live, path.map(|path| Origin { path, needs_redaction: about.is_redacted }), restarts))
}
