//! OpenAI Responses: a list of items, often split between a request's `input` and a response's
//! `output`. The reasoning, messages and calls that follow each other are one response.

use super::Dialect;
use super::shared::provider_items::{self, is_roleless_item};
use super::shared::{
    ListReader, Located, Site, Style, is_part_list, message_of, read_content, read_output,
    role_named, streams,
};
use crate::format::container::location::{halves, input_and_output};
use crate::format::container::parsed_row::{Item, ParsedRow, is_message};
use crate::format::json::{Json, Object};
use crate::format::{ReadError, Reading};
use crate::transcript::{
    CallSyntax, Message, Part, PartKind, Role, Rules, Seal, Standing, Text, sealed_tokens,
};

const STYLE: Style = Style {
    user_message: |content| format!(r#"{{"type":"message","role":"user","content":{content}}}"#),
    text_type: "input_text",
    ..Style::chat(|items| vec![locate(items)])
};

/// Items of a response whose type does not end in `_call`.
const MODELS_ITEMS: [&str; 5] =
    ["reasoning", "program", "program_output", "mcp_approval_request", "mcp_list_tools"];

pub(crate) struct Responses;

impl Dialect for Responses {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        if let Some(items) = row.items() {
            // Some chats borrow these types of content, and their calls must not be overlooked.
            let is_chat = row.any_item_has("tool_calls");
            return items.iter().any(|Item { fields, .. }| {
                is_roleless_item(fields)
                    || (!is_chat
                        && fields.first_of(&["content"]).is_some_and(starts_with_own_element))
            });
        }
        let mut items =
            input_and_output(row.request()).into_iter().flatten().flat_map(Json::elements);
        items.any(|item| is_message(&item.fields()))
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let (request, response) = halves(row.request());
        let input = request.get("input");
        let output = response.get("output");
        let split = [input, output].map(|list| list.map(Item::list).unwrap_or_default());
        let lists: Vec<_> = match row.items() {
            None if input.or(output).is_some() => split.iter().map(Vec::as_slice).collect(),
            _ => row.required_items().map(|_| row.lists())?,
        };
        crate::format::container::limit::admit(lists.iter().map(|list| list.len()).sum())?;
        let items = lists.iter().copied().flatten();
        let mut reader = ListReader::new(row, lists.clone());
        if let Some(prompt) = input.filter(|input| row.items().is_none() && input.is_string()) {
            reader.open_with(prompt, locate(&[Item::of(prompt)]));
        }
        for (located, items) in read_items(items.clone()) {
            reader.push(located, items);
        }
        let rules = Rules {
            results_may_lag: true,
            has_vague_items: row.items().unwrap_or_default().iter().any(
                |Item { fields, .. }| fields.get("role").is_none() && !is_roleless_item(fields),
            ),
            // A reference may stand for a call.
            continues_stored_history: request
                .first_of(&["previous_response_id", "conversation"])
                .is_some()
                || items.clone().any(|item| is_reference(&item.fields)),
            ..Rules::default()
        };
        Ok(reader.finish(&request, STYLE, rules))
    }
}

/// The message that `items` make, or that a string is.
fn locate<'a>(items: &[Item<'a>]) -> Located<'a> {
    let read = read_items(items.iter()).next();
    match read {
        Some((located, _)) if !items[0].json.is_string() => located,
        _ => message_of(Role::User, items.first().map(|item| item.json)),
    }
}

fn starts_with_own_element(content: Json<'_>) -> bool {
    let first = content.elements().into_iter().next();
    first.is_some_and(|first| matches!(first.fields().kind(), "input_text" | "output_text"))
}

/// Whether a call gets an output item, or an output has a call. Those that the provider runs
/// within one response have no id.
fn is_paired(fields: &Object<'_>) -> bool {
    fields.get("call_id").is_some() || fields.raw("execution") != Some("server")
}

/// The messages that `items` make, each with the number of items in it.
pub(crate) fn read_items<'i, 'a: 'i>(
    items: impl Iterator<Item = &'i Item<'a>>,
) -> impl Iterator<Item = (Located<'a>, usize)> {
    let mut items = items.peekable();
    std::iter::from_fn(move || {
        let first = items.next()?;
        let mut located = Located::new(role_of(&first.fields));
        read_item(&mut located, first.json, &first.fields);
        let mut count = 1;
        // Two that any chat could have stay two. A fold may take all that shows the row's format,
        // and it must then have the same size as a chat.
        let is_chat =
            is_chat_message(first) && items.peek().is_some_and(|next| is_chat_message(next));
        while !is_chat
            && let Some(next) = items.next_if(|next| continues(&located.message, &next.fields))
        {
            read_item(&mut located, next.json, &next.fields);
            count += 1;
        }
        Some((located, count))
    })
}

