//! The next request for the bytes of a history. Each cut is written and read again before the walk
//! goes on, so a caller who kept an earlier result gets the same bytes as one who passes the original.

use std::sync::Arc;

use blake3::{Hash, Hasher};

use super::cuts::{Cut, Cuts};
use super::memory::Start;
use super::walk::{Walk, starts_response};
use crate::chain::{ChainReport, Conclusion, FatalError};
use crate::engine::compaction::Compaction;
use crate::engine::open::{Origin, Source};
use crate::engine::request::{Request, WriteMode};
use crate::engine::setup::Engine;
use crate::engine::write::{self, MISREAD, Output};
use crate::format::{ReadError, Reading, shape_of};
use crate::transcript::{Conversation, Message, MessageEdit, Transcript};

const ONLY_COPIED: &str = "--live gives an agent's next request, and neither forks nor appends to \
                           a session; use -o, or leave --live out";

const MOST_CUTS_A_MESSAGE: usize = 4;

/// The history with the cuts so far.
#[derive(Default)]
struct Progress {
    /// None until there is one.
    bytes: Option<Vec<u8>>,
    cuts: Cuts,
    /// Of the last cut: the bytes that follow it, where the format says, and the messages that it left.
    last: Option<(usize, usize)>,
    /// The format and the number of messages that the bytes should be read as.
    expected: Option<(&'static str, usize)>,
    /// The damage that the first reading found, whose lines are those of the input.
    damage: Option<Vec<String>>,
    /// The most cuts that it can need. More would mean that cuts are not read back as they were made.
    most_cuts: Option<usize>,
}

pub(in crate::engine) fn run(
    engine: &Engine,
    source: &Source<'_>,
    request: &Request<'_>,
) -> Result<(Option<Output>, ChainReport), FatalError> {
    let memory = if request.is_repeated { Some(&engine.memory) } else { None };
    let original = source.bytes();
    let mut start = memory.and_then(|memory| memory.start_of(original));
    let mut progress = Progress::default();
    if let Some(start) = &start {
        progress.bytes = Some([&start.compacted, &original[start.length..]].concat());
        progress.cuts = start.cuts.clone();
    }
    loop {
        let reading = engine.read(progress.bytes.as_deref().unwrap_or(original), source.shape);
        if let Some(start) = start.take()
            && !reading.as_ref().is_ok_and(|reading| continues(reading, &start))
        {
            drop(reading);
            progress = Progress::default();
            continue;
        }
        let reading = match reading.and_then(|reading| admitted(reading, request.mode)) {
            Ok(reading) => reading,
            Err(error) => return Ok(write::unreadable(engine, source, request, error)),
        };
        let warnings = progress.damage.get_or_insert_with(|| reading.warnings.clone()).clone();
        let origin = Origin { warnings, ..Origin::of(engine, &reading) };
        let messages = reading.conversation.messages.len();
        progress.most_cuts.get_or_insert(progress.cuts.count + MOST_CUTS_A_MESSAGE * messages);
        if !progress.reads_right(&reading, source) {
            let mut failed = Compaction::default();
            failed.run.conclusion = Conclusion::Failed(MISREAD.to_owned());
            return Ok(write::whole(engine, source, request, &origin, failed, None));
        }

        let mut walk = Walk::new(engine, &reading.conversation, reading.rules);
        walk.memory = memory;
        walk.recall_line = request.recall_line;
        let Some(cut) = first_cut(&mut walk, &reading.conversation)? else {
            if let (Some(memory), Some(start)) = (memory, progress.start(original, &reading)) {
                memory.keep(Arc::new(start));
            }
            let mut compaction = walk.conclude(progress.cuts);
            let has_token_ids = reading.has_token_ids;
            drop((walk, reading));
            let mut bytes = progress.bytes;
            if has_token_ids {
                bytes = bytes.map(|bytes| {
                    write::without_token_ids(engine, original, &bytes, &mut compaction.warnings)
                });
            }
            return Ok(write::whole(engine, source, request, &origin, compaction, bytes));
        };

        // From the start again, so that nothing in the result would be cut by a second run.
        let later = reading.conversation.messages.len() - cut.messages_before;
        let rest = reading.write_back.bytes_from(cut.messages_before);
        progress.expected = Some((reading.format, cut.messages_after + later));
        progress.last = rest.map(|rest| (rest, cut.messages_after));
        drop(walk);
        let bytes = written(reading, &cut)?;
        progress.bytes = Some(bytes);
        progress.cuts.add(cut, later == 0);
    }
}

fn admitted<'a>(reading: Reading<'a>, mode: WriteMode<'_>) -> Result<Reading<'a>, ReadError> {
    if let Some(cause) = reading.write_back.refusal() {
        return Err(ReadError::new(cause));
    }
    match mode {
        WriteMode::Copy => Ok(reading),
        WriteMode::InPlace if reading.write_back.session().is_none() => Ok(reading),
        _ => Err(ReadError::new(ONLY_COPIED)),
    }
}

/// Walks `history` up to its first cut, or to its end.
fn first_cut<'a>(
    walk: &mut Walk<'_, 'a>,
    history: &Conversation<'a>,
) -> Result<Option<Cut>, FatalError> {
    for (index, message) in history.messages.iter().enumerate() {
        if starts_response(&history.messages, index)
            && let Some(cut) = walk.cut_if_due()?
        {
            return Ok(Some(cut));
        }
        walk.push(message.clone());
    }
    walk.has_overflowed = history.recorded.has_overflowed;
    walk.cut_if_due()
}

