//! Secrets that only their place gives away: a password in a URL, or a value that is given a name
//! such as `api_key`. Code gives such names to expressions and types far more often than to
//! secrets, so the value must also look like one.

use std::sync::LazyLock;

use regex::Regex;

use super::{Secret, built_in};
use crate::text::name_words;

const URL: &str = "url_password";
const PASSWORD: &str = "password";
const TOKEN: &str = "named_token";
pub(super) const KINDS: [&str; 3] = [URL, PASSWORD, TOKEN];

const PASSWORD_WORDS: [&str; 6] = ["password", "passwd", "passphrase", "pwd", "pass", "pgpassword"];
const TOKEN_WORDS: [&str; 7] =
    ["secret", "token", "apikey", "credential", "credentials", "auth", "authorization"];
/// What a secret `key` is the key of.
const KEY_WORDS: [&str; 12] = [
    "api",
    "access",
    "secret",
    "private",
    "auth",
    "account",
    "license",
    "signing",
    "encryption",
    "master",
    "subscription",
    "app",
];
/// Tokens that unlock nothing.
const HARMLESS_WORDS: [&str; 9] =
    ["page", "next", "continuation", "cursor", "eos", "bos", "pad", "sync", "idempotency"];
const STAND_INS: [&str; 9] =
    ["your", "example", "placeholder", "changeme", "redacted", "xxxx", "***", "...", "…"];

static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let word =
        r"(?i-u:pass(?:word|wd|phrase)?|pwd|secret|token|key|credentials?|auth(?:orization)?)";
    let sign =
        r#"(?:\\*["'])?\]?(?:[ \t]*:[ \t]*&?(?:str|string|String))?([ \t]*(?::=|=>|[:=])[ \t]*| )"#;
    let value = r#"(\\*["'`])?((?:Bearer|Basic|[Tt]oken) )?([^\s"'`\\]+)"#;
    built_in(&[word, sign, value].concat())
});
static IN_URL: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r#"://[^\s/:@"'`\\]*:([^\s/"'`\\]+)@[\w\[]|curl [^\n]*?(?:-u|--user) ["']?[^\s:"']+:([^\s"'`\\]+)"#,
    )
});

/// `key` is the name that all of `text` is the value of, if it has one.
pub(super) fn find(text: &str, key: &str) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let whole = ["Bearer ", "Basic "].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text);
    if text.len() < 400 && !key.is_empty() && !whole.contains(char::is_whitespace) {
        secrets.extend(
            kind_of(key, whole, true).map(|kind| (text.len() - whole.len()..text.len(), kind)),
        );
    }
    let in_urls = IN_URL.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    let is_password = |value: &str| !is_stand_in(value) && !is_its_own_name(value);
    secrets.extend(in_urls.filter(|it| is_password(it.as_str())).map(|it| (it.range(), URL)));

    let mut at = 0;
    while let Some(found) = NAMED.captures_at(text, at)
        && let (Some(all), Some(sign), Some(value)) = (found.get(0), found.get(1), found.get(4))
    {
        // What looked like a value may hold the next name.
        at = sign.end();
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter);
        let lead =
            text[..all.start()].chars().rev().take(60).take_while(|&it| is_in_name(it)).count();
        let name = &text[all.start() - lead..sign.start()];
        let name = if text[..all.start() - lead].ends_with('\\') { &name[1..] } else { name };
        let is_quoted = found.get(2).is_some();
        let is_closed = text[value.end()..].starts_with(['"', '\'', '`', '\\']);
        let own = match is_quoted && is_closed {
            true => value.as_str(),
            false => value
                .as_str()
                .split(['&', ';', ','])
                .next()
                .unwrap_or_default()
                .trim_end_matches([')', '}', '.']),
        };
        // As a shell, a .env file or a flag has it, where no expression can stand.
        let is_setting =
            name.starts_with("--") || sign.as_str() == "=" && !name.contains(char::is_lowercase);
        if (sign.as_str() != " " || name.starts_with("--"))
            && (!is_quoted || is_closed || found.get(3).is_some())
        {
            let is_literal = is_quoted
                || found.get(3).is_some()
                || (is_setting && sign.as_str() != " " && !is_expression(own));
            secrets.extend(
                kind_of(name, own, is_literal)
                    .map(|kind| (value.start()..value.start() + own.len(), kind)),
            );
        }
    }
    secrets
}

/// The kind of secret that `value` is under `name`. Unless it `is_literal`, it may be code.
fn kind_of(name: &str, value: &str, is_literal: bool) -> Option<&'static str> {
    if value.len() < 6 {
        return None;
    }
    let words = name_words(name);
    let (last, others) = words.split_last()?;
    let before = others.last().map_or("", String::as_str);
    if is_stand_in(value) || (!is_literal && (is_expression(value) || !is_mixed(value))) {
        None
    } else if PASSWORD_WORDS.contains(&&**last) {
        // A pass is also a result, and a pwd a folder.
        let is_word = others.is_empty() && name.contains(char::is_uppercase);
        let is_clear = last.len() > 4 || (is_mixed(value) && !is_word);
        (is_clear && !is_its_own_name(value)).then_some(PASSWORD)
    } else {
        let is_named =
            TOKEN_WORDS.contains(&&**last) || (last == "key" && KEY_WORDS.contains(&before));
        (is_named && !HARMLESS_WORDS.contains(&before) && is_random(value)).then_some(TOKEN)
    }
}

/// Whether `value` has digits among its letters, as few words and names do.
pub(super) fn is_mixed(value: &str) -> bool {
    value.contains(char::is_alphabetic) && value.contains(|it: char| it.is_ascii_digit())
}

/// Whether `value` changes between digits, capitals and small letters as often as no name does.
fn is_random(value: &str) -> bool {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let pairs =
        value.as_bytes().windows(2).filter(|pair| pair.iter().all(u8::is_ascii_alphanumeric));
    let changes = pairs.filter(|pair| class(pair[0]) != class(pair[1])).count();
    value.len() >= 12
        && !value.contains("://")
        && changes * if is_mixed(value) { 6 } else { 3 } >= value.len()
}

fn is_expression(value: &str) -> bool {
    let is_name =
        |piece: &str| piece.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let is_member = value.contains('.') && value.len() < 40 && value.split('.').all(is_name);
    let is_variable =
        value.contains('_') && value.split('_').all(|word| !is_random(word) && word.len() < 14);
    is_member
        || (is_variable && !value.contains(char::is_uppercase))
        || value.contains(['(', '[', '<', '{'])
        || value.contains("::")
}

/// Whether `value` only says where a secret goes, or where it is kept.
fn is_stand_in(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_path = ["/", "./", "~/"].iter().any(|it| value.starts_with(it)) && !is_random(value);
    is_path
        || value.starts_with(['$', '%', '<', '{', '[', '(', '=', '>'])
        || value.contains("${")
        || STAND_INS.iter().any(|it| lower.contains(it))
}

/// Whether `value` is a name, such as that of a field or of a variable, and no password.
fn is_its_own_name(value: &str) -> bool {
    let is_name = value.chars().all(|it| it.is_ascii_alphabetic() || "_-.:".contains(it));
    let tells = |word: &String| PASSWORD_WORDS.contains(&&**word) || TOKEN_WORDS.contains(&&**word);
    let is_type = ["string", "required", "optional", "hidden", "undefined", "boolean"]
        .contains(&&*value.to_lowercase());
    is_name && (is_type || name_words(value).iter().any(tells))
}
