//! Changes to one record. Whatever is not set keeps its bytes.

use std::io::{self, Write};

use crate::format::json::{Json, Object, Splices};

/// How far into a value an edit looks. Each level parses its value again.
pub(crate) const DEEPEST: usize = 12;

pub(crate) struct Editor<'a> {
    pub json: Json<'a>,
    pub fields: Object<'a>,
    pub splices: Splices<'a>,
}

impl<'a> Editor<'a> {
    pub fn new(json: Json<'a>) -> Self {
        Self { json, fields: json.fields(), splices: Splices::new(json.0.as_bytes()) }
    }

    /// Gives the record's `key` the JSON `value`, adding the key if it is missing.
    pub fn set(&mut self, key: &str, value: String) {
        match self.fields.members().rfind(|(name, _)| *name == key) {
            Some((_, old)) => self.splices.replace(old.0, value),
            None => {
                let end = self.json.0.trim_end().len().saturating_sub(1);
                let comma = if self.json.is_empty() { "" } else { "," };
                self.splices.replace(&self.json.0[end..end], format!("{comma}\"{key}\":{value}"));
            }
        }
    }

    /// Replaces a value inside the record, if there is one.
    pub fn replace(&mut self, old: Option<Json<'a>>, value: &str) {
        if let Some(old) = old {
            self.splices.replace(old.0, value.to_owned());
        }
    }

    /// Sets every number in `usage` to 0, except under the keys in `kept`.
    pub fn reset(&mut self, usage: Option<Json<'a>>, kept: &[&str]) {
        let mut pending: Vec<_> = usage.into_iter().map(|usage| (usage, 0)).collect();
        while let Some((value, depth)) = pending.pop() {
            let digits = value.escaped().unwrap_or(value.0);
            if digits.parse::<f64>().is_ok_and(|count| count.is_finite() && count > 0.0) {
                self.splices.replace(digits, "0".to_owned());
            } else if depth < DEEPEST {
                let fields = value.fields();
                let members = fields.members().filter(|(key, _)| !kept.contains(key));
                let inner = members.map(|(_, member)| member).chain(value.elements());
                pending.extend(inner.map(|inner| (inner, depth + 1)));
            }
        }
    }

    pub fn write(self, out: &mut dyn Write) -> io::Result<()> {
        self.splices.write(out)
    }
}

/// An id as JSON. It is spelled as in the file, escapes and all.
pub(crate) fn id_json(id: Option<&str>) -> String {
    id.map_or("null".to_owned(), |id| format!("\"{id}\""))
}
