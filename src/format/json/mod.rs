//! JSON values as spans of their source. serde_json checks the syntax, once for each row; no
//! value is decoded until someone asks, and none is ever written again from a decoded form.

pub(super) mod patch;
pub(crate) mod settings;
pub(super) mod span;
mod splice;

pub(super) use splice::{ElementEdit, Splices, line_end_of};

use std::borrow::Cow;
use std::{fmt, iter};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::ReadError;
use crate::text::escapes;
use crate::text::json_walk::Walk;
use crate::transcript::Text;

/// One valid JSON value, with no space around it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Json<'a>(pub &'a str);

/// The members of an object, in order, with their keys as the file spells them.
#[derive(Clone, Debug, Default)]
pub(super) struct Object<'a>(Box<[(&'a str, Json<'a>)]>);

impl<'a> Json<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ReadError> {
        parse(bytes)
    }

    /// The bytes between the quotes, if this is a string.
    pub fn escaped(self) -> Option<&'a str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }

    pub fn string(self) -> Option<Cow<'a, str>> {
        self.escaped().map(escapes::unescape)
    }

    /// What the model sees of this value: a string's text, or the JSON of anything else.
    pub fn text(self) -> Text<'a> {
        self.escaped().map_or(Text::Json(self.0), Text::Escaped)
    }

    /// A string's text or a number's digits.
    pub fn scalar(self) -> Option<Cow<'a, str>> {
        let is_number = self.0.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        if is_number { Some(Cow::Borrowed(self.0)) } else { self.string() }
    }

    pub fn is_string(self) -> bool {
        self.escaped().is_some()
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// Whether this is `""`, `[]` or `{}`.
    pub fn is_empty(self) -> bool {
        let inside = self.0.strip_prefix(['[', '{']).map(str::trim_ascii_start);
        self.0 == "\"\"" || inside.is_some_and(|inside| inside.len() == 1)
    }

    /// The elements of an array; none for any other value.
    pub fn elements(self) -> Vec<Self> {
        let mut walk = Walk::new(self.0);
        let is_array = walk.enter(b'[');
        let mut elements = Vec::new();
        while is_array && let Some(element) = walk.value() {
            elements.push(Self(element));
        }
        elements
    }

    /// The elements of an array with the members of each, for the cost of only one of the two.
    pub fn elements_with_fields(self) -> impl Iterator<Item = (Self, Object<'a>)> {
        let mut walk = Walk::new(self.0);
        let is_array = walk.enter(b'[');
        iter::from_fn(move || {
            let object = is_array.then(|| walk.object(Object::walked))?;
            let (value, fields) = object.or_else(|| Some((walk.value()?, Object::default())))?;
            Some((Self(value), fields))
        })
    }

    /// The keys of an object, as strings, each with its value.
    pub fn entries(self) -> Vec<[Self; 2]> {
        let mut walk = Walk::new(self.0);
        let is_object = walk.enter(b'{');
        let mut entries = Vec::new();
        while is_object
            && let Some(key) = walk.value()
            && let Some(value) = walk.value()
        {
            entries.push([Self(key), Self(value)]);
        }
        entries
    }

    /// The members of an object; none for any other value.
    pub fn fields(self) -> Object<'a> {
        Walk::new(self.0).object(Object::walked).map(|(_, fields)| fields).unwrap_or_default()
    }
}

impl<'a> Object<'a> {
    /// The members of the object that `walk` has entered.
    fn walked(walk: &mut Walk<'a>) -> Self {
        let mut members = Vec::with_capacity(4);
        while let Some(key) = walk.value()
            && let Some(value) = walk.value()
        {
            members.push((Json(key).escaped().unwrap_or_default(), Json(value)));
        }
        // Shrinking it in place would leave a hole in the heap for each object.
        Self(members.as_slice().into())
    }

