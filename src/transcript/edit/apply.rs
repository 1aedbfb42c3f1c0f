//! [`apply`]: the one way from a [`Plan`] to a [`Draft`]. It places blocks, removes invalidated
//! reasoning, recounts each changed string whole, and refuses a result that breaks a new rule.

use std::sync::Arc;

use serde::de::IgnoredAny;

use super::placement::Placement;
use crate::transcript::{
    Change, Draft, Edit, EditAction, Fold, Form, Host, Message, MessageEdit, Part, PartId,
    PartKind, Plan, Purpose, Replacement, Role, Rules, Seal, Transcript, block, validity,
};

const PARAGRAPH: &str = "\n\n";
const REASONING_MARKER: &str = "[reasoning removed]";
/// What stands where a user's image was.
pub(crate) const IMAGE_MARKER: &str = "[image removed]";

/// A warning that holds only for the request that is edited.
pub(crate) const INTERRUPTED_ROUND: &str = "the last response is still in a tool round and lost its \
    signed reasoning; a provider may need thinking turned off for the next request";

/// Why a plan cannot be carried out.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PlanError(pub(crate) String);

pub(crate) fn apply(
    transcript: &Transcript<'_>,
    plan: &Plan,
    rules: Rules,
) -> Result<Draft, PlanError> {
    if let Some(turn) = plan.folded.last().filter(|&&turn| turn >= transcript.turns().len()) {
        return Err(PlanError(format!("the plan folds turn index {turn}, which does not exist")));
    }
    let fold = Fold::of(transcript, plan, rules);
    let placement = Placement::of(transcript, plan, &fold, rules);
    let mut drafter = Drafter { transcript, draft: Draft::default() };
    drafter.remove(&fold, &placement);
    drafter.shorten(plan, rules)?;
    let folds_joined = drafter.remove_joined_prompts();
    drafter.thin_pastes(plan, &folds_joined);
    drafter.rewrite_blocks(&placement, folds_joined.is_empty());
    drafter.add(&placement);
    if rules.places_system {
        drafter.move_system_messages(&fold);
    }
    if rules.purpose == Purpose::Replay {
        drafter.remove_invalidated_reasoning(rules.first_redacted);
    }
    let draft = drafter.finish();
    match validity::newly_broken(transcript, &draft, rules) {
        Some(rule) => Err(PlanError(format!("the result would break the rule {}", rule.name()))),
        None => Ok(draft),
    }
}

/// A program's own stage may give plain text for an output that must stay JSON. The least of the
/// value then stands in for that text.
fn in_same_form(part: &Part<'_>, replacement: &Arc<Replacement>, turn: usize) -> Arc<Replacement> {
    if part.form == Form::Text || replacement.is_data {
        return replacement.clone();
    }
    let json = part.text();
    let is_json = serde_json::from_str::<IgnoredAny>(&replacement.text).is_ok();
    match part.data(&json, turn) {
        Some(data) if !is_json || json.bytes().next() != replacement.text.bytes().next() => {
            Replacement::of_data(data.keep_ranges(&[]))
        }
        _ => replacement.clone(),
    }
}

struct Drafter<'t, 'a> {
    transcript: &'t Transcript<'a>,
    draft: Draft,
}

impl<'t, 'a> Drafter<'t, 'a> {
    fn remove(&mut self, fold: &Fold, placement: &Placement) {
        let joined = placement.joined.iter().map(|&message| (message, EditAction::Joined));
        let removal = MessageEdit::removal();
        for (message, action) in fold.messages().map(|at| (at, EditAction::Folded)).chain(joined) {
            self.draft.messages.insert(message, removal.clone());
            self.record(message, action, self.transcript.messages()[message].tokens(), 0);
        }
        for edit in self.draft.edits.iter_mut().filter(|edit| edit.action == EditAction::Folded) {
            edit.block = placement.block_of(edit.messages[0]).map(|id| format!("b{id}"));
        }
    }

    fn shorten(&mut self, plan: &Plan, rules: Rules) -> Result<(), PlanError> {
        for (&at, replacement) in &plan.replaced {
            let refusal =
                |why| PlanError(format!("message {} part {}: {why}", at.message, at.part));
            let part = self.transcript.part(at).ok_or_else(|| refusal("it does not exist"))?;
            let may_edit_response = rules.purpose == Purpose::Replay
                && self.transcript.messages()[at.message].role == Role::Assistant
                && part.seal == Seal::None;
            match part.kind {
                _ if part.is_fixed => return Err(refusal("its format allows no other text there")),
                PartKind::Result | PartKind::Submission => {}
                PartKind::Text | PartKind::Reasoning if may_edit_response => {}
                _ => return Err(refusal("it must be kept whole or not at all")),
            }
            if replacement.text.trim().is_empty() {
                return Err(refusal("its new text is blank; leave a marker"));
            }
            if !self.draft.removes(at.message) {
                let replacement =
                    in_same_form(part, replacement, self.transcript.turn_number_of(at.message));
                self.change(at, Change::Rewrite(replacement), EditAction::Shortened);
            }
        }
        Ok(())
    }

