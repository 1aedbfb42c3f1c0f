//! The library's front door: one transcript, from bytes or messages to the same and a report.
//! Every caller takes the same three steps, for a [`Request`]:
//!
//! 1. [`open`] reads and counts a [`Source`], and gives an [`Opened`].
//! 2. [`plan`] runs the chain until the result fits by the call's measure, and gives a [`Compaction`].
//! 3. [`write`] gives the edits to the bytes, and the report.
//!
//! `live`, `rows` and `handover` open and write in ways of their own, and plan in the same.

mod check;
mod compaction;
mod handover;
mod live;
mod measure;
mod open;
mod plan;
mod request;
mod rows;
mod setup;
mod template;
mod write;

use std::io::Write;
use std::path::Path;

pub use check::Finding;
pub(crate) use check::{SecretHash, findings, secrets_in};
pub(crate) use compaction::unread_report;
pub(crate) use handover::{handover, pinned_turns};
pub(crate) use live::{Walk, starts_response};
pub(crate) use measure::size_of;
pub(crate) use open::{Opened, Origin, Source, open};
pub(crate) use plan::plan;
pub(crate) use request::{Request, WriteMode};
pub use rows::RowOptions;
pub(crate) use rows::{convert, responses};
pub use setup::Engine;
pub(crate) use setup::open_model;
pub(crate) use template::WARNINGS as TEMPLATE_WARNINGS;
pub(crate) use write::{Output, write};

use crate::chain::{ChainReport, CompactionOutcome, FatalError, Status};
use crate::config::Trigger;
use crate::format::{self, ReadError};
use crate::tokens::Family;
use crate::transcript::{Conversation, Draft, Message, Rules};

/// All three steps: the edits to `source`, if there are any, and the report.
pub(crate) fn run(
    engine: &Engine,
    source: &Source<'_>,
    request: &Request<'_>,
) -> Result<(Option<Output>, ChainReport), FatalError> {
    // A watch mutes the ceiling between turns, and while it is switched off.
    if engine.config().is_live() && !request.conditions.muted.contains(&Trigger::Target) {
        return live::run(engine, source, request);
    }
    let opened = match open(engine, source, request) {
        Ok(opened) => opened,
        Err(error) => return Ok(write::unreadable(engine, source, request, error)),
    };
    if let Some(cause) = opened.stored().and_then(|stored| stored.write_back.refusal()) {
        return Ok(write::unreadable(engine, source, request, ReadError::new(cause)));
    }
    let compaction = plan(engine, &opened, request)?;
    Ok(write(engine, &opened, request, compaction)?)
}

/// The last two steps, for a caller that shows the result: the draft that is written, and the report.
pub(crate) fn preview(
    engine: &Engine,
    opened: &Opened<'_>,
    request: &Request<'_>,
) -> Result<(Draft, ChainReport), FatalError> {
    let compaction = plan(engine, opened, request)?;
    let draft = compaction.draft.clone();
    let (_, report) = write(engine, opened, request, compaction)?;
    if matches!(report.status, Status::Failed | Status::Invalid) {
        return Ok((Draft::unchanged(&opened.transcript), report));
    }
    Ok((draft, report))
}

impl Engine {
    /// Compacts one transcript: a row of a dataset, a JSON document, or a whole file with a
    /// message a line. Bytes that are no transcript come back as they are, as [`Invalid`](crate::Status::Invalid).
    pub fn compact(&self, transcript: &[u8]) -> Result<CompactionOutcome<Vec<u8>>, FatalError> {
        let CompactionOutcome { output, report } = self.edited(transcript, WriteMode::Copy)?;
        Ok(CompactionOutcome { output: output.unwrap_or_else(|| transcript.to_vec()), report })
    }

    /// The same, written to `out`.
    pub fn compact_to(
        &self,
        transcript: &[u8],
        mut out: impl Write,
    ) -> Result<ChainReport, FatalError> {
        let CompactionOutcome { output, report } = self.edited(transcript, WriteMode::Copy)?;
        out.write_all(output.as_deref().unwrap_or(transcript))?;
        Ok(report)
    }

