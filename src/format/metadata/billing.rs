//! The usage that a provider reported for one response, in each vendor's and agent's spelling.

use crate::format::json::Object;
use crate::transcript::Bill;

/// The bill in a `usage` object, if it has one.
pub(crate) fn bill_in(usage: &Object<'_>, model: Option<&str>) -> Option<Bill> {
    // Anthropic, Bedrock, pi and OpenCode count what is cached beside the input, and the others in it.
    let cache = usage.object("cache");
    let read_beside = usage
        .sum(&["cache_read_input_tokens", "cacheReadInputTokens", "cacheRead"])
        .saturating_add(cache.sum(&["read"]));
    let written_beside = usage
        .sum(&["cache_creation_input_tokens", "cacheWriteInputTokens", "cacheWrite"])
        .saturating_add(cache.sum(&["write"]));
    let input = match usage.number("prompt_tokens").or(usage.number("promptTokenCount")) {
        // LiteLLM gives Anthropic's keys too, but with this one as their sum.
        Some(whole) => whole,
        None => first_number(usage, &["input_tokens", "inputTokens", "input"])
            .saturating_add(read_beside)
            .saturating_add(written_beside),
    };
    let details = usage
        .first_of(&["prompt_tokens_details", "input_tokens_details", "input_token_details"])
        .map(|details| details.fields())
        .unwrap_or_default();
    let read_within = first_number(
        usage,
        &["cached_input_tokens", "cachedContentTokenCount", "cached", "cache_read_tokens"],
    )
    .max(first_number(&details, &["cached_tokens", "cache_read"]));

    let output_keys =
        ["output_tokens", "completion_tokens", "outputTokens", "candidatesTokenCount", "output"];
    // Gemini counts reasoning beside the output.
    let output = first_number(usage, &output_keys)
        .saturating_add(usage.sum(&["thoughtsTokenCount", "thoughts"]));
    if input == 0 {
        return None;
    }
    Some(Bill {
        model: model.map(str::to_owned),
        input,
        cached: read_beside.max(read_within).min(input),
        output,
        has_hour_cache: usage.object("cache_creation").sum(&["ephemeral_1h_input_tokens"]) > 0
            || usage.sum(&["cache_write_1h_tokens"]) > 0,
    })
}

fn first_number(fields: &Object<'_>, keys: &[&str]) -> usize {
    keys.iter().find_map(|key| fields.number(key)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::json::Json;

    #[test]
    fn one_bill_in_each_spelling() {
        let spellings = [
            r#"{"input_tokens":10,"cache_read_input_tokens":70,"cache_creation_input_tokens":20,"output_tokens":5}"#,
            r#"{"prompt_tokens":100,"prompt_tokens_details":{"cached_tokens":70},"completion_tokens":5}"#,
            r#"{"prompt_tokens":100,"cache_read_input_tokens":70,"completion_tokens":5}"#,
            r#"{"input_tokens":100,"input_tokens_details":{"cached_tokens":70},"output_tokens":5}"#,
            r#"{"input_tokens":100,"input_token_details":{"cache_read":70},"output_tokens":5}"#,
            r#"{"input_tokens":100,"cached_input_tokens":70,"output_tokens":5}"#,
            r#"{"input_tokens":100,"cache_read_tokens":70,"cache_write_tokens":20,"output_tokens":5}"#,
            r#"{"inputTokens":30,"cacheReadInputTokens":70,"outputTokens":5}"#,
            r#"{"input":10,"cacheRead":70,"cacheWrite":20,"output":5}"#,
            r#"{"input":10,"cache":{"read":70,"write":20},"output":5}"#,
            r#"{"input":100,"cached":70,"output":2,"thoughts":3}"#,
            r#"{"promptTokenCount":100,"cachedContentTokenCount":70,"candidatesTokenCount":5}"#,
        ];
        for usage in spellings {
            let bill = bill_in(&Json(usage).fields(), None).unwrap();
            assert_eq!([bill.input, bill.cached, bill.output], [100, 70, 5], "{usage}");
        }
        assert!(bill_in(&Json(r#"{"input_tokens":0}"#).fields(), None).is_none());
    }
}
