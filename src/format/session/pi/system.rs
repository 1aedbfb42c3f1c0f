//! pi records its system prompt and tools as a first message and later patches to it.

use std::collections::BTreeMap;

use crate::format::json::{Json, Object};
use crate::transcript::{Host, Message, Part, PartKind, Role, Text};

#[derive(Default)]
pub(super) struct SystemPrompt<'a> {
    contents: Vec<Json<'a>>,
    sections: Vec<(String, Json<'a>)>,
    tools: BTreeMap<&'a str, Json<'a>>,
}

impl<'a> SystemPrompt<'a> {
    pub fn apply(&mut self, message: &Object<'a>) {
        self.contents.extend(message.first_of(&["content"]));
        for (name, text) in message.object("sections").members() {
            self.sections.retain(|(known, _)| known != name);
            if text.is_string() {
                self.sections.push((name.to_owned(), text));
            }
        }
        let name = |tool: Json<'a>| tool.fields().raw("name").unwrap_or_default();
        for tool in message.list("toolsRemoved") {
            self.tools.remove(name(tool));
        }
        self.tools.extend(message.list("toolsAdded").into_iter().map(|tool| (name(tool), tool)));
    }

    pub fn message(&self) -> Option<Message<'a>> {
        let texts = self.contents.iter().chain(self.sections.iter().map(|(_, text)| text));
        let parts: Vec<_> = texts.map(|text| Part::new(PartKind::Text, text.text())).collect();
        (!parts.is_empty()).then(|| Message::of(Role::System, parts, Host::Closed))
    }

    /// The tools as one JSON array.
    pub fn tools(&self) -> Option<Text<'a>> {
        let tools: Vec<_> =
            self.tools.values().map(|tool| tool.text().get().into_owned()).collect();
        (!tools.is_empty()).then(|| Text::Plain(format!("[{}]", tools.join(",")).into()))
    }
}
