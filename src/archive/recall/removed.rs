//! The text that compactions took from a transcript, each piece as it was before any of them.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::archive::entry::Entry;
use crate::archive::lineage::Step;
use crate::archive::store::damaged;
use crate::archive::{Archive, Subject};
use crate::format::Shape;
use crate::fs::BatchError;
use crate::text::secrets::{Counts, Redactor};
use crate::transcript::{EditAction, Part, PartId, PartKind, Role, Transcript, TurnSet};

/// One part of a message that was folded or shortened.
pub(crate) struct Piece {
    pub turn: usize,
    /// Its role, and for a call or a result the tool.
    pub speaker: String,
    pub text: String,
    /// How often the numbering of turns has started again since, as it does when an agent
    /// compacts a session itself.
    pub restarts: usize,
    /// Its message, counted from the response of its turn, and its part.
    place: (isize, usize),
    /// Its kind and its call id. With its turn and message, they find a shortened copy of it.
    identity: (u8, Option<String>),
}

#[derive(Default)]
pub(crate) struct Removed {
    /// In the order of the conversation.
    pub pieces: Vec<Piece>,
    /// The id and the turns of each block that there has been, the latest meaning of an id first.
    pub blocks: Vec<(String, TurnSet)>,
    /// Why some of the compactions could not be read.
    pub problem: Option<BatchError>,
}

impl Archive {
    /// What is gone from `subject`. Of several originals that match, one that is `chosen` is taken.
    pub fn removed_from(&self, subject: &Subject<'_>, chosen: &[String]) -> Removed {
        let traces = subject.traces();
        let mut names = self.latest_of(subject, chosen);
        // An edit to what was kept hides the output, but not the id in its newest block.
        if names.is_empty()
            && let Some(id) = traces.ids.last()
        {
            names = self.index.with_id(id);
        }
        let is_lost = traces.is_compacted && names.is_empty();
        let mut removed = self.gather(names, chosen);
        let pruned = || traces.ids.iter().rev().find_map(|id| self.named(id).err());
        let lost = || is_lost.then(|| self.no_entry_for(subject.bytes));
        removed.problem = removed.problem.or_else(pruned).or_else(lost);
        removed
    }

    /// What the compaction with this `id` removed, and those before it.
    pub fn removed_by(&self, id: &str, chosen: &[String]) -> Result<Removed, BatchError> {
        Ok(self.gather(self.named(id)?, chosen))
    }

    fn gather(&self, names: Vec<String>, chosen: &[String]) -> Removed {
        let mut gatherer = Gatherer::default();
        let steps = Vec::from_iter(self.lineage(names, chosen));
        let problem = gatherer
            .redact_as(&steps)
            .and_then(|()| steps.into_iter().try_for_each(|step| gatherer.add(self, &step?)));
        let problem = problem.err();
        let Gatherer { by_step, blocks, .. } = gatherer;
        Removed { pieces: oldest_of_each(by_step), blocks, problem }
    }
}

impl Removed {
    /// Adds all of the `history` of a session whose context is now `live`, before what is
    /// here. Turns are numbered as that context numbers them, which has come after so many
    /// `restarts`. Gives the restarts since the start of that history.
    pub fn add_history(
        &mut self,
        history: &Transcript<'_>,
        live: &Transcript<'_>,
        restarts: usize,
    ) -> usize {
        let last =
            |transcript: &Transcript<'_>| transcript.turns().last().map_or(0, |turn| turn.number());
        let before = last(history).saturating_sub(last(live));
        let mut pieces = pieces_of(history);
        for piece in &mut pieces {
            if before > 0 && piece.turn <= before {
                piece.restarts = restarts + 1;
            } else {
                piece.restarts = restarts;
                piece.turn -= before;
            }
        }
        if restarts == 0 {
            for block in &live.blocks {
                self.blocks.push((block.name(), block.header.turns.clone()));
            }
        }
        self.pieces = oldest_of_each(vec![std::mem::take(&mut self.pieces), pieces]);
        restarts + usize::from(before > 0)
    }

