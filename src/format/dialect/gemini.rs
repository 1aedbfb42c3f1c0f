//! Gemini's `contents`: messages of `parts`, with keys in camel case as the REST API has them or
//! in snake case as the Python SDK saves them. A call without an id is paired by its order.

use super::Dialect;
use super::shared::{
    Located, Site, Style, call_in, media, message_with, read_data, read_each, role_named,
};
use crate::format::json::{Json, Object};
use crate::format::{ParsedRow, ReadError, Reading};
use crate::transcript::{Part, PartKind, Role, Rules, Seal, Text};

const STYLE: Style = Style {
    user_message: |parts| format!(r#"{{"role":"user","parts":{parts}}}"#),
    text_type: "",
    ..Style::chat(|items| items.iter().map(|item| read_message(&item.fields)).collect())
};
const CALL: [&str; 2] = ["functionCall", "function_call"];
const RESULT: [&str; 2] = ["functionResponse", "function_response"];
const MEDIA: [&str; 4] = ["inlineData", "inline_data", "fileData", "file_data"];
const SIGNATURE: [&str; 2] = ["thoughtSignature", "thought_signature"];
const CACHE: [&str; 2] = ["cachedContent", "cached_content"];
const TRANSCRIPTION: [&str; 2] = ["audioTranscription", "audio_transcription"];
const SYSTEM: [&str; 2] = ["systemInstruction", "system_instruction"];

pub(crate) struct Gemini;

impl Dialect for Gemini {
    fn detects(&self, row: &ParsedRow<'_>) -> bool {
        row.any_element_of("parts", |_| true)
            && !row.any_item_has("content")
            && !row.any_element_of("parts", |part| {
                part.first_of(&["type", "part_kind", "kind"]).is_some()
            })
    }

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        let rules = Rules { alternates: true, ..Rules::default() };
        let mut reading = read_each(row, STYLE, rules)?;
        let config = row.request().object("config");
        let setting = |keys| row.request().first_of(keys).or_else(|| config.first_of(keys));
        if let Some(system) = setting(&SYSTEM) {
            let parts = system.fields().get("parts").unwrap_or(system);
            reading.conversation.system =
                Some(message_with(Role::System, Some(parts), read_part).message);
        }
        reading.conversation.tools = setting(&["tools"]).map(Json::text);
        reading.rules.continues_stored_history = setting(&CACHE).is_some();
        Ok(reading)
    }
}

fn read_message<'a>(fields: &Object<'a>) -> Located<'a> {
    message_with(fields.raw("role").map_or(Role::User, role_named), fields.get("parts"), read_part)
}

pub(crate) fn read_part<'a>(located: &mut Located<'a>, list: Json<'a>, element: Json<'a>) {
    let fields = element.fields();
    let string = fields.get("text").or(Some(element)).filter(|text| text.is_string());
    let is_signed = fields.first_of(&SIGNATURE).is_some();
    let mut part = if let Some(call) = fields.first_of(&CALL).map(Json::fields) {
        call_in(&call, ["id", "name", "args"])
    } else if let Some(result) = fields.first_of(&RESULT) {
        return read_result(located, &result.fields());
    } else if fields.is_true("thought") || (is_signed && string.is_some_and(Json::is_empty)) {
        Part::reasoning(fields.text(&["text"]), Seal::None)
    } else if let Some(string) = string {
        Part::new(PartKind::Text, string.text())
    } else if let Some(spoken) = spoken_words(&fields) {
        Part::fixed(PartKind::Text, spoken.text())
    } else {
        attachment(element)
    };
    // A signature belongs to its own part, and no edit elsewhere spoils it.
    if is_signed {
        part.seal = Seal::Encrypted;
        part.is_fixed = true;
    }
    located.push(part, Site::Element { list, element, string });
}

/// What was said, where a part has that in place of the sound.
fn spoken_words<'a>(part: &Object<'a>) -> Option<Json<'a>> {
    let transcription =
        part.first_of(&TRANSCRIPTION).filter(|_| part.first_of(&MEDIA).is_none())?;
    transcription.fields().first_of(&["text"])
}

/// A response that only wraps a string is read as that string.
fn read_result<'a>(located: &mut Located<'a>, fields: &Object<'a>) {
    let response = fields.get("response");
    let members = response.map(Json::fields).unwrap_or_default();
    let values =
        Vec::from_iter(members.members().map(|(_, value)| value).filter(|value| value.0 != "null"));
    let mut part = Part::result(fields.id(&["id"]), Text::default());
    part.is_error = members.first_of(&["error"]).is_some();
    part.attachments = fields.list("parts").into_iter().map(attachment).collect();
    // The response may refer to its media by name.
    part.is_fixed = !part.attachments.is_empty();
    match (&*values, response) {
        (&[only], _) if only.is_string() => read_data(located, part, only),
        (_, Some(object)) => read_data(located, part, object),
        (_, None) => located.push(part, Site::Fixed),
    }
}

fn attachment(element: Json<'_>) -> Part<'_> {
    let is_image = |media: Json<'_>| {
        media.fields().text(&["mimeType", "mime_type"]).get().starts_with("image/")
    };
    let fields = element.fields();
    match fields.first_of(&MEDIA) {
        Some(file) if is_image(file) => media::image(&fields),
        Some(_) => media::file(&fields),
        None => Part::new(PartKind::Other, element.text()),
    }
}
