//! Tells a provider's context-overflow error from its other errors.

use std::sync::LazyLock;

use regex::Regex;

const WORDINGS: [&str; 15] = [
    r"(prompt|input) (is )?too long",
    r"context[_ ](length|window|size|limit)",
    r"max(imum)? (allowed )?(prompt|input|model) length",
    r"(input|prompt) token count.{0,40}exceeds",
    r"max_prompt_tokens_exceeded",
    r"exceeds the maximum number of tokens",
    r"exceeded model token limit",
    r"range of input length should be",
    r"prompt exceeds max",
    r"total message size.{0,20}exceeds",
    r"decoded body exceeds",
    r"reduce the length",
    r"(request|payload|entity)[_ ]too[_ ]large",
    r"^ *(error:? *)?413\b",
    r"(status|code|http|error)\W{1,3}413\b",
];

static OVERFLOW: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let wordings = WORDINGS.join("|").replace('.', "[ -~]").replace(r"\W", "[ -/:-@]");
    Regex::new(&format!("(?i-u:{wordings})")).ok()
});

pub(crate) fn is_overflow(error: &str) -> bool {
    OVERFLOW.as_ref().is_some_and(|wordings| wordings.is_match(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_providers_wording_is_known() {
        let errors = [
            "Prompt is too long",
            r#"400: {"code":"context_length_exceeded"}"#,
            "The input token count (1200000) exceeds the maximum",
            "prompt token count of 140000 exceeds the limit of 128000",
            "InvalidParameter: Range of input length should be [1, 129024]",
            "stopped: model_context_window_exceeded",
            r#"{"code":"1261","message":"Prompt exceeds max length"}"#,
            "Your request exceeded model token limit: 262144",
            "total message size 2300000 exceeds limit 2097152",
            "413 status code (no body)",
            "API Error: 413",
        ];
        assert_eq!(errors.iter().find(|error| !is_overflow(error)), None);
    }

    #[test]
    fn limits_on_rate_and_output_are_not_overflows() {
        assert!(!is_overflow("429: Too many tokens per minute; rate limit reached"));
        assert!(!is_overflow("The response exceeded the 32000 output token maximum"));
        assert!(!is_overflow("500: try again in 413 ms"));
    }
}
