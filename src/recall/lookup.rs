//! What to look for in a conversation's past, and the answer.

use serde_json::Value;

use super::page::Page;
use super::past::Past;
use super::piece::{Piece, pieces_of};
use super::search::{search, worth_showing};
use super::shown::Shown;
use super::tool::ROLES;
use crate::format::{self, Hints, ReadError};
use crate::text::plural;
use crate::text::secrets::{Counts, PLACEHOLDER, Redactor};
use crate::tokens::{TokenCounter, load_counter};
use crate::transcript::{Conversation, Message, Transcript, TurnSet};

const MORE: &str = "[there is more; narrow it down with a query, a turn or a role]\n";

/// The passages of `original`, a transcript in any format, that answer `query` best, within 2,000
/// tokens. A [`Lookup`] can ask for more, and skip what the compacted transcript shows.
pub fn recall(original: &[u8], query: &str) -> Result<String, RecallError> {
    Lookup { query: query.to_owned(), ..Lookup::default() }.run(original, None)
}

/// A request for text from before a compaction, as a model makes it with the
/// [tool](crate::recall_tool_schema). It needs no archive.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lookup {
    /// A question, or words to search for. With none, whole turns are given in order.
    pub query: String,
    /// Only the turns that this block stands for, as in `b2`.
    pub block: Option<String>,
    /// Only these turns, as in `17` or `17-20, 25`.
    pub turns: Option<String>,
    /// Only text of this role: `user`, `assistant` (with its calls and reasoning) or `tool`.
    pub role: Option<String>,
    /// The most to give, by `o200k_base`. Default: 2,000.
    pub max_tokens: usize,
    /// The `next` of an earlier answer, to go on from there.
    pub(crate) from: usize,
}

/// Why a lookup has no answer. The message says what to do, and can be given to the model.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct RecallError(String);

pub(crate) struct Answer {
    pub text: String,
    /// Why it is empty, and what to try.
    pub advice: Option<String>,
    pub next: Option<usize>,
}

impl Default for Lookup {
    fn default() -> Self {
        Self {
            query: String::new(),
            block: None,
            turns: None,
            role: None,
            max_tokens: 2_000,
            from: 0,
        }
    }
}

impl Lookup {
    /// The request in the `arguments` of a call of the tool. Models write a number for a string,
    /// and null or a blank for what they do not need.
    pub fn of_arguments(arguments: &Value) -> Self {
        let argument = |name: &str| match &arguments[name] {
            Value::Null => None,
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        };
        Self {
            query: argument("query").unwrap_or_default(),
            block: argument("block"),
            turns: argument("turn"),
            role: argument("role"),
            ..Self::default()
        }
    }

    /// The text for the model, from `original`, a transcript in any format with all that was ever
    /// said. A search skips what `compacted` still shows, and a block must be one of that. If
    /// nothing is found, the text is one line in brackets that says so.
    pub fn run(&self, original: &[u8], compacted: Option<&[u8]>) -> Result<String, RecallError> {
        let unread =
            |which: &str, error: ReadError| RecallError(format!("the {which} transcript: {error}"));
        // Secrets that the compaction took out must not come back this way.
        let is_redacted = compacted
            .is_some_and(|bytes| memchr::memmem::find(bytes, PLACEHOLDER.as_bytes()).is_some());
        let clean = is_redacted.then(|| Redactor::default().redact(original, &mut Counts::new()));
        let original = clean.as_ref().and_then(Option::as_deref).unwrap_or(original);
        let history = format::read_history(original, format::shape_of(original), Hints::default())
            .map_err(|error| unread("original", error))?;
        let context = compacted
            .map(|bytes| format::read(bytes, format::shape_of(bytes), Hints::default()))
            .transpose()
            .map_err(|error| unread("compacted", error))?;
        self.run_on(history.conversation, context.map(|context| context.conversation))
    }

