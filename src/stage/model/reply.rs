//! Telling a model's answer from the things that models send in place of one.

use super::reasoning;
use crate::text::calls;

/// How a reply opens that declines. A longer reply that opens so goes on to answer.
const REFUSALS: &[&str] = &[
    "i'm sorry",
    "i am sorry",
    "sorry,",
    "i apologize",
    "i can't",
    "i cannot",
    "i won't",
    "i will not",
    "i'm unable",
    "i am unable",
    "i'm not able",
    "as an ai",
    "lo siento",
    "no puedo",
    "desculpe",
    "sinto muito",
    "não posso",
    "désolé",
    "je suis désolé",
    "je ne peux pas",
    "es tut mir leid",
    "tut mir leid",
    "ich kann nicht",
    "mi dispiace",
    "non posso",
    "извините",
    "я не могу",
    "抱歉",
    "很抱歉",
    "对不起",
    "我无法",
    "我不能",
    "申し訳",
    "죄송",
];
const LONGEST_REFUSAL: usize = 400;

/// How chat templates and harnesses start a call.
const CALL_OPENINGS: [&str; 11] = [
    "<tool_call",
    "<function",
    "<invoke",
    "<execute_",
    "[TOOL_CALLS]",
    "<|tool",
    "<｜tool",
    "<|python_tag|>",
    "<|channel|>",
    "```tool_",
    "Action:",
];

/// The answer in `reply`, or why there is none. The reason never quotes the reply.
pub(super) fn answer(reply: &str) -> Result<String, &'static str> {
    let answer = reasoning::removed_from(reply);
    if answer.is_empty() {
        Err("the reply is blank")
    } else if is_refusal(&answer) {
        Err("the model refused")
    } else if is_call(&answer) {
        Err("the reply is a tool call")
    } else {
        Ok(answer)
    }
}

/// Whether `answer` is the word that the prompts give for having nothing to say.
pub(super) fn is_none(answer: &str) -> bool {
    answer.trim_matches(|character: char| !character.is_alphanumeric()).eq_ignore_ascii_case("none")
}

fn is_refusal(answer: &str) -> bool {
    answer.len() <= LONGEST_REFUSAL && {
        let answer = answer.to_lowercase().replace('’', "'");
        REFUSALS.iter().any(|opening| answer.starts_with(opening))
    }
}

fn is_call(answer: &str) -> bool {
    let bare = answer.trim_start_matches("```json").trim_start_matches(['[', ' ', '\n']);
    let has_key = |key: &str| bare.contains(&format!("\"{key}\":"));
    let is_json_call = bare.starts_with('{')
        && (has_key("tool_calls")
            || (has_key("name") && ["arguments", "parameters", "input"].into_iter().any(has_key)));
    let is_command = ["```bash\n", "```sh\n"].iter().any(|fence| answer.starts_with(fence));
    is_json_call
        || (is_command && answer.ends_with("```"))
        || calls::has_tagged_call(answer)
        || CALL_OPENINGS.iter().any(|opening| answer.starts_with(opening))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_are_known_in_each_notation() {
        for call in [
            "Let me look.\n<function=bash>ls</function>",
            "[TOOL_CALLS]bash{}",
            "```json\n[{\"name\": \"bash\", \"arguments\": {}}]\n```",
            "```bash\nls -la\n```",
        ] {
            assert_eq!(answer(call), Err("the reply is a tool call"), "{call}");
        }
    }

    #[test]
    fn a_refusal_is_known_in_the_users_language() {
        for refusal in ["Lo siento, no puedo ayudar.", "Извините, не могу.", "抱歉，我无法回答。"]
        {
            assert_eq!(answer(refusal), Err("the model refused"), "{refusal}");
        }
    }

    #[test]
    fn a_summary_may_tell_of_calls_and_refusals() {
        for summary in ["The user said \"I can't log in\".", "It ran:\n```bash\nls\n```"] {
            assert_eq!(answer(summary).as_deref(), Ok(summary));
        }
    }

    #[test]
    fn reasoning_is_no_part_of_the_answer() {
        assert_eq!(answer("<think>Hm.</think>\nDone.").as_deref(), Ok("Done."));
        assert_eq!(answer("<think>Hm, and"), Err("the reply is blank"));
    }
}
