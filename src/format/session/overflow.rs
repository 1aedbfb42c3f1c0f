//! Tells a provider's context-overflow error from its other errors.

use std::sync::LazyLock;

use regex::Regex;

static OVERFLOW: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let wordings = [
        r"(prompt|input) (is )?too long",
        r"context[_ ](length|window|size|limit)",
        r"max(imum)? (allowed )?(prompt|input) length",
        r"input token count.{0,40}exceeds",
        r"exceeded model token limit",
        r"reduce the length of the messages",
        r"request_too_large",
    ];
    Regex::new(&format!("(?i-u:{})", wordings.join("|").replace('.', "[ -~]"))).ok()
});

pub(super) fn is_overflow(error: &str) -> bool {
    OVERFLOW.as_ref().is_some_and(|wordings| wordings.is_match(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_on_rate_and_output_are_not_overflows() {
        assert!(is_overflow("Prompt is too long"));
        assert!(is_overflow(r#"400: {"code":"context_length_exceeded"}"#));
        assert!(is_overflow("The input token count (1200000) exceeds the maximum"));
        assert!(!is_overflow("429: Too many tokens per minute; rate limit reached"));
        assert!(!is_overflow("The response exceeded the 32000 output token maximum"));
    }
}
