//! The inside of JSON strings. serde_json refuses a lone surrogate and cannot say where a
//! character was written; real transcripts have the first, and write-back needs the second.

use std::borrow::Cow;

use memchr::{memchr, memchr2};

/// The text that `raw`, the bytes between a JSON string's quotes, stands for.
/// A lone surrogate becomes U+FFFD.
pub(crate) fn unescape(raw: &str) -> Cow<'_, str> {
    if memchr(b'\\', raw.as_bytes()).is_none() {
        return Cow::Borrowed(raw);
    }
    let mut text = String::with_capacity(raw.len());
    let mut rest = raw;
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        let (character, length) = leading_escape(&rest[at..]);
        text.push_str(&rest[..at]);
        text.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        rest = &rest[at + length..];
    }
    text.push_str(rest);
    Cow::Owned(text)
}

/// `text` as the bytes between a JSON string's quotes.
pub(crate) fn escape(text: &str) -> String {
    let mut quoted = quote(text);
    quoted.pop();
    quoted.remove(0);
    quoted
}

/// `text` as a JSON string.
pub(crate) fn quote(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_else(|_| String::from("\"\""))
}

/// Where in `raw` the character at byte `offset` of its unescaped text is written.
pub(crate) fn raw_offset(raw: &str, offset: usize) -> usize {
    let mut at = 0;
    let mut left = offset;
    while let Some(plain) = memchr(b'\\', &raw.as_bytes()[at..]).filter(|&plain| plain < left) {
        let (character, length) = leading_escape(&raw[at + plain..]);
        let decoded = character.unwrap_or(char::REPLACEMENT_CHARACTER).len_utf8();
        at += plain + length;
        left = left.saturating_sub(plain + decoded);
    }
    (at + left).min(raw.len())
}

/// Whether `raw` has half a surrogate pair, which providers refuse.
pub(crate) fn has_lone_surrogate(raw: &str) -> bool {
    let mut rest = if raw.contains("\\u") { raw } else { "" };
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        let (character, length) = leading_escape(&rest[at..]);
        if character.is_none() {
            return true;
        }
        rest = &rest[at + length..];
    }
    false
}

/// A JSON value with no layout and no optional escapes, so that the way in which a file was
/// saved does not change its count.
pub(crate) fn minify(json: &str) -> String {
    let mut minified = String::with_capacity(json.len());
    let mut rest = json;
    loop {
        let open = memchr(b'"', rest.as_bytes()).unwrap_or(rest.len());
        minified.extend(rest[..open].split_ascii_whitespace());
        let Some(inside) = rest.get(open + 1..) else { return minified };
        let string = &inside[..string_length(inside)];
        let has_escape = memchr(b'\\', string.as_bytes()).is_some();
        if has_escape && (string.contains("\\u") || string.contains("\\/")) {
            minified.push_str(&quote(&unescape(string)));
        } else {
            minified.extend(["\"", string, "\""]);
        }
        rest = inside.get(string.len() + 1..).unwrap_or("");
    }
}

/// The length of the string that `inside` starts in, up to its closing quote.
pub(crate) fn string_length(inside: &str) -> usize {
    let bytes = inside.as_bytes();
    let mut at = 0;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return at + found;
        }
        at += found + 2;
    }
    inside.len()
}

/// The character of the escape that `raw` starts with, if it has one, and the escape's length.
#[inline(always)]
fn leading_escape(raw: &str) -> (Option<char>, usize) {
    let character = match raw.as_bytes().get(1) {
        Some(b'n') => '\n',
        Some(b't') => '\t',
        Some(b'r') => '\r',
        Some(b'b') => '\u{8}',
        Some(b'f') => '\u{c}',
        Some(&literal @ (b'"' | b'\\' | b'/')) => char::from(literal),
        _ => return leading_unicode_escape(raw),
    };
    (Some(character), 2)
}

#[cold]
fn leading_unicode_escape(raw: &str) -> (Option<char>, usize) {
    let unit = |at: usize| u16::from_str_radix(raw.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let Some(first) = unit(0) else { return (Some('\\'), 1) };
    if let Some(character) = char::from_u32(first.into()) {
        return (Some(character), 6);
    }
    match unit(6).and_then(|second| char::decode_utf16([first, second]).next()?.ok()) {
        Some(pair) => (Some(pair), 12),
        None => (None, 6),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_are_one_character_and_halves_are_replaced() {
        assert_eq!(unescape(r"a\ud83d\ude00\n\ud83d!\ude00\\u"), "a😀\n\u{fffd}!\u{fffd}\\u");
        assert!(has_lone_surrogate(r"x\ud83d"));
        assert!(!has_lone_surrogate(r"\\ud83d \ud83d\ude00"));
    }

    #[test]
    fn offsets_map_back_to_the_escaped_form() {
        let raw = r"\u00e9a\ud83d\ude00\nz";
        let offsets: Vec<_> = [0, 2, 3, 7, 8, 9].map(|at| raw_offset(raw, at)).into();
        assert_eq!(offsets, [0, 6, 7, 19, 21, 22]);
    }

    #[test]
    fn minify_keeps_the_spaces_in_strings() {
        assert_eq!(minify("{ \"a b\" :\n [\"\\u00e9 \\\" \", 1.0] }"), r#"{"a b":["é \" ",1.0]}"#);
    }
}
