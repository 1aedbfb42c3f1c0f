//! A sample of an Inspect evaluation. Its messages are much as OpenAI's, but a call names its
//! function directly and a result has its `error` beside it.

use super::Dialect;
use super::shared::{
    Located, Site, Style, call_in, read_content_with, read_each, read_element, read_result,
    role_named,
};
use crate::format::json::Object;
use crate::format::{ParsedRow, ReadError, Reading};
use crate::transcript::{Part, PartKind, Role, Rules};

const STYLE: Style =
    Style::chat(|items| items.iter().map(|item| read_message(&item.fields)).collect());

pub(crate) struct Inspect;

impl Dialect for Inspect {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_own =
            |call: &Object<'_>| call.raw("function").is_some() && call.get("arguments").is_some();
        let is_sample =
            ["epoch", "target", "input"].iter().all(|key| row.fields.get(key).is_some());
        (is_sample && row.items().is_some()) || row.any_element_of("tool_calls", is_own)
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let mut reading = read_each(row, STYLE, Rules::default())?;
        // A sample has the same id in each epoch.
        let epoch = row.fields.number("epoch").filter(|&epoch| epoch > 1);
        if let Some((id, epoch)) = reading.id.as_mut().zip(epoch) {
            *id = format!("{id}_epoch_{epoch}");
        }
        Ok(reading)
    }
}

fn read_message<'a>(fields: &Object<'a>) -> Located<'a> {
    let mut located = Located::new(role_named(&fields.role()));
    if located.message.role == Role::Tool {
        // The model is shown the error in place of the content.
        let error = fields.object("error").first_of(&["message"]);
        read_result(&mut located, fields.id(&["tool_call_id"]), error.or(fields.get("content")));
        located.note_failure(error.is_some());
        return located;
    }
    read_content_with(&mut located, fields.get("content"), |located, list, element| {
        match element.fields().kind() {
            // The provider ran it, and it holds its own result.
            "tool_use" => located.push(Part::new(PartKind::Other, element.text()), Site::Fixed),
            _ => read_element(located, list, element),
        }
    });
    for call in fields.objects("tool_calls") {
        located.push(call_in(&call, ["id", "function", "arguments"]), Site::Fixed);
    }
    located
}
