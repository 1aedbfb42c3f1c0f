//! JSON values that remember their bytes, since `serde_json::Value` forgets order and spelling.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::value::RawValue;

#[derive(Clone)]
pub struct Json<'a> {
    pub raw: &'a str,
    pub fields: BTreeMap<String, &'a RawValue>,
}

impl<'a> Json<'a> {
    pub fn new(raw: &'a str) -> Self {
        let is_object = raw.trim_start().starts_with('{');
        let fields = is_object.then(|| serde_json::from_str(raw).expect("an object"));
        Self { raw, fields: fields.unwrap_or_default() }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.fields.get(key).map(|value| Self::new(value.get())).filter(|it| it.raw != "null")
    }

    pub fn items(&self) -> Option<Vec<Self>> {
        self.raw.trim_start().starts_with('[').then(|| {
            let items: Vec<&RawValue> = serde_json::from_str(self.raw).expect("an array");
            items.into_iter().map(|item| Self::new(item.get())).collect()
        })
    }

    pub fn list(&self, key: &str) -> Vec<Self> {
        self.get(key).and_then(|list| list.items()).unwrap_or_default()
    }

    /// What a model sees of the field `key`; nothing if it is absent.
    pub fn text_of(&self, key: &str) -> String {
        self.get(key).map(|value| value.text()).unwrap_or_default()
    }

    /// A string's text, or any other value as compact JSON.
    pub fn text(&self) -> String {
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[ \t\r\n]+"#).unwrap());
        if self.raw.starts_with('"') {
            return decode(self.raw);
        }
        let compact = TOKEN.replace_all(self.raw, |token: &Captures| match &token[0] {
            string if string.starts_with('"') => serde_json::to_string(&decode(string)).unwrap(),
            _ => String::new(),
        });
        compact.into_owned()
    }
}

fn decode(string: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(?<lone>\\ud[89a-f]..)").unwrap()
    });
    serde_json::from_str(string).unwrap_or_else(|_| {
        let mended = ESCAPE.replace_all(string, |escape: &Captures| {
            escape.name("lone").map_or(&escape[0], |_| "\u{fffd}").to_owned()
        });
        serde_json::from_str(&mended).expect("a string")
    })
}
