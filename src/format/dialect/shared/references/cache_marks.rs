//! The marks that tell a provider how much of a request to cache. Without its mark, every later
//! request pays in full, so one whose content goes moves to what takes its place.

use memchr::memmem;

use crate::format::dialect::shared::text_element;
use crate::format::json::{Json, Object, Splices};

/// Anthropic's key and OpenAI's.
const KEYS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];
/// The Vercel AI SDK keeps a provider's mark under one of these, among its other options.
const OPTION_KEYS: [&str; 3] =
    ["providerOptions", "providerMetadata", "experimental_providerMetadata"];
const LIST_KEYS: [&str; 3] = ["content", "parts", "output"];
/// A message has elements, and those of a result have their own.
const DEEPEST: usize = 2;

#[derive(Clone)]
pub(super) enum CacheMark {
    /// A key and a value that the message itself has.
    OnMessage(String, String),
    /// The same on an element of its content.
    OnElement(String, String),
    /// Bedrock's is an element of its own.
    Element(String),
}

/// A quick look, so that most rows are not searched.
pub(super) fn may_be_in(json: &[u8]) -> bool {
    let endings: [&[u8]; 4] = [b"_control", b"Control", b"Point", b"_breakpoint"];
    memmem::find_iter(json, b"cache")
        .any(|at| endings.iter().any(|ending| json[at + 5..].starts_with(ending)))
}

impl CacheMark {
    /// The last one in `message`.
    pub fn of(message: Json<'_>) -> Option<Self> {
        if !may_be_in(message.0.as_bytes()) {
            return None;
        }
        let fields = message.fields();
        member_of(&fields)
            .map(|(key, value)| Self::OnMessage(key, value))
            .or_else(|| in_elements(&fields, DEEPEST))
    }

    /// `message` with this mark at its end, unless it has one or has no place for it.
    pub fn added_to(&self, message: &str, text_type: &str) -> Option<String> {
        if Self::of(Json(message)).is_some() {
            return None;
        }
        let content = Json(message).fields().first_of(&LIST_KEYS[..2]);
        let mut splices = Splices::new(message.as_bytes());
        match self {
            Self::OnMessage(key, value) => splices.add_member(Json(message), key, value)?,
            Self::Element(element) => {
                splices.append_element(content.filter(|list| list.is_array())?, element, true)
            }
            Self::OnElement(key, value) => match content?.string() {
                Some(text) => {
                    let element = text_element(text_type, &text);
                    let members = element.strip_suffix('}')?;
                    splices.replace(content?.0, format!(r#"[{members},"{key}":{value}}}]"#));
                }
                None => {
                    let takes_mark =
                        |element: &Json<'_>| !element.fields().kind().ends_with("thinking");
                    let last = content?.elements().into_iter().rfind(takes_mark)?;
                    splices.add_member(last, key, value)?;
                }
            },
        }
        splices.into_string().ok()
    }
}

fn in_elements(holder: &Object<'_>, depth: usize) -> Option<CacheMark> {
    let inner_depth = depth.checked_sub(1)?;
    holder.first_of(&LIST_KEYS)?.elements().into_iter().rev().find_map(|element| {
        let fields = element.fields();
        if fields.get("cachePoint").is_some() {
            return Some(CacheMark::Element(element.0.to_owned()));
        }
        member_of(&fields)
            .map(|(key, value)| CacheMark::OnElement(key, value))
            .or_else(|| in_elements(&fields, inner_depth))
    })
}

/// The key and the value of the mark that `fields` have, without the options beside it.
fn member_of(fields: &Object<'_>) -> Option<(String, String)> {
    if let Some((key, value)) = KEYS.iter().find_map(|key| Some((key, fields.get(key)?))) {
        return Some(((*key).to_owned(), value.0.to_owned()));
    }
    OPTION_KEYS.iter().find_map(|key| {
        fields.object(key).members().find_map(|(provider, options)| {
            let options = options.fields();
            let mut names = ["cacheControl", "cache_control", "cachePoint"].into_iter();
            let (name, value) = names.find_map(|name| Some((name, options.get(name)?)))?;
            Some(((*key).to_owned(), format!(r#"{{"{provider}":{{"{name}":{}}}}}"#, value.0)))
        })
    })
}
