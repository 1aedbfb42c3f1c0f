//! Secrets that have a form of their own.

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::{Secret, built_in};

/// Each kind and its form. Where a form has a group, only that is secret.
const FORMS: &[(&str, &str)] = &[
    ("anthropic_key", r"sk-ant-[a-z]+\d\d-[\w-]{20,}"),
    ("openai_key", r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}"),
    ("aws_key", r"(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("github_token", r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}"),
    ("gitlab_token", r"gl(?:pat|ptt|rt|dt)-[\w.-]{20,}"),
    ("google_key", r"AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{24,}"),
    ("huggingface_token", r"hf_[A-Za-z0-9]{30,}"),
    ("slack_token", r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{16,}"),
    ("stripe_key", r"[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9]{24,}"),
    ("package_token", r"npm_[A-Za-z0-9]{36}|pypi-Ag[\w-]{40,}|dckr_pat_[\w-]{24,}"),
    ("webhook", r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{24,})"),
    (
        "vendor_key",
        r"(?:gsk_|xai-|pplx-|r8_|tvly-|nvapi-|lsv2_[ps][tk]_|do[opr]_v1_|shp(?:at|ss)_|lin_api_|sbp_)[A-Za-z0-9_-]{32,}",
    ),
    ("vendor_key", r"SG\.[\w-]{20,}\.[\w-]{40,}|dapi[0-9a-f]{32}|AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    ("jwt", r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}"),
];

struct Forms {
    any: RegexSet,
    each: Vec<Regex>,
}

pub(super) fn find(text: &str) -> Vec<Secret> {
    static COMPILED: LazyLock<Forms> = LazyLock::new(|| {
        let forms = FORMS.iter().map(|(_, form)| format!("(?-u){form}"));
        let each = forms.clone().map(|form| built_in(&form)).collect();
        Forms { any: RegexSet::new(forms).expect("each form is valid"), each }
    });
    let mut secrets = private_keys(text);
    let Forms { any, each } = &*COMPILED;
    if !any.is_match(text) {
        return secrets;
    }
    for index in any.matches(text) {
        let found = each[index].captures_iter(text).filter_map(|it| it.get(1).or(it.get(0)));
        let found = found.filter(|it| starts_a_word(text, it.start()) && !is_example(it.as_str()));
        secrets.extend(found.map(|it| (it.range(), FORMS[index].0)));
    }
    secrets
}

fn starts_a_word(text: &str, at: usize) -> bool {
    let before = &text[..at];
    let is_escape = ["\\n", "\\t", "\\r", "%20", "%3D"].iter().any(|it| before.ends_with(it));
    is_escape || !before.ends_with(|last: char| last.is_ascii_alphanumeric())
}

/// Documentation fills a key with one letter, or says what it is.
fn is_example(key: &str) -> bool {
    let tail = &key.as_bytes()[key.len().saturating_sub(12)..];
    key.ends_with("EXAMPLE") || tail.iter().all(|byte| b"xX".contains(byte))
}

/// The lines of base64 after each opening line. They may be numbered, indented or quoted, their
/// line ends may be escaped, and the closing line may have been cut off.
fn private_keys(text: &str) -> Vec<Secret> {
    static OPENING: LazyLock<Regex> =
        LazyLock::new(|| built_in("-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"));
    static DATA: LazyLock<Regex> =
        LazyLock::new(|| built_in(r"\\+[rnt]|([A-Za-z0-9+/=]+)|-----END"));
    let body = |start: usize| {
        let (mut lines, mut last) = (None::<std::ops::Range<usize>>, None);
        for piece in DATA.captures_iter(&text[start..]) {
            let (whole, end) = (piece.get(0)?, lines.as_ref().map_or(0, |it| it.end));
            match piece.get(1) {
                _ if whole.start() > end + if lines.is_some() { 60 } else { 200 } => break,
                Some(line) if line.len() >= 24 => {
                    (lines, last) =
                        (Some(lines.map_or(line.start(), |it| it.start)..line.end()), None);
                }
                Some(short) if !short.as_str().bytes().all(|it| it.is_ascii_digit()) => {
                    last = Some(short.end())
                }
                None if whole.as_str() == "-----END" => {
                    lines = lines.map(|it| it.start..last.unwrap_or(it.end));
                    break;
                }
                _ => {}
            }
        }
        lines.map(|it| (start + it.start..start + it.end, "private_key"))
    };
    OPENING.find_iter(text).filter_map(|it| body(it.end())).collect()
}
