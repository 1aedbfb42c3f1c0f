//! The cuts of one history, added up in terms of its original messages.

use crate::chain::ChainRun;
use crate::config::Trigger;
use crate::transcript::{Draft, Edit, EditAction, INTERRUPTED_ROUND};

/// One cut. [`ChainReport`](crate::ChainReport) explains the fields that it shares with this.
#[derive(Clone, Default)]
pub(crate) struct Cut {
    /// Of the request that it was made in.
    pub draft: Draft,
    /// How many messages that request had, and how many it has now.
    pub messages_before: usize,
    pub messages_after: usize,
    pub saved: usize,
    pub run: ChainRun,
    pub trigger: Option<Trigger>,
    pub stable_prefix: usize,
    pub relaxed: Vec<String>,
    pub pinned_turns: usize,
    pub ungrounded: usize,
    pub warnings: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Cuts {
    pub count: usize,
    /// The last one, with the savings, the usage and the warnings of all, and no draft.
    pub last: Cut,
    /// The last one was made in the request that is now to be sent.
    pub is_new: bool,
    pub edits: Vec<Edit>,
    /// The original index of each message that the cuts have left, and of the one after those.
    origins: Vec<usize>,
    next_origin: usize,
}

impl Cuts {
    pub fn add(&mut self, mut cut: Cut, is_new: bool) {
        while self.origins.len() < cut.messages_before {
            self.origins.push(self.next_origin);
            self.next_origin += 1;
        }
        let draft = std::mem::take(&mut cut.draft);
        for edit in &draft.edits {
            self.add_edit(edit.clone());
        }
        self.edits.sort_by_key(|edit| edit.messages);
        let left = origins_after(&draft, &self.origins[..cut.messages_before]);
        self.origins.splice(..cut.messages_before, left);

        let earlier = std::mem::replace(&mut self.last, cut);
        self.count += 1;
        self.last.saved += earlier.saved;
        self.last.run.add_usage(earlier.run.usage);
        let own = std::mem::replace(&mut self.last.warnings, earlier.warnings);
        self.warn(own);
        self.is_new = true;
        if !is_new {
            self.make_old();
        }
    }

    /// Adds those of `warnings` that are not there yet.
    pub fn warn(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            if !self.last.warnings.contains(&warning) {
                self.last.warnings.push(warning);
            }
        }
    }

    /// These cuts as a later request finds them, which asks no model for them.
    pub fn remembered(&self) -> Self {
        let mut cuts = self.clone();
        cuts.make_old();
        cuts.last.run.usage = None;
        cuts
    }

    fn make_old(&mut self) {
        self.is_new = false;
        self.last.warnings.retain(|warning| warning != INTERRUPTED_ROUND);
    }

    /// A fold also takes the place of what earlier cuts did inside it.
    fn add_edit(&mut self, mut edit: Edit) {
        let origin = |index: usize| self.origins.get(index).copied().unwrap_or(self.next_origin);
        edit.messages = edit.messages.map(origin);
        let [first, last] = edit.messages;
        if edit.action == EditAction::Folded {
            let is_inside = |old: &mut Edit| first <= old.messages[0] && old.messages[1] <= last;
            edit.tokens += self.edits.extract_if(.., is_inside).map(|old| old.tokens).sum::<i64>();
        }
        self.edits.push(edit);
    }
}

/// `origins` in the order in which `draft` leaves their messages. A new message has its neighbour's.
fn origins_after(draft: &Draft, origins: &[usize]) -> Vec<usize> {
    let mut left = Vec::new();
    for (index, &origin) in origins.iter().enumerate() {
        if let Some(edit) = draft.messages.get(&index) {
            let added = usize::from(edit.inserted_before.is_some()) + edit.moved_before.len();
            left.extend(std::iter::repeat_n(origin, added));
        }
        if !draft.removes(index) {
            left.push(origin);
        }
    }
    let last = origins.last().copied().unwrap_or(0);
    left.extend(std::iter::repeat_n(last, draft.moved_to_end.len()));
    left
}