    /// Drops what `live` still has, unless that is all there is.
    pub fn leave_out(&mut self, live: &Transcript<'_>) {
        let kept = FxHashSet::from_iter(pieces_of(live).into_iter().map(|piece| piece.text));
        if !self.pieces.iter().all(|piece| kept.contains(&piece.text)) {
            self.pieces.retain(|piece| !kept.contains(&piece.text));
        }
    }
}

fn pieces_of(transcript: &Transcript<'_>) -> Vec<Piece> {
    let parts = transcript.parts(0..transcript.messages().len());
    let asides = transcript.recorded.asides.iter().enumerate().map(|(nth, (before, text))| Piece {
        turn: transcript.turn_number_of(before.saturating_sub(1)),
        speaker: "user".to_owned(),
        text: text.clone(),
        restarts: 0,
        place: (isize::MAX, nth),
        identity: (PartKind::Text as u8, None),
    });
    parts.filter_map(|(at, part)| piece(transcript, at, part, 0)).chain(asides).collect()
}

/// Collects the pieces that each compaction removed, from the newest compaction to the oldest.
#[derive(Default)]
struct Gatherer {
    by_step: Vec<Vec<Piece>>,
    blocks: Vec<(String, TurnSet)>,
    restarts: usize,
    /// The numbers of the answered turns in the original of the step after this one.
    later_turns: FxHashSet<usize>,
    redactor: Option<Redactor>,
    /// The original of the step after this one, if that one was redacted.
    later_original: Option<Vec<u8>>,
}

impl Gatherer {
    /// If any of the `steps` replaced secrets, then no text of any of them may show one.
    fn redact_as(&mut self, steps: &[Result<Step, BatchError>]) -> Result<(), BatchError> {
        let entries = steps.iter().flatten().flat_map(Step::entries);
        let lists = Vec::from_iter(entries.filter_map(|entry| entry.redaction_patterns.clone()));
        if !lists.is_empty() {
            let patterns = Vec::from_iter(BTreeSet::from_iter(lists.concat()));
            let redactor = Redactor::new(&patterns).map_err(|_| {
                BatchError("a --redact-pattern in the archive is damaged; use restore".to_owned())
            })?;
            self.redactor = Some(redactor);
        }
        Ok(())
    }

    /// The original of `entry`, with the placeholders that its compaction or the next gave it.
    fn original(&mut self, archive: &Archive, entry: &Entry) -> Result<Vec<u8>, BatchError> {
        let original = archive.original(&entry.original)?;
        let Some(redactor) = &self.redactor else { return Ok(original) };
        let was_redacted = entry.redaction_patterns.is_some();
        let whole = self.later_original.as_deref().filter(|_| !was_redacted);
        let clean = redactor.redact_as_part_of(whole, &original, &mut Counts::new());
        if was_redacted {
            self.later_original = Some(original.clone());
        }
        Ok(clean.unwrap_or(original))
    }

    fn add(&mut self, archive: &Archive, step: &Step) -> Result<(), BatchError> {
        let entry = &step.entry;
        let original = self.original(archive, entry)?;
        let shape = if entry.has_records { Shape::Records } else { Shape::Row };
        let transcript = Subject::new(&original, shape, entry.hints()).transcript();
        let transcript = transcript.ok_or_else(|| {
            damaged(&archive.original_path(&entry.original), &"it is not a transcript")
        })?;

        let mut actions = vec![Vec::new(); transcript.messages().len()];
        for edit in step.entries().flat_map(|entry| &entry.edits) {
            let edited = actions.get_mut(edit.messages[0]..=edit.messages[1]).unwrap_or_default();
            edited.iter_mut().for_each(|actions| actions.push(edit.action));
        }
        let is_folded = |message: usize| {
            actions.get(message).is_some_and(|actions| actions.contains(&EditAction::Folded))
        };
        let turns = transcript.turns();
        let is_back = |number| self.later_turns.contains(&number);
        if turns.iter().any(|turn| is_folded(turn.response) && is_back(turn.number())) {
            self.restarts += 1;
        }
        self.later_turns = turns.iter().map(|turn| turn.number()).collect();

        if self.restarts == 0 {
            let blocks = entry.output.blocks.iter();
            self.blocks.extend(
                blocks.filter_map(|(id, turns)| Some((id.clone(), TurnSet::parse(turns)?))),
            );
        }
        let taken = transcript.parts(0..actions.len()).filter(|(at, part)| {
            let role = transcript.messages()[at.message].role();
            actions[at.message].iter().any(|&action| takes(action, role, part.kind()))
        });
        let pieces = taken.filter_map(|(at, part)| piece(&transcript, at, part, self.restarts));
        self.by_step.push(pieces.collect());
        Ok(())
    }
}

