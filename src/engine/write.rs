//! The third step: from a compaction to the edits of the bytes, and the report. A result that would
//! do harm where it is going is withdrawn here.

use std::io::{self, BufWriter, Write};

use super::compaction::{Compaction, unread_report};
use super::open::{Opened, Origin, Source, Stored};
use super::plan::void_reasoning_removal;
use super::request::{Request, WriteMode};
use super::setup::Engine;
use crate::chain::{ChainReport, Conclusion, Status};
use crate::format::{self, Patch, ReadError, Shape, token_ids};
use crate::transcript::{Draft, Message, PartKind, Role};

pub(super) const MISREAD: &str = "the damage in this file would make the result read as another conversation, so it \
                       was left as it is; mend the lines that the warnings name, or any message that has no role";

/// A compacted transcript.
pub(crate) struct Output {
    /// Against the original bytes.
    pub patch: Patch,
    /// It is the input and then more.
    pub is_append: bool,
    /// The name of its file, if it is a fork.
    pub fork_name: Option<String>,
}

/// The output, unless the input stays as it is, and the report.
pub(crate) fn write(
    engine: &Engine,
    opened: &Opened<'_>,
    request: &Request<'_>,
    mut compaction: Compaction,
) -> io::Result<(Option<Output>, ChainReport)> {
    let Some(stored) = opened.stored().filter(|stored| stored.write_back.refusal().is_none())
    else {
        return Ok((None, compaction.into_report(engine, &opened.origin)));
    };
    let source = stored.source;
    let is_in_place = request.mode == WriteMode::InPlace;
    let is_append = is_in_place && stored.write_back.session().is_some();
    let status = compaction.run.conclusion.status();

    // This patch is against the redacted bytes.
    let mut patch = None;
    if is_in_place && status == Status::OverBudget {
        // The original would be lost for a result that is of no use.
        compaction = compaction.withdrawn(Conclusion::OverBudget);
        patch = without_void_reasoning(opened, stored)?;
    } else if !compaction.draft.is_unchanged()
        || (source.has_secrets() && stored.fork.is_some() && status != Status::Invalid)
    {
        let mut edits = edits_of(opened, stored, &compaction.draft, is_append)?;
        if stored.has_token_ids {
            let (input, warnings) = (source.bytes(), &mut compaction.warnings);
            edits = Patch::whole(without_token_ids(engine, input, &edits.to_vec(input), warnings));
        }
        if !may_be_misread(opened) || reads_right(engine, source, &edits, &compaction.draft) {
            patch = Some(edits);
        } else {
            compaction = compaction.withdrawn(Conclusion::Failed(MISREAD.to_owned()));
        }
    }
    let keeps_input = is_append || matches!(request.mode, WriteMode::Fork { .. });
    patch = against_original(source, patch, keeps_input);

    if let Some(edits) = &patch
        && let Some(failure) = misfit(request, || edits.to_vec(source.original))
    {
        compaction = compaction.withdrawn(failure);
        patch = against_original(source, without_void_reasoning(opened, stored)?, keeps_input);
    }

    let fork = stored.fork.as_ref().filter(|_| patch.is_some());
    let report = ChainReport {
        fork: fork.map(|(_, path)| path.to_string_lossy().into_owned()),
        resume_command: fork.and_then(|(fork, path)| fork.resume_command(path)),
        ..with_hashes(compaction.into_report(engine, &opened.origin), source, patch.as_ref())
    };
    let fork_name = fork.map(|(fork, _)| fork.file_name.clone());
    Ok((patch.map(|patch| Output { patch, is_append, fork_name }), report))
}

/// The same for a compaction whose `output` has been written already.
pub(super) fn whole(
    engine: &Engine,
    source: &Source<'_>,
    request: &Request<'_>,
    origin: &Origin,
    mut compaction: Compaction,
    mut output: Option<Vec<u8>>,
) -> (Option<Output>, ChainReport) {
    let withdrawal = match compaction.run.conclusion.status() {
        Status::OverBudget if request.mode == WriteMode::InPlace => Some(Conclusion::OverBudget),
        Status::Invalid => Some(compaction.run.conclusion.clone()),
        _ => output.as_ref().and_then(|output| misfit(request, || output.clone())),
    };
    if let Some(conclusion) = withdrawal {
        compaction = compaction.withdrawn(conclusion);
        output = None;
    }
    let patch = against_original(source, output.map(Patch::whole), false);
    let report = with_hashes(compaction.into_report(engine, origin), source, patch.as_ref());
    (patch.map(|patch| Output { patch, is_append: false, fork_name: None }), report)
}

