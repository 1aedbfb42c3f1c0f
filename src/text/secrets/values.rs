//! Telling a secret from the other things that stand where one could: code, words and stand-ins.

use crate::text::{has_any, name_words};

const STAND_INS: [&str; 8] =
    ["your", "example", "placeholder", "changeme", "xxxx", "***", "...", "…"];
/// Types, constants and the words of a form.
const NOT_PASSWORDS: [&str; 24] = [
    "string",
    "text",
    "bytes",
    "bool",
    "boolean",
    "number",
    "object",
    "varchar",
    "none",
    "null",
    "true",
    "false",
    "undefined",
    "empty",
    "unset",
    "required",
    "optional",
    "hidden",
    "value",
    "enabled",
    "disabled",
    "invalid",
    "incorrect",
    "missing",
];
/// Words of a sentence about a password.
const LABEL_WORDS: [&str; 12] = [
    "must",
    "should",
    "cannot",
    "please",
    "enter",
    "confirm",
    "forgot",
    "required",
    "invalid",
    "incorrect",
    "missing",
    "characters",
];
const TELLING_WORDS: [&str; 10] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "pwd",
    "pass",
    "secret",
    "token",
    "auth",
    "credentials",
];

/// Whether `value` has digits among its letters, as few words and names do.
pub(super) fn is_mixed(value: &str) -> bool {
    value.contains(char::is_alphabetic) && value.contains(|letter: char| letter.is_ascii_digit())
}

/// Whether `value` is safe to replace wherever it stands. A short one may be a word or a number too.
pub(super) fn is_distinct(value: &str) -> bool {
    value.len() >= if is_mixed(value) { 8 } else { 12 }
}

/// Whether `value` changes between digits, capitals and small letters as often as no name does.
pub(super) fn is_random(value: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let pairs =
        value.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let changes = pairs.filter(|pair| class(pair[0]) != class(pair[1])).count();
    value.len() >= 12
        && !value.contains("://")
        && !value.contains(char::is_whitespace)
        && changes * if is_mixed(value) { 6 } else { 3 } >= value.len()
}

/// Whether `value` is a member, a call or a type.
pub(super) fn is_expression(value: &str) -> bool {
    let is_name =
        |piece: &str| piece.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let is_member = value.contains('.') && value.len() < 60 && value.split('.').all(is_name);
    (is_member && !value.split('.').any(|piece| is_mixed(piece) && is_random(piece)))
        || value.contains(['(', '[', '<', '{'])
        || value.contains("::")
        || value.contains("->")
}

/// Whether `value` is words in one case, joined by underscores.
pub(super) fn is_variable(value: &str) -> bool {
    value.contains('_')
        && value.split('_').all(|word| !is_random(word) && word.len() < 14)
        && value.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !(value.contains(char::is_uppercase) && value.contains(char::is_lowercase))
}

/// Whether `value` only says where a secret goes, or where it is kept.
pub(super) fn is_stand_in(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    // A long token holds any short word sooner or later.
    let is_long_token = value.len() > 100 && is_random(value);
    let is_generated = is_mixed(value)
        && value.contains(['!', '#', '@', '^', '&', '*'])
        && !value.contains([' ', '"']);
    (is_path && !is_random(value))
        || (value.starts_with(['$', '%', '<', '{', '[', '(', '=', '>']) && !is_generated)
        || value.contains("${")
        || value.contains("{{")
        || !value.contains(char::is_alphanumeric)
        || lower.contains("redacted")
        || (!is_long_token && STAND_INS.iter().any(|word| lower.contains(word)))
}

/// Whether `value` is a type or a constant, or only the word for a password.
pub(super) fn is_keyword(value: &str) -> bool {
    let lower = value.to_lowercase();
    NOT_PASSWORDS.contains(&&*lower) || (TELLING_WORDS.contains(&&*lower) && lower != "secret")
}

/// Whether `value` is the name of a field or of a variable, or a sentence about a password.
pub(super) fn is_about_a_password(value: &str) -> bool {
    let words = name_words(value);
    if value.contains(' ') {
        let is_sentence = value.starts_with(char::is_uppercase) && !is_mixed(value);
        return has_any(&words, &LABEL_WORDS)
            || (is_sentence && has_any(&words, &["password", "passwords"]));
    }
    let is_name =
        value.chars().all(|letter| letter.is_ascii_alphabetic() || "_-.:".contains(letter));
    is_keyword(value) || (is_name && has_any(&words, &TELLING_WORDS))
}
