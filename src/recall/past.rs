//! All that a conversation has held, numbered as the blocks and markers in its context are.

use rustc_hash::FxHashSet;

use super::history::History;
use super::numbering::{Alignment, has_marks};
use super::piece::{Piece, pieces_of};
use super::shown::Shown;
use crate::transcript::{Block, Message, Role, Transcript, TurnSet, block};

#[derive(Default)]
pub(crate) struct Past {
    /// In the order of the conversation.
    pub pieces: Vec<Piece>,
    /// The id and the turns of each block that there has been, the latest meaning of an id first.
    pub blocks: Vec<(String, TurnSet)>,
    pub shown: Shown,
    /// The same for the blocks that a hook put beside the messages. If the numbering has started
    /// again since, they name earlier turns.
    pub(super) hook_blocks: Vec<(String, TurnSet)>,
}

impl Past {
    pub fn new(pieces: Vec<Piece>, blocks: Vec<(String, TurnSet)>, shown: Shown) -> Self {
        Self { pieces, blocks, shown, hook_blocks: Vec::new() }
    }

    /// All of `history`, which a compaction has made into `context`.
    pub fn of(history: &Transcript<'_>, context: &Transcript<'_>) -> Self {
        let pieces = History::of(history).renumbered(Alignment::of(history, context).before);
        let shown = Shown::of(&pieces_of(context), &context.blocks);
        Self::new(pieces, context.blocks.iter().map(named).collect(), shown)
    }

    /// The same, where the agent may have compacted it, and a hook may have added to that. `whole`
    /// is that history with what the session's originals add, and `present` are the context's pieces.
    pub fn of_session(
        (history, mut whole): (&Transcript<'_>, History),
        (context, present): (&Transcript<'_>, Vec<Piece>),
    ) -> Self {
        let before = Alignment::of(history, context).before;
        let is_in_context =
            |block: &Block| context.blocks.iter().any(|own| own.header == block.header);
        if history.blocks.last().is_some_and(is_in_context) {
            whole.mend_numbers(history, before);
        }
        let is_renumbered = before > 0 && has_marks(context);
        let pieces = whole.renumbered(if is_renumbered { before } else { 0 });

        let of_hooks = hook_blocks_of(context);
        let kept: FxHashSet<&str> = present.iter().map(|piece| &*piece.text).collect();
        // A session's file may lag behind its compaction, so one that has lost nothing is searched whole.
        let shown = if pieces.iter().all(|piece| kept.contains(&*piece.text)) {
            Shown::default()
        } else {
            Shown::of(&present, context.blocks.iter().chain(&of_hooks))
        };
        let mut hook_blocks = Vec::from_iter(of_hooks.iter().rev().map(named));
        if before > 0 && !is_renumbered && hook_blocks.is_empty() {
            // An agent need not store what the hook said, whose block stands for all that came before.
            hook_blocks.push(("b1".to_owned(), TurnSet::span(1, before)));
        }
        Self { pieces, blocks: context.blocks.iter().map(named).collect(), shown, hook_blocks }
    }

    /// Adds the blocks that later ones have replaced, which a session's `file` still holds.
    pub fn add_merged_blocks(&mut self, file: &[u8]) {
        let id_of = |name: &str| name[1..].parse::<u32>().ok();
        let Some(newest) = self.blocks.iter().filter_map(|(name, _)| id_of(name)).max() else {
            return;
        };
        // A tool may have printed the blocks of another transcript.
        let texts = self.pieces.iter().map(|piece| piece.text.as_bytes());
        let quoted: FxHashSet<_> =
            texts.flat_map(block::headers_in).map(|header| (header.id, header.tokens)).collect();
        let mut merged = Vec::from_iter(block::headers_in(file));
        merged.retain(|header| header.id < newest && !quoted.contains(&(header.id, header.tokens)));
        let named =
            merged.into_iter().rev().map(|header| (format!("b{}", header.id), header.turns));
        self.blocks.extend(named);
    }
}

fn named(block: &Block) -> (String, TurnSet) {
    (block.name(), block.header.turns.clone())
}

/// Claude Code keeps a hook's text as an attachment, and Codex as a developer's message.
fn hook_blocks_of(context: &Transcript<'_>) -> Vec<Block> {
    let instructions = context.messages().iter().filter(|message| message.role() == Role::System);
    let parts = context.system.iter().chain(instructions).flat_map(Message::parts);
    let attached = context.recorded.hook_texts.iter().map(|text| text.into());
    let texts = parts.map(|part| part.text()).chain(attached);
    block::find_all(&mut Vec::from_iter(texts.map(|text| Message::new(Role::User).with_text(text))))
}
