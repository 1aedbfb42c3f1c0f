//! A model's chat template, rendered as `transformers` renders it. [`source`] finds its text and
//! its special tokens, and `jinja` runs it.

#[cfg_attr(not(feature = "templates"), path = "no_jinja.rs")]
mod jinja;
mod source;

use std::path::Path;

use jinja::Jinja;
use source::Source;

use super::TokenCounter;

pub(crate) struct ChatTemplate {
    jinja: Jinja,
    source: Source,
}

impl ChatTemplate {
    /// The template in `file`, or else the one in a model's `folder`, if that has one.
    pub fn load(file: Option<&Path>, folder: Option<&Path>) -> Result<Option<Self>, String> {
        let compile = |source: Source| {
            let jinja = Jinja::new(&source).map_err(|cause| {
                format!("{}: it is not a chat template: {cause}", source.path.display())
            })?;
            Ok(Self { jinja, source })
        };
        Source::find(file, folder)?.map(compile).transpose()
    }

    /// All that its results depend on.
    pub fn fingerprint(&self) -> String {
        let Source { text, for_tools, tokens, .. } = &self.source;
        format!("{text:?} {for_tools:?} {tokens:?}")
    }

    /// The text of `messages` and `tools`, which are JSON. An error is the template's own message.
    pub fn render(&self, messages: &str, tools: Option<&str>) -> Result<String, String> {
        self.jinja.render(messages, tools)
    }

    /// The special tokens that it names or spells out.
    pub fn special_tokens(&self) -> impl Iterator<Item = &str> {
        let text = &self.source.text;
        let spelled = text.match_indices("<|").filter_map(|(at, _)| {
            let token = &text[at..at + text[at..].find("|>")? + 2];
            (token.len() <= 32 && !token.contains([' ', '\'', '"'])).then_some(token)
        });
        self.source.tokens.values().map(String::as_str).chain(spelled)
    }

    /// Whether it quotes arguments that are a string of JSON once more.
    pub fn encodes_strings_twice(&self) -> bool {
        let rendered = self.render(&probe(1, r#""{\"a\":\"b\"}""#), None);
        rendered.is_ok_and(|text| text.contains(r#"\"a\""#))
    }

    /// About what it adds to each message of a run with calls. It only guides the first try.
    pub fn overhead(&self, counter: &dyn TokenCounter) -> Option<usize> {
        let size = |calls| {
            self.render(&probe(calls, r#"{"a":"b"}"#), None)
                .ok()
                .map(|it| counter.count_rendered(&it))
        };
        let own = ["f", r#"{"a":"b"}"#, "c", "d"].map(|text| counter.count(text));
        Some((size(2)?.saturating_sub(size(1)? + own.iter().sum::<usize>())).div_ceil(2).max(4))
    }
}

/// A run with this many calls, which have these `arguments`.
fn probe(calls: usize, arguments: &str) -> String {
    let function = format!(r#"{{"name":"f","arguments":{arguments}}}"#);
    let call = format!(r#"{{"id":"call00001","type":"function","function":{function}}}"#);
    let response = format!(r#"{{"role":"assistant","content":"c","tool_calls":[{call}]}}"#);
    let turn = format!(r#"{response},{{"role":"tool","tool_call_id":"call00001","content":"d"}},"#);
    format!(
        r#"[{{"role":"user","content":"e"}},{}{{"role":"assistant","content":"g"}}]"#,
        turn.repeat(calls)
    )
}
