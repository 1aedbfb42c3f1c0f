//! The library's front door: one transcript, from bytes or messages to the same and a report.

mod check;
mod compact;
mod convert;
mod decide;
mod extras;
mod fitting;
#[cfg(feature = "cli")]
mod handover;
mod metering;
pub(crate) mod model;
mod redaction;
mod rendering;
mod secret_findings;
mod session;
mod training_rules;
mod window_pressure;

use std::io::Write;
use std::sync::Arc;

pub use check::Finding;
pub use convert::RowOptions;
use extras::Extras;
pub(crate) use session::{Output, WriteMode};

use crate::chain::{ChainReport, CompactionOutcome, FallbackCompactor, FatalError};
use crate::config::{CompactionConfig, ConfigError};
use crate::format::{self, Format, Hints, MaxBytes, ReadError, Reading, Shape};
use crate::policy::{CallOptions, Policy};
use crate::stage;
use crate::tokens::{self, Family, TokenCounter, load_counter};
use crate::transcript::{Conversation, Message, Purpose, Rules, Text, Transcript};

/// Compacts transcripts under one config. It is `Sync`, so one engine can serve many threads.
pub struct Engine {
    policy: Policy,
    chain: FallbackCompactor,
    counter: Arc<dyn TokenCounter>,
    /// A transcript that names a model which we know is counted for that model instead.
    follows_model: bool,
    /// The tokens that each message counts beside its parts.
    overhead: usize,
    extras: Extras,
    format: Option<Format>,
    messages_path: Option<String>,
    max_bytes: MaxBytes,
    config_hash: String,
    /// It runs a chain or a counter of the caller's own, for which no hash can vouch.
    #[cfg_attr(not(feature = "files"), allow(dead_code))]
    pub(crate) has_own_code: bool,
}

/// A transcript that has been read and counted. Its conversation has moved out of `reading`.
pub(crate) struct Opened<'a> {
    pub transcript: Transcript<'a>,
    pub reading: Reading<'a>,
}

impl Engine {
    /// An engine with the chain that `config` names.
    pub fn new(config: CompactionConfig) -> Result<Self, ConfigError> {
        let model = model::open(&config)?;
        let chain = stage::chain_with(&config, model.as_ref())?;
        let scripts = model.and_then(|model| model.scripts);
        Ok(scripts.as_deref().into_iter().fold(Self::assemble(config, chain)?, Self::rehashed))
    }

    /// An engine with a chain of your own, in place of any that `config` names.
    pub fn with_chain(
        config: CompactionConfig,
        chain: FallbackCompactor,
    ) -> Result<Self, ConfigError> {
        Ok(Self { has_own_code: true, ..Self::assemble(config, chain)? }.rehashed("OwnChain"))
    }

    fn assemble(config: CompactionConfig, chain: FallbackCompactor) -> Result<Self, ConfigError> {
        let policy = Policy::new(config)?;
        let counter = load_counter(policy.config.tokenizer())
            .map_err(|error| ConfigError(error.to_string()))?;
        let config_hash = policy.config.hash();
        // A program that holds the bytes already needs no limit on them.
        let max_bytes = MaxBytes(usize::MAX);
        let extras = Extras::load(&policy.config)?;
        let of_template = || extras.template.as_ref()?.overhead(&*counter);
        let overhead =
            policy.config.message_overhead.or_else(of_template).unwrap_or(policy.config.overhead());
        let (files, format, messages_path) = (extras.fingerprint(), None, None);
        let follows_model = policy.config.tokenizer() == tokens::AUTO
            && policy.config.purpose != Some(Purpose::Training)
            && extras.template.is_none();
        let engine = Self {
            policy,
            chain,
            counter,
            follows_model,
            overhead,
            extras,
            format,
            messages_path,
            max_bytes,
            config_hash,
            has_own_code: false,
        };
        Ok(files.iter().fold(engine, |engine, files| engine.rehashed(files)))
    }

    /// Counts with `counter`, in place of the config's tokenizer.
    #[must_use]
    pub fn with_counter(mut self, counter: Arc<dyn TokenCounter>) -> Self {
        let setting = format!("Counter({})", counter.name());
        self.counter = counter;
        self.follows_model = false;
        self.has_own_code = true;
        self.rehashed(&setting)
    }

