//! One long transcript as several rows within a target. Each has the preamble, a block for the
//! turns before it, and as many of the next turns as fit, up to the last one's response.

use std::cell::OnceCell;
use std::ops::Range;

use super::evidence::Evidence;
use super::history::History;
use super::obstacles::{break_before, first_to_hide_reasoning, has_broken_call};
use super::{closing, part_of};
use crate::chain::{ChainRun, Conclusion, FallbackCompactor, FatalError};
use crate::format::ReadError;
use crate::format::chat_row::written_size;
use crate::policy::{Attempt, Limit, Policy, shrink_to_fit};
use crate::stage;
use crate::text::shorten::cut::{self, Limits};
use crate::tokens::Habits;
use crate::transcript::block::{self, FRAME_TOKENS, Header, Label, PROMPT_LABEL_TOKENS, Section};
use crate::transcript::grounding::readable;
use crate::transcript::{Message, Part, PartKind, Transcript, TurnSet};

/// No stage can say anything in fewer tokens.
const LEAST_SUMMARY: usize = 20;
/// A request that does not fit whole is cut, but to no less than this.
const LEAST_REQUEST: usize = 300;

/// Cuts a repaired transcript, in which every turn has a response.
pub(crate) struct Splitter<'s, 't> {
    transcript: &'s Transcript<'t>,
    chain: &'s FallbackCompactor,
    /// That of the blocks.
    policy: Policy,
    /// By message, and one more: the written size of the tools and of all messages before it.
    offsets: Vec<usize>,
    history: OnceCell<History<'s>>,
    /// The indices of the turns that an earlier transcript has given, in order.
    repeated: &'s [usize],
    /// Those of the chat template. A row ends before it would hide any reasoning.
    habits: Habits,
}

#[derive(Default)]
pub(crate) struct Split<'t> {
    /// Each with its size.
    pub rows: Vec<(Vec<Message<'t>>, usize)>,
    /// The numbers of the turns whose response is in no row.
    pub left_out: Vec<usize>,
    /// That of the block which fell back furthest. It is invalid if the template refuses a row.
    pub run: ChainRun,
    pub ungrounded: usize,
    pub ungrounded_quotes: usize,
}

/// A row, whose size may prove to be over the one that it was planned for.
struct Candidate<'t> {
    turns: Range<usize>,
    messages: Vec<Message<'t>>,
    size: usize,
    /// What the chain did for its block.
    run: ChainRun,
}

/// Why a split ends early.
enum Stop {
    Refused(ReadError),
    Fatal(FatalError),
}

impl<'s, 't> Splitter<'s, 't> {
    pub fn new(
        transcript: &'s Transcript<'t>,
        chain: &'s FallbackCompactor,
        policy: &Policy,
        repeated: &'s [usize],
        habits: Habits,
    ) -> Self {
        let tools = transcript.tools.as_ref().map_or(0, |tools| tools.count(transcript.counter()));
        let mut offsets = vec![tools];
        for (index, message) in transcript.messages().iter().enumerate() {
            offsets.push(offsets[index] + written_size(message, transcript));
        }
        let policy = policy.for_blocks();
        Self { transcript, chain, policy, offsets, history: OnceCell::new(), repeated, habits }
    }

    /// The size of a row with only the first response.
    pub fn first_row_size(&self) -> usize {
        self.transcript.turns().first().map_or(0, |turn| self.offsets[turn.response + 1])
    }

