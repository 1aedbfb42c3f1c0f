//! Content that is neither text nor a call of the client's: media, sealed history, declarations
//! of tools, and the work that a provider runs itself. It is carried as it is.

use super::media;
use crate::format::json::{Json, Object};
use crate::transcript::{Bond, Host, Message, Part, PartKind, Role, Standing};

const IMAGES: [&str; 9] = [
    "image",
    "image-file-id",
    "image-file-reference",
    "image-data",
    "image-url",
    "image_url",
    "input_image",
    "computer_screenshot",
    "image_generation_call",
];
const MEDIA: [&str; 17] = [
    "file-id",
    "file-reference",
    "reasoning-file",
    "text-plain",
    "media",
    "file-data",
    "file-url",
    "document",
    "file",
    "input_file",
    "audio",
    "audio_url",
    "input_audio",
    "output_audio",
    "video",
    "video_url",
    "input_video",
];
const NEEDED: [&str; 11] = [
    "additional_tools",
    "configuration_update",
    "container_upload",
    "mcp_list_tools",
    "mcp_tool_listing",
    "tool_addition",
    "tool_removal",
    "tool_reference",
    "tool_search_output",
    "tool_search_tool_result",
    "compaction",
];
const PLAIN: [&str; 6] =
    ["search_result", "browser_state", "fallback", "custom", "non_standard", "data"];
const ITEMS: [&str; 7] = [
    "compaction_trigger",
    "configuration_update",
    "current_time_reminder",
    "item_reference",
    "mcp_list_tools",
    "reasoning_deadline",
    "tool_search_output",
];

/// The part for an element or an item whose members are `fields`.
pub(crate) fn read<'a>(json: Json<'a>, fields: &Object<'a>) -> Part<'a> {
    let kind = fields.kind();
    if IMAGES.contains(&kind) {
        return media::image(fields);
    }
    let is_text = matches!(fields.object("source").kind(), "text" | "content")
        || fields.first_of(&["text"]).or(fields.object("data").get("text")).is_some();
    if MEDIA.contains(&kind) && !is_text {
        return media::file(fields);
    }
    let mut part = Part::new(PartKind::Other, json.text());
    if let Some((bond, id)) =
        bond_of(fields).and_then(|(bond, key)| Some((bond, fields.id(&[key])?)))
    {
        part.bond = bond;
        part.ids = [id].into();
    }
    match (kind, fields.first_of(&["content"])) {
        ("compaction", Some(_)) => part.standing = Standing::Summary,
        // One that failed has nothing in it.
        ("compaction", None) if fields.get("encrypted_content").is_none() => {}
        _ if NEEDED.contains(&kind) => part.standing = Standing::Needed,
        _ => {}
    }
    part
}

/// The text of a part that is the provider's own summary.
pub(crate) fn summary_in(part: &Part<'_>) -> String {
    Json(&part.text()).fields().text(&["content"]).get().into_owned()
}

/// Empties the messages before the provider's latest summary, which it does not read. They keep
/// their bytes and their indices.
pub(crate) fn start_at_summary(messages: &mut [Message<'_>]) {
    let start = messages.iter().rposition(|message| message.standing() == Standing::Summary);
    let earlier = messages[..start.unwrap_or(0)].iter_mut();
    for message in earlier.filter(|message| message.role != Role::System) {
        *message = Message::of(Role::Other, Vec::new(), Host::Closed);
        message.is_ignored = true;
    }
}

/// Whether a provider's own types have an element such as this.
pub(crate) fn is_known(fields: &Object<'_>) -> bool {
    let lists = [&IMAGES[..], &MEDIA, &NEEDED, &PLAIN];
    lists.iter().any(|list| list.contains(&fields.kind()))
        || bond_of(fields).is_some_and(|(_, key)| fields.get(key).is_some())
}

/// The calls that the provider runs within a response, which have no `call_id`.
const HOSTED_CALLS: [&str; 5] = [
    "code_interpreter_call",
    "file_search_call",
    "image_generation_call",
    "mcp_call",
    "web_search_call",
];

/// Whether an object is an item of Responses that has no role, such as a call, an output or reasoning.
pub(crate) fn is_roleless_item(fields: &Object<'_>) -> bool {
    let kind = fields.kind();
    let is_call = kind.strip_suffix("_output").unwrap_or(kind).ends_with("_call");
    fields.get("role").is_none()
        && ((kind == "reasoning" && fields.get("summary").is_some())
            || (is_call && fields.get("call_id").is_some())
            || HOSTED_CALLS.contains(&kind)
            || (kind == "compaction" && fields.get("encrypted_content").is_some())
            || is_item(fields))
}

/// Whether an object with no role is one of the items of Responses that are neither calls nor text.
fn is_item(fields: &Object<'_>) -> bool {
    let binds_items = |(_, key)| {
        ["id", "call_id", "approval_request_id"].contains(&key) && fields.get(key).is_some()
    };
    ITEMS.contains(&fields.kind()) || bond_of(fields).is_some_and(binds_items)
}

/// How an item is bound to others, and the key of the id that binds it.
fn bond_of(fields: &Object<'_>) -> Option<(Bond, &'static str)> {
    Some(match fields.kind() {
        "server_tool_use" | "mcp_tool_use" | "mcp_approval_request" => (Bond::Opens, "id"),
        "program" => (Bond::Opens, "call_id"),
        "program_output" => (Bond::Closes, "call_id"),
        "mcp_approval_response" => (Bond::Closes, "approval_request_id"),
        "mcp_call" => (Bond::Follows, "approval_request_id"),
        // LangChain's.
        "server_tool_call" => (Bond::Opens, "id"),
        "server_tool_result" => (Bond::Closes, "tool_call_id"),
        // The Vercel AI SDK's.
        "tool-approval-request" => (Bond::Opens, "approvalId"),
        "tool-approval-response" => (Bond::Closes, "approvalId"),
        kind if kind.ends_with("_tool_result") => (Bond::Closes, "tool_use_id"),
        _ => return None,
    })
}
