//! Where each format keeps the bytes of an image or a file, and how closely it is to be looked at.

use crate::format::json::{Json, Object};
use crate::tokens::{Detail, Family, Stated};
use crate::transcript::{Media, Part, PartKind, Text};

/// The keys that hold the data, or an object that does.
const HOLDERS: [&str; 17] = [
    "data",
    "bytes",
    "base64",
    "file_data",
    "source",
    "image_url",
    "url",
    "image",
    "file",
    "document",
    "inlineData",
    "inline_data",
    "input_audio",
    "audio",
    "video",
    "result",
    "content",
];
const TYPE_KEYS: [&str; 8] =
    ["type", "media_type", "mediaType", "mime_type", "mimeType", "mime", "contentType", "format"];
const DEEPEST: usize = 3;
/// Gemini's keys, which tell its parts from those of other vendors.
const GEMINI_KEYS: [&str; 4] = ["inlineData", "inline_data", "fileData", "file_data"];

pub(crate) fn image<'a>(fields: &Object<'a>) -> Part<'a> {
    read(PartKind::Image, fields)
}

/// A document, a sound, a video, or a file of any type.
pub(crate) fn file<'a>(fields: &Object<'a>) -> Part<'a> {
    read(PartKind::Other, fields)
}

fn read<'a>(kind: PartKind, fields: &Object<'a>) -> Part<'a> {
    let is_gemini = fields.kind().is_empty() && fields.first_of(&GEMINI_KEYS).is_some();
    let vendor = match fields.kind() {
        "image_url" | "input_image" | "input_file" | "computer_screenshot" => Family::OPENAI,
        _ if is_gemini => Family::GOOGLE,
        _ => Family::ANTHROPIC,
    };
    let data = data_in(fields, DEEPEST).map(Json::text).unwrap_or_default();
    let stated = if kind == PartKind::Image { Stated::Image } else { stated_in(fields, &data) };
    let mut part = Part::new(kind, Text::default());
    part.media = Some(Box::new(Media { data, stated, detail: detail_in(fields), vendor }));
    part
}

fn data_in<'a>(fields: &Object<'a>, depth: usize) -> Option<Json<'a>> {
    let inner_depth = depth.checked_sub(1)?;
    HOLDERS.iter().filter_map(|key| fields.get(key)).find_map(|value| match value.escaped() {
        Some(_) => Some(value),
        None => data_in(&value.fields(), inner_depth),
    })
}

fn stated_in(fields: &Object<'_>, data: &Text<'_>) -> Stated {
    let inner = HOLDERS.iter().map(|key| fields.object(key));
    let mut types = String::new();
    for holder in inner.chain([fields.clone()]) {
        types.extend(TYPE_KEYS.iter().filter_map(|key| holder.raw(key)));
    }
    types.extend(data.opening().strip_prefix("data:").and_then(|url| url.split(',').next()));
    if types.contains("image") && !types.contains("svg") {
        Stated::Image
    } else if ["pdf", "audio", "video"]
        .iter()
        .any(|word| types.contains(word) || fields.get(word).is_some())
    {
        Stated::Binary
    } else {
        Stated::MaybeText
    }
}

fn detail_in(fields: &Object<'_>) -> Detail {
    let resolution = fields.first_of(&["mediaResolution", "media_resolution"]);
    let named = fields
        .raw("detail")
        .or_else(|| fields.object("image_url").raw("detail"))
        .or_else(|| resolution?.fields().raw("level"));
    match named.unwrap_or_default() {
        "low" | "MEDIA_RESOLUTION_LOW" => Detail::Low,
        "high" => Detail::High,
        "original" | "MEDIA_RESOLUTION_ULTRA_HIGH" => Detail::Original,
        _ => Detail::Auto,
    }
}
