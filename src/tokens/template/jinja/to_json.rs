//! The `tojson` of `transformers`, which is Python's `json.dumps`.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, Value};

use super::python::invalid;

/// The arguments of Python's `json.dumps`.
struct Layout {
    indent: Option<usize>,
    separators: Vec<String>,
    is_ascii: bool,
    is_sorted: bool,
}

pub(super) fn to_json(
    value: &Value,
    is_ascii: Option<bool>,
    options: Kwargs,
) -> Result<String, Error> {
    let indent: Option<usize> = options.get("indent")?;
    let usual = || vec![if indent.is_some() { "," } else { ", " }.to_owned(), ": ".to_owned()];
    let separators: Option<Vec<String>> = options.get("separators")?;
    let layout = Layout {
        indent: indent.map(|width| width.min(64)),
        separators: separators.filter(|pair| pair.len() == 2).unwrap_or_else(usual),
        is_ascii: options.get::<Option<bool>>("ensure_ascii")?.or(is_ascii) == Some(true),
        is_sorted: options.get::<Option<bool>>("sort_keys")? == Some(true),
    };
    layout.json(value, 0)
}

impl Layout {
    fn json(&self, value: &Value, depth: usize) -> Result<String, Error> {
        let (brackets, entries): (_, Result<Vec<String>, Error>) = match value.kind() {
            ValueKind::None => return Ok("null".to_owned()),
            ValueKind::Bool => return Ok(value.is_true().to_string()),
            ValueKind::Number if value.is_integer() => return Ok(value.to_string()),
            ValueKind::Number => return f64::try_from(value.clone()).map(float),
            ValueKind::String => return Ok(self.string(&value.to_string())),
            ValueKind::Seq | ValueKind::Iterable => (
                ["[", "]"],
                value.try_iter()?.map(|element| self.json(&element, depth + 1)).collect(),
            ),
            ValueKind::Map => {
                let mut keys: Vec<Value> = value.try_iter()?.collect();
                if self.is_sorted {
                    keys.sort();
                }
                let member = |key: &Value| {
                    let own = self.json(&value.get_item(key)?, depth + 1)?;
                    Ok(self.string(&key.to_string()) + &self.separators[1] + &own)
                };
                (["{", "}"], keys.iter().map(member).collect())
            }
            kind => return Err(invalid(format!("tojson cannot write a value that is {kind}"))),
        };
        let entries = entries?;
        let indent = self.indent.filter(|_| !entries.is_empty());
        let line = |depth: usize| {
            indent.map(|width| format!("\n{}", " ".repeat(width * depth))).unwrap_or_default()
        };
        let inside = entries.join(&(self.separators[0].clone() + &line(depth + 1)));
        Ok([brackets[0], &line(depth + 1), &inside, &line(depth), brackets[1]].concat())
    }

    fn string(&self, text: &str) -> String {
        let spelled = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte < 0x7f => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        let quoted = serde_json::to_string(text).unwrap_or_default();
        if self.is_ascii { quoted.encode_utf16().map(spelled).collect() } else { quoted }
    }
}

/// Python gives an exponent its sign, and two digits.
fn float(number: f64) -> String {
    let digits = format!("{number:?}");
    let parts =
        digits.split_once('e').and_then(|(start, end)| Some((start, end.parse::<i32>().ok()?)));
    parts.map_or(digits.clone(), |(start, exponent)| format!("{start}e{exponent:+03}"))
}
