//! What a server's refusal means. Servers echo keys and prompts in their messages, so those are
//! searched for known phrases and never repeated.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use regex::Regex;

use super::http::Http;
use super::response::Response;
use crate::llm::{ModelError, ModelErrorKind, ModelRequest};
use crate::text::overflow::is_overflow;

const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "billing_error",
    "billing_hard_limit",
    "billing_not_active",
    "credit balance is too low",
    "spend limit",
    "spend_limit",
    "specified api usage limits",
];
const WRONG_KEY: &[&str] = &["invalid_api_key", "authentication_error", "api_key_invalid"];
/// Vendors each have their own words for it, and not all of them answer 401. No match holds a
/// character that JSON escapes, so an echo of the transcript can be found there.
static ABOUT_A_WRONG_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let key = "(?:api.?key|(?:access|auth|bearer|security|api|identity|session).token|\
        (?:subscription|access|secret).key|credentials?|authori[sz]ation|authentication)"
        .replace('.', "[ _-]");
    let before = "invalid|incorrect|wrong|valid|missing|expired|revoked|malformed|bad|no";
    let after = "invalid|incorrect|wrong|not[ _]valid|missing|expired|revoked|disabled|leaked|\
        not[ _]found|required|fail";
    let alone = "unauthori[sz]ed|unauthenticated|not authenticated|authenticationerror|\
        (?:invalid|expired)_token|expiredtoken|token (?:has )?expired|unrecognizedclient|\
        login fail|令牌无效|无效的令牌|令牌已过期|身份验证失败|鉴权失败";
    let pattern = format!(
        r"\b(?:{before})[ _-]?(?:[a-z]+[ -]){{0,2}}{key}|{key}[ _]?(?:[a-z]+ ){{0,5}}(?:{after})|{alone}"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});
const UNKNOWN_MODEL: &[&str] =
    &["model_not_found", "model not found", "invalid model", "unknown model", "not a valid model"];
/// Gateways answer 403 to one prompt that they flag, as well as to a key that may do nothing.
const FLAGGED: &[&str] = &["moderation", "flagged", "content_filter", "content_policy"];

impl Response {
    /// Whether the server refused the request for having the field `name`.
    pub fn rejects_field(&self, name: &str) -> bool {
        matches!(self.status, 400 | 422) && self.says(&[name]) && !self.tells_of_overflow()
    }

    /// The error that this response stands for, if it is one.
    pub fn error(&self, http: &Http, request: &ModelRequest<'_>) -> Option<ModelError> {
        self.complaint.as_ref()?;
        let status = match self.inner_status() {
            Some(inner) if self.status < 300 => inner,
            _ => self.status.into(),
        };
        let title = match self.code(http, request) {
            Some(code) => format!("HTTP {status} ({code})"),
            None => format!("HTTP {status}"),
        };
        if let Some(advice) = self.fatal_advice(status, http, request) {
            let cause = format!("{title} from {}: {advice}", http.host);
            return Some(ModelError::new(ModelErrorKind::Fatal, cause));
        }
        if status == 413 || self.tells_of_overflow() {
            let cause = format!("{title}: the request does not fit the model's window");
            return Some(ModelError::new(ModelErrorKind::Overflow, cause));
        }
        if status < 300 && self.stated_error().is_none() {
            return Some(malformed());
        }
        let should_retry = self.header("x-should-retry").and_then(|value| value.parse().ok());
        if !should_retry.unwrap_or(matches!(status, 200..300 | 408 | 409 | 429 | 500..)) {
            return Some(ModelError::new(ModelErrorKind::Failed, title));
        }
        let error = ModelError::new(ModelErrorKind::Transient, title);
        Some(match self.retry_after() {
            Some(wait) => error.with_retry_after(wait),
            None => error,
        })
    }

    /// The HTTP status that a gateway got, and passes on inside its error.
    fn inner_status(&self) -> Option<u64> {
        let error = self.stated_error().unwrap_or(&self.body);
        let number =
            |field: &str| error[field].as_u64().or_else(|| error[field].as_str()?.parse().ok());
        let mut numbers = ["code", "status", "status_code"].into_iter().filter_map(number);
        numbers.find(|code| (400..600).contains(code))
    }

