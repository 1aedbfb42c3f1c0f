//! What goes into a rendering: a chat, and a template with its special tokens as a model saves them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::fs::read_setting;

/// In the order in which `transformers` prefers them.
const FILES: [&str; 3] = ["chat_template.jinja", "tokenizer_config.json", "chat_template.json"];
const FOR_TOOLS: &str = "additional_chat_templates/tool_use.jinja";

/// A conversation to render. Each part is JSON.
#[derive(Clone, Copy)]
pub(crate) struct Chat<'c> {
    pub messages: &'c str,
    pub tools: Option<&'c str>,
    /// The row's own `chat_template_kwargs`.
    pub variables: Option<&'c str>,
}

pub(super) struct Source {
    pub path: PathBuf,
    pub text: String,
    /// Some models have another template for conversations with tools.
    pub for_tools: Option<String>,
    /// By the name of the variable, such as `bos_token`.
    pub tokens: BTreeMap<String, String>,
}

impl Source {
    pub fn find(file: Option<&Path>, folder: Option<&Path>) -> Result<Option<Self>, String> {
        let mut source = match (file, folder) {
            (Some(file), _) => Self::named(file)?,
            (None, Some(folder)) => match Self::in_folder(folder)? {
                Some(source) => source,
                None => return Ok(None),
            },
            (None, None) => return Ok(None),
        };
        let folders = source.path.parent().into_iter().chain(folder);
        let configs = folders.flat_map(|folder| {
            ["tokenizer_config.json", "special_tokens_map.json"].map(|name| folder.join(name))
        });
        for config in Vec::from_iter(configs.filter(|path| path.is_file())) {
            source.add_tokens(&json_in(&config)?);
        }
        Ok(Some(source))
    }

    fn named(file: &Path) -> Result<Self, String> {
        if let Some(source) = Self::read(file.to_owned())? {
            return Ok(source);
        }
        // A newer tokenizer_config.json has its template beside it.
        Self::in_folder(file.parent().unwrap_or(file))?.ok_or_else(|| {
            format!("{}: it has no chat_template; give the model's .jinja file", file.display())
        })
    }

    fn in_folder(folder: &Path) -> Result<Option<Self>, String> {
        let paths = FILES.iter().map(|name| folder.join(name)).filter(|path| path.is_file());
        paths.map(Self::read).find_map(Result::transpose).transpose()
    }

    fn read(path: PathBuf) -> Result<Option<Self>, String> {
        let mut source =
            Self { text: String::new(), for_tools: None, tokens: BTreeMap::new(), path };
        if source.path.extension().is_none_or(|ending| ending != "json") {
            source.text = read_setting(&source.path)?;
            let for_tools = source.path.with_file_name(FOR_TOOLS);
            if source.path.ends_with(FILES[0]) && for_tools.is_file() {
                source.for_tools = Some(read_setting(&for_tools)?);
            }
            return Ok(Some(source));
        }
        let config = json_in(&source.path)?;
        let templates = &config["chat_template"];
        let named = |name: &str| {
            let found = templates.as_array()?.iter().find(|template| template["name"] == name)?;
            found["template"].as_str().map(str::to_owned)
        };
        source.add_tokens(&config);
        let text = templates.as_str().map(str::to_owned).or_else(|| named("default"));
        Ok(text.map(|text| Self { text, for_tools: named("tool_use"), ..source }))
    }

    fn add_tokens(&mut self, config: &Value) {
        let holders =
            [config, &config["extra_special_tokens"], &config["model_specific_special_tokens"]];
        let members = holders.into_iter().filter_map(Value::as_object).flatten();
        for (name, value) in members.filter(|(name, _)| name.ends_with("_token")) {
            if let Some(token) = value.as_str().or(value["content"].as_str()) {
                self.tokens.entry(name.clone()).or_insert_with(|| token.to_owned());
            }
        }
    }
}

fn json_in(path: &Path) -> Result<Value, String> {
    serde_json::from_str(&read_setting(path)?)
        .map_err(|error| format!("{}: it is not JSON: {error}", path.display()))
}
