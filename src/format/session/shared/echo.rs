//! Agents keep a second copy of each tool output for their own display. It has a shape of its
//! own for every tool, so it keeps that shape and loses the text that the output lost.

use super::editor::DEEPEST;
use crate::format::json::{ElementEdit, Json, Splices};
use crate::text::escapes;

/// A value of up to this many bytes is a name, a path or a status, and stays.
const SHORT: usize = 256;
/// The most strings that a long list of them keeps.
const MOST_LISTED: usize = 50;
/// Keys whose values say what was run, and are no copy of what came back.
const INPUT_KEYS: [&str; 6] = ["command", "parsed_cmd", "invocation", "arguments", "prompt", "cwd"];
const MARKER: &str = "[removed by tcompact]";

/// The texts of a tool output that was shortened.
pub(crate) struct Shortened<'t> {
    pub old: String,
    pub new: &'t str,
}

impl Shortened<'_> {
    pub fn shrink(&self, copy: Option<Json<'_>>, splices: &mut Splices<'_>) {
        let mut pending: Vec<_> = copy.into_iter().map(|copy| (copy, 0)).collect();
        while let Some((value, depth)) = pending.pop() {
            if value.0.len() <= SHORT || depth > DEEPEST {
                continue;
            }
            let elements = value.elements();
            if let Some(text) = value.string() {
                if let Some(shorter) = self.shorter(&text) {
                    splices.replace(value.0, escapes::quote(shorter));
                }
            } else if elements.iter().all(|element| element.is_string()) && value.is_array() {
                self.shrink_list(&elements, splices);
            } else {
                let fields = value.fields();
                let members = fields.members().filter(|(key, _)| !INPUT_KEYS.contains(key));
                let inner = members.map(|(_, member)| member).chain(elements);
                pending.extend(inner.map(|inner| (inner, depth + 1)));
            }
        }
    }

    /// The new output, less what the agent wrapped around `text` in the old one, or a marker.
    fn shorter(&self, text: &str) -> Option<&str> {
        if self.new.contains(text) {
            return None;
        }
        let unwrapped = self
            .old
            .split_once(text)
            .and_then(|(opening, closing)| self.new.strip_prefix(opening)?.strip_suffix(closing));
        Some(unwrapped.filter(|new| new.len() < text.len()).unwrap_or(MARKER))
    }

    fn shrink_list(&self, strings: &[Json<'_>], splices: &mut Splices<'_>) {
        let is_shown = |string: &&Json<'_>| string.string().is_some_and(|s| self.new.contains(&*s));
        let kept = strings.iter().take(MOST_LISTED).take_while(is_shown).count();
        let edit = |index| ElementEdit { inserted_before: None, is_removed: index >= kept };
        splices.edit_array(strings, (0..strings.len()).map(edit));
    }
}