    /// The same for a program's own messages, as [`compact_messages`](crate::Engine::compact_messages)
    /// takes and gives them.
    pub fn run_on_messages(
        &self,
        original: &[Message<'_>],
        compacted: Option<&[Message<'_>]>,
    ) -> Result<String, RecallError> {
        fn conversation<'a>(messages: &[Message<'a>]) -> Conversation<'a> {
            Conversation { messages: messages.to_vec(), ..Conversation::default() }
        }
        self.run_on(conversation(original), compacted.map(conversation))
    }

    fn run_on(
        &self,
        history: Conversation<'_>,
        context: Option<Conversation<'_>>,
    ) -> Result<String, RecallError> {
        let asks_turns = self.turns.is_some() || self.block.is_some() || self.role.is_some();
        if self.query.trim().is_empty() && !asks_turns {
            return Err(RecallError("give a query, a turn or a block".to_owned()));
        }
        let history = Transcript::uncounted(history);
        let past = match context {
            Some(context) => Past::of(&history, &Transcript::uncounted(context)),
            None if self.block.is_some() => {
                let problem =
                    "only the compacted transcript knows its blocks; ask for the block's turns";
                return Err(RecallError(problem.to_owned()));
            }
            None => Past::new(pieces_of(&history), Vec::new(), Shown::default()),
        };
        let counter = load_counter("o200k_base").map_err(|error| RecallError(error.to_string()))?;
        let mut answer = self.answer(&past, &*counter)?;
        // What a search leaves out is weaker than what it gives, and not worth a remark.
        if answer.next.is_some() && self.query.trim().is_empty() {
            let max_tokens = self.max_tokens.saturating_sub(counter.count(MORE));
            answer = Self { max_tokens, ..self.clone() }.answer(&past, &*counter)?;
            answer.text += MORE;
        }
        Ok(answer.advice.map_or(answer.text, |advice| format!("[{advice}]\n")))
    }

    /// What every kind of recall does once it has the `past`.
    pub(crate) fn answer(
        &self,
        past: &Past,
        counter: &dyn TokenCounter,
    ) -> Result<Answer, RecallError> {
        let wanted = self.wanted(past)?;
        let page = Page::new(&past.pieces, &wanted, self.max_tokens, counter);
        let query = self.query.trim();
        let hits = if query.is_empty() { Vec::new() } else { search(&past.pieces, &wanted, query) };
        let (text, next) = if query.is_empty() {
            page.of_pieces(self.from)
        } else {
            let new = worth_showing(&hits, &past.pieces, &past.shown);
            page.of_hits(new.filter(|(rank, _)| *rank >= self.from))
        };
        if next.is_some() && text.is_empty() {
            let room = plural(self.max_tokens, "token");
            return Err(RecallError(format!("nothing fits in {room}; raise --max-tokens")));
        }
        let best = hits.first().map(|hit| &past.pieces[hit.piece]);
        let advice = text.is_empty().then(|| self.nothing_found(past, best));
        Ok(Answer { text, advice, next })
    }

    /// The indices of the pieces of the block, the turns and the role that were asked for.
    fn wanted(&self, past: &Past) -> Result<Vec<usize>, RecallError> {
        let role = self.role.as_deref();
        if let Some(role) = role.filter(|role| !ROLES.contains(role)) {
            return Err(RecallError(format!("{role:?} is no role; give user, assistant or tool")));
        }
        let turns = self.turns_in(past)?;
        let is_wanted = |piece: &Piece| {
            let is_in_turns = turns.as_ref().is_none_or(|by_restarts| {
                let turns = by_restarts.get(piece.restarts);
                turns.is_some_and(|turns| piece.is_in_turn(|turn| turns.contains(turn)))
            });
            is_in_turns
                && piece.is_removed
                && role.is_none_or(|role| role == piece.role_name())
                && !piece.text.trim().is_empty()
        };
        Ok((0..past.pieces.len()).filter(|&index| is_wanted(&past.pieces[index])).collect())
    }

    /// The turns that were asked for, if any were: of the present numbering, and of the one before.
    fn turns_in(&self, past: &Past) -> Result<Option<[TurnSet; 2]>, RecallError> {
        let has_restarted = past.pieces.first().is_some_and(|piece| piece.restarts > 0);
        if let Some(wanted) = &self.block {
            let name = format!("b{}", wanted.trim_start_matches(['b', 'B']));
            let [own, of_hook] = [&past.blocks, &past.hook_blocks].map(|blocks| {
                blocks.iter().find(|(id, _)| *id == name).map(|(_, turns)| turns.clone())
            });
            return match (own, of_hook) {
                (None, None) => Err(RecallError(format!(
                    "no block {wanted} of it is known; ask for the turns that the block names"
                ))),
                (own, of_hook) if has_restarted => {
                    Ok(Some([own, of_hook].map(Option::unwrap_or_default)))
                }
                (own, of_hook) => {
                    Ok(Some([own.or(of_hook).unwrap_or_default(), TurnSet::default()]))
                }
            };
        }
        let Some(text) = &self.turns else { return Ok(None) };
        let ranges: Vec<&str> = text.split(',').map(str::trim).collect();
        let turns = TurnSet::parse(&ranges.join(", ")).ok_or_else(|| {
            RecallError(format!("{text:?} names no turns; write it as 17, 17-20 or 17,19"))
        })?;
        let is_present = |piece: &Piece| piece.restarts == 0 && turns.contains(piece.turn);
        let may_be_earlier = !past.hook_blocks.is_empty() || !past.pieces.iter().any(is_present);
        let earlier = if may_be_earlier { turns.clone() } else { TurnSet::default() };
        Ok(Some([turns, earlier]))
    }

    /// `best` is the best match, though it was not given.
    fn nothing_found(&self, past: &Past, best: Option<&Piece>) -> String {
        let mut removed = past.pieces.iter().filter(|piece| piece.is_removed).peekable();
        if removed.peek().is_none() {
            "nothing was removed from this transcript".to_owned()
        } else if self.from > 0 {
            "there is no more; lower --from".to_owned()
        } else if self.query.trim().is_empty() {
            let turns =
                TurnSet::of(removed.filter(|piece| piece.restarts == 0).map(|piece| piece.turn));
            let role =
                self.role.as_ref().map(|role| format!(" with the role {role}")).unwrap_or_default();
            format!("nothing{role} was removed there; text was removed from turns {turns}")
        } else if let Some(piece) = best {
            format!(
                "all that matches is still in the transcript; the best match is in turn {}",
                piece.turn
            )
        } else {
            "no removed text matches; try other words, or a part of the name".to_owned()
        }
    }
}
