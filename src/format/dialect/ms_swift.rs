//! ms-swift's agent rows: each call is a message in the role `tool_call`, and the calls that follow
//! each other are one response with the text before them. Results are paired by position.

use super::shared::{ListReader, Located, Site, Style};
use super::{Dialect, openai};
use crate::format::{Item, ParsedRow, ReadError, Reading};
use crate::transcript::{CallSyntax, Part, PartKind, Role, Rules};

const STYLE: Style = Style::chat(|items| vec![read_message(items)]);

pub(crate) struct MsSwift;

impl Dialect for MsSwift {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        let is_own = |item: &Item<'_>| is_call(item) && item.fields.get("content").is_some();
        row.items().unwrap_or_default().iter().any(is_own)
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let items = row.required_items()?;
        let mut reader = ListReader::new(row, vec![items]);
        let responds =
            |item: &Item<'_>| is_call(item) || item.fields.raw("role") == Some("assistant");
        for message in items.chunk_by(|earlier, next| responds(earlier) && is_call(next)) {
            reader.push(read_message(message), message.len());
        }
        let rules = Rules { alternates: true, ..Rules::default() };
        Ok(reader.finish(row.request(), STYLE, rules))
    }
}

fn is_call(item: &Item<'_>) -> bool {
    item.fields.raw("role") == Some("tool_call")
}

fn read_message<'a>(items: &[Item<'a>]) -> Located<'a> {
    let mut located = match items.first().filter(|first| !is_call(first)) {
        Some(first) => openai::read_message(&first.fields.role(), &first.fields),
        None => Located::new(Role::Assistant),
    };
    for item in items.iter().filter(|item| is_call(item)) {
        let mut call = Part::new(PartKind::Call, item.fields.text(&["content"]));
        call.syntax = CallSyntax::Envelope;
        located.push(call, Site::Fixed);
    }
    located
}
