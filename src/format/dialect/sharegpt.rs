//! ShareGPT: messages with a `from` and a `value`, paired by position. LLaMA-Factory gives calls
//! and results roles of their own; Hermes writes calls as tags and has a `tool` role.

use super::Dialect;
use super::shared::{Located, Site, Style, read_content, read_each, read_result, role_named};
use crate::format::json::Object;
use crate::format::{ParsedRow, ReadError, Reading};
use crate::transcript::{CallSyntax, Part, PartKind, Role, Rules};

const STYLE: Style = Style {
    user_message: |content| format!(r#"{{"from":"human","value":{content}}}"#),
    ..Style::chat(|items| items.iter().map(|item| read_message(&item.fields)).collect())
};

pub(crate) struct ShareGpt;

impl Dialect for ShareGpt {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_empty_chat =
            row.fields.get("conversations").is_some() && row.items().is_some_and(<[_]>::is_empty);
        is_empty_chat || (row.any_item_has("from") && row.any_item_has("value"))
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let mut style = STYLE;
        for (index, item) in row.required_items()?.iter().enumerate() {
            let from = item.fields.string("from").ok_or_else(|| {
                ReadError::new(format!(
                    "message {index} has no \"from\"; give it one, or remove the row"
                ))
            })?;
            if from == "user" {
                style.user_message = |content| format!(r#"{{"from":"user","value":{content}}}"#);
            }
        }
        let rules = Rules { alternates: true, one_result_message: true, ..Rules::default() };
        read_each(row, style, rules)
    }
}

fn read_message<'a>(fields: &Object<'a>) -> Located<'a> {
    let from = fields.string("from").unwrap_or_default();
    let mut located = Located::new(role_named(&from));
    match fields.get("value") {
        Some(value) if from.eq_ignore_ascii_case("function_call") => {
            let mut call = Part::new(PartKind::Call, value.text());
            call.syntax = CallSyntax::Envelope;
            located.push(call, Site::Fixed);
        }
        value if located.message.role() == Role::Tool => read_result(&mut located, None, value),
        value => read_content(&mut located, value),
    }
    located
}
