//! The first step: from bytes to a counted transcript. Secrets are replaced before anything else
//! reads it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::request::{Request, WriteMode};
use super::setup::Engine;
use crate::format::chat_row::Layout;
use crate::format::{Fork, ReadError, Reading, SessionFile, Shape, WriteBack};
use crate::text::secrets::{Counts, PLACEHOLDER};
use crate::tokens::TokenCounter;
use crate::transcript::{Message, Purpose, Rules, Text, Transcript, block};

/// Past this many forks of one input, the name is left for the writer to refuse.
const MOST_FORKS: usize = 10_000;

/// The bytes of one transcript.
pub(crate) struct Source<'s> {
    pub(super) original: &'s [u8],
    /// The same without its secrets, if it has any and they are to be replaced.
    pub(super) redacted: Option<Vec<u8>>,
    pub(super) secrets: Counts,
    pub shape: Shape,
}

/// A transcript that has been read and counted.
pub(crate) struct Opened<'a> {
    pub transcript: Transcript<'a>,
    pub rules: Rules,
    pub origin: Origin,
    pub(super) form: Form<'a>,
}

/// What a report says of the input, whatever is done to it.
#[derive(Default)]
pub(crate) struct Origin {
    pub id: Option<String>,
    pub format: Option<&'static str>,
    pub tokenizer: String,
    pub last_activity: Option<Timestamp>,
    /// The damage that the reader found.
    pub warnings: Vec<String>,
}

/// What a draft of the transcript is written as.
pub(super) enum Form<'a> {
    /// The bytes that it was read from, with edits.
    Stored(Stored<'a>),
    ChatRow(&'a ChatRow),
    Messages,
}

pub(super) struct Stored<'a> {
    pub source: &'a Source<'a>,
    pub write_back: Box<dyn WriteBack + 'a>,
    pub has_token_ids: bool,
    /// The line of each message, where the file has one a line.
    pub lines: Vec<usize>,
    /// The identity and the path of the fork that was asked for.
    pub fork: Option<(Fork, PathBuf)>,
}

/// How the rows that one transcript is converted to are written and counted.
pub(super) struct ChatRow {
    pub layout: Layout,
    /// The schemas of every row.
    pub tools: Option<String>,
    pub counter: Arc<dyn TokenCounter>,
}

pub(crate) fn open<'a>(
    engine: &Engine,
    source: &'a Source<'a>,
    request: &Request<'_>,
) -> Result<Opened<'a>, ReadError> {
    let reading = engine.read(source.bytes(), source.shape)?;
    let origin = Origin::of(engine, &reading);
    let Reading { conversation, mut rules, write_back, has_token_ids, lines, .. } = reading;
    let mut transcript = engine.counted(conversation);
    if source.has_secrets() {
        rules.first_redacted = first_redacted(&transcript);
    }
    request.recall_line.clone_into(&mut transcript.recall_line);
    let mut stored = Stored { source, write_back, has_token_ids, lines, fork: None };
    if let WriteMode::Fork { beside } = request.mode
        && let Some(session) = stored.write_back.session()
    {
        let fork = free_fork(engine, source, session, beside);
        let path = beside.with_file_name(&fork.file_name);
        let can_recall = !fork.origin.is_empty() && rules.purpose == Purpose::Replay;
        if can_recall
            && request.recall_line.is_empty()
            && let Some(address) = fork.address(&path)
        {
            transcript.recall_line = block::recall_line(&address);
        }
        stored.fork = Some((fork, path));
    }
    Ok(Opened { transcript, rules, origin, form: Form::Stored(stored) })
}

impl<'s> Source<'s> {
    pub fn new(engine: &Engine, bytes: &'s [u8], shape: Shape) -> Self {
        Self::copied_from(None, engine, bytes, shape)
    }

    /// For `bytes` that are an earlier copy of `whole` with its new part, and so no longer show
    /// what its first secrets were.
    pub fn copied_from(
        whole: Option<&[u8]>,
        engine: &Engine,
        bytes: &'s [u8],
        shape: Shape,
    ) -> Self {
        let mut source = Self::with_secrets(bytes, shape);
        if let Some(redactor) = &engine.redactor {
            source.redacted = redactor.redact_as_part_of(whole, bytes, &mut source.secrets);
        }
        source
    }

    pub(super) fn with_secrets(bytes: &'s [u8], shape: Shape) -> Self {
        Self { original: bytes, redacted: None, secrets: Counts::new(), shape }
    }