    /// Reads every transcript as `format`, in place of detecting it.
    #[must_use]
    pub fn with_format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self.rehashed(&format!(r#"Format("{}")"#, format.name()))
    }

    /// Looks for each row's messages at `path`, as `--messages-path` does: keys or indices between
    /// dots, such as `run.log`.
    #[must_use]
    pub fn with_messages_path(mut self, path: &str) -> Self {
        self.messages_path = Some(path.to_owned());
        self.rehashed(&format!("MessagesPath({path})"))
    }

    /// Takes a transcript with more bytes than this for an invalid one.
    #[cfg(feature = "cli")]
    pub(crate) fn with_max_bytes(mut self, max_bytes: MaxBytes) -> Self {
        self.max_bytes = max_bytes;
        if max_bytes == MaxBytes::default() {
            self
        } else {
            self.rehashed(&format!("MaxBytes({})", max_bytes.0))
        }
    }

    /// Tries `stage` before the chain that the config names.
    #[cfg(feature = "python")]
    pub(crate) fn with_first_stage(
        mut self,
        name: &str,
        stage: Arc<dyn crate::ContextCompactor>,
    ) -> Self {
        self.chain.lead_with(name, stage);
        self.rehashed(&format!("FirstStage({name})"))
    }

    /// Adds to the hash of the config a `setting` that is not part of it. Its spelling is stored
    /// in reports and archives, and must not change.
    fn rehashed(mut self, setting: &str) -> Self {
        let settings = format!("{} {setting}", self.config_hash);
        self.config_hash = hash(settings.as_bytes())[..self.config_hash.len()].to_owned();
        self
    }

    /// Compacts one transcript: a row of a dataset, a JSON document, or a whole file with a
    /// message a line. Bytes that are no transcript come back as they are, as [`Invalid`](crate::Status::Invalid).
    pub fn compact(&self, transcript: &[u8]) -> Result<CompactionOutcome<Vec<u8>>, FatalError> {
        let mut output = Vec::new();
        let report = self.compact_to(transcript, &mut output)?;
        Ok(CompactionOutcome { output, report })
    }

    /// The same, written to `out`.
    pub fn compact_to(
        &self,
        transcript: &[u8],
        mut out: impl Write,
    ) -> Result<ChainReport, FatalError> {
        let (shape, options) = (format::shape_of(transcript), self.call_options());
        let (output, report) = self.compact_with(transcript, shape, WriteMode::Copy, options)?;
        match output {
            Some(output) => out.write_all(&output.patch.to_vec(transcript))?,
            None => out.write_all(transcript)?,
        }
        Ok(report)
    }

    /// Compacts a program's own messages, with no format involved.
    pub fn compact_messages<'a>(
        &self,
        messages: Vec<Message<'a>>,
    ) -> Result<CompactionOutcome<Vec<Message<'a>>>, FatalError> {
        let (mut conversation, mut report) =
            (Conversation { messages, ..Conversation::default() }, self.new_report());
        self.redact_messages(&mut conversation, &mut report.redacted);
        let transcript = self.counted(conversation);
        let rules =
            Rules { purpose: self.config().purpose.unwrap_or_default(), ..Rules::default() };
        let draft = self.draft(&transcript, rules, self.call_options(), &mut report)?;
        let mut output = draft.to_messages(&transcript);
        // A message that was edited has no size yet, and its parts have their old ones.
        for message in output.iter_mut().filter(|message| message.tokens() == 0) {
            message.count(&*self.counter, Family::Unknown, self.overhead);
        }
        Ok(CompactionOutcome { output, report })
    }

    /// The size of one transcript, as a report's `tokens_before` would give it.
    pub fn count(&self, transcript: &[u8]) -> Result<usize, ReadError> {
        let shape = format::shape_of(transcript);
        let own = || Ok(self.open(transcript, shape)?.transcript.tokens());
        self.rendered_size(transcript, shape)?.map_or_else(own, Ok)
    }

    pub(crate) fn hints(&self) -> Hints<'_> {
        Hints { format: self.format, messages_path: self.messages_path.as_deref() }
    }

    #[cfg(feature = "files")]
    pub(crate) fn max_bytes(&self) -> MaxBytes {
        self.max_bytes
    }

    /// The config, with the window that `transcript` records.
    #[cfg(feature = "cli")]
    pub(crate) fn config_for(&self, transcript: &Transcript<'_>) -> CompactionConfig {
        self.policy.for_transcript(transcript).into_owned().config
    }

    pub(crate) fn config(&self) -> &CompactionConfig {
        &self.policy.config
    }

    /// The warnings about its settings that its reports may have.
    #[cfg(feature = "cli")]
    pub(crate) fn standing_warnings(&self) -> Vec<&'static str> {
        self.chain
            .warning()
            .into_iter()
            .chain([
                rendering::GARBLES_STRINGS,
                rendering::DROPS_CALLS,
                rendering::DROPS_REASONING,
                rendering::FORGETS_REASONING,
            ])
            .collect()
    }

    /// Reads a transcript without counting it.
    pub(crate) fn read<'a>(&self, bytes: &'a [u8], shape: Shape) -> Result<Reading<'a>, ReadError> {
        format::read(self.within_limit(bytes)?, shape, self.hints()).map(|it| self.completed(it))
    }

    /// `reading` with what the config adds to it.
    fn completed<'a>(&self, mut reading: Reading<'a>) -> Reading<'a> {
        reading.rules.purpose = self.config().purpose.unwrap_or_default();
        let own = &mut reading.conversation.tools;
        if let Some(tools) = &self.extras.tools
            && own.as_ref().is_none_or(|own| own.opening() == "[]")
        {
            *own = Some(Text::Plain(tools.clone().into()));
        }
        reading
    }

    fn within_limit<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8], ReadError> {
        let refusal = || ReadError::new(format!("the transcript {}", self.max_bytes.complaint()));
        (bytes.len() <= self.max_bytes.0).then_some(bytes).ok_or_else(refusal)
    }

    pub(crate) fn open<'a>(&self, bytes: &'a [u8], shape: Shape) -> Result<Opened<'a>, ReadError> {
        let mut reading = self.read(bytes, shape)?;
        Ok(Opened {
            transcript: self.transcript_of(std::mem::take(&mut reading.conversation)),
            reading,
        })
    }

    /// A transcript with all of its history, even what an agent's own compaction has put aside.
    pub(crate) fn read_history<'a>(
        &self,
        bytes: &'a [u8],
        shape: Shape,
    ) -> Result<Reading<'a>, ReadError> {
        format::read_history(self.within_limit(bytes)?, shape, self.hints())
            .map(|it| self.completed(it))
    }

    /// `conversation` with its sizes.
    pub(crate) fn transcript_of<'a>(&self, conversation: Conversation<'a>) -> Transcript<'a> {
        self.counted(conversation)
    }

    fn counted<'a>(&self, mut conversation: Conversation<'a>) -> Transcript<'a> {
        let counter = self.counter_for(conversation.recorded.model.as_deref());
        // A model that the user names is also the one that its images are counted for.
        let named = self.config().tokenizer();
        if Family::of(named) != Family::Unknown {
            conversation.recorded.model = Some(named.to_owned());
        }
        Transcript::new(conversation, counter, self.overhead)
    }

    fn counter_for(&self, model: Option<&str>) -> Arc<dyn TokenCounter> {
        let own = model.filter(|_| self.follows_model).and_then(tokens::counter_of_model);
        own.unwrap_or_else(|| self.counter.clone())
    }

    /// Now, with no marks and no trigger muted.
    pub(crate) fn call_options(&self) -> CallOptions<'static> {
        CallOptions { now: self.config().clock(), ..CallOptions::default() }
    }

    pub(crate) fn new_report(&self) -> ChainReport {
        ChainReport {
            version: ChainReport::VERSION,
            tokenizer: self.counter.name().to_owned(),
            config_hash: self.config_hash.clone(),
            llm: self.config().unused_model(),
            ..ChainReport::default()
        }
    }
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Engine")
            .field("config", self.config())
            .field("chain", &self.chain)
            .finish_non_exhaustive()
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}