    fn fatal_advice(&self, status: u64, http: &Http, request: &ModelRequest<'_>) -> Option<String> {
        // A phrase that the transcript has too may be an echo, and must not stop the run.
        let sent = request.user.to_ascii_lowercase();
        let reports = |phrases: &[&str]| {
            phrases.iter().any(|&phrase| {
                self.codes().any(|code| code == phrase)
                    || (self.says(&[phrase]) && !sent.contains(phrase))
            })
        };
        // A rate limit may name the key too, and so may a gateway whose own services are down.
        let may_pass = matches!(status, 408 | 429 | 502..);
        let mut phrases =
            ABOUT_A_WRONG_KEY.find_iter(self.complaint.as_deref().unwrap_or_default());
        let is_about_key = !may_pass && phrases.any(|phrase| !sent.contains(phrase.as_str()));
        let key = &http.key_source;
        Some(if (300..400).contains(&status) {
            "redirects are not followed; give the final address as --base-url".to_owned()
        } else if status == 402 || reports(NO_CREDIT) {
            "the account has no credit left; add some, or name another model".to_owned()
        } else if (status == 401 || is_about_key) && http.secrets().next().is_none() {
            format!("the server wants a key; set {key}")
        } else if status == 401 || is_about_key || reports(WRONG_KEY) {
            format!("the key was refused; check {key}")
        } else if status == 403 && !self.says(FLAGGED) {
            format!("access was denied; check {key}, and that it may use this model")
        } else if matches!(status, 404 | 405) || reports(UNKNOWN_MODEL) {
            "no such model or path; check --model, --base-url and --provider".to_owned()
        } else {
            return None;
        })
    }

    fn says(&self, phrases: &[&str]) -> bool {
        self.complaint.iter().any(|text| phrases.iter().any(|phrase| text.contains(phrase)))
    }

    fn tells_of_overflow(&self) -> bool {
        self.complaint.as_deref().is_some_and(is_overflow)
    }

    fn codes(&self) -> impl Iterator<Item = &str> {
        ["code", "type"].into_iter().filter_map(|field| self.stated_error()?[field].as_str())
    }

    /// The error's code, if it is a plain identifier that comes from neither key nor transcript.
    fn code(&self, http: &Http, request: &ModelRequest<'_>) -> Option<&str> {
        self.codes().find(|&code| {
            (1..=40).contains(&code.len())
                && code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
                && http.secrets().all(|key| !key.contains(code) && !code.contains(key))
                && !request.user.contains(code)
        })
    }

    fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }

    fn retry_after(&self) -> Option<Duration> {
        let number = |name: &str, per_second: f64| {
            Duration::try_from_secs_f64(self.header(name)?.parse::<f64>().ok()? / per_second).ok()
        };
        let date = || {
            let date = jiff::fmt::rfc2822::parse(self.header("retry-after")?).ok()?;
            date.timestamp().duration_since(Timestamp::now()).try_into().ok()
        };
        number("retry-after-ms", 1e3).or_else(|| number("retry-after", 1.0)).or_else(date)
    }
}

/// For a 200 whose body is not of the wire format.
pub(super) fn malformed() -> ModelError {
    let cause = "the reply is not in the provider's format (check --base-url and --provider)";
    ModelError::new(ModelErrorKind::Transient, cause)
}

/// For a reply that ended for `reason`, in either provider's words, which is not a natural end.
pub(super) fn stopped(reason: &str, request: &ModelRequest<'_>) -> ModelError {
    let failed = |cause: &str| ModelError::new(ModelErrorKind::Failed, cause);
    match reason {
        "length" | "max_tokens" => failed(&format!(
            "the reply was cut off; raise --llm-max-output from {}, or lower --model-window",
            request.max_tokens
        )),
        "content_filter" | "refusal" => failed("the model refused"),
        "tool_calls" | "function_call" | "tool_use" => failed("the reply is a tool call"),
        "model_context_window_exceeded" => {
            ModelError::new(ModelErrorKind::Overflow, "the reply ran into the model's window")
        }
        "error" | "network_error" | "insufficient_system_resource" | "abort" => {
            ModelError::new(ModelErrorKind::Transient, "the server failed during the reply")
        }
        _ => failed("the reply did not come to its end"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(headers: &[(&'static str, &str)]) -> Option<Duration> {
        let headers =
            headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        Response::new(429, headers.collect(), b"").retry_after()
    }

    #[test]
    fn retry_after_is_milliseconds_then_seconds_then_a_date() {
        let both = [("retry-after", "3"), ("retry-after-ms", "250")];
        assert_eq!(wait(&both), Some(Duration::from_millis(250)));
        assert_eq!(wait(&both[..1]), Some(Duration::from_secs(3)));
        assert!(wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]).is_some());
        for useless in ["-1", "NaN", "1e99", "soon", "Thu, 01 Jan 2015 00:00:00 GMT"] {
            assert_eq!(wait(&[("retry-after", useless)]), None, "{useless}");
        }
    }
}
