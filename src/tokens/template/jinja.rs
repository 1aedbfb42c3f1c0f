//! Jinja as `transformers` sets it up: its options, its functions, and Python's `tojson`.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Value, context};

use super::Source;

pub(super) struct Jinja {
    environment: Environment<'static>,
    has_one_for_tools: bool,
}

impl Jinja {
    pub fn new(source: &Source) -> Result<Self, String> {
        Self::compile(source).map_err(|error| error.to_string())
    }

    fn compile(source: &Source) -> Result<Self, Error> {
        let mut environment = Environment::new();
        environment
            .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_filter("tojson", to_json);
        environment
            .add_function("raise_exception", |message: String| Err::<Value, _>(invalid(message)));
        environment.add_function("strftime_now", |format: String| {
            jiff::fmt::strtime::format(format, jiff::Timestamp::now()).map_err(invalid)
        });
        for (name, token) in &source.tokens {
            environment.add_global(name.clone(), token.as_str());
        }
        // These tags only mark what the model generates.
        let tags =
            regex::Regex::new(r"(\{%[-+]?\s*(?:end)?)generation(\s*[-+]?%\})").map_err(invalid)?;
        for (name, text) in [("chat", Some(&source.text)), ("tools", source.for_tools.as_ref())] {
            let Some(text) = text else { continue };
            let text = tags.replace_all(text, "${1}with${2}").replace("\r\n", "\n");
            environment.add_template_owned(name, text)?;
        }
        Ok(Self { environment, has_one_for_tools: source.for_tools.is_some() })
    }

    pub fn render(&self, messages: &str, tools: Option<&str>) -> Result<String, String> {
        let parse = |json| serde_json::from_str::<Value>(json).map_err(|error| error.to_string());
        let name = if self.has_one_for_tools && tools.is_some() { "tools" } else { "chat" };
        let variables = context! {
            messages => parse(messages)?,
            tools => parse(tools.unwrap_or("null"))?,
            documents => (),
            add_generation_prompt => false,
        };
        let rendered = self.environment.get_template(name).and_then(|it| it.render(variables));
        rendered.map_err(|error| error.detail().map_or_else(|| error.to_string(), str::to_owned))
    }
}

fn invalid(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}

/// The arguments of Python's `json.dumps`.
struct Layout {
    indent: Option<usize>,
    separators: Vec<String>,
    is_ascii: bool,
    is_sorted: bool,
}

fn to_json(value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent: Option<usize> = options.get("indent")?;
    let usual = || vec![if indent.is_some() { "," } else { ", " }.to_owned(), ": ".to_owned()];
    let layout = Layout {
        indent: indent.map(|width| width.min(64)),
        separators: options
            .get::<Option<Vec<String>>>("separators")?
            .filter(|it| it.len() == 2)
            .unwrap_or_else(usual),
        is_ascii: options.get::<Option<bool>>("ensure_ascii")? == Some(true),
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
            ValueKind::Seq | ValueKind::Iterable => {
                (["[", "]"], value.try_iter()?.map(|it| self.json(&it, depth + 1)).collect())
            }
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