    /// Takes the prompts of the first turn out of the preamble, if that turn goes. Returns the parts
    /// that held them.
    fn remove_joined_prompts(&mut self) -> Vec<PartId> {
        let Some(first) = self.transcript.turns().first() else { return Vec::new() };
        let is_latest = self.transcript.latest_prompt().start < first.response;
        if is_latest || !self.draft.removes(first.response) {
            return Vec::new();
        }
        let joined = self.transcript.joined_prompts();
        for prompt in joined.iter().rev() {
            let Some(mut text) = self.current_text(prompt.at) else { continue };
            let Some(start) = text.rfind(&prompt.text) else { continue };
            let kept = text[..start].trim_end_matches('\n').len();
            text.replace_range(kept..start + prompt.text.len(), "");
            let is_emptied = text.trim().is_empty();
            let change =
                if is_emptied { Change::Remove } else { Change::Rewrite(Replacement::new(text)) };
            self.change(prompt.at, change, EditAction::Shortened);
        }
        joined.into_iter().map(|prompt| prompt.at).collect()
    }

    fn thin_pastes(&mut self, plan: &Plan, rewritten: &[PartId]) {
        for (&at, thinned) in plan.pastes.iter().filter(|(at, _)| !rewritten.contains(at)) {
            let change = match self.transcript.part(at).map(|part| part.kind) {
                _ if self.draft.removes(at.message) => continue,
                Some(PartKind::Image) => Change::Marker(IMAGE_MARKER),
                _ => Change::Rewrite(thinned.clone()),
            };
            self.change(at, change, EditAction::Shortened);
        }
    }

    fn rewrite_blocks(&mut self, placement: &Placement, keeps_joined: bool) {
        let joined = if keeps_joined && !placement.successors.is_empty() {
            self.transcript.joined_prompts()
        } else {
            Vec::new()
        };
        let blocks = self.transcript.blocks.iter().enumerate();
        let rewritten = blocks.filter(|(index, _)| placement.rewritten.contains_key(index));
        // From the last, so that the ranges of those before it in the same text stay right.
        for (index, block) in rewritten.rev() {
            let Some(mut text) = self.current_text(block.at) else { continue };
            let new_text = placement.rewritten.get(&index).and_then(Option::as_deref);
            if new_text == Some(&block.text) {
                continue;
            }
            let mut range = block.range.clone();
            if text.get(range.clone()) != Some(&block.text) {
                // A paste before it has been thinned.
                let Some(start) = text.find(&block.text) else { continue };
                range = start..start + block.text.len();
            }
            // Something must still stand between the first prompt and one that was joined to it.
            let parts_prompts = joined.iter().any(|prompt| prompt.at == block.at)
                && !block::is_in(&text[..range.start])
                && !text[range.end..].trim().is_empty();
            let successor = placement.successors.get(&index).filter(|_| parts_prompts);
            let marker = successor.map(|&id| block::gap_marker(&block.header.turns, id));
            let new_text = new_text.or(marker.as_deref());
            if new_text.is_none() && text[..range.start].ends_with(PARAGRAPH) {
                range.start -= PARAGRAPH.len();
            } else if new_text.is_none() && text[range.end..].starts_with(PARAGRAPH) {
                range.end += PARAGRAPH.len();
            }
            text.replace_range(range, new_text.unwrap_or(""));
            let change = match placement.successors.get(&index) {
                Some(_) if text.trim().is_empty() && self.has_other_parts(block.at) => {
                    Change::Remove
                }
                Some(&successor) if text.trim().is_empty() => {
                    let marker = block::gap_marker(&block.header.turns, successor);
                    Change::Rewrite(Replacement::new(marker))
                }
                _ => Change::Rewrite(Replacement::new(text)),
            };
            self.change(block.at, change, EditAction::BlockMerged);
        }
    }

    fn add(&mut self, placement: &Placement) {
        for (&message, texts) in &placement.inserted {
            let text = texts.join(PARAGRAPH);
            let tokens = self.transcript.overhead + self.transcript.count_added(&text);
            self.record(message, EditAction::BlockAdded, 0, tokens);
            self.edit(message).inserted_before = Some(text);
        }
        let prepended = placement.prepended.iter().map(|addition| (addition, true));
        let appended = placement.appended.iter().map(|addition| (addition, false));
        for ((&message, texts), goes_first) in prepended.chain(appended) {
            let added = texts.join(PARAGRAPH);
            let at = PartId { message, part: 0 };
            if added.is_empty() {
                continue;
            }
            if self.transcript.messages()[message].host == Host::String {
                let own = self.current_text(at).unwrap_or_default();
                let texts = if goes_first { [added, own] } else { [own, added] };
                let text = texts.join(PARAGRAPH);
                let tokens = self.transcript.count_added(&text);
                let change = Change::Rewrite(Replacement::counted(text, tokens, false));
                self.change(at, change, EditAction::BlockAdded);
            } else {
                self.record(
                    message,
                    EditAction::BlockAdded,
                    0,
                    self.transcript.count_added(&added),
                );
                let edit = self.edit(message);
                *(if goes_first { &mut edit.prepended } else { &mut edit.appended }) = Some(added);
            }
        }
        if placement.has_no_room {
            self.draft.warnings.push("no user message could take the block".to_owned());
        }
    }

