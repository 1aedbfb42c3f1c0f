//! The text that compactions took from a transcript, each piece as it was before any of them.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::archive::entry::Entry;
use crate::archive::lineage::Step;
use crate::archive::store::damaged;
use crate::archive::subject::Traces;
use crate::archive::{Archive, Subject};
use crate::format::Shape;
use crate::fs::BatchError;
use crate::recall::{Past, Piece, Shown, oldest_of_each, pieces_of};
use crate::text::secrets::{Counts, Redactor};
use crate::transcript::{EditAction, PartKind, Role, Transcript, TurnSet};

pub(crate) struct Removed {
    pub past: Past,
    /// Why some of the compactions could not be read.
    pub problem: Option<BatchError>,
}

impl Archive {
    /// What is gone from `subject`. Of several originals that match, one that is `chosen` is taken.
    pub fn removed_from(&self, subject: &Subject<'_>, chosen: &[String]) -> Removed {
        let transcript = subject.transcript();
        let traces = transcript.as_ref().map(Traces::of).unwrap_or_default();
        let mut names = self.latest_of(subject, chosen);
        // An edit to what was kept hides the output, but not the id in its newest block.
        if names.is_empty()
            && let Some(id) = traces.ids.last()
        {
            names = self.index.with_id(id);
        }
        let is_lost = traces.is_compacted && names.is_empty();
        let mut removed = self.gather(names, chosen);
        if let Some(transcript) = &transcript {
            removed.add_present(transcript);
        }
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
        Removed { past: Past::new(oldest_of_each(by_step), blocks, Shown::default()), problem }
    }
}

impl Removed {
    /// Notes what the transcript shows now, and the edits that it has made since.
    fn add_present(&mut self, transcript: &Transcript<'_>) {
        let mut present = pieces_of(transcript);
        self.past.shown = Shown::of(&present, &transcript.blocks);
        let last = self.past.pieces.last().map_or(0, |piece| piece.turn);
        present.retain(|piece| piece.turn > last);
        present.iter_mut().for_each(|piece| piece.is_removed = false);
        self.past.pieces.extend(present);
    }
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
        let mut pieces = pieces_of(&transcript);
        for piece in &mut pieces {
            let actions = piece.at.map_or(&[][..], |at| &actions[at.message]);
            piece.is_removed = actions.iter().any(|&action| takes(action, piece.role, piece.kind));
            piece.restarts = self.restarts;
        }
        self.by_step.push(pieces);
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
