//! The [`Engine`]: all that a config gives, loaded once for every transcript.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use aho_corasick::AhoCorasick;

use super::live::memory::Memory;
use crate::chain::{ContextCompactor, FallbackCompactor};
use crate::config::{Arguments, CompactionConfig, ConfigError};
use crate::format::{self, Format, Hints, MaxBytes, ReadError, Reading, Shape, chat_row};
use crate::llm::Model;
use crate::policy::Policy;
use crate::text::secrets::{Counts, Redactor};
use crate::tokens::{self, ChatTemplate, Family, Habits, TokenCounter, load_counter};
use crate::transcript::{Conversation, Purpose, Text, Transcript};
use crate::{fs, stage};

/// Compacts transcripts under one config. It is `Sync`, so one engine can serve many threads.
pub struct Engine {
    pub(crate) policy: Policy,
    pub(crate) chain: FallbackCompactor,
    pub(super) counter: Arc<dyn TokenCounter>,
    /// A transcript that names a model which we know is counted for that model instead.
    follows_model: bool,
    /// The tokens that each message counts beside its parts.
    pub(super) overhead: usize,
    pub(super) template: Option<ChatTemplate>,
    /// Schemas in OpenAI's form, for transcripts that have none.
    tools: Option<String>,
    pub(super) redactor: Option<Redactor>,
    /// Finds the special tokens. Only `check` asks.
    pub(super) special_tokens: OnceLock<Option<AhoCorasick>>,
    pub(super) memory: Memory,
    format: Option<Format>,
    messages_path: Option<String>,
    pub(crate) max_bytes: MaxBytes,
    pub(crate) config_hash: String,
    /// What each report says of the settings.
    pub(super) settings: BTreeMap<String, serde_json::Value>,
    /// It runs a chain or a counter of the caller's own, for which no hash can vouch.
    pub(crate) has_own_code: bool,
}

