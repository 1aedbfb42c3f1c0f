//! Making the records that an agent adds to its session fit a copy that has been compacted.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::Grammar;
use super::shared::{Editor, Log, Tree, id_json};
use crate::format::json::Json;
use crate::format::{Format, registry};

/// A session, and a compacted copy of all of it.
pub(crate) struct CompactedCopy<'s> {
    pub session: &'s [u8],
    pub copy: &'s [u8],
    /// How much smaller the copy is, by the agent's own count.
    pub tokens_saved: usize,
}

#[derive(Default)]
struct Index<'a> {
    tree: Tree<'a>,
    is_sent: Vec<bool>,
    is_full: bool,
    last_ordinal: Option<usize>,
}

impl CompactedCopy<'_> {
    /// The records of `new` as they go after the copy. None if they build on turns that the copy
    /// no longer has. What is no session gets them as they are.
    pub fn rebase_records(&self, new: &[u8]) -> Option<Vec<u8>> {
        let Some(agent) = registry::of_file(self.copy).and_then(Format::agent) else {
            return Some(new.to_vec());
        };
        let grammar = &agent.grammar;
        let copy = Index::of(self.copy, grammar);
        // Seldom needed, and perhaps hundreds of megabytes.
        let session = LazyCell::new(|| Index::of(self.session, grammar));
        let (log, _) = Log::read(new, |_, _| {});
        let mut added = FxHashSet::default();
        let mut astray = FxHashSet::default();
        let mut fits = true;
        let mut last_ordinal = copy.last_ordinal;
        let mut was_full = None;
        let mut rebased = Vec::new();
        let written = log.rewrite(&mut rebased, |entry, out| {
            let mut editor = Editor::new(log.json(entry));
            let fields = editor.fields.clone();
            fits &= !(grammar.cuts_history)(&fields);

            let is_there = |id: &str| added.contains(id) || copy.tree.find(id).is_some();
            let parent = grammar.links.first().and_then(|key| fields.raw(key));
            let mut is_astray = parent.is_some_and(|parent| astray.contains(parent));
            for key in grammar.links {
                let Some(missing) = fields.raw(key).filter(|id| !is_there(id)) else { continue };
                let Some((stand_in, skips_turns)) = session.stand_in(missing, &copy) else {
                    continue;
                };
                editor.set(key, id_json(stand_in));
                is_astray |= skips_turns && Some(missing) == parent;
            }
            fits &= !(is_astray && (grammar.is_sent)(&fields));
            added.extend(fields.raw(grammar.id));
            if is_astray {
                astray.extend(fields.raw(grammar.id));
            }

            // An overflow is reported again until the next response, and has been dealt with.
            if let Some(is_full) = (grammar.is_full)(&fields) {
                let before = was_full.replace(is_full);
                if is_full && before.unwrap_or_else(|| session.is_full) && !copy.is_full {
                    return Ok(false);
                }
            }
            if let Some((usage, total)) = (grammar.usage)(&fields) {
                scale(usage, total.saturating_sub(self.tokens_saved), total, &mut editor);
            }
            if let Some(own) = fields.number("ordinal") {
                let next = own.max(last_ordinal.map_or(0, |last| last.saturating_add(1)));
                last_ordinal = Some(next);
                editor.set("ordinal", next.to_string());
            }
            editor.write(out).map(|()| true)
        });
        (written.is_ok() && fits).then_some(rebased)
    }
}

impl<'a> Index<'a> {
    fn of(bytes: &'a [u8], grammar: &Grammar) -> Self {
        let mut index = Self::default();
        Log::read(bytes, |_, fields| {
            let parent = grammar.links.first().and_then(|key| fields.raw(key));
            index.tree.push(fields.raw(grammar.id), parent);
            index.is_sent.push((grammar.is_sent)(fields));
            index.is_full = (grammar.is_full)(fields).unwrap_or(index.is_full);
            index.last_ordinal = index.last_ordinal.max(fields.number("ordinal"));
        });
        index
    }

    /// The nearest record above `id` that `copy` has, and whether any message lies between.
    fn stand_in(&self, id: &str, copy: &Index<'_>) -> Option<(Option<&'a str>, bool)> {
        let mut skips_turns = false;
        for entry in self.tree.ancestry(self.tree.find(id)?) {
            if let Some(id) = self.tree.id(entry).filter(|id| copy.tree.find(id).is_some()) {
                return Some((Some(id), skips_turns));
            }
            skips_turns |= self.is_sent[entry];
        }
        Some((None, skips_turns))
    }
}

/// Makes the counts in `usage`, which add up to `total`, add up to about `wanted`.
fn scale<'a>(usage: Json<'a>, wanted: usize, total: usize, editor: &mut Editor<'a>) {
    if wanted >= total {
        return;
    }
    for (_, count) in usage.fields().members() {
        if let Ok(old) = count.0.parse::<u64>() {
            let new = u128::from(old) * wanted as u128 / total as u128;
            editor.replace(Some(count), &new.to_string());
        }
    }
}