/// The bytes of `reading` with `cut` made in their first messages.
fn written(reading: Reading<'_>, cut: &Cut) -> std::io::Result<Vec<u8>> {
    let mut draft = cut.draft.clone();
    let next = cut.messages_before;
    if next < reading.conversation.messages.len() {
        draft.later_from = Some(next);
        if !draft.moved_to_end.is_empty() {
            let moved_before = std::mem::take(&mut draft.moved_to_end);
            draft
                .messages
                .insert(next, Arc::new(MessageEdit { moved_before, ..MessageEdit::default() }));
        }
    }
    let mut bytes = Vec::new();
    reading.write_back.write(&Transcript::uncounted(reading.conversation), &draft, &mut bytes)?;
    Ok(bytes)
}

/// Whether a walk of the whole history would have made the cuts of `start`, with which `reading` opens.
fn continues(reading: &Reading<'_>, start: &Start) -> bool {
    let messages = &reading.conversation.messages;
    let is_request = messages.len() == start.messages || starts_response(messages, start.messages);
    is_request && setting_of(reading) == start.setting
}

fn setting_of(reading: &Reading<'_>) -> Hash {
    let Conversation { system, tools, answers, recorded, .. } = &reading.conversation;
    let outside = system.iter().chain(answers.iter().flat_map(|(_, answer)| answer));
    let mut hasher = Hasher::new();
    hasher
        .update(format!("{} {:?} {:?}", reading.format, reading.rules, recorded.model).as_bytes());
    for text in outside.flat_map(Message::all_texts) {
        hasher.update(text.as_bytes()).update(&[0xff]);
    }
    hasher.update(tools.as_ref().map(|tools| tools.laid_out()).unwrap_or_default().as_bytes());
    hasher.finalize()
}

impl Progress {
    /// Whether `reading` is what the last cut should have left. In a damaged file, removing a record
    /// can bring a dead one to life, or make a broken line the first.
    fn reads_right(&self, reading: &Reading<'_>, source: &Source<'_>) -> bool {
        let messages = reading.conversation.messages.len();
        let (Some((format, expected)), Some(bytes)) = (self.expected, &self.bytes) else {
            return true;
        };
        let is_sound = self.is_sound() && reading.format == format;
        let is_same_shape = || shape_of(bytes) == shape_of(source.bytes());
        Some(self.cuts.count) <= self.most_cuts
            && (is_sound || (messages == expected && is_same_shape()))
    }

    fn is_sound(&self) -> bool {
        self.damage.as_ref().is_none_or(Vec::is_empty)
    }

    /// What to remember of the last cut, if it changed nothing after itself.
    fn start(&self, original: &[u8], reading: &Reading<'_>) -> Option<Start> {
        let (rest, messages) = self.last.filter(|_| self.is_sound())?;
        let bytes = self.bytes.as_deref()?;
        let (compacted, later) = bytes.split_at(bytes.len().checked_sub(rest)?);
        let replaced = original.strip_suffix(later)?;
        Some(Start {
            length: replaced.len(),
            hash: blake3::hash(replaced),
            compacted: compacted.to_vec(),
            messages,
            setting: setting_of(reading),
            cuts: self.cuts.remembered(),
        })
    }
}
