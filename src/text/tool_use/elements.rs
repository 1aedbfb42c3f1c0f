//! Calls as Cline and Roo write them: an XML element that is named for the tool, with an element
//! for each argument. The result comes under a heading such as `[read_file for 'a.py'] Result:`.

use memchr::memchr_iter;

const HEADING_END: &str = "] Result:";
/// Each try searches the rest of the text, so their number is bounded.
const MOST_TRIES: usize = 8;
/// Roo groups the arguments of some tools in these.
const GROUPS: [&str; 2] = ["args", "file"];

/// Where the first call in `text` starts, and its tool.
pub(crate) fn call_in(text: &str) -> Option<(usize, &str)> {
    let candidates = memchr_iter(b'<', text.as_bytes()).filter_map(|at| {
        let (name, inside) = opening_tag(&text[at..])?;
        (name.contains('_') && inside.trim_start().starts_with('<')).then_some((at, name))
    });
    // In a fence it is part of a command, or an example.
    let is_fenced = |at: usize| text[..at].matches("```").count() % 2 == 1;
    let is_call =
        |&(at, name): &(usize, &str)| text[at..].contains(&format!("</{name}>")) && !is_fenced(at);
    candidates.take(MOST_TRIES).find(is_call)
}

/// The name and the value of each argument of the `call` that starts the text.
pub(crate) fn arguments_of(call: &str) -> Vec<(&str, &str)> {
    let mut arguments = Vec::new();
    let mut rest = opening_tag(call).map_or("", |(_, inside)| inside);
    while let Some(start) = rest.find('<') {
        rest = &rest[start..];
        match opening_tag(rest) {
            Some((name, inside)) if !GROUPS.contains(&name) => {
                let Some((value, after)) = inside.split_once(&format!("</{name}>")) else { break };
                arguments.push((name, value.trim_matches('\n')));
                rest = after;
            }
            _ => rest = &rest[1..],
        }
    }
    arguments
}

/// What follows the heading, if `result` starts with one.
pub(crate) fn after_heading(result: &str) -> Option<&str> {
    let (_, rest) = leading_name(result.strip_prefix('[')?)?;
    let is_heading =
        [HEADING_END, " for ", " to ", " in "].iter().any(|next| rest.starts_with(next));
    if is_heading { Some(rest.split_once(HEADING_END)?.1.trim_start()) } else { None }
}

/// The name of the tag that `text` starts with, and what follows the tag.
fn opening_tag(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = leading_name(text.strip_prefix('<')?)?;
    Some((name, rest.strip_prefix('>')?))
}

fn leading_name(text: &str) -> Option<(&str, &str)> {
    let length = text.bytes().take_while(|&byte| byte.is_ascii_lowercase() || byte == b'_').count();
    (length > 0).then(|| text.split_at(length))
}