/// Whether doing `action` to a message may have taken text from a part of it.
fn takes(action: EditAction, role: Role, kind: PartKind) -> bool {
    match (action, kind) {
        (EditAction::Folded, _)
        | (EditAction::Shortened, PartKind::Result | PartKind::Submission)
        | (EditAction::Shortened | EditAction::ReasoningRemoved, PartKind::Reasoning) => true,
        (EditAction::Shortened, PartKind::Text) => role == Role::Assistant,
        _ => false,
    }
}

fn piece(
    transcript: &Transcript<'_>,
    at: PartId,
    part: &Part<'_>,
    restarts: usize,
) -> Option<Piece> {
    let turn = transcript.turn_of(at.message).map(|turn| &transcript.turns()[turn]);
    let (turn, response) = turn.map_or((0, 0), |turn| (turn.number(), turn.response));
    let tools = |call: &Part<'_>| crate::text::one_line(&call.tool_names().join(", "), 60);
    let speaker = match (part.kind(), transcript.messages()[at.message].role()) {
        (PartKind::Call, _) => format!("assistant calls {}", tools(part)),
        (PartKind::Result, _) => {
            let call = part.call.and_then(|call| transcript.part(call));
            format!("tool {}", call.map(tools).unwrap_or_default())
        }
        (PartKind::Reasoning, _) => "assistant reasoning".to_owned(),
        (_, Role::System) => "system".to_owned(),
        (_, Role::User) => "user".to_owned(),
        (_, Role::Assistant) => "assistant".to_owned(),
        (_, Role::Tool) => "tool".to_owned(),
        (_, Role::Other) => "other".to_owned(),
    };
    Some(Piece {
        turn,
        speaker: speaker.trim_end().to_owned(),
        text: Some(text_of(part)).filter(|text| !text.trim().is_empty())?,
        restarts,
        place: (at.message as isize - response as isize, at.part),
        identity: (part.kind() as u8, part.call_id().map(str::to_owned)),
    })
}

/// A call is shown by its decoded arguments, so that what is copied from it has no JSON escapes.
fn text_of(part: &Part<'_>) -> String {
    let arguments = part.arguments();
    if arguments.is_empty() || part.syntax == crate::transcript::CallSyntax::Prose {
        return part.own_text().into_owned();
    }
    let lines = arguments.into_iter().map(|argument| match argument.key.as_str() {
        "" => argument.value,
        name => format!("{name}: {}", argument.value),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The pieces in order, less those that are only what an earlier step had left of one.
fn oldest_of_each(newest_first: Vec<Vec<Piece>>) -> Vec<Piece> {
    let key = |piece: &Piece| (piece.restarts, piece.turn, piece.place.0, piece.identity.clone());
    let mut pieces: Vec<Piece> = Vec::new();
    let mut earlier: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for mut step in newest_first.into_iter().rev() {
        step.retain(|piece| {
            let mut same = earlier.get(&key(piece)).into_iter().flatten();
            !same.any(|&at| piece.text.contains(" cut]") || pieces[at].text == piece.text)
        });
        for piece in step {
            earlier.entry(key(&piece)).or_default().push(pieces.len());
            pieces.push(piece);
        }
    }
    pieces.sort_by_key(|piece| (std::cmp::Reverse(piece.restarts), piece.turn, piece.place));
    pieces
}
