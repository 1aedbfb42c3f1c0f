//! Which messages OpenCode sends, and what it sends of each.

use crate::format::Item;
use crate::format::dialect::shared::{Located, Site, media, read_result};
use crate::format::json::{Json, Object};
use crate::format::session::Extent;
use crate::transcript::{Host, Part, PartKind, Role, Seal, Text};

/// What OpenCode sends for an output that it has pruned, and for a call that never ended.
const CLEARED: &str = "[Old tool result content cleared]";
const INTERRUPTED: &str = "[Tool execution was interrupted]";

/// OpenCode's own latest compaction, by the indices of its items.
pub(super) struct Compaction<'a> {
    pub request: usize,
    pub summary: usize,
    /// The first of the items before it that it keeps, and the id that names that one.
    pub tail: Option<(usize, Json<'a>)>,
}

pub(super) fn compaction<'a>(items: &[Item<'a>]) -> Option<Compaction<'a>> {
    let info = |item: &Item<'a>| item.fields.object("info");
    let is_summary = |info: Object<'_>| {
        info.is_true("summary") && info.get("finish").is_some() && info.get("error").is_none()
    };
    let summary = items.iter().rposition(|item| is_summary(info(item)))?;
    let find = |id: Json<'_>| {
        items[..summary].iter().rposition(|item| info(item).raw("id") == id.escaped())
    };
    let request = find(info(&items[summary]).get("parentID")?)?;
    let part = items[request].fields.objects("parts").find(|part| part.kind() == "compaction")?;
    let tail = part.get("tail_start_id").and_then(|id| Some((find(id)?, id)));
    Some(Compaction { request, summary, tail: tail.filter(|&(start, _)| start < request) })
}

/// The indices of the items that are sent, in that order.
pub(super) fn sent(items: &[Item<'_>], extent: Extent) -> Vec<usize> {
    let is_original = |index: &usize| !items[*index].fields.object("info").is_true("summary");
    match compaction(items).filter(|_| extent == Extent::Live) {
        None => (0..items.len()).filter(is_original).collect(),
        Some(Compaction { request, summary, tail }) => {
            let tail = tail.map_or(request, |(start, _)| start)..request;
            let later = tail.chain(summary + 1..items.len()).filter(is_original);
            [summary].into_iter().chain(later).collect()
        }
    }
}

pub(super) fn usage_of(info: &Object<'_>) -> usize {
    let tokens = info.object("tokens");
    let parts = tokens
        .sum(&["input", "output"])
        .saturating_add(tokens.object("cache").sum(&["read", "write"]));
    tokens.number("total").filter(|&total| total > 0).unwrap_or(parts)
}

/// The message of an item, and that of its results.
pub(super) fn locate<'a>(item: &Object<'a>) -> Vec<Located<'a>> {
    let (info, Some(list)) = (item.object("info"), item.get("parts")) else { return Vec::new() };
    // With a summary gone, OpenCode would send all that it stands for again. So it is read as the
    // opening of the conversation, which always stays.
    let is_summary = info.is_true("summary");
    let role = if info.role() == "assistant" && !is_summary { Role::Assistant } else { Role::User };
    let mut said = Located::new(role);
    let mut results = Located::new(Role::Tool);
    let mut is_typed = false;
    for (element, part) in list.elements_with_fields() {
        match (part.kind(), part.first_of(&["text"])) {
            ("text", Some(text)) if !part.is_true("ignored") => {
                // A new part would need an id that sorts, so a block joins the text.
                if said.message.parts.is_empty() && !is_summary {
                    said.message.host = Host::String;
                }
                is_typed |= !part.is_true("synthetic") && !is_summary;
                let part = Part::new(PartKind::Text, text.text());
                said.push(part, Site::Element { list, element, string: Some(text) });
            }
            ("reasoning", text) if role == Role::Assistant => {
                let reasoning =
                    Part::reasoning(text.map(Json::text).unwrap_or_default(), seal_of(&part));
                said.push(reasoning, Site::Element { list, element, string: text });
            }
            ("file", _)
                if !matches!(part.raw("mime"), Some("text/plain" | "application/x-directory")) =>
            {
                said.push(media::file(&part), Site::Fixed);
            }
            ("tool", _) => read_tool(&part, &mut said, &mut results),
            _ => {}
        }
    }
    said.message.is_meta = role == Role::User && !is_typed;
    let has_spoken = said.message.parts.iter().any(|part| part.kind != PartKind::Reasoning);
    let is_sent = info.get("error").is_none_or(|error| {
        has_spoken && error.fields().raw("name") == Some("MessageAbortedError")
    });
    // A part that stands in for reasoning would need an id too.
    if !has_spoken {
        said.message.parts.iter_mut().for_each(|part| part.seal = Seal::Encrypted);
    }
    [said, results]
        .into_iter()
        .filter(|located| is_sent && !located.message.parts.is_empty())
        .collect()
}

fn seal_of(reasoning: &Object<'_>) -> Seal {
    let metadata = reasoning.object("metadata");
    let is_signed =
        |provider| metadata.object(provider).first_of(&["signature", "redactedData"]).is_some();
    match ["anthropic", "bedrock"].into_iter().any(is_signed) {
        true => Seal::Signed,
        false if metadata.is_empty() => Seal::None,
        false => Seal::Encrypted,
    }
}

fn read_tool<'a>(part: &Object<'a>, response: &mut Located<'a>, results: &mut Located<'a>) {
    let (id, state) = (part.id(&["callID"]), part.object("state"));
    let input = state.get("input").map_or(Text::Json("{}"), Json::text);
    response.push(Part::call(id.clone(), part.text(&["tool"]), input), Site::Fixed);
    let fixed = |text: &'static str| {
        let mut result = Part::result(id.clone(), Text::Plain(text.into()));
        result.is_fixed = true;
        result
    };
    match state.raw("status") {
        Some("completed") if state.object("time").get("compacted").is_some() => {
            results.push(fixed(CLEARED), Site::Fixed)
        }
        Some("completed") => {
            read_result(results, id, state.get("output"));
            if let Some(result) = results.message.parts.last_mut() {
                result.attachments =
                    state.objects("attachments").map(|file| media::file(&file)).collect();
                result.is_fixed = !result.attachments.is_empty();
            }
        }
        Some("error") => {
            read_result(results, id, state.get("error"));
            results.note_failure(true);
        }
        _ => results.push(fixed(INTERRUPTED), Site::Fixed),
    }
}
