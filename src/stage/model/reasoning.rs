//! Taking a model's reasoning out of its reply. A server that does not know the model's template
//! leaves it in the text, and so do command-line programs.

use std::ops::Range;

/// What stands before reasoning and after it. Where the template has written the first, the reply
/// has only the second.
const MARKS: [(&str, &str); 19] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<longcat_think>", "</longcat_think>"),
    // Mistral, Kimi, Cohere, OpenThoughts and Gemma.
    ("[think]", "[/think]"),
    ("◁think▷", "◁/think▷"),
    ("<|start_thinking|>", "<|end_thinking|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    // gpt-oss, with its special tokens and without them.
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("assistantanalysis", "assistantfinal"),
    // Granite and Apriel.
    ("here is my thought process:", "here is my response:"),
    ("here are my reasoning steps:", "[begin final response]"),
    // `ollama run`, `llama-cli` and Open WebUI.
    ("thinking...\n", "...done thinking."),
    ("[start thinking]", "[end thinking]"),
    ("<details type=\"reasoning\"", "</details>"),
];

/// A reply with more is from a model that is stuck in a loop.
const MOST_THOUGHTS: usize = 64;

/// What some models put around the answer that follows their reasoning.
const ANSWER_OPENINGS: [&str; 5] =
    ["<answer>", "<response>", "<|START_RESPONSE|>", "<|begin_of_solution|>", "<|START_TEXT|>"];
const ANSWER_ENDINGS: [&str; 8] = [
    "<|end|>",
    "<|return|>",
    "</answer>",
    "</response>",
    "<|END_RESPONSE|>",
    "<|end_of_solution|>",
    "<|END_TEXT|>",
    "[END FINAL RESPONSE]",
];

/// `reply` without its reasoning. Reasoning that never ends takes the rest with it.
pub(super) fn removed_from(reply: &str) -> String {
    let mut text = reply.trim().replace("\r\n", "\n");
    let mut thoughts = 0;
    for (opening, closing) in MARKS {
        while let Some(reasoning) = find(&text.to_ascii_lowercase(), opening, closing) {
            thoughts += 1;
            if thoughts > MOST_THOUGHTS {
                return String::new();
            }
            text.replace_range(reasoning, "");
            text = text.trim().to_owned();
        }
    }
    let mut answer = text.as_str();
    for opening in ANSWER_OPENINGS {
        answer = answer.strip_prefix(opening).unwrap_or(answer);
    }
    for ending in ANSWER_ENDINGS {
        answer = answer.strip_suffix(ending).unwrap_or(answer).trim();
    }
    answer.to_owned()
}

/// The first reasoning in `text` that has these marks, with them.
fn find(text: &str, opening: &str, closing: &str) -> Option<Range<usize>> {
    let closings = || text.match_indices(closing).map(|(at, _)| at..at + closing.len());
    let is_mark = |mark: &Range<usize>| !is_mention(&text[..mark.start], &text[mark.end..]);
    // Before any opening, a closing ends what the template began. HTML has the last one too.
    let first_opening = text.find(opening).unwrap_or(text.len());
    if let Some(mark) = closings().find(is_mark)
        && mark.end <= first_opening
        && closing != "</details>"
    {
        return Some(0..mark.end);
    }
    let starts_line = |&at: &usize| at == 0 || text[..at].ends_with('\n');
    let start = text.match_indices(opening).map(|(at, _)| at).find(starts_line)?;
    let later = || closings().filter(|mark| mark.start > start);
    let mark = later().find(is_mark).or_else(|| later().next());
    Some(start..mark.map_or(text.len(), |mark| mark.end))
}

/// Whether a mark between `before` and `after` is quoted, or is a word in a sentence.
fn is_mention(before: &str, after: &str) -> bool {
    let is_quoted = before.ends_with(['`', '"', '\'']) && after.starts_with(['`', '"', '\'', '\\']);
    is_quoted || (before.ends_with([' ', '(']) && after.starts_with([' ', '.', ',', ';', ':', ')']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasoning_goes_however_it_is_marked() {
        for reply in [
            "<think>Hm.</think>Done.",
            "<think> Hm. </think> Done.",
            "<think>I end with `</think>`. Hm.</think>\nDone.",
            "<think>Hm.</think>\n<think>Hm.</think>\nDone.",
            "Done.\n<thinking>Hm.</thinking>",
            "Hm.\n</think>\n\nDone.",
            "Hm.</think>\n<think>Hm.</think>Done.",
            "<THOUGHT>Hm.</THOUGHT>Done.",
            "<reasoning>Hm.</reasoning>Done.",
            "<seed:think>Hm.</seed:think>Done.",
            "[THINK]Hm.[/THINK]Done.",
            "◁think▷Hm.◁/think▷Done.",
            "<think>\nHm.\n</think>\n<answer>\nDone.\n</answer>",
            "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>Done.<|END_RESPONSE|>",
            "<|channel>thought\nHm.<channel|>Done.",
            "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Done.<|return|>",
            "analysisHm.assistantfinalDone.",
            "Here is my thought process:\nHm.\nHere is my response:\nDone.",
            "Thinking...\nHm.\n...done thinking.\n\nDone.\n\n",
            "Thinking...\r\nHm.\r\n...done thinking.\r\n\r\nDone.",
            "[Start thinking]\nHm.\n[End thinking]\n\nDone.",
            "<details type=\"reasoning\" done=\"true\">\n> Hm.\n</details>\nDone.",
        ] {
            assert_eq!(removed_from(reply), "Done.", "{reply}");
        }
    }

    #[test]
    fn reasoning_that_never_ends_leaves_no_answer() {
        for reply in ["<think>Hm, and", "Thinking...\nHm, and", "<|channel|>analysis<|message|>Hm"]
        {
            assert_eq!(removed_from(reply), "", "{reply}");
        }
    }

    #[test]
    fn a_model_that_is_stuck_leaves_no_answer() {
        assert_eq!(removed_from(&("Hm.</think>".repeat(5_000) + "Hm.")), "");
    }

    #[test]
    fn a_summary_may_tell_of_the_marks() {
        for summary in [
            "The parser drops `<think>` and `</think>`.",
            "A lone </think> broke the parser, as did a lone </thought>.",
            "It printed <think>a</think> twice.",
            "{\"goal\": \"Strip \\\"</think>\\\" from replies\"}",
            "The page has <details>x</details> now.",
            "The spinner says Thinking...\nIt should stop.",
        ] {
            assert_eq!(removed_from(summary), summary);
        }
    }
}
