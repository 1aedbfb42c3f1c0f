//! Values that are given a name such as `api_key`. Code gives such names to expressions and types
//! far more often than to secrets, so the value must also look like one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::values::{
    is_about_a_password, is_expression, is_keyword, is_mixed, is_random, is_stand_in, is_variable,
};
use super::{LONGEST_SECRET, Secret, built_in};
use crate::text::{boundary_before, name_words};

pub(super) const PASSWORD: &str = "password";
pub(super) const TOKEN: &str = "named_token";

/// No more of a line is read before a name.
const MOST_BEFORE: usize = 120;
const MOST_PASSPHRASE: usize = 100;

const TOKEN_ENDINGS: &str =
    "secret token apikey accesskey secretkey privatekey credential credentials";
const TOKEN_WORDS: &str = "auth authorization creds psk pat";
/// What a secret `key` is the key of.
const KEY_WORDS: &str = "access account admin api app application auth client consumer database db \
    deploy encryption hmac jwt license master priv private role secret service shared signing \
    storage subscription webhook write";
/// What a `pass` or a `pwd` is the password of.
const PASS_WORDS: &str =
    "admin auth database db default ftp key mail mysql pg proxy redis root smtp user";
/// Tokens and keys that unlock nothing.
const HARMLESS_WORDS: &str = "bos cache continuation cursor eos foreign gpg idempotency next object \
    pad page partition primary pub public publishable row site sort sync";
/// Before `password`, these name a switch or a page.
const VERBS: &str = "allow ask change forgot has hide invalid is no require requires reset show \
    update use wrong";
/// What may follow the telling word of a name.
const SUFFIXES: &str = "base data dev live prod production staging test value";
const SCHEMES: [&str; 6] = ["Bearer ", "bearer ", "Basic ", "Token ", "token ", "ApiKey "];

/// The end of a name, and as its group the sign after it.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let word = "pass(?:word|wd|phrase)?|pwd?|psk|_pat|secret|token|key|cred(?:ential)?s?|auth(?:orization)?";
    let suffix = format!("[_-]?(?:[0-9]{{1,2}}|{})", SUFFIXES.replace(' ', "|"));
    let closing = r#"(?:\\*["']|\*\*)?\]?(?:[ \t]*:[ \t]*&?(?:str|string|String))?"#;
    let as_pair = r#"\s*(?:[0-9]+[\t→|:]\s*)?\\*"?[Vv]alue\\*"?[ \t]*[:=][ \t]*"#;
    let sign = r"[ \t]*(?::=|=>|\?=|={1,3}|:(?:\*\*)?)[ \t]*|>|,[ \t]*|[ \t]+";
    built_in(&format!(r"((?i-u:(?:{word})(?:{suffix})?)){closing}([\s,]{as_pair}|{sign})"))
});

/// What a name says of its value.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Meaning {
    Password,
    /// A `pass` is also a result, and a `pwd` a folder.
    PerhapsPassword,
    Token,
}

/// What else than a secret could stand where a value does.
#[derive(Clone, Copy, Eq, PartialEq)]
enum Place {
    /// Any expression, or any word of a sentence.
    Code,
    /// It has a line or a flag of its own, as in YAML, but so may the last member of an object.
    Setting,
    /// It is the value of an environment variable.
    Variable,
    Quoted,
    /// It follows a scheme such as `Bearer`.
    Credentials,
}

/// A name and a sign, with the text on each side.
struct Assignment<'t> {
    /// The line up to the name.
    before: &'t str,
    name: &'t str,
    sign: &'t str,
    after: &'t str,
}

/// `key` is the name that all of `text` is the value of, if it has one.
pub(super) fn find(text: &str, key: &str) -> Vec<Secret> {
    let mut secrets = Vec::new();
    if text.len() <= LONGEST_SECRET
        && let Some(meaning) = meaning_of(key)
    {
        let scheme = scheme_length(text);
        let value = text[scheme..].trim_end();
        let place = if scheme > 0 { Place::Credentials } else { Place::Quoted };
        if !value.contains('\n')
            && let Some(kind) = kind_of(meaning, value, place)
        {
            secrets.push((scheme..scheme + value.len(), kind));
        }
    }
    let mut at = 0;
    while let Some(found) = NAMED.captures_at(text, at)
        && let (Some(ending), Some(sign)) = (found.get(1), found.get(2))
    {
        at = sign.end();
        let assignment = Assignment::at(text, ending.end(), sign.range());
        if let Some(meaning) = meaning_of(assignment.name)
            && let Some((range, place)) = assignment.value()
            && let Some(kind) = kind_of(meaning, &assignment.after[range.clone()], place)
        {
            secrets.push((at + range.start..at + range.end, kind));
        }
    }
    secrets
}

