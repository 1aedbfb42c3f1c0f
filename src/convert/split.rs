//! One long transcript as several rows within a target. Each has the preamble, a block for the
//! turns before it, and as many of the next turns as fit, up to the last one's response.

use std::cell::OnceCell;
use std::ops::Range;

use super::history::History;
use super::obstacles::{break_before, has_broken_call};
use super::{closing, part_of};
use crate::chain::{ChainReport, Conclusion, FallbackCompactor, FatalError, Status};
use crate::format::chat_row::written_size;
use crate::policy::Policy;
use crate::stage;
use crate::transcript::block::{self, Body, FRAME_TOKENS, Header};
use crate::transcript::{Message, Part, PartKind, Transcript, TurnSet};

/// No stage can say anything in fewer tokens.
const LEAST_SUMMARY: usize = 20;

/// Cuts a repaired transcript, in which every turn has a response.
pub(crate) struct Splitter<'s, 't> {
    transcript: &'s Transcript<'t>,
    chain: &'s FallbackCompactor,
    policy: &'s Policy,
    /// By message, and one more: the written size of the tools and of all messages before it.
    offsets: Vec<usize>,
    history: OnceCell<History<'s>>,
}

#[derive(Default)]
pub(crate) struct Split<'t> {
    pub rows: Vec<Vec<Message<'t>>>,
    /// The numbers of the turns whose response is in no row.
    pub left_out: Vec<usize>,
}

/// A row, whose size may prove to be over the one that it was planned for.
struct Attempt<'t> {
    turns: Range<usize>,
    messages: Vec<Message<'t>>,
    size: usize,
}

impl<'s, 't> Splitter<'s, 't> {
    /// `policy` is that of the blocks.
    pub fn new(
        transcript: &'s Transcript<'t>,
        chain: &'s FallbackCompactor,
        policy: &'s Policy,
    ) -> Self {
        let tools = transcript.tools.as_ref().map_or(0, |it| it.count(transcript.counter()));
        let mut offsets = vec![tools];
        for (index, message) in transcript.messages().iter().enumerate() {
            offsets.push(offsets[index] + written_size(message, transcript));
        }
        Self { transcript, chain, policy, offsets, history: OnceCell::new() }
    }

    /// The size of a row with only the first response.
    pub fn first_row_size(&self) -> usize {
        self.transcript.turns().first().map_or(0, |turn| self.offsets[turn.response + 1])
    }

