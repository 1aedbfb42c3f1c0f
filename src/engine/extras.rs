//! What an engine loads from the files and the patterns that its config names.

use std::path::Path;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;

use crate::config::{Arguments, CompactionConfig, ConfigError};
use crate::format::chat_row;
use crate::fs;
use crate::text::secrets::Redactor;
use crate::tokens::{self, ChatTemplate, Habits};

pub(super) struct Extras {
    pub template: Option<ChatTemplate>,
    /// Those of the template. With none, nothing is left out.
    pub habits: Habits,
    /// Converted rows have their arguments as objects.
    pub has_objects: bool,
    /// Schemas in OpenAI's form.
    pub tools: Option<String>,
    /// The hash of the tokenizer's file.
    tokenizer_hash: Option<String>,
    pub redactor: Option<Redactor>,
    /// Finds the special tokens. Only `check` asks.
    pub special_tokens: OnceLock<Option<AhoCorasick>>,
}

impl Extras {
    pub fn load(config: &CompactionConfig) -> Result<Self, ConfigError> {
        let template = ChatTemplate::load(
            config.chat_template.as_deref(),
            tokens::model_folder(config.tokenizer()),
        );
        let unusable =
            |key, flag, cause| ConfigError::value(key, flag, format!("cannot be used: {cause}"));
        let template = template.map_err(|cause| match config.chat_template {
            Some(_) => unusable("chat_template", "--chat-template", cause),
            None => unusable("tokenizer", "--tokenizer", cause),
        })?;
        let tools = config.tools.as_deref().map(tools_in).transpose();
        let patterns = config.redact_patterns.as_deref().unwrap_or_default();
        let redactor =
            (config.redact == Some(true) || !patterns.is_empty()).then(|| Redactor::new(patterns));
        let wrong_pattern = |error| {
            ConfigError::value(
                "redact_patterns",
                "--redact-pattern",
                format!("is not valid: {error}"),
            )
        };
        let redactor = redactor.transpose().map_err(wrong_pattern)?;
        let mut tools = tools.map_err(|cause| unusable("tools", "--tools", cause))?;
        if let (Some(redactor), Some(json)) = (&redactor, &mut tools)
            && let Some(clean) = redactor.redact(json.as_bytes(), &mut Default::default())
        {
            *json = String::from_utf8_lossy(&clean).into_owned();
        }
        let habits = template.as_ref().map(|template| template.habits).unwrap_or_default();
        let has_objects =
            config.arguments.map_or(habits.wants_objects, |form| form == Arguments::Object);
        Ok(Self {
            habits,
            has_objects,
            template,
            tokenizer_hash: tokens::fingerprint(config.tokenizer()),
            special_tokens: OnceLock::new(),
            tools,
            redactor,
        })
    }

    /// The contents of the files, since they change a result while their names stay the same.
    pub fn fingerprint(&self) -> Option<String> {
        let all = self.template.iter().map(ChatTemplate::fingerprint).chain(self.tools.clone());
        all.chain(self.tokenizer_hash.clone()).reduce(|all, next| all + &next)
    }
}

fn tools_in(path: &Path) -> Result<String, String> {
    match chat_row::function_tools(&fs::read_setting(path)?) {
        (Some(tools), 0) => Ok(tools),
        _ => Err(format!(
            "{}: it is not a JSON list of tools that each have a name; write them as OpenAI, Anthropic or MCP does",
            path.display()
        )),
    }
}
