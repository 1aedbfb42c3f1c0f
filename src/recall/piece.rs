//! The parts of a transcript as text that can be searched and printed.

use std::cmp::Reverse;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::stage::work::subject_of;
use crate::text::arguments::Argument;
use crate::text::one_line;
use crate::transcript::{CallSyntax, Part, PartId, PartKind, Role, Transcript, block};

/// One part of a message.
pub(crate) struct Piece {
    pub turn: usize,
    /// How often the numbering of turns has started again since, as it does when an agent
    /// compacts a session itself.
    pub restarts: usize,
    /// A compaction may have taken text from it. Other pieces are only there for their edits.
    pub is_removed: bool,
    pub role: Role,
    pub kind: PartKind,
    pub text: String,
    /// There is none for a prompt that the agent keeps outside its messages.
    pub at: Option<PartId>,
    /// The call that it is, or that it answers.
    pub(super) call: Option<Arc<Call>>,
    pub(super) is_error: bool,
    pub(super) is_prompt: bool,
    /// Its message, counted from the response of its turn, and its part.
    place: (isize, usize),
    call_id: Option<String>,
}

pub(super) struct Call {
    pub tool: String,
    pub arguments: Vec<Argument>,
    /// Its command, its files or its short arguments, on one line.
    pub subject: String,
}

impl Piece {
    /// Whether it is an earlier recall, which has the words of its query and only copies of other text.
    pub(super) fn is_recall(&self) -> bool {
        let asks =
            |call: &Call| call.tool.ends_with("recall") || call.subject.contains("tcompact recall");
        let is_page = ["[turn ", "[earlier turn "].iter().any(|label| self.text.starts_with(label));
        self.call.as_deref().is_some_and(asks) && (self.kind == PartKind::Call || is_page)
    }

    /// Its role, as a request names it.
    pub(super) fn role_name(&self) -> &'static str {
        match (self.kind, self.role) {
            (PartKind::Result, _) | (_, Role::Tool) => "tool",
            (_, Role::Assistant) => "assistant",
            (_, Role::User) => "user",
            (_, Role::System) => "system",
            (_, Role::Other) => "other",
        }
    }

    /// Its place in the conversation.
    pub(super) fn order(&self) -> (Reverse<usize>, usize, (isize, usize)) {
        (Reverse(self.restarts), self.turn, self.place)
    }

    pub(super) fn shares_call_with(&self, other: &Self) -> bool {
        self.call.as_ref().zip(other.call.as_ref()).is_some_and(|(own, its)| Arc::ptr_eq(own, its))
    }

    /// Whether it is in a turn for which `is_wanted` holds. A hook's block counts the task, which
    /// comes before any turn, to the first.
    pub(super) fn is_in_turn(&self, is_wanted: impl Fn(usize) -> bool) -> bool {
        is_wanted(self.turn) || (self.turn == 0 && self.is_prompt && is_wanted(1))
    }
}

/// The pieces of `transcript`, in order. An empty result is one too, since it tells that its call worked.
pub(crate) fn pieces_of(transcript: &Transcript<'_>) -> Vec<Piece> {
    let mut calls: FxHashMap<PartId, Arc<Call>> = FxHashMap::default();
    let mut pieces = Vec::new();
    for (at, part) in transcript.parts(0..transcript.messages().len()) {
        let mut call = part.call.and_then(|call| calls.get(&call).cloned());
        if part.kind() == PartKind::Call {
            let arguments = part.arguments();
            let tool = one_line(&part.tool_names().join(", "), 60);
            let own = Arc::new(Call { tool, subject: subject_of(&arguments), arguments });
            calls.insert(at, own.clone());
            call = Some(own);
        }
        let text = text_of(part, call.as_deref());
        let message = &transcript.messages()[at.message];
        // In Codex a hook's text is a message, and only repeats what came before it.
        let is_hooks =
            message.role() == Role::System && block::headers_in(text.as_bytes()).next().is_some();
        if is_hooks || (text.trim().is_empty() && part.kind() != PartKind::Result) {
            continue;
        }
        let turn = transcript.turn_of(at.message).map(|turn| &transcript.turns()[turn]);
        let (turn, response) = turn.map_or((0, 0), |turn| (turn.number(), turn.response));
        pieces.push(Piece {
            turn,
            restarts: 0,
            is_removed: true,
            role: message.role(),
            kind: part.kind(),
            text,
            at: Some(at),
            call,
            is_error: part.is_error,
            is_prompt: message.is_prompt(),
            place: (at.message as isize - response as isize, at.part),
            call_id: part.call_id().map(str::to_owned),
        });
    }
    pieces.extend(asides_of(transcript));
    pieces.sort_by_key(Piece::order);
    pieces
}

/// What was typed while a turn ran belongs to the next, which answers it.
fn asides_of<'t>(transcript: &'t Transcript<'_>) -> impl Iterator<Item = Piece> + 't {
    let turns = transcript.turns();
    transcript.recorded.asides.iter().map(move |(before, text)| {
        let next = turns.get(turns.partition_point(|turn| turn.response < *before));
        Piece {
            turn: next.or(turns.last()).map_or(0, |turn| turn.number()),
            restarts: 0,
            is_removed: true,
            role: Role::User,
            kind: PartKind::Text,
            text: text.clone(),
            at: None,
            call: None,
            is_error: false,
            is_prompt: true,
            place: (if next.is_some() { -1 } else { isize::MAX }, usize::MAX),
            call_id: None,
        }
    })
}

/// A call is shown by its decoded arguments, so that what is copied from it has no JSON escapes.
fn text_of(part: &Part<'_>, call: Option<&Call>) -> String {
    let is_structured = part.kind() == PartKind::Call && part.syntax != CallSyntax::Prose;
    let Some(call) = call.filter(|call| is_structured && !call.arguments.is_empty()) else {
        return part.own_text().into_owned();
    };
    let mut text = String::new();
    for Argument { key, value } in &call.arguments {
        text.extend([key.as_str(), if key.is_empty() { "" } else { ": " }, value, "\n"]);
    }
    text.pop();
    text
}

/// The pieces of several versions of a transcript in order, less those that are only a copy of an
/// older one, or what a compaction had left of it.
pub(crate) fn oldest_of_each(newest_first: Vec<Vec<Piece>>) -> Vec<Piece> {
    let key = |piece: &Piece| {
        (piece.restarts, piece.turn, piece.place.0, piece.kind as u8, piece.call_id.clone())
    };
    let mut pieces: Vec<Piece> = Vec::new();
    let mut earlier: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for mut version in newest_first.into_iter().rev() {
        version.retain(|piece| {
            let mut is_new = true;
            for &at in earlier.get(&key(piece)).into_iter().flatten() {
                if pieces[at].text == piece.text || piece.text.contains(" cut]") {
                    pieces[at].is_removed |= piece.is_removed;
                    is_new = false;
                }
            }
            is_new
        });
        for piece in version {
            earlier.entry(key(&piece)).or_default().push(pieces.len());
            pieces.push(piece);
        }
    }
    pieces.sort_by_key(Piece::order);
    pieces
}
