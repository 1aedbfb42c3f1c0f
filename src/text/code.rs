//! What a line of source code is, in most languages, by how it starts and ends. Each function takes
//! a line without the space around it.

const MODIFIERS: [&str; 13] = [
    "pub",
    "pub(crate)",
    "pub(super)",
    "export",
    "default",
    "async",
    "static",
    "public",
    "private",
    "protected",
    "abstract",
    "final",
    "unsafe",
];
/// The words that open a definition with a body.
const DEFINERS: [&str; 11] = [
    "def",
    "class",
    "fn",
    "func",
    "function",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
    "impl",
];
/// The words that open a statement which looks like the head of a method.
const CONTROL: [&str; 9] =
    ["if", "for", "while", "switch", "catch", "return", "with", "elif", "else"];

/// The name that `line` defines: a function, a type, or a constant.
pub(crate) fn defined_name(line: &str) -> Option<&str> {
    // Most lines are told from a definition by their first word, which is short.
    let space = line.bytes().position(|byte| byte == b' ')?;
    let mut word = &line[..space];
    let mut rest = &line[space + 1..];
    let mut is_exported = false;
    while MODIFIERS.contains(&word) {
        (word, rest) = rest.split_once(' ')?;
        is_exported = true;
    }
    let name = if DEFINERS.contains(&word) {
        // A method in Go has its receiver first.
        let after_receiver = rest.strip_prefix('(').and_then(|rest| rest.split_once(") "));
        let name = leading_name(after_receiver.map_or(rest, |(_, rest)| rest));
        // Prose can start with "class" or "type" too.
        if line.contains(['(', '{', '=', '<']) || line.ends_with(':') { name } else { "" }
    } else if word == "const" && (is_exported || is_constant(leading_name(rest))) {
        leading_name(rest)
    } else if is_constant(word) && rest.starts_with("= ") {
        word
    } else if line.ends_with('{') && !line.contains("=>") && !line.contains("function") {
        // A method in TypeScript has no word before it.
        let name = leading_name(word);
        if word[name.len()..].starts_with('(') && !CONTROL.contains(&name) { name } else { "" }
    } else {
        ""
    };
    (name.len() > 1).then_some(name)
}

/// Whether `line` is the head of a definition whose body follows.
pub(crate) fn opens_body(line: &str) -> bool {
    line.ends_with(['{', ':', '(', ',']) && defined_name(line).is_some()
}

pub(crate) fn is_comment(line: &str) -> bool {
    matches!(
        line.as_bytes(),
        [b'/', b'/' | b'*', ..] | [b'#'] | [b'#', b' ', ..] | [b'*'] | [b'*', b'/', ..]
    ) || (line.starts_with("* ") && !line.starts_with("* **"))
}

/// Whether `line` is about the next one, as a comment, a decorator or a lead-in is.
pub(crate) fn leads_on(line: &str) -> bool {
    is_comment(line) || line.starts_with('@') || line.starts_with("#[")
}

/// Whether `line` goes on with a statement that `previous` is part of.
pub(crate) fn continues(previous: &str, line: &str) -> bool {
    previous.ends_with(['{', '(', '[', ',', ':', '\\', '=', '&'])
        || line.starts_with(['}', ')', ']', '^'])
        || line.starts_with("else")
        || line.starts_with("elif ")
        || line.starts_with("except")
        || previous.starts_with("File \"")
}

/// Whether `line` opens or closes a Python docstring of several lines.
pub(crate) fn toggles_docstring(line: &str) -> bool {
    const QUOTES: &str = "\"\"\"";
    line == QUOTES || line.starts_with(QUOTES) != line.ends_with(QUOTES)
}

fn leading_name(text: &str) -> &str {
    let length =
        text.bytes().take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    &text[..length]
}

fn is_constant(word: &str) -> bool {
    word.len() > 3
        && word
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_are_named_in_each_language_and_statements_are_not() {
        let definitions = [
            "pub async fn settle(ledger: &Ledger) {",
            "func (s *Store) settle(id string) error {",
            "def settle(self):",
            "export const settle = () => {",
            "private settle(id: string): void {",
        ];
        for line in definitions {
            assert_eq!(defined_name(line), Some("settle"), "{line}");
        }
        assert_eq!(defined_name("MAX_WAIT = 60"), Some("MAX_WAIT"));
        for line in
            ["if(ready && paid) {", "type your name here", "const total = 3;", "it('adds', () => {"]
        {
            assert_eq!(defined_name(line), None, "{line}");
        }
    }
}