    /// The bytes as they may be read.
    pub fn bytes(&self) -> &[u8] {
        self.redacted.as_deref().unwrap_or(self.original)
    }

    pub(super) fn has_secrets(&self) -> bool {
        self.redacted.is_some()
    }

    pub(super) fn hash(&self) -> String {
        blake3::hash(self.original).to_string()
    }
}

impl<'a> Opened<'a> {
    /// For a transcript that has no bytes to go back to.
    pub fn of(transcript: Transcript<'a>, rules: Rules) -> Self {
        let tokenizer = transcript.counter().name().to_owned();
        let origin = Origin { tokenizer, ..Origin::default() };
        Self { transcript, rules, origin, form: Form::Messages }
    }

    pub(super) fn stored(&self) -> Option<&Stored<'a>> {
        match &self.form {
            Form::Stored(stored) => Some(stored),
            _ => None,
        }
    }
}

impl Origin {
    pub(super) fn of(engine: &Engine, reading: &Reading<'_>) -> Self {
        Self {
            id: reading.id.clone(),
            format: Some(reading.format),
            tokenizer: engine.counter_for(&reading.conversation).name().to_owned(),
            last_activity: reading.last_activity,
            warnings: reading.warnings.clone(),
        }
    }
}

impl Stored<'_> {
    /// Why it cannot be written in this `mode`, and what to do.
    pub fn refusal(&self, mode: WriteMode<'_>) -> Option<String> {
        match (mode, self.write_back.session()) {
            (WriteMode::InPlace, Some(_)) if self.source.has_secrets() => Some(
                "a session is only appended to, so its secrets would stay; use --fork or -o"
                    .to_owned(),
            ),
            (WriteMode::InPlace, Some(session)) => {
                session.append_refusal().map(|cause| format!("{cause}; use --fork"))
            }
            (WriteMode::Fork { .. }, None) => {
                Some("only a coding agent's session can be forked; use -o".to_owned())
            }
            _ => None,
        }
    }
}

/// The first fork whose file name is not taken `beside` the original. The same input and settings
/// give the same ids.
fn free_fork(
    engine: &Engine,
    source: &Source<'_>,
    session: &dyn SessionFile,
    beside: &Path,
) -> Fork {
    let file_name = beside.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let seed = format!("{} {}", source.hash(), engine.config_hash);
    let nth = |number| session.fork(&format!("{seed} {number}"), &file_name);
    let is_free = |fork: &Fork| beside.with_file_name(&fork.file_name).symlink_metadata().is_err();
    let mut fork = (0..MOST_FORKS).map(nth).find(is_free).unwrap_or_else(|| nth(0));
    let patterns = engine.redaction_patterns();
    fork.is_redacted = patterns.is_some();
    // To recall from the original would take the user's patterns, which may spell out a secret.
    if patterns.is_none_or(<[String]>::is_empty) {
        fork.origin = file_name;
    }
    fork
}

/// The first message that has a placeholder, or that follows one in the system prompt or the tools.
fn first_redacted(transcript: &Transcript<'_>) -> Option<usize> {
    let has_placeholder =
        |message: &Message<'_>| message.all_texts().iter().any(|text| text.contains(PLACEHOLDER));
    let is_in_tools =
        transcript.tools.as_ref().is_some_and(|tools| tools.get().contains(PLACEHOLDER));
    if is_in_tools || transcript.system.as_ref().is_some_and(has_placeholder) {
        return Some(0);
    }
    transcript.messages().iter().position(has_placeholder)
}

/// Replaces the secrets in a program's own messages, and counts them.
pub(super) fn redact_messages(engine: &Engine, messages: &mut [Message<'_>]) -> Counts {
    let mut secrets = Counts::new();
    let Some(redactor) = &engine.redactor else { return secrets };
    let parts = Vec::from_iter(messages.iter_mut().flat_map(|message| &mut message.parts));
    // As one list, so that a secret has one number in all of them.
    let texts = Vec::from_iter(parts.iter().map(|part| part.text()));
    let json = serde_json::to_vec(&texts).unwrap_or_default();
    if let Some(clean) = redactor.redact(&json, &mut secrets) {
        let mut clean =
            serde_json::from_slice::<Vec<String>>(&clean).unwrap_or_default().into_iter();
        for part in parts {
            part.text = Text::Plain(clean.next().unwrap_or_default().into());
        }
    }
    secrets
}
