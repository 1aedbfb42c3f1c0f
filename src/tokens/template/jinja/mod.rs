//! Jinja as `transformers` sets it up, and the messages as it hands them over.

mod python;
mod to_json;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, Value};
use python::invalid;

use super::{Chat, Source};

/// The keys that may hold a message's reasoning. The first that does gives it to the others.
const REASONING_KEYS: [&str; 3] = ["reasoning_content", "thinking", "reasoning"];

pub(super) struct Jinja {
    environment: Environment<'static>,
    has_one_for_tools: bool,
}

impl Jinja {
    pub fn new(source: &Source) -> Result<Self, Error> {
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        python::add_to(&mut environment);
        environment.add_filter("tojson", to_json::to_json);
        environment
            .add_function("raise_exception", |message: String| Err::<Value, _>(invalid(message)));
        environment.add_function("strftime_now", |format: String| {
            jiff::fmt::strtime::format(format, jiff::Timestamp::now()).map_err(invalid)
        });
        for (name, token) in &source.tokens {
            environment.add_global(name.clone(), token.as_str());
        }
        // These tags only mark what the model generates.
        let tags =
            regex::Regex::new(r"(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})").map_err(invalid)?;
        for (name, text) in [("chat", Some(&source.text)), ("tools", source.for_tools.as_ref())] {
            let Some(text) = text else { continue };
            let text = tags.replace_all(text, "${1}with${2}").replace("\r\n", "\n");
            environment.add_template_owned(name, python::with_format_filter(&text)?)?;
        }
        Ok(Self { environment, has_one_for_tools: source.for_tools.is_some() })
    }

    pub fn render(&self, chat: Chat<'_>) -> Result<String, String> {
        self.try_render(chat)
            .map_err(|error| error.detail().map_or_else(|| error.to_string(), str::to_owned))
    }

    fn try_render(&self, chat: Chat<'_>) -> Result<String, Error> {
        let parse = |json| serde_json::from_str::<Value>(json).map_err(invalid);
        let messages =
            Vec::from_iter(parse(chat.messages)?.try_iter()?.map(|message| prepared(&message)));
        if messages.is_empty() {
            return Err(invalid("it has no message"));
        }
        // TRL passes no tools in place of an empty list.
        let tools = Some(parse(chat.tools.unwrap_or("null"))?).filter(Value::is_true);
        let name = if self.has_one_for_tools && tools.is_some() { "tools" } else { "chat" };
        let mut variables = vec![
            (Value::from("messages"), Value::from(messages)),
            (Value::from("tools"), Value::from(tools)),
            (Value::from("documents"), Value::from(())),
            (Value::from("add_generation_prompt"), Value::from(false)),
        ];
        variables.extend(members(&parse(chat.variables.unwrap_or("null"))?));
        self.environment.get_template(name)?.render(Value::from_pairs(variables))
    }
}

/// `message` without its null members, and with its reasoning under both names that templates read.
fn prepared(message: &Value) -> Value {
    let mut own = members(message);
    own.retain(|(_, value)| !value.is_none());
    let value_of = |key: &&str| own.iter().find(|(name, _)| name.as_str() == Some(key)).cloned();
    if let Some((_, reasoning)) = REASONING_KEYS.iter().find_map(value_of) {
        own.insert(0, ("thinking".into(), reasoning.clone()));
        own.push(("reasoning_content".into(), reasoning));
    }
    Value::from_pairs(own)
}

/// The keys and values of a map; none for any other value.
fn members(map: &Value) -> Vec<(Value, Value)> {
    if map.kind() != ValueKind::Map {
        return Vec::new();
    }
    map.as_object().and_then(|map| map.try_iter_pairs()).into_iter().flatten().collect()
}
