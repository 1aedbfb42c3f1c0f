//! Rows that have roles and content as ours do, and keep their calls or their text where no
//! dialect looks. A fold would part those calls from their results, and a count would miss them.

use super::names::{self, Foreign};
use crate::format::dialect::shared::{is_known, role_named};
use crate::format::json::{Json, Object};
use crate::format::{Item, ParsedRow, ReadError};
use crate::text::calls;
use crate::transcript::Role;

/// The keys of a message whose calls some dialect reads, or that hold no calls.
const READ_KEYS: [&str; 6] =
    ["content", "value", "tool_calls", "function_call", "tool_call_ids", "tools"];
const NAME_KEYS: [&str; 5] = ["name", "tool", "tool_name", "toolName", "function"];
const ARGUMENT_KEYS: [&str; 5] = ["arguments", "args", "input", "parameters", "params"];

/// The refusal of `row`, if it only resembles the dialect that detects it.
pub(crate) fn misfit(row: &ParsedRow<'_>) -> Option<ReadError> {
    let (index, fault) = first_fault(row.items()?)?;
    let (name, advice) =
        names::of(row).map(|known| (known.what + ", and ", known.advice)).unwrap_or_default();
    let what = format!("{name}message {index} {fault}");
    Some(ReadError::unsupported(Some(Foreign { what, advice })))
}

/// The index of a message that we would misread, and what is wrong with it.
fn first_fault(items: &[Item<'_>]) -> Option<(usize, &'static str)> {
    let mut unread = Vec::new();
    for (index, item) in items.iter().enumerate() {
        match look_at(item) {
            Ok(()) => {}
            Err(UNKNOWN_CONTENT) => unread.push(index),
            Err(fault) => return Some((index, fault)),
        }
    }
    // Content of a new type is carried along, as long as few messages have it.
    let is_usual =
        unread.len() == items.len() || (unread.len() > 1 && unread.len() * 4 >= items.len());
    if is_usual { Some((*unread.first()?, UNKNOWN_CONTENT)) } else { None }
}

const UNKNOWN_CONTENT: &str = "has no content of a known type";

fn look_at(Item { fields, .. }: &Item<'_>) -> Result<(), &'static str> {
    let Some(role_name) = fields.raw("role").or(fields.raw("from")) else { return Ok(()) };
    let role = role_named(role_name);
    if role == Role::Other && tells_of_tools(role_name) {
        return Err("is a call or a result in a role that is not known");
    }
    let calls = fields.first_of(&["tool_calls", "function_call"]);
    let is_named_flatly = |call: &Json<'_>| call.fields().raw("function").is_some();
    let is_no_json =
        |call: &Json<'_>| call.string().is_some_and(|text| Json::parse(text.as_bytes()).is_err());
    let is_unknown = |call: &Json<'_>| is_named_flatly(call) || is_no_json(call);
    if calls.is_some_and(|calls| calls.elements().iter().any(is_unknown)) {
        return Err("has a call in a form that is not known");
    }
    let content = fields.first_of(&["content", "value"]);
    let mut known = 0;
    let mut unknown = 0;
    let mut has_calls = calls.is_some() || role_name == "function_call";
    for (element, members) in content.into_iter().flat_map(Json::elements_with_fields) {
        has_calls |= members.kind() == "tool_use";
        if is_known(element, &members) {
            known += 1;
        } else if is_call_or_result(&members, role) {
            return Err("has a call or a result of a type that is not known");
        } else {
            unknown += 1;
        }
    }
    let mut others = fields.members().filter(|(key, _)| !READ_KEYS.contains(key));
    // A field may be a harness's parsed copy of a call that is written in the text.
    let is_written = |text: &str| calls::has_tagged_call(text) || calls::has_loose_call(text);
    let is_copy = |key: &str| {
        !tells_of_tools(key) && content.and_then(Json::string).is_some_and(|text| is_written(&text))
    };
    if role == Role::Assistant
        && !has_calls
        && others.any(|(key, value)| holds_calls(key, value) && !is_copy(key))
    {
        return Err("has calls in a field that is not known");
    }
    let is_elsewhere = content.is_none() && !has_calls && fields.first_of(&["parts"]).is_some();
    let is_object = !has_calls && content.is_some_and(|content| content.0.starts_with('{'));
    // A tool may return data of any shape.
    let is_unread =
        role != Role::Tool && (is_elsewhere || is_object || (unknown > 0 && known == 0));
    if is_unread { Err(UNKNOWN_CONTENT) } else { Ok(()) }
}

fn is_call_or_result(element: &Object<'_>, role: Role) -> bool {
    let is_id = |key: &str| key.to_ascii_lowercase().replace('_', "").ends_with("callid");
    let is_wrapper = |key: &str| element.kind().is_empty() && tells_of_tools(key);
    match role {
        Role::Tool => element.members().any(|(key, _)| is_id(key)) && !element.kind().is_empty(),
        _ => {
            tells_of_tools(element.kind())
                || is_call(element)
                || element.members().any(|(key, _)| is_id(key) || is_wrapper(key))
        }
    }
}

fn holds_calls(key: &str, value: Json<'_>) -> bool {
    if !value.0.starts_with(['[', '{']) || value.is_empty() {
        return false;
    }
    let first = value.elements().first().map_or(value, |first| *first).fields();
    let is_nested =
        key == "additional_kwargs" && first.first_of(&["tool_calls", "function_call"]).is_some();
    is_nested || is_call(&first) || (value.is_array() && !first.is_empty() && tells_of_tools(key))
}

fn is_call(fields: &Object<'_>) -> bool {
    let has = |keys: [&str; 5]| keys.iter().any(|key| fields.get(key).is_some());
    has(NAME_KEYS) && has(ARGUMENT_KEYS)
}

fn tells_of_tools(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.contains("tool")
        || name.contains("function")
        || name.trim_end_matches('s').ends_with("call")
}
