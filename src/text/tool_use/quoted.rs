//! The text that a call must have read somewhere: the old text of an edit, and the context and the
//! removed lines of a patch.

use super::arguments::Argument;
use crate::text::name_words;

/// Each passage that `arguments` quote, as its lines without the space around them.
pub(crate) fn passages(arguments: &[Argument]) -> Vec<Vec<&str>> {
    let is_edit = arguments
        .iter()
        .any(|argument| has_word(&argument.key, &["replace", "replacement", "new"]));
    let mut passages = Vec::new();
    for Argument { key, value } in arguments {
        if has_word(key, &["old"]) || (is_edit && has_word(key, &["search", "find", "original"])) {
            passages.push(value.lines().collect());
        } else if value.contains("<<<<<<< SEARCH") {
            let blocks = value.split("<<<<<<< SEARCH").skip(1);
            passages.extend(blocks.map(|block| {
                block.lines().take_while(|line| !line.starts_with("=======")).collect()
            }));
        } else if value.contains("*** Update File:") || value.contains("\n@@ -") {
            passages.extend(hunks(value));
        }
    }
    let trimmed = |lines: Vec<_>| Vec::from_iter(lines.into_iter().map(str::trim));
    passages
        .into_iter()
        .map(trimmed)
        .filter(|lines| lines.iter().any(|line| !line.is_empty()))
        .collect()
}

fn has_word(key: &str, words: &[&str]) -> bool {
    let own = name_words(key);
    let is_text = !own.last().is_some_and(|last| ["path", "name", "id", "line"].contains(&&**last));
    is_text && own.first().is_some_and(|first| words.contains(&&**first))
}

fn hunks(patch: &str) -> Vec<Vec<&str>> {
    let mut hunks = Vec::<Vec<&str>>::new();
    let mut is_open = false;
    for line in patch.lines() {
        if line.starts_with("@@") || line.starts_with("*** Update File:") {
            is_open = true;
            hunks.push(Vec::new());
        } else if line.starts_with("--- ")
            || !(line.is_empty() || line.starts_with([' ', '-', '+']))
        {
            is_open &= line.starts_with("*** Move") || line.starts_with('\\');
        } else if let Some(hunk) = hunks.last_mut().filter(|_| is_open && !line.starts_with('+')) {
            hunk.push(line.get(1..).unwrap_or_default());
        }
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::arguments::of;

    #[test]
    fn each_way_to_edit_quotes_only_what_was_there() {
        let patch = "*** Begin Patch\n*** Add File: n\n+x\n*** Update File: f\n@@\n a\n-b\n+c\n*** End Patch";
        for call in [
            r#"{"edits": [{"oldText": "  a\nb", "newText": "c"}], "old_path": "f"}"#,
            r#"{"search": "a\nb", "replace": "c"}"#,
            "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n--- a/g\n",
            patch,
        ] {
            assert_eq!(passages(&of(call)), [["a", "b"]], "{call}");
        }
        assert!(passages(&of(r#"{"search": "a"}"#)).is_empty());
    }
}
