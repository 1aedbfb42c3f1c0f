//! Tool calls and results that are written as text: tags, fenced commands and `Action:` lines.

use std::sync::LazyLock;

use memchr::{memchr_iter, memmem};
use regex::Regex;

use super::elements;

/// How harnesses start a result that they send in the user role, in lower case.
const RESULT_OPENINGS: [&str; 12] = [
    "<returncode>",
    "<output>",
    "<observation>",
    "<tool_response>",
    "<tool_result",
    "<tool_output",
    "<function_results>",
    "observation:",
    "execution result",
    "execution output",
    "exit code:",
    "tool result:",
];

const CALL_TAGS: [(&str, &str); 7] = [
    ("<execute>", "</execute>"),
    ("<function=", "</function>"),
    ("<tool_call>", "</tool_call>"),
    ("<invoke name=", "</invoke>"),
    ("<execute_bash>", "</execute_bash>"),
    ("<execute_ipython>", "</execute_ipython>"),
    ("<execute_browse>", "</execute_browse>"),
];

/// Whether `text` has a call in tags, which needs no other evidence.
pub(crate) fn has_tagged_call(text: &str) -> bool {
    text.contains("</")
        && CALL_TAGS.iter().any(|(open, close)| text.contains(close) && text.contains(open))
}

/// Whether `text` has a fence or an `Action:` line. Ordinary chats have those too, so they are
/// calls only in a transcript that also has results.
pub(crate) fn has_loose_call(text: &str) -> bool {
    memmem::find_iter(text.as_bytes(), "```").nth(1).is_some()
        || text.starts_with("Action:")
        || text.contains("\nAction:")
        || ends_in_action(text)
}

/// Whether `text` closes with an action: a line that is labelled so, and at most one more.
pub(crate) fn ends_in_action(text: &str) -> bool {
    let mut last_lines = text.trim_end().lines().rev().take(2);
    last_lines.any(|line| line.starts_with("Action:") || line.starts_with("ACTION:"))
}

/// Whether `text` reads as a harness's answer to a call.
pub(crate) fn looks_like_result(text: &str) -> bool {
    let start = text.trim_start().as_bytes();
    RESULT_OPENINGS.iter().any(|opening| {
        start.get(..opening.len()).is_some_and(|head| head.eq_ignore_ascii_case(opening.as_bytes()))
    }) || text.trim_end().ends_with("\nbash-$")
}

/// Whether `text` reads as a harness's note that it could not run a call, or not to its end.
pub(crate) fn looks_like_complaint(text: &str) -> bool {
    let openings = [
        "Please always provide EXACTLY ONE",
        "Format error",
        "The last command <command>",
        "Your output was not formatted correctly",
        "Your command ran successfully",
        "Your action",
        "Error",
        "ERROR",
        "[ERROR]",
        "<error>",
        "<warning>",
        "<exception>",
        "diff --git ",
    ];
    openings.iter().any(|opening| text.trim_start().starts_with(opening))
}

/// Whether the call in `text` ends a run, so that what follows is its answer in no wrapper.
pub(crate) fn submits(text: &str) -> bool {
    let call = split_at_call(text).1;
    ["SUBMIT", "FINAL_OUTPUT", "submit", "=finish"].iter().any(|word| call.contains(word))
}

/// The tools that the calls in `text` name. A fence is named by its language.
pub(crate) fn tool_names(text: &str) -> Vec<&str> {
    static NAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let tags = r#"<function=|<invoke name="|<execute_|^(?:Action|ACTION):\s*|^```"#;
        let json = r#"(?:\A|<tool_call>|\}, *)\s*\[?\{\s*["']name["']\s*:\s*["']"#;
        Regex::new(&format!(r"(?m-u)(?:{tags}|{json})([\w.-]+)")).ok()
    });
    // The name may stand after the arguments.
    let whole = text.starts_with(['{', '[']).then_some(text);
    let parsed = whole.into_iter().chain(tool_call_bodies(text)).map(names_in_json);
    if let Some(names) = parsed.collect::<Option<Vec<_>>>().filter(|names| !names.is_empty()) {
        return names.concat();
    }
    if text.contains("<execute>") && text.contains("</execute>") {
        return vec!["execute"];
    }
    let fences_are_calls = !has_tagged_call(text);
    if fences_are_calls && let Some((_, name)) = elements::call_in(text) {
        return vec![name];
    }
    let captures = NAME.iter().flat_map(|name| name.captures_iter(text));
    captures
        .filter(|found| fences_are_calls || !found[0].starts_with("```"))
        .filter_map(|found| found.get(1).map(|name| name.as_str()))
        .collect()
}

fn names_in_json(json: &str) -> Option<Vec<&str>> {
    #[derive(serde::Deserialize)]
    struct Call<'a> {
        name: &'a str,
    }
    let calls: Vec<Call<'_>> = match json.starts_with('[') {
        true => serde_json::from_str(json).ok()?,
        false => vec![serde_json::from_str(json).ok()?],
    };
    Some(calls.into_iter().map(|call| call.name).collect())
}

/// What stands between each pair of `<tool_call>` tags.
pub(crate) fn tool_call_bodies(text: &str) -> impl Iterator<Item = &str> {
    // `contains` is several times as quick as `split`.
    let tagged = if text.contains("<tool_call>") { text } else { "" };
    tagged
        .split("<tool_call>")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once("</tool_call>")?.0.trim()))
}

/// `text` divided into the prose before its first call, and the rest.
pub(crate) fn split_at_call(text: &str) -> (&str, &str) {
    let opens_call = |&at: &usize| CALL_TAGS.iter().any(|(open, _)| text[at..].starts_with(open));
    let tag = memchr_iter(b'<', text.as_bytes()).find(opens_call);
    let tag = tag.or_else(|| Some(elements::call_in(text)?.0));
    let last_fence = || memmem::rfind_iter(text.as_bytes(), "```").nth(1);
    let action = || text.find("Action:").or_else(|| text.find("ACTION:"));
    text.split_at(tag.or_else(last_fence).or_else(action).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_in_each_notation() {
        assert_eq!(tool_names("```py\nx\n```\n<function=run_tests>\n</function>"), ["run_tests"]);
        assert_eq!(tool_names("Look.\n```bash\nls\n```"), ["bash"]);
        assert_eq!(tool_names(r#"{"name": "book", "arguments": {"name": "Oslo"}}"#), ["book"]);
        assert_eq!(tool_names(r#"<tool_call>{"arguments": {}, "name": "go"}</tool_call>"#), ["go"]);
        let two =
            "<tool_call>\n{\"name\":\"a\"}</tool_call><tool_call>{\"name\":\"b\"}</tool_call>";
        assert_eq!(tool_names(two), ["a", "b"]);
    }

    #[test]
    fn an_unclosed_tag_is_prose() {
        assert!(!has_tagged_call("Hermes writes <tool_call> before a call."));
    }
}
