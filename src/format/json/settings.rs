//! Adding an element to a list in someone's settings, and taking it out again so that the file has
//! its old bytes. What is made to hold the element has a space inside each bracket, by which it is
//! known from an empty holder that was already there.

use std::ops::Range;

use serde_json::Value;

use super::Json;
use super::span::Span;

/// The elements of the list at `path`.
pub(crate) fn elements(text: &str, path: &[&str]) -> Result<Vec<Value>, String> {
    let holders = holders(text, path)?;
    let elements = holders.get(path.len()).map(|list| list.elements()).unwrap_or_default();
    Ok(elements.into_iter().filter_map(|element| serde_json::from_str(element.0).ok()).collect())
}

/// `text`, or a new file, with `element` at the end of the list at `path`.
pub(crate) fn with(text: Option<&str>, path: &[&str], element: &str) -> Result<String, String> {
    let holders = text.map(|text| holders(text, path)).transpose()?.unwrap_or_default();
    let (Some(text), Some(holder)) = (text, holders.last()) else {
        // An empty file gets no line end, by which it is known from a new one.
        let line_end = if text == Some("") { "" } else { "\n" };
        return Ok(wrapped(path, element) + line_end + text.unwrap_or_default());
    };
    let new = match &path[holders.len() - 1..] {
        [] => element.to_owned(),
        [key, rest @ ..] => format!("\"{key}\": {}", wrapped(rest, element)),
    };
    let inside = &holder.0[1..holder.0.len() - 1];
    let lead = &inside[..inside.len() - inside.trim_start().len()];
    let separator = if holder.is_empty() { String::new() } else { format!(",{lead}") };
    let at = Span::of(inside, text).start + inside.trim_end().len();
    Ok([&text[..at], &separator, &new, &text[at..]].concat())
}

/// `text` without the first element that is `unwanted`, and without what was made to hold it.
/// None if that is the whole file.
pub(crate) fn without(
    text: &str,
    path: &[&str],
    unwanted: impl Fn(&Value) -> bool,
) -> Result<Option<String>, String> {
    let holders = holders(text, path)?;
    let Some(element) = first_unwanted(holders.get(path.len()), &unwanted) else {
        return Ok(Some(text.to_owned()));
    };
    let made =
        (0..=path.len()).find(|&depth| holders[depth].0 == wrapped(&path[depth..], element.0));
    let (start, gone) = match made {
        Some(0) if text.len() == holders[0].0.len() + 1 => return Ok(None),
        Some(0) => return Ok(Some(text.replacen(holders[0].0, "", 1).replacen('\n', "", 1))),
        Some(depth) => (
            text[..Span::of(holders[depth].0, text).start]
                .rfind(&format!("\"{}\"", path[depth - 1])),
            holders[depth],
        ),
        None => (None, element),
    };
    let gone = Span::of(gone.0, text);
    Ok(Some(cut(text, start.unwrap_or(gone.start)..gone.end)))
}

/// `text` without the first `unwanted` element of the lists that the elements at `path` have
/// under `key`.
pub(crate) fn without_inner(
    text: &str,
    path: &[&str],
    key: &str,
    unwanted: impl Fn(&Value) -> bool,
) -> Result<String, String> {
    let holders = holders(text, path)?;
    for outer in holders.get(path.len()).map(|list| list.elements()).unwrap_or_default() {
        if let Some(element) = first_unwanted(outer.fields().get(key).as_ref(), &unwanted) {
            return Ok(cut(text, Span::of(element.0, text).range()));
        }
    }
    Ok(text.to_owned())
}

fn first_unwanted<'t>(
    list: Option<&Json<'t>>,
    unwanted: impl Fn(&Value) -> bool,
) -> Option<Json<'t>> {
    let is_unwanted =
        |element: &Json<'_>| serde_json::from_str(element.0).is_ok_and(|value| unwanted(&value));
    list?.elements().into_iter().find(is_unwanted)
}

/// `text` without the element or the member at `range`, and without the comma that set it apart.
fn cut(text: &str, range: Range<usize>) -> String {
    let (before, after) = (&text[..range.start], &text[range.end..]);
    match (before.trim_end().strip_suffix(','), after.trim_start().strip_prefix(',')) {
        (Some(before), _) => [before, after].concat(),
        (None, Some(after)) => [before, after.trim_start()].concat(),
        (None, None) => [before, after].concat(),
    }
}

/// The whole, and each value along `path` that there is. A blank file has none.
fn holders<'t>(text: &'t str, path: &[&str]) -> Result<Vec<Json<'t>>, String> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    let whole = Json::parse(text.as_bytes())
        .map_err(|error| format!("line {} is not JSON, so mend it first", error.line()))?;
    let mut holders = vec![whole];
    for key in path {
        let holder = holders[holders.len() - 1];
        match holder.fields().members().rfind(|(name, _)| name == key) {
            Some((_, value)) => holders.push(value),
            None => break,
        }
    }
    let is_sound = |(depth, holder): (usize, &Json<'_>)| {
        holder.0.starts_with(if depth < path.len() { '{' } else { '[' })
    };
    match holders.iter().enumerate().all(is_sound) {
        true => Ok(holders),
        false => Err(format!("{} is not a list there, so mend it first", path.join("."))),
    }
}

fn wrapped(path: &[&str], element: &str) -> String {
    path.iter().rfold(format!("[ {element} ]"), |inner, key| format!("{{ \"{key}\": {inner} }}"))
}