fn is_chat_message(Item { fields, .. }: &Item<'_>) -> bool {
    fields.raw("role").is_some_and(|role| role_named(role) == Role::Assistant)
        && !fields.first_of(&["content"]).is_some_and(starts_with_own_element)
}

fn continues(response: &Message<'_>, item: &Object<'_>) -> bool {
    // Whatever an unknown item is, it is what the reasoning before it led to.
    let has_reasoned = response.parts.last().is_some_and(|part| part.kind == PartKind::Reasoning);
    let role = role_of(item);
    response.role == Role::Assistant
        && (role == Role::Assistant || role == Role::Other && has_reasoned)
}

/// Whether an item stands for one that the provider has stored, which its model wrote.
fn is_reference(item: &Object<'_>) -> bool {
    let is_only_id = || item.members().all(|(key, value)| key == "id" || value.0 == "null");
    item.kind() == "item_reference" || (item.get("id").is_some() && is_only_id())
}

fn role_of(fields: &Object<'_>) -> Role {
    match (fields.string("role"), fields.kind()) {
        (Some(role), _) => role_named(&role),
        (None, _) if is_reference(fields) => Role::Assistant,
        (None, kind) if MODELS_ITEMS.contains(&kind) || kind.ends_with("_call") => Role::Assistant,
        (None, "mcp_approval_response") => Role::Tool,
        (None, kind) if kind.ends_with("_output") && is_paired(fields) => Role::Tool,
        (None, kind) if kind.ends_with("_output") => Role::Assistant,
        _ => Role::Other,
    }
}

fn read_item<'a>(located: &mut Located<'a>, item: Json<'a>, fields: &Object<'a>) {
    let id = fields.id(&["call_id"]);
    match fields.kind() {
        kind if located.message.role() == Role::Tool && kind != "mcp_approval_response" => {
            read_result(located, fields)
        }
        "additional_tools" => located.push(provider_items::read(item, fields), Site::Fixed),
        _ if fields.get("role").is_some() => read_content(located, fields.get("content")),
        "reasoning" => {
            let lists = ["summary", "content"].into_iter().filter_map(|key| fields.get(key));
            let texts =
                lists.flat_map(Json::elements).map(|element| element.fields().text(&["text"]));
            located
                .push(Part::reasoning(Text::Pieces(texts.collect()), Seal::Encrypted), Site::Fixed);
        }
        kind if kind.ends_with("_call") && id.is_some() => {
            let input = fields.any_of(&["arguments", "input", "action", "operation"]);
            let mut call =
                Part::call(id, fields.text(&["name"]), input.map(Json::text).unwrap_or_default());
            call.syntax =
                if kind == "function_call" { CallSyntax::Arguments } else { CallSyntax::Free };
            located.push(call, Site::Fixed);
        }
        _ => {
            let mut part = provider_items::read(item, fields);
            if let Some(sealed) = fields.raw("encrypted_content") {
                part.text = Text::default();
                part.allowance = sealed_tokens(sealed.len());
            }
            located.push(part, Site::Fixed);
        }
    }
}

/// Each type of output has a schema of its own. Only text is shortened, in the place where it is.
fn read_result<'a>(located: &mut Located<'a>, fields: &Object<'a>) {
    let key = if fields.kind() == "local_shell_call_output" { "id" } else { "call_id" };
    let ids: Vec<_> = fields.id(&["call_id", key]).into_iter().collect();
    let output = fields.any_of(&["output", "content", "tools"]);
    let takes_text = matches!(
        fields.kind(),
        "" | "message" | "function_call_output" | "custom_tool_call_output"
    );
    let typed = output.filter(|output| !takes_text && !output.is_string());
    let Some(typed) = typed.filter(|typed| !is_part_list(*typed) || fields.get("tools").is_some())
    else {
        return read_output(located, PartKind::Result, ids, output, None);
    };
    let mut result = Part::new(PartKind::Result, Text::default());
    result.ids = ids.into();
    if fields.kind() == "shell_call_output" {
        result.text = Text::Pieces(streams(typed).into_iter().map(Json::text).collect());
        return located.push(result, Site::Streams(typed));
    }
    result.is_fixed = true;
    result.attachments = Box::new([provider_items::read(typed, &typed.fields())]);
    if fields.kind() == "tool_search_output" {
        result.standing = Standing::Needed;
    }
    located.push(result, Site::Fixed);
}