    /// Puts each system message that outlives its turn before the next response that stays.
    fn move_system_messages(&mut self, fold: &Fold) {
        let messages = self.transcript.messages();
        let mut next_response = 0;
        for system in fold.kept_instructions().filter(|&index| messages[index].role == Role::System)
        {
            let is_kept_response =
                |index: &usize| messages[*index].role == Role::Assistant && !fold.removes(*index);
            next_response = (system.max(next_response)..messages.len())
                .find(is_kept_response)
                .unwrap_or(messages.len());
            // One that is newer, and has stayed in its own turn, comes last.
            let is_kept_system =
                |index: &usize| messages[*index].role == Role::System && !fold.is_in_gap(*index);
            let place = (system + 1..next_response)
                .rev()
                .take_while(is_kept_system)
                .last()
                .unwrap_or(next_response);
            let own = self.edit(system);
            own.is_removed = true;
            own.is_moved = true;
            if place < messages.len() {
                self.edit(place).moved_before.push(system);
            } else {
                self.draft.moved_to_end.push(system);
            }
        }
    }

    /// A signature covers all that came before it, so none is good after the first edit.
    fn remove_invalidated_reasoning(&mut self, first_redacted: Option<usize>) {
        let edited = self.draft.messages.keys().next().copied();
        let Some(first_edit) = edited.into_iter().chain(first_redacted).min() else { return };
        let messages = self.transcript.messages();
        let last_response = messages.iter().rposition(|message| message.role == Role::Assistant);
        let is_mid_round = |index: usize| {
            Some(index) == last_response
                && messages[index].has(PartKind::Call)
                && messages[index + 1..].iter().all(Message::is_answer)
        };
        let mut interrupts_round = false;
        for (at, part) in self.transcript.parts(first_edit..messages.len()) {
            if part.seal == Seal::Signed && !self.draft.removes(at.message) {
                let change = match self.has_other_parts(at) {
                    true => Change::Remove,
                    false => Change::Marker(REASONING_MARKER),
                };
                self.change(at, change, EditAction::ReasoningRemoved);
                interrupts_round |= is_mid_round(at.message);
            }
        }
        if interrupts_round {
            self.draft.warnings.push(INTERRUPTED_ROUND.to_owned());
        }
    }

    fn finish(mut self) -> Draft {
        self.draft.edits.sort_by_key(|edit| edit.messages);
        let saved: i64 = self.draft.edits.iter().map(|edit| edit.tokens).sum();
        self.draft.tokens = (self.transcript.tokens() as i64 - saved).max(0) as usize;
        self.draft
    }

    fn edit(&mut self, message: usize) -> &mut MessageEdit {
        Arc::make_mut(self.draft.messages.entry(message).or_default())
    }

    fn change_of(&self, at: PartId) -> Option<&Change> {
        self.draft.messages.get(&at.message)?.parts.get(&at.part)
    }

    fn current_text(&self, at: PartId) -> Option<String> {
        match self.change_of(at) {
            _ if self.draft.removes(at.message) => None,
            None => self.transcript.part(at).map(|part| part.text().into_owned()),
            Some(Change::Rewrite(replacement)) => Some(replacement.text.clone()),
            Some(Change::Remove | Change::Marker(_)) => None,
        }
    }

    /// Whether the message still says something without the part `at`.
    fn has_other_parts(&self, at: PartId) -> bool {
        self.transcript.parts(at.message..at.message + 1).any(|(other, part)| {
            let is_blank = part.kind == PartKind::Text && part.text.is_blank();
            other != at && !is_blank && !matches!(self.change_of(other), Some(Change::Remove))
        })
    }

    fn change(&mut self, at: PartId, change: Change, action: EditAction) {
        let Some(part) = self.transcript.part(at) else { return };
        let counter = self.transcript.counter();
        let size = |change: Option<&Change>| match change {
            None => part.tokens(),
            Some(Change::Rewrite(replacement)) => replacement.size(part, counter),
            Some(Change::Remove) => 0,
            Some(Change::Marker(marker)) => counter.count(marker),
        };
        self.record(at.message, action, size(self.change_of(at)), size(Some(&change)));
        self.edit(at.message).parts.insert(at.part, change);
    }

    fn record(&mut self, message: usize, action: EditAction, before: usize, after: usize) {
        let tokens = before as i64 - after as i64;
        let turn = self.transcript.turn_number_of(message);
        match self.draft.edits.last_mut() {
            Some(last)
                if last.action == action
                    && (last.messages[1]..=last.messages[1] + 1).contains(&message) =>
            {
                (last.messages[1], last.turns[1]) = (message, turn);
                last.tokens += tokens;
            }
            _ => {
                let (messages, turns) = ([message; 2], [turn; 2]);
                self.draft.edits.push(Edit { messages, turns, action, tokens, block: None });
            }
        }
    }
}