impl<'t> Assignment<'t> {
    fn at(text: &'t str, name_end: usize, sign: Range<usize>) -> Self {
        let line = &text[boundary_before(text, name_end.saturating_sub(MOST_BEFORE))..name_end];
        let line = line.rsplit('\n').next().unwrap_or(line);
        let line = line.rsplit("\\n").next().unwrap_or(line);
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
        let (before, name) = line.split_at(line.trim_end_matches(is_in_name).len());
        let after = &text[sign.end..boundary_before(text, sign.end + LONGEST_SECRET)];
        Self { before, name, sign: text[sign].trim(), after }
    }

    /// Where the value is in the text after the sign, if there is one.
    fn value(&self) -> Option<(Range<usize>, Place)> {
        let unescaped = self.after.trim_start_matches('\\');
        let is_quoted = unescaped.starts_with(['"', '\'', '`']);
        let quote =
            &self.after[..if is_quoted { self.after.len() - unescaped.len() + 1 } else { 0 }];
        let is_assigned = match self.sign {
            "" => {
                self.name.starts_with("--") || (self.name.contains('_') && self.is_after_command())
            }
            ">" => self.before.ends_with('<'),
            "," => {
                is_quoted
                    && self.is_variable()
                    && self.before.ends_with(['"', '\''])
                    && self.before.contains('(')
            }
            _ => true,
        };
        if !is_assigned {
            return None;
        }
        let start = quote.len() + scheme_length(&self.after[quote.len()..]);
        let rest = &self.after[start..];
        let word = rest
            .split(|letter: char| letter.is_whitespace() || "\"'`\\".contains(letter))
            .next()?;
        let (value, place) = if start > quote.len() {
            (word.trim_end_matches([',', ';', ')', '}', '.']), Place::Credentials)
        } else if is_quoted {
            (quoted_value(rest, quote)?, Place::Quoted)
        } else if self.sign == ">" {
            (rest.split_once("</")?.0, Place::Quoted)
        } else {
            self.bare_value(word, &rest[word.len()..])
        };
        let is_next_name = self.sign == "," && !value.contains(char::is_lowercase);
        (!is_next_name && !value.contains('\n')).then_some((start..start + value.len(), place))
    }

    /// The value that `word` starts with. `rest` is the text after that word.
    fn bare_value(&self, word: &'t str, rest: &str) -> (&'t str, Place) {
        let starts_line =
            !self.before.trim_end().trim_end_matches("export").contains(char::is_alphabetic);
        let rest = rest.trim_start_matches([' ', '\t']);
        let ends_line =
            rest.is_empty() || rest.starts_with(['\n', '\r', '#']) || rest.starts_with("\\n");
        let is_alone = starts_line && ends_line && !word.ends_with([',', ';', ')', '}', ':']);
        let own =
            word.split(['&', ';', ',']).next().unwrap_or(word).trim_end_matches([')', '}', '.']);
        let is_parameter = self.before.ends_with(['?', '&', ';']) || self.name.starts_with("--");
        let is_indented = self.before.ends_with(char::is_whitespace);
        match self.sign {
            "=" | ":" if is_alone && self.is_variable() => (word, Place::Variable),
            "=" if self.is_variable() => (own, Place::Variable),
            ":" if self.is_variable()
                && self.name.contains('_')
                && !word.ends_with(',')
                && (ends_line || rest.starts_with(['"', '\'', '`'])) =>
            {
                (own, Place::Variable)
            }
            "=" if is_alone && !is_indented => (word, Place::Setting),
            "=" if is_parameter => (own, Place::Setting),
            "" if self.before.ends_with("ENV ") => (word, Place::Variable),
            sign if sign.contains("alue") && self.is_variable() => (own, Place::Variable),
            sign if is_alone && sign.ends_with(':') => (word, Place::Setting),
            _ => (own, Place::Code),
        }
    }

    fn is_variable(&self) -> bool {
        !self.name.contains(char::is_lowercase)
    }

    /// Whether a command comes before it that takes a name and a value, with only space between.
    fn is_after_command(&self) -> bool {
        ["ENV ", "set ", "setx ", "setenv "].iter().any(|command| self.before.ends_with(command))
    }
}

