//! Thinning what stands in the user role and was not typed: logs, files, images, and a harness's
//! notes. It is never done for training, where the response may depend on any of it.

use std::ops::Range;
use std::sync::Arc;

use super::{Budget, zones};
use crate::text::shorten::pasted;
use crate::transcript::{
    Host, IMAGE_MARKER, Message, Part, PartId, PartKind, Purpose, Replacement, Role,
};

/// What a paste keeps once its loop is over.
const OLD_PASTE_BYTES: usize = 800;
/// No part with fewer tokens is looked at.
const LEAST_TOKENS: usize = 300;

impl Budget<'_> {
    /// The pastes among `messages` whose loop is over, thinned. The first prompt's are not among them.
    pub fn old_pastes(&self, messages: Range<usize>) -> Vec<(PartId, Arc<Replacement>)> {
        let (first, latest) = (self.first_prompt(), self.transcript.latest_prompt().start);
        let old = messages.start..messages.end.min(latest);
        let parts = self.pasted_parts(old).filter(|(at, _)| Some(at.message) != first);
        parts
            .filter_map(|(at, part)| Some((at, self.thinned(at, part, OLD_PASTE_BYTES)?)))
            .collect()
    }

    /// Thins the old pastes that no fold can take. Returns whether there were any.
    pub(super) fn thin_old_pastes(&mut self) -> bool {
        let turns = self.transcript.turns();
        let end = self.transcript.messages().len();
        let preamble = 0..turns.first().map_or(end, |turn| turn.messages().start);
        let kept = (0..turns.len()).filter(|&turn| !self.configured.is_middle(turn));
        let kept = std::iter::once(preamble).chain(kept.map(|turn| turns[turn].messages()));
        let thinned: Vec<_> = kept.flat_map(|messages| self.old_pastes(messages)).collect();
        let has_any = !thinned.is_empty();
        self.shared_edits.pastes.extend(thinned);
        has_any
    }

    /// Thins the pastes of the first prompt, and if need be those of the latest loop, so far that
    /// they leave most of the room. Returns whether the target can then be met; if not, it is undone.
    pub(super) fn thin_guarded_pastes(&mut self) -> bool {
        let first = self.first_prompt().map_or(0..0, |first| first..first + 1);
        let latest = self.transcript.latest_prompt().start..self.transcript.messages().len();
        // A percentage can rise instead, so for one nothing goes that no response has seen.
        let last_response = self
            .transcript
            .messages()
            .iter()
            .rposition(|message| message.role() == Role::Assistant);
        let may_rise = self.is_percentage();
        let may_go = |at: &PartId| !may_rise || Some(at.message) < last_response;
        let mut guarded = Vec::new();
        for messages in [first, latest] {
            guarded.extend(self.pasted_parts(messages).map(|(at, _)| at).filter(may_go));
            let before = self.shared_edits.pastes.clone();
            if self.thin_to(&guarded, 0) && self.fits() {
                // A byte for each free token gives the pastes about a third of the room.
                self.thin_to(&guarded, (self.target - self.least) / guarded.len());
                if !self.fits() {
                    self.thin_to(&guarded, 0);
                }
                return true;
            }
            if self.shared_edits.pastes.len() > before.len() {
                self.shared_edits.pastes = before;
                self.measure_least();
            }
        }
        false
    }

    /// Whether the first prompt or the latest loop has lost any of what was pasted.
    pub fn has_thinned_guarded_paste(&self) -> bool {
        let (first, latest) = (self.first_prompt(), self.transcript.latest_prompt().start);
        self.shared_edits.pastes.keys().any(|at| Some(at.message) == first || at.message >= latest)
    }

    /// Leaves `bytes` of each of `parts`, and measures `least`. Returns whether any was thinned.
    fn thin_to(&mut self, parts: &[PartId], bytes: usize) -> bool {
        let mut has_any = false;
        for &at in parts {
            let thinned = self.transcript.part(at).and_then(|part| self.thinned(at, part, bytes));
            has_any |= thinned.is_some() | self.shared_edits.pastes.remove(&at).is_some();
            self.shared_edits.pastes.extend(thinned.map(|thinned| (at, thinned)));
        }
        if has_any {
            self.measure_least();
        }
        has_any
    }

    /// Whether the user has asked for the prompts of `turn` to stay as they are.
    fn is_held(&self, turn: usize) -> bool {
        self.zones.is_pinned(turn)
            || (self.zones.first_is_exact && self.zones.first.contains(&turn))
    }

    fn is_held_in_preamble(&self, message: usize) -> bool {
        let first = self.transcript.turns().first().filter(|_| self.is_held(0));
        if first.is_some_and(|turn| zones::own_messages(self.transcript, turn).contains(&message)) {
            return true;
        }
        let messages = self.transcript.messages().iter();
        let preamble = messages.take_while(|message| message.role() != Role::Assistant);
        let mut parts =
            preamble.filter(|message| message.role() == Role::User).flat_map(Message::parts);
        self.policy
            .pins
            .as_ref()
            .is_some_and(|pins| parts.any(|part| pins.is_match(&part.own_text())))
    }

    fn first_prompt(&self) -> Option<usize> {
        self.transcript.messages().iter().position(Message::is_prompt)
    }

    fn pasted_parts(&self, messages: Range<usize>) -> impl Iterator<Item = (PartId, &Part<'_>)> {
        let is_replay = self.rules.purpose == Purpose::Replay;
        let parts = self.transcript.parts(if is_replay { messages } else { 0..0 });
        parts.filter(|(at, part)| {
            let message = &self.transcript.messages()[at.message];
            let may_edit = || match self.transcript.turn_of(at.message) {
                // A harness's text in the preamble is its instructions, or its own summary.
                None => {
                    message.is_prompt()
                        && (part.kind() == PartKind::Image || part.is_typed())
                        && !self.is_held_in_preamble(at.message)
                }
                Some(turn) => !self.is_held(turn) && !part.is_instructions(),
            };
            message.role() == Role::User
                && message.host != Host::Closed
                && matches!(part.kind(), PartKind::Text | PartKind::Image)
                && !part.is_fixed
                && part.tokens() >= LEAST_TOKENS
                && may_edit()
        })
    }

    fn thinned(&self, at: PartId, part: &Part<'_>, bytes: usize) -> Option<Arc<Replacement>> {
        if part.kind() == PartKind::Image {
            return Some(Replacement::new(IMAGE_MARKER.to_owned()));
        }
        let text = part.text();
        let is_typed = self.transcript.messages()[at.message].is_prompt() && part.is_typed();
        let mut ranges = Vec::new();
        for Range { start, end } in
            part.own_ranges(text.len()).filter(|own| own.len() > OLD_PASTE_BYTES)
        {
            if is_typed {
                let found = pasted::ranges(&text[start..end]).into_iter();
                ranges.extend(found.map(|range| start + range.start..start + range.end));
            } else {
                ranges.push(start..end);
            }
        }
        if ranges.is_empty() {
            return None;
        }
        let turn = self.transcript.turn_number_of(at.message);
        let thinned = pasted::thinned(&text, &ranges, bytes, turn, self.transcript.counter());
        let thinned = Replacement::new(thinned);
        (thinned.size(part, self.transcript.counter()) < part.tokens()).then_some(thinned)
    }
}
