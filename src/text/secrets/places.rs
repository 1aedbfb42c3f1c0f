//! Secrets that their place in a URL, a command, a header or a file gives away.

use std::sync::LazyLock;

use regex::Regex;

use super::assignments::{PASSWORD, TOKEN};
use super::values::{
    is_about_a_password, is_expression, is_keyword, is_mixed, is_random, is_stand_in,
};
use super::{Secret, built_in};

/// One word of a shell, with its quotes or without.
const WORD: &str = r#"(?:'([^'\n]+)'|\\*"([^"\\\n]+)\\*"|([^\s"'`\\;|)-][^\s"'`\\;|)]*))"#;
/// The flags of one command, up to that which takes its password.
const FLAGS: &str = r"(?:(?:[^\n|;&]|\\\n)*?[ \t])??";
/// Space, or the end of a line, which may be escaped or have the next line's number after it.
const GAP: &str = r"(?:\s|\\n|[0-9]+[\t→|:])+";

type Test = fn(&str) -> bool;

/// Each kind, its place, and what a value must be like there. The group that matches is the secret.
const PLACES: &[(&str, &str, Test)] = &[
    ("url_password", r#"://[^\s/:"'`\\]*:([^\s/"'`\\]+)@[A-Za-z0-9_\[]"#, is_password),
    ("url_password", r"https?://([A-Za-z0-9_-]{20,}):?@[A-Za-z0-9]", is_random),
    (
        "url_password",
        r#"curl <flags>(?:-u ?|--user[ =])(?:'[^\s:']+:([^'\n]+)'|"?[^\s:"']+:([^\s"'`\\]+))"#,
        is_password,
    ),
    (
        "signed_url",
        r"(?i-u)(?:[?&]|&amp;|\\u0026|SharedAccessSignature[ =])(?:x-(?:amz|goog|oss)-)?(?:sig|signature|security-token|hmac|key)=([\w%+/=~.-]{12,})",
        is_random,
    ),
    (PASSWORD, r"(?:mysql[a-z]*|mariadb[a-z-]*) <flags>-p<word>", is_no_other_flag),
    (
        PASSWORD,
        r"(?:sshpass|(?:docker|podman|az|oc|registry) login|mongo(?:sh|dump|restore|export|import)) <flags>-p ?<word>",
        is_given,
    ),
    (PASSWORD, r"(?:redis|valkey)-cli <flags>-a <word>", is_given),
    (PASSWORD, r"sqlcmd <flags>-P ?<word>", is_given),
    (
        PASSWORD,
        r"(?:-pass(?:in|out)? pass:|-(?:store|key)pass |--requirepass |(?m:^)requirepass )<word>",
        is_given,
    ),
    (
        PASSWORD,
        r"(?:(?i-u:identified (?:with \w+ )?by|(?:with|encrypted|login) password)|PASSWORD) '([^'\n]+)'",
        is_given,
    ),
    // A .netrc.
    (
        PASSWORD,
        r"(?:machine[ \t]+\S+|default)<gap>login[ \t]+\S+<gap>password[ \t]+<word>",
        is_given,
    ),
    (PASSWORD, r"machine[ \t]+\S+\.\S+<gap>password[ \t]+<word>", is_given),
    // A .pgpass.
    (
        PASSWORD,
        r"(?m)^[A-Za-z0-9_.*-]+:(?:[56]43[0-9]|\*):[A-Za-z0-9_*-]+:[A-Za-z0-9_.*-]+:(\S+)\r?$",
        is_given,
    ),
    (TOKEN, r"(?-u)Bearer ([\w.~+/-]{20,}=*)", is_token),
];

static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let spelled_out =
        |place: &str| place.replace("<flags>", FLAGS).replace("<word>", WORD).replace("<gap>", GAP);
    PLACES.iter().map(|(_, place, _)| built_in(&spelled_out(place))).collect()
});
static COOKIES: LazyLock<Regex> = LazyLock::new(|| {
    let header = r#"(?i-u:cookies?)\\*["']?\]?[ \t]*[:=][ \t]*\[?"#;
    let pairs = r#"\\*["']?((?:[A-Za-z0-9_.%-]+=(?:"[^\s";]+"|[^\s;"'`\\]*)(?:;[ \t]*|[ \t]*))+)"#;
    built_in(&format!("(?:{header}|--cookie[ =]|curl {FLAGS}-b ){pairs}"))
});

/// `key` is the name that all of `text` is the value of, if it has one.
pub(super) fn find(text: &str, key: &str) -> Vec<Secret> {
    let mut secrets = Vec::new();
    for (pattern, (kind, _, test)) in COMPILED.iter().zip(PLACES) {
        for captures in
            pattern.is_match(text).then(|| pattern.captures_iter(text)).into_iter().flatten()
        {
            if let Some(value) = captures.iter().skip(1).flatten().next()
                && !is_stand_in(value.as_str())
                && test(value.as_str())
            {
                secrets.push((value.range(), *kind));
            }
        }
    }
    if ["cookie", "cookies", "set-cookie"].iter().any(|name| key.eq_ignore_ascii_case(name)) {
        add_cookies(text, 0, &mut secrets);
    }
    for pairs in COOKIES.captures_iter(text).filter_map(|captures| captures.get(1)) {
        add_cookies(pairs.as_str(), pairs.start(), &mut secrets);
    }
    secrets
}

/// Adds the values of `pairs`, which are at `start`, but for attributes and short settings.
fn add_cookies(pairs: &str, mut start: usize, secrets: &mut Vec<Secret>) {
    const ATTRIBUTES: [&str; 6] = ["path", "domain", "expires", "max-age", "samesite", "priority"];
    for pair in pairs.split(';') {
        if let Some((name, written)) = pair.split_once('=') {
            let unquoted = written.trim_start_matches('"');
            let value = unquoted.split(['"', ' ', '\t']).next().unwrap_or_default();
            let name = name.trim().to_ascii_lowercase();
            let is_login = ["sess", "sid", "token", "auth"].iter().any(|word| name.contains(word));
            let is_secret =
                value.len() >= 16 || (value.len() >= 6 && (is_login || is_mixed(value)));
            if is_secret && !ATTRIBUTES.contains(&&*name) && !is_stand_in(value) {
                let at = start + pair.len() - unquoted.len();
                secrets.push((at..at + value.len(), "cookie"));
            }
        }
        start += pair.len() + 1;
    }
}

/// For a place where documentation often has a word for what goes there.
fn is_password(value: &str) -> bool {
    !is_about_a_password(value)
}

fn is_given(value: &str) -> bool {
    !is_keyword(value)
}

/// `mysql` is also a folder for `find`, and a container with a port.
fn is_no_other_flag(value: &str) -> bool {
    let is_port = value.contains(':') && !value.contains(char::is_alphabetic);
    is_given(value)
        && !is_port
        && !["ath", "erm", "rint", "rint0", "rintf", "rune"].contains(&value)
}

fn is_token(value: &str) -> bool {
    is_mixed(value) && is_random(value) && !is_expression(value)
}
