//! `ModelMessage`, which version 4 calls `CoreMessage`: calls and results are elements of content.

use crate::format::container::row::{Item, Row};
use crate::format::dialect::Dialect;
use crate::format::dialect::shared::content::{self, read_content_with, read_result, role_named};
use crate::format::dialect::shared::list_reader::read_each;
use crate::format::dialect::shared::site::{Located, Site};
use crate::format::dialect::shared::style::Style;
use crate::format::json::{Json, Object};
use crate::format::{ReadError, Reading};
use crate::transcript::{Bond, Part, PartKind, Role, Rules, Text};

const STYLE: Style = Style::chat(locate);

pub(in crate::format) struct ModelMessages;

impl Dialect for ModelMessages {
    fn name(&self) -> &'static str {
        "vercel"
    }

    fn title(&self) -> &'static str {
        "Vercel AI SDK ModelMessage"
    }

    fn detects(&self, row: &Row<'_>) -> bool {
        row.any_element_of("content", |element| {
            matches!(element.kind(), "tool-call" | "tool-result")
                && element.get("toolCallId").is_some()
        })
    }

    fn read<'a>(&self, row: &Row<'a>) -> Result<Reading<'a>, ReadError> {
        read_each(self.name(), row, STYLE, Rules::default())
    }
}

fn locate<'a>(items: &[Item<'a>]) -> Vec<Located<'a>> {
    let read = |Item { fields, .. }: &Item<'a>| {
        let mut located = Located::new(role_named(&fields.role()));
        read_content_with(&mut located, fields.get("content"), read_element);
        located
    };
    items.iter().map(read).collect()
}

fn read_element<'a>(located: &mut Located<'a>, list: Json<'a>, element: Json<'a>) {
    let fields = element.fields();
    let id = fields.id(&["toolCallId"]);
    let bond = match fields.kind() {
        "tool-call" if fields.is_true("providerExecuted") => Bond::Opens,
        "tool-result" if located.message.role == Role::Assistant => Bond::Closes,
        "tool-call" => {
            let input =
                fields.get("input").or(fields.get("args")).map_or(Text::Json("{}"), Json::text);
            return located.push(Part::call(id, fields.text(&["toolName"]), input), Site::Fixed);
        }
        "tool-result" => return read_output(located, &fields),
        _ => return content::read_element(located, list, element),
    };
    let mut part = Part::new(PartKind::Other, element.text());
    (part.bond, part.ids) = (bond, id.into_iter().collect());
    located.push(part, Site::Fixed);
}

fn read_output<'a>(located: &mut Located<'a>, result: &Object<'a>) {
    let (id, output) = (result.id(&["toolCallId"]), result.get("output"));
    let fields = output.map(Json::fields).unwrap_or_default();
    let is_error = result.is_true("isError") || fields.kind().starts_with("error");
    match (fields.kind(), output) {
        ("text" | "error-text" | "content", _) => read_result(located, id, fields.get("value")),
        ("execution-denied", _) => read_result(located, id, fields.get("reason")),
        // What is cut out of JSON is no longer JSON.
        ("json" | "error-json", Some(object)) => {
            let opening = match is_error {
                true => r#"{"type":"error-text","value":"#,
                false => r#"{"type":"text","value":"#,
            };
            located
                .push(Part::result(id, fields.text(&["value"])), Site::Wrapped { object, opening });
        }
        _ => read_result(located, id, output.or(result.get("result"))),
    }
    located.note_failure(is_error);
}
