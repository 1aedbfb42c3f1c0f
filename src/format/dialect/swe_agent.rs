//! SWE-agent runs as they are published for training: a message has a `role` and a `text`, and
//! the first has a `system_prompt` in its place. Calls are written in the text.

use super::Dialect;
use super::shared::{Located, Style, message_of, read_each, role_named, text_tools};
use crate::format::json::Object;
use crate::format::{ParsedRow, ReadError, Reading};
use crate::transcript::Rules;

const STYLE: Style = Style {
    user_message: |text| format!(r#"{{"role":"user","text":{text}}}"#),
    ..Style::chat(|items| items.iter().map(|item| read_message(&item.fields)).collect())
};

pub(crate) struct SweAgent;

impl Dialect for SweAgent {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        row.any_item_has("text")
            && row.any_item_has("role")
            && !["content", "parts", "tool_calls"].iter().any(|key| row.any_item_has(key))
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let mut reading = read_each(row, STYLE, Rules::default())?;
        // After the task, only the harness writes as the user, in whatever words.
        if row.any_item_has("system_prompt") {
            reading.rules.alternates =
                text_tools::mark(&mut reading.conversation.messages, |_, _| true);
        }
        Ok(reading)
    }
}

fn read_message<'a>(fields: &Object<'a>) -> Located<'a> {
    let text = fields.first_of(&["text", "system_prompt"]).or(fields.get("text"));
    message_of(role_named(&fields.role()), text)
}