    /// The rows. `report` gets the stages of the block that fell back furthest.
    pub fn split(&self, target: usize, report: &mut ChainReport) -> Result<Split<'t>, FatalError> {
        let turns = self.transcript.turns();
        let mut split = Split::default();
        let (mut first, mut aim) = (0, target);
        while first < turns.len() {
            match self.attempt(first, aim, report)? {
                // The counts of joined texts do not add up.
                Some(row) if row.size > target => {
                    aim = aim.saturating_sub(row.size - target);
                    continue;
                }
                Some(row) => {
                    report.ungrounded += self.ungrounded(&row);
                    first = row.turns.end;
                    split.rows.push(row.messages);
                }
                None => {
                    split.left_out.push(turns[first].number());
                    first += 1;
                }
            }
            aim = target;
        }
        Ok(split)
    }

    /// The row that starts with the turn at `first`, unless that turn can be in none.
    fn attempt(
        &self,
        first: usize,
        aim: usize,
        report: &mut ChainReport,
    ) -> Result<Option<Attempt<'t>>, FatalError> {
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
            let (turns, own) = self.turns_that_fit(first, room);
            let (messages, size) = (messages[..own.end].to_vec(), self.offsets[own.end]);
            return Ok(Some(Attempt { turns, messages, size }));
        };

        let results = closing::results_of(transcript, previous, room);
        let room = room.saturating_sub(counter.count(&results));
        let (prompts, quoted) = self.history().prompts(since, room);
        let room = room.saturating_sub(quoted);
        let most = self.policy.config.summary_tokens().saturating_sub(FRAME_TOKENS);
        let (row, own) = self.turns_that_fit(first, room - most.min(room / 3));
        let for_summary = most.min(room - self.size(response + 1..own.end));

        let mut shown: Vec<_> = lead_in.iter().map(|part| part.text()).collect();
        shown.extend(prompts.iter().map(|(_, text)| text.into()).chain([(&results).into()]));
        let mut body = self.summary(&row, shown.join("\n"), for_summary, report)?;
        let header = Header {
            id: transcript.next_block_id(),
            turns: TurnSet::span(turns[0].number(), previous.number()),
            tokens: self.size(preamble..previous.messages().end),
        };
        loop {
            let mut written = messages[..preamble].to_vec();
            if let Some(opening) = written.last_mut() {
                let mut body = body.clone();
                body.add_prompts(prompts.iter().cloned());
                let block = block::closed_with(&header.render(&body), &results);
                opening.parts.push(part_of(PartKind::Text, block));
                opening.parts.extend(lead_in.iter().copied().cloned());
            }
            let openings = written.iter().map(|message| written_size(message, transcript));
            let size = self.offsets[0] + openings.sum::<usize>() + self.size(own.clone());
            if size <= aim || !stage::trim(&mut body, size - aim, counter) {
                written.extend_from_slice(&messages[own]);
                return Ok(Some(Attempt { turns: row, messages: written, size }));
            }
        }
    }

    /// The turns of a row that has `room` after the response of `first`, and its messages from
    /// that response to the last.
    fn turns_that_fit(&self, first: usize, room: usize) -> (Range<usize>, Range<usize>) {
        let (messages, turns) = (self.transcript.messages(), self.transcript.turns());
        let start = turns[first].response;
        let follows = |&turn: &usize| {
            self.size(start + 1..turns[turn].response + 1) <= room
                && break_before(self.transcript, turn).is_none()
                && !has_broken_call(&messages[turns[turn].response])
        };
        let last = (first + 1..turns.len()).take_while(follows).last().unwrap_or(first);
        (first..last + 1, start..turns[last].response + 1)
    }

    fn summary(
        &self,
        row: &Range<usize>,
        shown: String,
        room: usize,
        report: &mut ChainReport,
    ) -> Result<Body, FatalError> {
        if room < LEAST_SUMMARY {
            return Ok(Body::default());
        }
        let mut run = ChainReport { llm: report.llm.take(), ..ChainReport::default() };
        let body =
            self.history().summarize((self.chain, self.policy), row, shown, room, &mut run)?;
        report.llm = run.llm.take();
        run.warnings.retain(|warning| !report.warnings.contains(warning));
        report.warnings.append(&mut run.warnings);
        if run.status == Status::Failed {
            report.conclude(Conclusion::Failed(run.error.unwrap_or_default()));
            (report.stages, report.compactor) = (run.stages, None);
        } else if report.status != Status::Failed
            && run.winning_stage.is_some()
            && run.stages.len() > report.stages.len()
        {
            report.conclude(Conclusion::Compacted { winner: run.winning_stage });
            (report.stages, report.compactor) = (run.stages, run.compactor);
        }
        Ok(body)
    }

    /// How many names the calls of `row` take from earlier turns that its opening does not have.
    fn ungrounded(&self, row: &Attempt<'_>) -> usize {
        if row.turns.start == 0 {
            return 0;
        }
        let opening = row.messages.iter().take(self.transcript.turns()[0].response);
        let mut texts: Vec<_> = opening.flat_map(Message::parts).map(Part::text).collect();
        texts.extend(self.transcript.tools.as_ref().map(|tools| tools.get()));
        let borrowed = self.history().borrowed_by(&row.turns);
        borrowed.filter(|(name, _)| !texts.iter().any(|text| text.contains(name))).count()
    }

    fn history(&self) -> &History<'s> {
        self.history.get_or_init(|| History::of(self.transcript))
    }

    fn size(&self, messages: Range<usize>) -> usize {
        self.offsets[messages.end] - self.offsets[messages.start]
    }
}