    /// The value of `key`, unless it is null. Of two equal keys the last counts, as in most readers.
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        // An escape in a key is five bytes longer than its letter.
        let is_escaped =
            |name: &str| name.len() >= key.len() + 5 && name.as_bytes().contains(&b'\\');
        let is_key = |name: &str| name == key || is_escaped(name) && escapes::unescape(name) == key;
        let member = self.0.iter().rfind(|(name, _)| is_key(name));
        member.map(|&(_, value)| value).filter(|value| value.0 != "null")
    }

    /// Whether it is a table of numbers. A tokenizer's vocabulary is, and has every format's keys.
    pub fn has_only_numbers(&self) -> bool {
        let is_number =
            |value: &Json<'_>| value.0.starts_with(|first: char| first.is_ascii_digit());
        !self.0.is_empty() && self.0.iter().all(|(_, value)| is_number(value))
    }

    /// The value of the first of `keys` that is neither null nor empty.
    pub fn first_of(&self, keys: &[&str]) -> Option<Json<'a>> {
        keys.iter().find_map(|key| self.get(key).filter(|value| !value.is_empty()))
    }

    /// The first of `keys` that has a value, even an empty one.
    pub fn any_of(&self, keys: &[&str]) -> Option<Json<'a>> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.string()
    }

    /// The text of the first of `keys` that has any.
    pub fn text(&self, keys: &[&str]) -> Text<'a> {
        self.first_of(keys).map(Json::text).unwrap_or_default()
    }

    /// The first of `keys` that holds an id.
    pub fn id(&self, keys: &[&str]) -> Option<Cow<'a, str>> {
        self.first_of(keys)?.scalar()
    }

    /// The string at `key` as the file spells it, which is enough to compare ids.
    pub fn raw(&self, key: &str) -> Option<&'a str> {
        self.get(key)?.escaped()
    }

    /// The members of the object at `key`; none if there is no such object.
    pub fn object(&self, key: &str) -> Self {
        self.get(key).map(Json::fields).unwrap_or_default()
    }

    /// The elements of the array at `key`; none if there is no such array.
    pub fn list(&self, key: &str) -> Vec<Json<'a>> {
        self.get(key).map(Json::elements).unwrap_or_default()
    }

    /// The members of each of those elements.
    pub fn objects(&self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        self.get(key).into_iter().flat_map(Json::elements_with_fields).map(|(_, fields)| fields)
    }

    /// The JSON at `key`, or `null`.
    pub fn json(&self, key: &str) -> &'a str {
        self.get(key).map_or("null", |value| value.0)
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.0 == "true")
    }

    /// The whole number at `key`, which a data frame may have saved as `3.0` or `"3"`.
    pub fn number(&self, key: &str) -> Option<usize> {
        let digits = self.get(key)?.0.trim_matches('"');
        digits.strip_suffix(".0").unwrap_or(digits).parse().ok()
    }

    /// The sum of the whole numbers at `keys`.
    pub fn sum(&self, keys: &[&str]) -> usize {
        keys.iter().filter_map(|key| self.number(key)).fold(0, usize::saturating_add)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Every member, the null ones included.
    pub fn members(&self) -> impl DoubleEndedIterator<Item = (&str, Json<'a>)> {
        self.0.iter().copied()
    }

    /// The value of `role` in lower case, or nothing.
    pub fn role(&self) -> String {
        self.raw("role").unwrap_or_default().to_ascii_lowercase()
    }

    /// The value of `type`, or nothing.
    pub fn kind(&self) -> &'a str {
        self.get("type").and_then(Json::escaped).unwrap_or("")
    }
}

/// Parses all of `bytes` as a [`Json`], an [`Object`] or a list of values.
pub(super) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, ReadError> {
    let text = str::from_utf8(bytes).map_err(|error| ReadError {
        line: memchr::memchr_iter(b'\n', &bytes[..error.valid_up_to()]).count(),
        cause: format!("not UTF-8 at byte {}; save the file as UTF-8", error.valid_up_to() + 1),
    })?;
    serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
        let cause = match error.classify() {
            Category::Eof => "the JSON is cut short; complete or remove the row".to_owned(),
            _ if has_non_number_at(text, &error) => format!(
                "NaN or Infinity at column {} is not JSON; write null, as Python's \
                 json.dumps(allow_nan=False) demands",
                error.column()
            ),
            _ => format!(
                "invalid JSON at column {}: {problem}; fix or remove the row",
                error.column()
            ),
        };
        ReadError { line: error.line().saturating_sub(1), cause }
    })
}

fn has_non_number_at(text: &str, error: &serde_json::Error) -> bool {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or("");
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or("");
    rest.starts_with("NaN") || rest.starts_with("Infinity")
}

/// The complete values that `bytes` start with, and the rest.
pub(super) fn split_values(bytes: &[u8]) -> (Vec<&[u8]>, &[u8]) {
    let mut values = Vec::new();
    let mut rest = bytes;
    while let Some((value, length)) = leading_value(rest) {
        values.push(value);
        rest = &rest[length..];
    }
    (values, rest)
}

/// The object or array that `bytes` start with, and where it ends.
pub(super) fn leading_value(bytes: &[u8]) -> Option<(&[u8], usize)> {
    let mut stream = serde_json::Deserializer::from_slice(bytes).into_iter::<Json<'_>>();
    let Json(value) = stream.next()?.ok()?;
    value.starts_with(['{', '[']).then(|| (value.as_bytes(), stream.byte_offset()))
}

impl<'de> Deserialize<'de> for Json<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get()))
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Object<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                let mut members = Vec::with_capacity(2);
                while let Some((key, value)) = map.next_entry::<Json<'de>, Json<'de>>()? {
                    members.push((key.escaped().unwrap_or_default(), value));
                }
                Ok(Object(members.into()))
            }
        }

        deserializer.deserialize_map(Members)
    }
}