    /// The rows, each within `target` as it is `rendered`, or by its parts where that gives nothing.
    pub fn split(
        &self,
        target: usize,
        rendered: impl Fn(&[Message<'_>]) -> Result<Option<usize>, ReadError>,
    ) -> Result<Split<'t>, FatalError> {
        let mut split = Split::default();
        match self.add_rows(&mut split, target, rendered) {
            Ok(()) => {}
            Err(Stop::Refused(error)) => split.run.conclusion = Conclusion::Invalid(error),
            Err(Stop::Fatal(error)) => return Err(error),
        }
        Ok(split)
    }

    fn add_rows(
        &self,
        split: &mut Split<'t>,
        target: usize,
        rendered: impl Fn(&[Message<'_>]) -> Result<Option<usize>, ReadError>,
    ) -> Result<(), Stop> {
        let turns = self.transcript.turns();
        let Some(opening) = turns.first().map(|turn| turn.response + 1) else { return Ok(()) };
        // What a template makes of the preamble and the tools is the same in every row.
        let usual_aim =
            match rendered(&self.transcript.messages()[..opening]).map_err(Stop::Refused)? {
                Some(size) => (target + self.offsets[opening]).saturating_sub(size),
                None => target,
            };
        let mut first = 0;
        while first < turns.len() {
            if self.is_repeated(first) {
                first += 1;
                continue;
            }
            let mut attempt = |aim: usize| {
                let Some(mut row) = self.candidate(first, aim).map_err(Stop::Fatal)? else {
                    return Ok(Attempt { result: None, size: 0, reached: None });
                };
                split.run.add_block(std::mem::take(&mut row.run));
                let size = rendered(&row.messages).map_err(Stop::Refused)?.unwrap_or(row.size);
                Ok(Attempt { size, reached: Some(aim.min(row.size)), result: Some(row) })
            };
            let last = shrink_to_fit(Limit::Tokens(target), attempt(usual_aim)?, attempt)?;
            if let Some(row) = last.result {
                split.ungrounded += self.ungrounded(&row);
                split.ungrounded_quotes += self.ungrounded_quotes(&row);
                split.rows.push((row.messages, last.size));
                first = row.turns.end;
            } else {
                split.left_out.push(turns[first].number());
                first += 1;
            }
        }
        Ok(())
    }

    /// All of the messages, with a block in place of the turns before the one at `first`.
    pub fn folded_before(
        &self,
        first: usize,
    ) -> Result<Option<(Vec<Message<'t>>, ChainRun)>, FatalError> {
        let (messages, turns) = (self.transcript.messages(), self.transcript.turns());
        // The compaction that follows sees to the target.
        let aim = self.size(0..messages.len()) * 2
            + self.offsets[0]
            + self.policy.config.summary_tokens();
        let Some(mut row) = self.candidate(first, aim)? else { return Ok(None) };
        row.messages.truncate(turns[0].response);
        row.messages.extend_from_slice(&messages[turns[first].response..]);
        let mut run = ChainRun::default();
        run.add_block(row.run);
        run.note_edit();
        Ok(Some((row.messages, run)))
    }

    fn is_repeated(&self, turn: usize) -> bool {
        self.repeated.binary_search(&turn).is_ok()
    }

    /// The row that starts with the turn at `first`, unless that turn can be in none.
    fn candidate(&self, first: usize, aim: usize) -> Result<Option<Candidate<'t>>, FatalError> {
        let (transcript, counter) = (self.transcript, self.transcript.counter());
        let (messages, turns) = (transcript.messages(), transcript.turns());
        let (preamble, response) = (turns[0].response, turns[first].response);
        let previous = first.checked_sub(1).map(|previous| &turns[previous]);
        let since = previous.map_or(response, |turn| turn.response + 1);
        let lead_in: Vec<&Part<'t>> = (transcript.parts(since..response).map(|(_, part)| part))
            .filter(|part| part.kind() == PartKind::Text)
            .collect();
        let needed = self.offsets[preamble]
            + previous.map_or(0, |_| FRAME_TOKENS)
            + lead_in.iter().map(|part| part.tokens() + 1).sum::<usize>()
            + self.size(response..response + 1);
        let Some(room) = aim.checked_sub(needed).filter(|_| !has_broken_call(&messages[response]))
        else {
            return Ok(None);
        };
        let Some(previous) = previous else {
            let (turns, own) = self.turns_that_fit(first, |_, size| size <= room);
            let messages = messages[..own.end].to_vec();
            let size = self.offsets[own.end];
            return Ok(Some(Candidate { turns, messages, size, run: ChainRun::default() }));
        };

        // What the responses cannot do without comes first: their request, and what they quote.
        let has_prompt = messages[since..response].iter().any(Message::is_prompt);
        let request = self.history().request(since).filter(|_| !has_prompt);
        let Some((quoted_request, room)) = self.quote_request(request, room) else {
            return Ok(None);
        };
        let no_evidence = Evidence::new(transcript, &self.history().quotes, preamble..response);
        let own_quotes = no_evidence.quotes_in(response..response + 1);
        let opening = Vec::from_iter(lead_in.iter().map(|part| part.text()));
        let mut shown = Vec::from_iter(
            opening.iter().map(AsRef::as_ref).chain(quoted_request.iter().map(|(_, text)| &**text)),
        );
        let with_first = |shown: &[&str], room| {
            Some(no_evidence.with(own_quotes, shown)).filter(|evidence| evidence.tokens <= room)
        };
        let reserved = with_first(&shown, room).map_or(0, |evidence| evidence.tokens);
        let results = closing::results_of(transcript, previous, room - reserved);
        let room = room.saturating_sub(counter.count(&results));
        shown.push(&results);
        let mut evidence = with_first(&shown, room).unwrap_or(no_evidence);

        let share = (room - evidence.tokens) / if has_prompt { 3 } else { 4 };
        let (mut prompts, quoted) =
            self.history().prompts(since, request.map(|(_, text)| text), share);
        let room = room - quoted;
        let most = self.policy.config.summary_tokens().saturating_sub(FRAME_TOKENS);
        let for_turns = room - most.min((room - evidence.tokens) / 3);
        let (row, own) = self.turns_that_fit(first, |response, size| {
            let more = evidence.with(evidence.quotes_in(response..response + 1), &shown);
            let fits = size + more.tokens <= for_turns;
            if fits {
                evidence = more;
            }
            fits
        });
        let for_summary = most.min(room - evidence.tokens - self.size(response + 1..own.end));

        let sections = evidence.sections() + &results;
        let shown = shown
            .into_iter()
            .chain(prompts.iter().map(|(_, text)| &**text))
            .chain([&*evidence.sections()])
            .collect::<Vec<_>>()
            .join("\n");
        prompts.extend(quoted_request);
        let (mut body, run) = match for_summary {
            ..LEAST_SUMMARY => Default::default(),
            _ => self.history().summarize(self.chain, &self.policy, &row, shown, for_summary)?,
        };
        let header = Header {
            id: transcript.next_block_id(),
            turns: TurnSet::span(turns[0].number(), previous.number()),
            tokens: self.size(preamble..previous.messages().end),
        };
        loop {
            let mut written = messages[..preamble].to_vec();
            if let Some(opening) = written.last_mut() {
                let mut body = body.clone();
                let quote = |(turn, text)| Section { label: Label::Prompt(turn), text, day: None };
                body.add_prompts(prompts.iter().cloned().map(quote));
                let block = block::closed_with(&header.render(&body), &sections);
                opening.parts.push(part_of(PartKind::Text, block));
                opening.parts.extend(lead_in.iter().copied().cloned());
            }
            let openings = written.iter().map(|message| written_size(message, transcript));
            let size = self.offsets[0] + openings.sum::<usize>() + self.size(own.clone());
            if size <= aim || !stage::trim(&mut body, size - aim, counter) {
                written.extend_from_slice(&messages[own]);
                return Ok(Some(Candidate { turns: row, messages: written, size, run }));
            }
        }
    }

    /// `request` as a row with `room` quotes it, and the room that is left. None if it cannot.
    fn quote_request(
        &self,
        request: Option<(usize, &str)>,
        room: usize,
    ) -> Option<(Option<(usize, String)>, usize)> {
        let Some((number, text)) = request else { return Some((None, room)) };
        let (counter, room) = (self.transcript.counter(), room.checked_sub(PROMPT_LABEL_TOKENS)?);
        let (text, tokens) = match counter.count(text) {
            tokens if tokens <= room => (text.to_owned(), tokens),
            _ if room < LEAST_REQUEST => return None,
            tokens => cut::head_and_tail(
                text,
                tokens,
                Limits::NONE.capped(LEAST_REQUEST.max(room / 2)),
                number,
                counter,
            ),
        };
        Some((Some((number, text)), room.checked_sub(tokens)?))
    }

    /// The turns of a row, and its messages from the response of `first` to the last. `fits` is
    /// asked of each later response, with the size of all that it adds after the first.
    fn turns_that_fit(
        &self,
        first: usize,
        mut fits: impl FnMut(usize, usize) -> bool,
    ) -> (Range<usize>, Range<usize>) {
        let (messages, turns) = (self.transcript.messages(), self.transcript.turns());
        let start = turns[first].response;
        let follows = |&turn: &usize| {
            let response = turns[turn].response;
            break_before(self.transcript, turn).is_none()
                && !has_broken_call(&messages[response])
                && !self.is_repeated(turn)
                && first_to_hide_reasoning(&messages[start..=response], self.habits).is_none()
                && fits(response, self.size(start + 1..response + 1))
        };
        let last = (first + 1..turns.len()).take_while(follows).last().unwrap_or(first);
        (first..last + 1, start..turns[last].response + 1)
    }

    /// How many names the calls of `row` take from earlier turns that its opening does not have.
    fn ungrounded(&self, row: &Candidate<'_>) -> usize {
        if row.turns.start == 0 {
            return 0;
        }
        let opening = row.messages.iter().take(self.transcript.turns()[0].response);
        let mut texts: Vec<_> = opening.flat_map(Message::parts).map(Part::text).collect();
        texts.extend(self.transcript.tools.as_ref().map(|tools| tools.get()));
        let borrowed = self.history().borrowed_by(&row.turns);
        borrowed.filter(|(name, _)| !texts.iter().any(|text| text.contains(name))).count()
    }

    /// How many calls of `row` quote earlier text that it does not show.
    fn ungrounded_quotes(&self, row: &Candidate<'_>) -> usize {
        let Some(history) = self.history.get().filter(|_| row.turns.start > 0) else { return 0 };
        let turns = self.transcript.turns();
        let (preamble, first) = (turns[0].response, turns[row.turns.start].response);
        let texts = Vec::from_iter(
            row.messages
                .iter()
                .map(|message| String::from_iter(message.parts().iter().map(readable))),
        );
        let own = Evidence::new(self.transcript, &history.quotes, 0..0)
            .quotes_in(first..turns[row.turns.end - 1].response + 1);
        let earlier = |call: usize| texts[..preamble + call - first].iter().map(String::as_str);
        own.iter().filter(|quote| !quote.is_shown_by(earlier(quote.call.message))).count()
    }

    fn history(&self) -> &History<'s> {
        self.history.get_or_init(|| History::of(self.transcript))
    }

    fn size(&self, messages: Range<usize>) -> usize {
        self.offsets[messages.end] - self.offsets[messages.start]
    }
}
