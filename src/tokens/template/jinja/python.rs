//! What templates expect of Python and of Jinja2, where MiniJinja lacks it or differs.

use minijinja::value::{Kwargs, ValueKind, from_args};
use minijinja::{Environment, Error, ErrorKind, State, Value};
use minijinja_contrib::pycompat;
use regex::Regex;

pub(super) fn add_to(environment: &mut Environment<'_>) {
    environment.set_unknown_method_callback(|state, value, name, arguments| {
        if let Some(text) = value.as_str()
            && let Some(result) = string_method(text, name, arguments)?
        {
            return Ok(result);
        }
        pycompat::unknown_method_callback(state, value, name, arguments)
    });
    environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    environment.add_test("sequence", |value: &Value| {
        matches!(
            value.kind(),
            ValueKind::Seq | ValueKind::Map | ValueKind::String | ValueKind::Undefined
        )
    });
    environment.add_filter("truncate", truncate);
    environment.add_filter("wordcount", |text: &str| text.split_whitespace().count());
    environment.add_filter("percent", percent);
}

/// `template` with a filter in place of each `%` that follows a string, as in `"%s: %s" % (a, b)`.
/// MiniJinja's `%` only takes numbers.
pub(super) fn with_format_filter(template: &str) -> Result<String, Error> {
    let nested = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)";
    let operand =
        format!(r#"(?:\w+|{nested}|'[^']*'|"[^"]*")(?:\.\w+|\[[^\]]*\]|{nested}|\s*\|\s*\w+)*"#);
    let formatting =
        Regex::new(&format!(r#"(%[-+.\d]*(?:\(\w+\))?[sdifr][^'"\n]*['"])\s*%\s*({operand})"#))
            .map_err(invalid)?;
    Ok(formatting.replace_all(template, "${1}|percent(${2})").into_owned())
}

/// Python's `format % values`.
fn percent(state: &mut State<'_, '_>, format: Value, values: Value) -> Result<Value, Error> {
    let mut arguments = vec![format];
    if values.is_tuple() {
        arguments.extend(values.try_iter()?);
    } else {
        arguments.push(values);
    }
    state.apply_filter("format", &arguments)
}

/// The result of the method `name`, if it is one that only we supply.
fn string_method(text: &str, name: &str, arguments: &[Value]) -> Result<Option<Value>, Error> {
    let first = arguments.first().and_then(Value::as_str);
    let word = || first.ok_or_else(|| invalid(format!("{name} takes a string")));
    let chars_before = |at: usize| Value::from(text[..at].chars().count());
    let not_found = || invalid("substring not found");
    Ok(Some(match name {
        "removeprefix" => text.strip_prefix(word()?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(word()?).unwrap_or(text).into(),
        "partition" => match text.split_once(word()?) {
            Some((before, after)) => Value::from_iter([before, word()?, after]),
            None => Value::from_iter([text, "", ""]),
        },
        "rpartition" => match text.rsplit_once(word()?) {
            Some((before, after)) => Value::from_iter([before, word()?, after]),
            None => Value::from_iter(["", "", text]),
        },
        "rsplit" => {
            let (separator, most): (Option<&str>, Option<i64>) = from_args(arguments)?;
            let pieces = most
                .and_then(|most| usize::try_from(most).ok())
                .map_or(usize::MAX, |most| most.saturating_add(1));
            Value::from_iter(split_from_end(text, separator, pieces).into_iter().rev())
        }
        "index" => text.find(word()?).map(chars_before).ok_or_else(not_found)?,
        "rindex" => text.rfind(word()?).map(chars_before).ok_or_else(not_found)?,
        "casefold" => text.to_lowercase().into(),
        "isnumeric" | "isdecimal" => {
            (!text.is_empty() && text.chars().all(char::is_numeric)).into()
        }
        "zfill" | "ljust" | "rjust" => {
            let (width, filler): (u16, Option<&str>) = from_args(arguments)?;
            let filler = if name == "zfill" { "0" } else { filler.unwrap_or(" ") };
            let padding = filler.repeat(usize::from(width).saturating_sub(text.chars().count()));
            if name == "ljust" { [text, &padding] } else { [&padding, text] }.concat().into()
        }
        _ => return Ok(None),
    }))
}

/// At most `pieces` of `text`, the last first. With no `separator`, white space parts them.
fn split_from_end<'t>(text: &'t str, separator: Option<&str>, pieces: usize) -> Vec<&'t str> {
    if let Some(separator) = separator {
        return text.rsplitn(pieces, separator).collect();
    }
    let (mut found, mut rest) = (Vec::new(), text.trim_end());
    while found.len() + 1 < pieces
        && let Some((before, word)) = rest.rsplit_once(char::is_whitespace)
    {
        found.push(word);
        rest = before.trim_end();
    }
    if !rest.is_empty() {
        found.push(rest);
    }
    found
}

/// Jinja2's filter, whose arguments may be given by place or by name.
fn truncate(
    text: &str,
    length: Option<usize>,
    killwords: Option<bool>,
    end: Option<&str>,
    named: Kwargs,
) -> Result<String, Error> {
    let length = length.or(named.get("length")?).unwrap_or(255);
    let cuts_words = killwords.or(named.get("killwords")?).unwrap_or(false);
    let end = end.or(named.get("end")?).unwrap_or("...");
    let leeway = named.get::<Option<usize>>("leeway")?.unwrap_or(5);
    if text.chars().count() <= length.saturating_add(leeway) {
        return Ok(text.to_owned());
    }
    let start: String = text.chars().take(length.saturating_sub(end.chars().count())).collect();
    match start.rsplit_once(' ') {
        Some((words, _)) if !cuts_words => Ok([words, end].concat()),
        _ => Ok(start + end),
    }
}

pub(super) fn invalid(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}
