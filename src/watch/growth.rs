//! Adding what is new in one transcript to its copy, up to the last turn that is finished.

use std::borrow::Cow;

use jiff::Timestamp;
use memchr::{memchr_iter, memrchr};

use super::state::{Taken, hash};
use crate::engine::Engine;
use crate::format::{self, CompactedCopy, MessageLists, Reading, Shape};
use crate::transcript::{Draft, MessageEdit, Transcript};

/// A transcript's copy, and how much of the source it stands for.
pub(super) type Earlier<'e> = (&'e [u8], &'e Taken);

/// A copy with what was new.
#[derive(Default)]
pub(super) struct Grown {
    pub bytes: Vec<u8>,
    pub length: usize,
    pub prefix_hash: String,
    /// Counts a response that is held back, since that has warmed the cache too.
    pub last_activity: Option<Timestamp>,
    /// It owes nothing to the earlier copy, which the source no longer continues.
    pub is_fresh: bool,
}

/// For a file with a record a line, whose new lines go to the end of the copy.
pub(super) fn of_records(engine: &Engine, source: &[u8], earlier: Option<Earlier<'_>>) -> Grown {
    let source = whole_lines(source);
    let continued = earlier.filter(|(_, taken)| {
        source.get(..taken.length).is_some_and(|prefix| hash(prefix) == taken.prefix_hash)
    });
    let (copy, from) = continued.map_or((&[][..], 0), |(copy, taken)| (copy, taken.length));
    let mut bytes = [copy, &source[from..]].concat();

    let reading = engine.read(&bytes, Shape::Records).ok();
    let last_activity = reading.as_ref().and_then(|reading| reading.last_activity);
    let open_line = reading.and_then(|Reading { conversation, lines, .. }| {
        lines.get(Transcript::uncounted(conversation).unfinished_response()?).copied()
    });
    let end = open_line.map_or(bytes.len(), |line| line_start(&bytes, line).max(copy.len()));
    let length = from + end - copy.len();
    bytes.truncate(end);
    if let Some((_, taken)) = continued.filter(|_| copy != &source[..from] && length > from) {
        let compacted =
            CompactedCopy { session: &source[..from], copy, tokens_saved: taken.tokens_saved };
        let Some(rebased) = compacted.rebase_records(&source[from..length]) else {
            return of_records(engine, source, None);
        };
        bytes = joined(copy, &rebased);
    }
    let prefix_hash = hash(&source[..length]);
    Grown { bytes, length, prefix_hash, last_activity, is_fresh: continued.is_none() }
}

/// For a row, whose new messages go after those of the copy, among the source's other fields.
/// A row of a dataset is taken whole, since an unanswered call is how many runs end.
pub(super) fn of_row(
    engine: &Engine,
    source: &[u8],
    earlier: Option<Earlier<'_>>,
    is_document: bool,
) -> Grown {
    let last_activity = engine.read(source, Shape::Row).ok().and_then(|read| read.last_activity);
    let finished = is_document.then(|| without_unfinished_response(engine, source)).flatten();
    let finished = finished.map_or(Cow::Borrowed(source), Cow::Owned);
    let lists = MessageLists::of(&finished);
    let grafted = earlier
        .filter(|(_, taken)| taken.length > 0 && lists.hash(taken.length) == taken.prefix_hash)
        .and_then(|(copy, taken)| lists.with_start(taken.length, &MessageLists::of(copy)));
    Grown {
        is_fresh: grafted.is_none(),
        length: lists.count(),
        prefix_hash: lists.hash(lists.count()),
        bytes: grafted.unwrap_or_else(|| finished.to_vec()),
        last_activity,
    }
}

fn without_unfinished_response(engine: &Engine, row: &[u8]) -> Option<Vec<u8>> {
    let reading = engine.read(row, Shape::Row).ok()?;
    let transcript = engine.counted(reading.conversation);
    let unfinished = transcript.unfinished_response()?..transcript.messages().len();
    let removal = |message| (message, MessageEdit::removal());
    let draft = Draft { messages: unfinished.map(removal).collect(), ..Draft::default() };
    let mut finished = Vec::new();
    reading.write_back.write(&transcript, &draft, &mut finished).ok()?;
    Some(finished)
}

/// `source` without a half-written last line. One that lacks only its line end is whole.
fn whole_lines(source: &[u8]) -> &[u8] {
    let last_line = memrchr(b'\n', source).map_or(0, |end| end + 1);
    if format::is_json(&source[last_line..]) { source } else { &source[..last_line] }
}

/// One line end between the two, whichever of them has it. A compaction can add or take the last.
fn joined(copy: &[u8], new: &[u8]) -> Vec<u8> {
    let after_line_end = new.strip_prefix(b"\n").or_else(|| new.strip_prefix(b"\r\n"));
    match (copy.ends_with(b"\n"), after_line_end) {
        (true, Some(rest)) => [copy, rest].concat(),
        (false, None) => [copy, b"\n", new].concat(),
        _ => [copy, new].concat(),
    }
}

fn line_start(bytes: &[u8], line: usize) -> usize {
    let mut starts = std::iter::once(0).chain(memchr_iter(b'\n', bytes).map(|end| end + 1));
    starts.nth(line.saturating_sub(1)).unwrap_or(bytes.len())
}
