//! Secrets that have a form of their own.

use std::sync::LazyLock;

use regex::{Regex, RegexSet, RegexSetBuilder};

use super::{Secret, built_in, colours};

/// A look-alike after this much base64 is a part of that.
const LEAST_RUN: usize = 100;

/// Each kind and its form. Where a form has a group, only that is secret. One that starts
/// with no fixed letters needs `\b`, or the search would follow it from every letter of base64.
const FORMS: &[(&str, &str)] = &[
    ("anthropic_key", r"sk-ant-[a-z]+\d\d-[\w-]{20,}"),
    ("openai_key", r"sk-(?:proj|svcacct|admin|None|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{32,}"),
    ("aws_key", r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b"),
    ("aws_key", r"(?:ABSK|bedrock-api-key-|IQoJb3JpZ2lu|FwoGZXIvYXdz)[A-Za-z0-9+/%]{100,}=*"),
    ("azure_key", r"\b[\w~.]{3}\dQ~[\w~.-]{31,34}|\b[A-Za-z0-9]{52}JQQJ99[A-Za-z0-9]{26,}=*"),
    ("github_token", r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}"),
    ("gitlab_token", r"gl(?:pat|ptt|rt|dt|cbt|ft|ffct|imt|agent|oas|soat)-[\w.-]{19,}[\w-]"),
    ("gitlab_token", r"GR1348941[\w-]{20,}"),
    ("google_key", r"AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{24,}|1//0[\w-]{40,}"),
    ("huggingface_token", r"(?:hf|api_org)_[A-Za-z0-9]{30,}"),
    ("slack_token", r"(?:xox[abceoprs]|xapp)-\d[A-Za-z0-9-]{16,}|xoxd-[A-Za-z0-9%+/]{40,}"),
    ("stripe_key", r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{24,}=*"),
    ("package_token", r"npm_[A-Za-z0-9]{36}|pypi-Ag[\w-]{40,}|dckr_[po]at_[\w-]{24,}"),
    ("package_token", r"(?:rubygems_|CLOJARS_|AKCp|cmVmdGtu)[A-Za-z0-9]{48,}"),
    ("webhook", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/-]{24,})"),
    ("webhook", r"(?:discord(?:app)?\.com/api/webhooks|office\.com/webhookb2)/([\w/@-]{24,})"),
    // Models and the tools around them.
    ("vendor_key", r"(?:gsk_|xai-|pplx-|r8_|tvly-|nvapi-|csk-|pcsk_|jina_|wandb_v1_)[\w-]{32,}"),
    ("vendor_key", r"(?:lsv2_[ps][tk]_|sk-lf-|tgp_v1_)[\w-]{32,}"),
    // Hosting, databases and vaults.
    ("vendor_key", r"(?:do[opr]_v1_|sbp_|HRKU-|fo1_|nfp_|pul-|pnu_|tskey-|sha256~)[\w-]{32,}"),
    ("vendor_key", r"(?:hv[sbr]\.|sb_secret_|pscale_(?:tkn|pw|oauth)_)[\w-]{24,}"),
    (
        "vendor_key",
        r"(?:fm[12][ar]?_|ops_eyJ)[\w+/-]{100,}=*|\b[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}",
    ),
    ("vendor_key", r"dp\.(?:pt|st|sa|ct)\.[\w.-]{40,}|dapi[0-9a-f]{32}|LTAI[A-Za-z0-9]{20}\b"),
    ("vendor_key", r"AGE-SECRET-KEY-1[A-Z0-9]{50,}|A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"),
    // Monitoring and work.
    ("vendor_key", r"(?:glc_|glsa_|sntry[su]_|eyJrIjoi|ATATT3)[\w+/=-]{32,}|dt0c01\.[\w.]{80,}"),
    ("vendor_key", r"(?:lin_api_|ntn_|PMAK-|figd_|sq[upa]_|sgp_)[\w-]{40,}|NR(?:AK|II)-[\w-]{27,}"),
    ("vendor_key", r"\bpat[A-Za-z0-9]{14}\.[0-9a-f]{64}"),
    // Mail, chat and shops.
    ("vendor_key", r"SG\.[\w-]{20,}\.[\w-]{40,}|xkeysib-[\w-]{64,}|\b[0-9a-f]{32}-us\d\d?\b"),
    ("vendor_key", r"SK[0-9a-f]{32}\b|shp(?:at|ss|ca|pa)_[\w-]{32,}|sq0(?:atp|csp)-[\w-]{22,}"),
    ("bot_token", r"\b(?:bot)?\d{8,10}:AA[\w-]{33}|\b[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27,}"),
    ("jwt", r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16,}"),
    // A PEM key that is base64 once more, as in a kubeconfig: with no type, RSA, EC and OpenSSH.
    (
        "private_key",
        r"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJ|FQyBQUklW|PUEVOU1NI)[A-Za-z0-9+/]{60,}=*",
    ),
    (
        "private_key",
        r"Private-Lines: \d+\s+((?:[A-Za-z0-9+/=]+\r?\n)*[A-Za-z0-9+/=]+)\s+Private-MAC",
    ),
];

struct Forms {
    any: RegexSet,
    each: Vec<Regex>,
}

pub(super) fn find(text: &str) -> Vec<Secret> {
    static COMPILED: LazyLock<Forms> = LazyLock::new(|| {
        let forms = FORMS.iter().map(|(_, form)| format!("(?-u){form}"));
        let each = forms.clone().map(|form| built_in(&form)).collect();
        // With less room for its states, the search falls back to one that is many times slower.
        let any = RegexSetBuilder::new(forms).dfa_size_limit(16 << 20).build();
        Forms { any: any.expect("each form is valid"), each }
    });
    let mut secrets = private_keys(text);
    let Forms { any, each } = &*COMPILED;
    if !any.is_match(text) {
        return secrets;
    }
    for index in any.matches(text) {
        for captures in each[index].captures_iter(text) {
            if let Some(found) = captures.get(1).or(captures.get(0))
                && starts_a_word(&text[..found.start()])
                && !is_example(found.as_str())
            {
                secrets.push((found.range(), FORMS[index].0));
            }
        }
    }
    secrets
}

fn starts_a_word(before: &str) -> bool {
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    if before.bytes().rev().take(LEAST_RUN).take_while(is_base64).count() == LEAST_RUN {
        return false;
    }
    match before.as_bytes() {
        [.., b'\\', b'n' | b't' | b'r']
        | [.., b'%', _, _]
        | [.., b'\\', b'x', _, _]
        | [.., b'\\', b'u', _, _, _, _] => true,
        [.., last] if last.is_ascii_alphanumeric() => colours::ends_with_code(before),
        _ => true,
    }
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
        LazyLock::new(|| built_in("---- ?BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-----?"));
    static DATA: LazyLock<Regex> =
        LazyLock::new(|| built_in(r"\\+[rnt]|([A-Za-z0-9+/=]+)|-----END"));
    let body = |start: usize| {
        let mut lines = None::<std::ops::Range<usize>>;
        let mut last = None;
        for piece in DATA.captures_iter(&text[start..]) {
            let whole = piece.get(0)?;
            let end = lines.as_ref().map_or(0, |lines| lines.end);
            match piece.get(1) {
                _ if whole.start() > end + if lines.is_some() { 60 } else { 200 } => break,
                Some(line) if line.len() >= 24 => {
                    lines = Some(lines.map_or(line.start(), |lines| lines.start)..line.end());
                    last = None;
                }
                Some(short) if !short.as_str().bytes().all(|byte| byte.is_ascii_digit()) => {
                    last = Some(short.end())
                }
                None if whole.as_str() == "-----END" => {
                    lines = lines.map(|lines| lines.start..last.unwrap_or(lines.end));
                    break;
                }
                _ => {}
            }
        }
        lines.map(|lines| (start + lines.start..start + lines.end, "private_key"))
    };
    OPENING.find_iter(text).filter_map(|opening| body(opening.end())).collect()
}