impl Engine {
    /// An engine with the chain that `config` names.
    pub fn new(config: CompactionConfig) -> Result<Self, ConfigError> {
        let model = open_model(&config)?;
        let chain = stage::chain_with(&config, model.as_ref())?;
        let engine = Self::assemble(config, chain)?;
        Ok(match model.and_then(|model| model.scripts) {
            Some(scripts) => engine.rehashed(&scripts),
            None => engine,
        })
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
        let config = &policy.config;
        let counter =
            load_counter(config.tokenizer()).map_err(|error| ConfigError(error.to_string()))?;
        let template = load_template(config)?;
        let redactor = load_redactor(config)?;
        let tools = match &config.tools {
            Some(path) => Some(load_tools(path, redactor.as_ref())?),
            None => None,
        };
        // What a file holds can change a result while its name stays the same.
        let of_template = template.as_ref().map(ChatTemplate::fingerprint);
        let files = [of_template, tools.clone(), tokens::fingerprint(config.tokenizer())];
        let files = String::from_iter(files.into_iter().flatten());
        let overhead = config.message_overhead.or_else(|| template.as_ref()?.overhead(&*counter));
        let engine = Self {
            overhead: overhead.unwrap_or(config.overhead()),
            follows_model: config.tokenizer() == tokens::AUTO
                && config.purpose != Some(Purpose::Training)
                && template.is_none(),
            config_hash: config.hash(),
            settings: config.recorded(),
            policy,
            chain,
            counter,
            template,
            tools,
            redactor,
            special_tokens: OnceLock::new(),
            memory: Memory::default(),
            format: None,
            messages_path: None,
            // A program that holds the bytes already needs no limit on them.
            max_bytes: MaxBytes(usize::MAX),
            has_own_code: false,
        };
        Ok(if files.is_empty() { engine } else { engine.rehashed(&files) })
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
        self.settings.insert("format".to_owned(), format.name().into());
        self.rehashed(&format!(r#"Format("{}")"#, format.name()))
    }

    /// Looks for each row's messages at `path`, as `--messages-path` does: keys or indices between
    /// dots, such as `run.log`.
    #[must_use]
    pub fn with_messages_path(mut self, path: &str) -> Self {
        self.messages_path = Some(path.to_owned());
        self.settings.insert("messages_path".to_owned(), path.into());
        self.rehashed(&format!("MessagesPath({path})"))
    }

    /// Takes a transcript with more bytes than this for an invalid one.
    pub(crate) fn with_max_bytes(mut self, max_bytes: MaxBytes) -> Self {
        self.max_bytes = max_bytes;
        if max_bytes == MaxBytes::default() {
            return self;
        }
        self.rehashed(&format!("MaxBytes({})", max_bytes.0))
    }

    /// Tries `stage` before the chain that the config names.
    #[cfg_attr(not(feature = "python"), allow(dead_code))]
    pub(crate) fn with_first_stage(mut self, name: &str, stage: Arc<dyn ContextCompactor>) -> Self {
        self.chain.lead_with(name, stage);
        self.rehashed(&format!("FirstStage({name})"))
    }

    /// Adds to the hash of the config a `setting` that is not part of it. Its spelling is stored
    /// in reports and archives, and must not change.
    fn rehashed(mut self, setting: &str) -> Self {
        let hash = blake3::hash(format!("{} {setting}", self.config_hash).as_bytes());
        self.config_hash = hash.to_hex()[..self.config_hash.len()].to_owned();
        self
    }

    pub(crate) fn config(&self) -> &CompactionConfig {
        &self.policy.config
    }

    /// The newest messages that survive every stage.
    pub(super) fn min_recent(&self) -> usize {
        self.chain.min_recent().max(self.config().terminal_min_recent.unwrap_or(1))
    }

    pub(super) fn purpose(&self) -> Purpose {
        self.config().purpose.unwrap_or_default()
    }

    pub(crate) fn hints(&self) -> Hints<'_> {
        Hints { format: self.format, messages_path: self.messages_path.as_deref() }
    }

    /// What the template wants and leaves out. With none, nothing is left out.
    pub(super) fn habits(&self) -> Habits {
        self.template.as_ref().map(|template| template.habits).unwrap_or_default()
    }

    /// Whether converted rows have their arguments as objects.
    pub(super) fn writes_objects(&self) -> bool {
        match self.config().arguments {
            Some(form) => form == Arguments::Object,
            None => self.habits().wants_objects,
        }
    }

    /// `json` without its secrets, if it has any and they are to be replaced.
    pub(crate) fn redacted(&self, json: &[u8]) -> Option<Vec<u8>> {
        self.redactor.as_ref()?.redact(json, &mut Counts::new())
    }

    /// `json` as it may be shown or written.
    pub(crate) fn without_secrets<'j>(&self, json: &'j [u8]) -> Cow<'j, [u8]> {
        self.redacted(json).map_or(Cow::Borrowed(json), Cow::Owned)
    }

    /// The user's own patterns, if secrets are to be replaced.
    pub(crate) fn redaction_patterns(&self) -> Option<&[String]> {
        self.redactor.as_ref()?;
        Some(self.config().redact_patterns.as_deref().unwrap_or_default())
    }

    /// Reads a transcript without counting it.
    pub(crate) fn read<'a>(&self, bytes: &'a [u8], shape: Shape) -> Result<Reading<'a>, ReadError> {
        self.check_size(bytes)?;
        Ok(self.completed(format::read(bytes, shape, self.hints())?))
    }

    /// The same with all of its history, even what an agent's own compaction has put aside.
    pub(crate) fn read_history<'a>(
        &self,
        bytes: &'a [u8],
        shape: Shape,
    ) -> Result<Reading<'a>, ReadError> {
        self.check_size(bytes)?;
        Ok(self.completed(format::read_history(bytes, shape, self.hints())?))
    }

    fn check_size(&self, bytes: &[u8]) -> Result<(), ReadError> {
        if bytes.len() > self.max_bytes.0 {
            return Err(ReadError::new(format!("the transcript {}", self.max_bytes.complaint())));
        }
        Ok(())
    }

    /// `reading` with what the config adds to it.
    fn completed<'a>(&self, mut reading: Reading<'a>) -> Reading<'a> {
        reading.rules.purpose = self.purpose();
        let own = &mut reading.conversation.tools;
        if let Some(tools) = &self.tools
            && own.as_ref().is_none_or(|own| own.opening() == "[]")
        {
            *own = Some(Text::Plain(tools.clone().into()));
        }
        reading
    }

    /// Reads and counts a transcript, for a caller that only looks at it.
    pub(crate) fn transcript<'a>(
        &self,
        bytes: &'a [u8],
        shape: Shape,
    ) -> Result<Transcript<'a>, ReadError> {
        Ok(self.counted(self.read(bytes, shape)?.conversation))
    }

    /// `conversation` with its sizes.
    pub(crate) fn counted<'a>(&self, mut conversation: Conversation<'a>) -> Transcript<'a> {
        let counter = self.counter_for(&conversation);
        // A model that the user names is also the one that its images are counted for.
        let named = self.config().tokenizer();
        if Family::of(named) != Family::Unknown {
            conversation.recorded.model = Some(named.to_owned());
        }
        Transcript::new(conversation, counter, self.overhead)
    }

    pub(super) fn counter_for(&self, conversation: &Conversation<'_>) -> Arc<dyn TokenCounter> {
        if self.follows_model
            && let Some(model) = &conversation.recorded.model
            && let Some(counter) = tokens::counter_of_model(model)
        {
            return counter;
        }
        self.counter.clone()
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

fn load_template(config: &CompactionConfig) -> Result<Option<ChatTemplate>, ConfigError> {
    let file = config.chat_template.as_deref();
    ChatTemplate::load(file, tokens::model_folder(config.tokenizer())).map_err(|cause| match file {
        Some(_) => unusable("chat_template", "--chat-template", &cause),
        None => unusable("tokenizer", "--tokenizer", &cause),
    })
}

fn load_redactor(config: &CompactionConfig) -> Result<Option<Redactor>, ConfigError> {
    let patterns = config.redact_patterns.as_deref().unwrap_or_default();
    if !config.redact.unwrap_or(crate::config::DEFAULTS.redact) && patterns.is_empty() {
        return Ok(None);
    }
    Redactor::new(patterns).map(Some).map_err(|error| {
        ConfigError::value("redact_patterns", "--redact-pattern", format!("is not valid: {error}"))
    })
}

fn load_tools(path: &Path, redactor: Option<&Redactor>) -> Result<String, ConfigError> {
    let text = fs::read_setting(path).map_err(|cause| unusable("tools", "--tools", &cause))?;
    let (Some(tools), 0) = chat_row::function_tools(&text) else {
        let cause = format!(
            "{}: it is not a JSON list of tools that each have a name; write them as OpenAI, Anthropic or MCP does",
            path.display()
        );
        return Err(unusable("tools", "--tools", &cause));
    };
    match redactor.and_then(|redactor| redactor.redact(tools.as_bytes(), &mut Counts::new())) {
        Some(clean) => Ok(String::from_utf8_lossy(&clean).into_owned()),
        None => Ok(tools),
    }
}

fn unusable(key: &str, flag: &str, cause: &str) -> ConfigError {
    ConfigError::value(key, flag, format!("cannot be used: {cause}"))
}

/// The model that is named, if any. No connection is made.
pub(crate) fn open_model(config: &CompactionConfig) -> Result<Option<Model>, ConfigError> {
    config.validate_model()?;
    config.model_name().map(|model| open_named(config, model)).transpose()
}

#[cfg(not(feature = "llm"))]
fn open_named(_: &CompactionConfig, _: &str) -> Result<Model, ConfigError> {
    Err(ConfigError("a model is named, but tcompact was built without the feature llm".to_owned()))
}

#[cfg(feature = "llm")]
fn open_named(config: &CompactionConfig, model: &str) -> Result<Model, ConfigError> {
    let endpoint = crate::llm::Endpoint {
        model,
        provider: config.provider.unwrap_or_default(),
        base_url: config.base_url.as_deref(),
        api_key_env: config.api_key_env.as_deref(),
        command: config.llm_command.as_deref(),
        timeout: config.llm_timeout(),
        has_cache: config.has_cache(),
    };
    endpoint.open(config.model_options()).map_err(ConfigError)
}