    /// What `--in-place` would make of a file: a session is its own bytes and then the records
    /// that compact it. Anything else is as [`compact`](Self::compact) gives it. A file that cannot
    /// meet its target stays as it is.
    pub fn append(&self, file: &[u8]) -> Result<CompactionOutcome<Vec<u8>>, FatalError> {
        let CompactionOutcome { output, report } = self.edited(file, WriteMode::InPlace)?;
        Ok(CompactionOutcome { output: output.unwrap_or_else(|| file.to_vec()), report })
    }

    /// A compacted copy of `session`, whose file is at `path`, under a new id. Nothing is written:
    /// the report's `fork` is the free path where the agent will find the copy. There is no output
    /// if nothing changed.
    pub fn fork(
        &self,
        session: &[u8],
        path: &Path,
    ) -> Result<CompactionOutcome<Option<Vec<u8>>>, FatalError> {
        self.edited(session, WriteMode::Fork { beside: path })
    }

    fn edited(
        &self,
        bytes: &[u8],
        mode: WriteMode<'_>,
    ) -> Result<CompactionOutcome<Option<Vec<u8>>>, FatalError> {
        let source = Source::new(self, bytes, format::shape_of(bytes));
        let request = Request { mode, is_repeated: true, ..Request::new(self) };
        let (output, report) = run(self, &source, &request)?;
        Ok(CompactionOutcome { output: output.map(|output| output.patch.to_vec(bytes)), report })
    }

    /// Compacts a program's own messages, with no format involved.
    pub fn compact_messages<'a>(
        &self,
        mut messages: Vec<Message<'a>>,
    ) -> Result<CompactionOutcome<Vec<Message<'a>>>, FatalError> {
        let redacted = open::redact_messages(self, &mut messages);
        let rules = Rules { purpose: self.purpose(), ..Rules::default() };
        if self.config().is_live() {
            let (output, compaction) = live::of_messages(self, messages, rules)?;
            let origin = Origin { tokenizer: self.counter.name().to_owned(), ..Origin::default() };
            let report = ChainReport { redacted, ..compaction.into_report(self, &origin) };
            return Ok(CompactionOutcome { output, report });
        }
        let transcript = self.counted(Conversation { messages, ..Conversation::default() });
        let opened = Opened::of(transcript, rules);
        let compaction = plan(self, &opened, &Request::new(self))?;
        let mut output = compaction.draft.to_messages(&opened.transcript);
        // A message that was edited has no size yet, and its parts have their old ones.
        for message in output.iter_mut().filter(|message| message.tokens() == 0) {
            message.count(&*self.counter, Family::Unknown, self.overhead);
        }
        let report = ChainReport { redacted, ..compaction.into_report(self, &opened.origin) };
        Ok(CompactionOutcome { output, report })
    }

    /// One transcript of any format as OpenAI chat rows, a line of JSON each, as `--to openai`
    /// makes them. One that is [`Invalid`](crate::Status::Invalid) gives no line.
    pub fn to_rows(
        &self,
        transcript: &[u8],
        options: RowOptions,
    ) -> Result<CompactionOutcome<String>, FatalError> {
        convert(self, &Source::new(self, transcript, format::shape_of(transcript)), options, &[])
    }

    /// The size of one transcript, as a report's `tokens_before` would give it.
    pub fn count(&self, transcript: &[u8]) -> Result<usize, ReadError> {
        let source = Source::new(self, transcript, format::shape_of(transcript));
        size_of(self, &open(self, &source, &Request::default())?)
    }

    /// The rules that one transcript breaks, for the config's purpose and its target in tokens.
    /// If the config redacts, each secret breaks one too.
    pub fn check(&self, transcript: &[u8]) -> Result<Vec<Finding>, ReadError> {
        findings(self, transcript, format::shape_of(transcript))
    }
}
