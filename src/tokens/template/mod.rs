//! A model's chat template, rendered as `transformers` renders it. [`source`] finds its text and
//! its special tokens, `jinja` runs it, and [`habits`] finds what it leaves out.

mod habits;
#[cfg_attr(not(feature = "templates"), path = "no_jinja.rs")]
mod jinja;
mod source;

use std::path::Path;

pub(crate) use habits::Habits;
use jinja::Jinja;
pub(crate) use source::Chat;
use source::Source;

use super::TokenCounter;

pub(crate) struct ChatTemplate {
    jinja: Jinja,
    source: Source,
    pub habits: Habits,
}

impl ChatTemplate {
    /// The template in `file`, or else the one in a model's `folder`, if that has one.
    pub fn load(file: Option<&Path>, folder: Option<&Path>) -> Result<Option<Self>, String> {
        let Some(source) = Source::find(file, folder)? else { return Ok(None) };
        let jinja = Jinja::new(&source).map_err(|cause| {
            format!("{}: it is not a chat template: {cause}", source.path.display())
        })?;
        Ok(Some(Self { habits: Habits::of(&jinja), jinja, source }))
    }

    /// About what it adds to each message of a run with calls. It only guides the first try.
    pub fn overhead(&self, counter: &dyn TokenCounter) -> Option<usize> {
        self.habits.overhead(&self.jinja, counter)
    }

    /// All that its results depend on.
    pub fn fingerprint(&self) -> String {
        let Source { text, for_tools, tokens, .. } = &self.source;
        format!("{text:?} {for_tools:?} {tokens:?}")
    }

    /// The text of `chat`. An error is the template's own message.
    pub fn render(&self, chat: Chat<'_>) -> Result<String, String> {
        self.jinja.render(chat)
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
}
