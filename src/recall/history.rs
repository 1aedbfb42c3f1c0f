//! The pieces of a whole session, numbered from its start, and then as its context numbers them.

use rustc_hash::FxHashSet;

use super::numbering::Alignment;
use super::piece::{Piece, pieces_of};
use crate::transcript::{Conversation, Message, Role, Transcript, TurnSet};

pub(crate) struct History {
    pub(super) pieces: Vec<Piece>,
    /// What the agent's last compaction carried over, as the first turns after it.
    carried: Vec<Piece>,
    /// For a fork: the last turn that it has from its original, and what was carried over in that.
    inherited: Option<(usize, Vec<Piece>)>,
}

impl History {
    pub fn of(transcript: &Transcript<'_>) -> Self {
        let said = transcript.recorded.carried.iter();
        let messages = said.map(|(role, text)| Message::new(*role).with_text(text)).collect();
        let carried = Transcript::uncounted(Conversation { messages, ..Conversation::default() });
        Self { pieces: pieces_of(transcript), carried: pieces_of(&carried), inherited: None }
    }

    /// The history of `fork`, with all that the `older` history of its `original` held by then.
    pub fn of_fork(fork: &Transcript<'_>, original: &Transcript<'_>, mut older: Self) -> Self {
        let Alignment { before, last_shared } = Alignment::of(original, fork);
        older
            .pieces
            .retain(|piece| piece.restarts > 0 || piece.turn <= last_shared.saturating_add(before));
        let mut own = Self::of(fork);
        let known: FxHashSet<&str> = older.pieces.iter().map(|piece| &*piece.text).collect();
        own.pieces.retain(|piece| {
            piece.turn > last_shared
                || !(known.contains(&*piece.text) || piece.text.contains(" cut]"))
        });
        let carried = std::mem::take(&mut older.carried);
        let mut pieces = older.renumbered(before);
        pieces.append(&mut own.pieces);
        pieces.sort_by_key(Piece::order);
        Self { pieces, carried: own.carried, inherited: Some((last_shared, carried)) }
    }

    /// A copy of a session has the turns from before the agent's summary, and after them its own
    /// blocks. Those were read as if they counted from the start, which gave each turn above them
    /// a wrong number. `before` turns came before the summary.
    pub(super) fn mend_numbers(&mut self, transcript: &Transcript<'_>, before: usize) {
        if self.inherited.is_some() || before == 0 {
            return;
        }
        let folded = TurnSet::union(transcript.blocks.iter().map(|block| &block.header.turns));
        let numbers = (1..=before).chain(folded.absent_numbers().map(|number| number + before));
        let numbers = Vec::from_iter(numbers.take(transcript.turns().len()));
        for piece in &mut self.pieces {
            let index = transcript.turns().binary_search_by_key(&piece.turn, |turn| turn.number());
            piece.turn = index.map_or(piece.turn, |index| numbers[index]);
        }
    }

    /// The pieces, with the first `before` turns made earlier ones and the others numbered from 1.
    pub(super) fn renumbered(self, before: usize) -> Vec<Piece> {
        let Self { mut pieces, carried, inherited } = self;
        if before == 0 {
            return pieces;
        }
        let inherited = inherited.filter(|(last_shared, _)| before <= *last_shared);
        let mut carried = inherited.map_or(carried, |(_, carried)| carried);
        let replies = carried.iter().filter(|piece| piece.role == Role::Assistant);
        let taken = replies.map(|piece| piece.turn).max().unwrap_or(0);
        for piece in &mut pieces {
            if piece.restarts > 0 || piece.turn <= before + taken {
                piece.restarts += 1;
            } else {
                piece.turn -= before;
            }
        }
        carried.retain(|piece| piece.turn > 0);
        pieces.append(&mut carried);
        pieces.sort_by_key(Piece::order);
        pieces
    }
}