/// What `text` has before its closing `quote`, unless the quote that seemed to open it closed
/// another string.
fn quoted_value<'t>(text: &'t str, quote: &str) -> Option<&'t str> {
    let line = text.lines().next()?;
    let (end, _) = line.match_indices(quote).find(|(at, _)| !line[..*at].ends_with('\\'))?;
    let (value, rest) = (&line[..end], &line[end + quote.len()..]);
    let is_between_strings = value.starts_with([' ', ',', ')', ';', '+', '.', ']', '}'])
        && (value.contains(' ') || value.contains(','));
    (!is_between_strings && !rest.starts_with(char::is_alphanumeric)).then_some(value)
}

fn scheme_length(text: &str) -> usize {
    SCHEMES.iter().find(|scheme| text.starts_with(*scheme)).map_or(0, |scheme| scheme.len())
}

fn meaning_of(name: &str) -> Option<Meaning> {
    // This spares most keys of a transcript the splitting into words.
    static TELLING: LazyLock<Regex> =
        LazyLock::new(|| built_in("(?i-u)pas|pw|psk|pat|secret|token|key|cred|auth"));
    if !TELLING.is_match(name) {
        return None;
    }
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let mut words = name_words(name.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    words.retain(|word| !word.is_empty());
    words.pop_if(|word| is_in(SUFFIXES, word));
    let last = words.pop()?;
    let before = words.pop().unwrap_or_default();
    let is_variable = !name.contains(char::is_lowercase);
    if ["password", "passwd", "passphrase"].iter().any(|word| last.ends_with(word)) {
        return Some(if is_in(VERBS, &before) {
            Meaning::PerhapsPassword
        } else {
            Meaning::Password
        });
    }
    match &*last {
        "sshpass" | "dbpass" => Some(Meaning::Password),
        "pass" | "pwd" | "pw" if is_in(PASS_WORDS, &before) => Some(Meaning::Password),
        "pass" | "pwd" | "pw" if is_variable && (before.is_empty() || before == "to") => None,
        "pass" | "pwd" | "pw" => Some(Meaning::PerhapsPassword),
        _ if is_in(HARMLESS_WORDS, &before) => None,
        "key" if is_in(KEY_WORDS, &before) || (is_variable && !before.is_empty()) => {
            Some(Meaning::Token)
        }
        _ if is_in(TOKEN_WORDS, &last) => Some(Meaning::Token),
        _ => TOKEN_ENDINGS.split(' ').any(|word| last.ends_with(word)).then_some(Meaning::Token),
    }
}

/// The kind of secret that `value` is, if it is one.
fn kind_of(meaning: Meaning, value: &str, place: Place) -> Option<&'static str> {
    let may_be_code = match place {
        Place::Code => is_expression(value) || is_variable(value) || !is_mixed(value),
        Place::Setting => is_expression(value) || is_variable(value),
        Place::Variable => {
            let is_constant = is_variable(value) && !value.contains(char::is_lowercase);
            let has_stray_bracket = is_mixed(value)
                && value.contains(['(', '[', '<', '{'])
                && !value.contains([')', ']', '>', '}']);
            is_constant || (is_expression(value) && !has_stray_bracket)
        }
        Place::Quoted => false,
        Place::Credentials => is_expression(value) || is_variable(value),
    };
    if may_be_code || value.len() < 4 || is_stand_in(value) {
        return None;
    }
    let is_too_long = value.contains(' ') && value.len() > MOST_PASSPHRASE;
    let (kind, is_secret) = match (meaning, place) {
        (Meaning::Token, Place::Credentials) => (
            TOKEN,
            is_random(value) || (value.len() >= 8 && (is_mixed(value) || value.ends_with('='))),
        ),
        (Meaning::Token, _) => (TOKEN, is_random(value)),
        (Meaning::PerhapsPassword, _) => {
            (PASSWORD, value.len() >= 6 && is_mixed(value) && !value.contains(' '))
        }
        (Meaning::Password, Place::Variable) => (PASSWORD, !is_keyword(value)),
        // Between quotes, only the name of a password's field is likelier than a password.
        (Meaning::Password, Place::Quoted)
            if !value.contains(' ') && !value.to_lowercase().contains("pass") =>
        {
            (PASSWORD, !is_keyword(value))
        }
        (Meaning::Password, _) => (PASSWORD, !is_too_long && !is_about_a_password(value)),
    };
    is_secret.then_some(kind)
}
