//! A few words on a call, a response or an output, taken from its own text.

use crate::text::one_line;
use crate::text::wrapping::is_wrapping;
use crate::transcript::Part;

/// A call's tool and the start of its arguments, in about `width` characters.
pub(super) fn of_call(call: &Part<'_>, width: usize) -> String {
    let arguments = call.arguments();
    let values: Vec<&str> = arguments.iter().map(|argument| argument.value.as_str()).collect();
    // What a call acts on is short, and what it writes is long.
    let (short, long): (Vec<&str>, Vec<&str>) = values.iter().partition(|value| value.len() <= 200);
    let long = long.into_iter().map(|value| one_line(value, width));
    let values: Vec<String> = short.into_iter().map(str::to_owned).chain(long).collect();
    let tools = one_line(&call.tool_names().join("+"), 60);
    format!("{tools}({})", one_line(&values.join(" "), width))
}

/// What the model said, without its thinking or the tags around it.
pub(super) fn of_prose(prose: &str, width: usize) -> String {
    let spoken = match prose.rsplit_once("</think>") {
        Some((_, after)) if !after.trim().is_empty() => after,
        _ => prose,
    };
    one_line(&content_lines(spoken).take(4).collect::<Vec<_>>().join(" "), width)
}

/// The first line of an output that says anything, or its last if it ends in an error.
pub(super) fn of_output(output: &str, width: usize) -> String {
    let last = content_lines(output)
        .next_back()
        .filter(|line| line.contains("Error") || line.contains("failed"));
    one_line(last.or_else(|| content_lines(output).next()).unwrap_or(""), width)
}

/// The lines that are more than a harness's wrapping.
fn content_lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.lines()
        .map(str::trim)
        .filter(|line| line.contains(char::is_alphanumeric) && !is_wrapping(line))
}