/// The same for a `source` that could not be opened. Its copy still loses its secrets.
pub(super) fn unreadable(
    engine: &Engine,
    source: &Source<'_>,
    request: &Request<'_>,
    error: ReadError,
) -> (Option<Output>, ChainReport) {
    let patch = against_original(source, None, matches!(request.mode, WriteMode::Fork { .. }));
    let report = with_hashes(unread_report(engine, error), source, patch.as_ref());
    (patch.map(|patch| Output { patch, is_append: false, fork_name: None }), report)
}

fn edits_of(
    opened: &Opened<'_>,
    stored: &Stored<'_>,
    draft: &Draft,
    is_append: bool,
) -> io::Result<Patch> {
    let fork = stored.fork.as_ref().map(|(fork, _)| fork);
    Patch::record(stored.source.bytes(), |out| match stored.write_back.session() {
        Some(session) if is_append => session.append(&opened.transcript, draft, out),
        Some(session) => session.copy(draft, fork, out),
        None => stored.write_back.write(&opened.transcript, draft, out),
    })
}

/// The edits that redaction alone calls for.
fn without_void_reasoning(opened: &Opened<'_>, stored: &Stored<'_>) -> io::Result<Option<Patch>> {
    match void_reasoning_removal(&opened.transcript, opened.rules) {
        Some(draft) if stored.source.shape == Shape::Row => {
            edits_of(opened, stored, &draft, false).map(Some)
        }
        _ => Ok(None),
    }
}

/// `output` without the token ids of `input` that its edits have made stale.
pub(super) fn without_token_ids(
    engine: &Engine,
    input: &[u8],
    output: &[u8],
    warnings: &mut Vec<String>,
) -> Vec<u8> {
    let (clean, dropped) = token_ids::without_stale(input, output, engine.hints().messages_path);
    if dropped.is_empty() {
        return output.to_vec();
    }
    let keys = Vec::from_iter(dropped).join(", ");
    warnings.push(format!(
        "token ids that no longer fit the text were dropped; tokenize again: {keys}"
    ));
    clean
}

/// Why `output` cannot go into the request's Parquet table.
fn misfit(request: &Request<'_>, output: impl FnOnce() -> Vec<u8>) -> Option<Conclusion> {
    let cause = request.table?.misfit(&output())?;
    Some(Conclusion::Failed(format!(
        "the result does not fit the schema: {cause}; save the messages as a string of JSON"
    )))
}

/// Whether `opened` is damaged. A message with no role may be: it is allowed in some formats, and a
/// fold can take all that showed the row to be of one.
fn may_be_misread(opened: &Opened<'_>) -> bool {
    let has_no_role = |message: &Message<'_>| {
        message.role() == Role::Other && !message.is_ignored && !message.has(PartKind::Submission)
    };
    !opened.origin.warnings.is_empty()
        || opened.rules.has_vague_items
        || (!opened.rules.is_session && opened.transcript.messages().iter().any(has_no_role))
}

/// Whether the edits of a damaged file read as `draft`. Among broken links, removing a record can
/// bring a dead one to life. It can also make a broken line the first, by which a file is recognised.
fn reads_right(engine: &Engine, source: &Source<'_>, edits: &Patch, draft: &Draft) -> bool {
    let result = edits.to_vec(source.bytes());
    let was_recognised = format::shape_of(source.bytes()) == source.shape;
    if was_recognised && format::shape_of(&result) != source.shape {
        return false;
    }
    engine.transcript(&result, source.shape).is_ok_and(|result| result.tokens() == draft.tokens)
}

/// A `patch` of the redacted bytes as one of the original. The redaction alone is an output too,
/// unless the mode `keeps_input`, which then has its secrets anyway.
fn against_original(source: &Source<'_>, patch: Option<Patch>, keeps_input: bool) -> Option<Patch> {
    match (&source.redacted, patch) {
        (None, patch) => patch,
        (Some(clean), Some(patch)) => Some(Patch::whole(patch.to_vec(clean))),
        (Some(_), None) if keeps_input => None,
        (Some(clean), None) => Some(Patch::whole(clean.clone())),
    }
}

/// `report` with what the bytes of the input and the output tell.
fn with_hashes(report: ChainReport, source: &Source<'_>, patch: Option<&Patch>) -> ChainReport {
    let input_hash = source.hash();
    let Some(patch) = patch else {
        return ChainReport { output_hash: input_hash.clone(), input_hash, ..report };
    };
    // BLAKE3 uses wide instructions only on long slices. Writing to it cannot fail.
    let mut hasher = BufWriter::with_capacity(1 << 16, blake3::Hasher::new());
    let _ = patch.write(source.original, &mut hasher).and_then(|()| hasher.flush());
    let output_hash = hasher.get_ref().finalize().to_string();
    ChainReport { input_hash, output_hash, redacted: source.secrets.clone(), ..report }
}
