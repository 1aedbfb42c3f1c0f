//! Putting the records that were added to one file after those of another.

use rustc_hash::FxHashSet;

use crate::format::Span;
use crate::format::json::{self, Json, Object};

/// The keys of a record's id and of its parent's, in the sessions whose records form a tree.
const LINKS: [(&str, &str); 2] = [("uuid", "parentUuid"), ("id", "parentId")];

/// `records` and then `added`. An added record whose parent is in neither is given the last of
/// `records` as its parent, and one whose ordinal would not rise is given the next. All other bytes stay as they are.
pub(crate) fn continued(records: &[u8], added: &[u8]) -> Vec<u8> {
    let mut known = FxHashSet::default();
    let mut leaf = None;
    for (id, _, is_main) in lines(records).filter_map(links) {
        known.insert(id.0);
        if is_main {
            leaf = Some(id.0);
        }
    }
    known.extend(lines(added).filter_map(links).map(|(id, ..)| id.0));

    let mut whole = records.to_vec();
    if !records.ends_with(b"\n") && !added.starts_with(b"\n") && !added.starts_with(b"\r\n") {
        whole.push(b'\n');
    }
    let mut last_ordinal = lines(records).filter_map(ordinal).map(|(_, own)| own).max();
    for line in lines(added) {
        let parent = links(line).and_then(|(_, parent, _)| parent);
        let lost = parent.filter(|parent| !known.contains(parent.0)).zip(leaf);
        let relinked = lost.map(|(parent, leaf)| (parent, leaf.to_owned()));
        let renumbered = ordinal(line).and_then(|(json, own)| {
            let next = own.max(last_ordinal.map_or(0, |last| last.saturating_add(1)));
            last_ordinal = Some(next);
            (next != own).then(|| (json, next.to_string()))
        });
        match relinked.or(renumbered) {
            Some((old, new)) => whole.extend(Span::of(old.0, line).replaced(line, &new)),
            None => whole.extend_from_slice(line),
        }
    }
    whole
}

/// The ordinal of a record of Codex, as JSON and as a number.
fn ordinal(line: &[u8]) -> Option<(Json<'_>, usize)> {
    let fields: Object<'_> = json::parse(line).ok()?;
    fields.get("ordinal").zip(fields.number("ordinal"))
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

/// A record's id, its parent's, and whether it is on the main branch and not a sub-agent's.
fn links(line: &[u8]) -> Option<(Json<'_>, Option<Json<'_>>, bool)> {
    let fields: Object<'_> = json::parse(line).ok()?;
    let is_main = fields.get("isSidechain").is_none_or(|flag| flag.0 != "true");
    LINKS.iter().find_map(|(id, parent)| Some((fields.get(id)?, fields.get(parent), is_main)))
}

#[cfg(test)]
mod tests {
    use super::continued;

    #[test]
    fn ordinals_go_on_rising() {
        let records = |ordinals: &[usize]| -> String {
            ordinals.iter().map(|ordinal| format!("{{\"ordinal\":{ordinal}}}\n")).collect()
        };
        let whole = continued(records(&[0, 7]).as_bytes(), records(&[6, 7, 12]).as_bytes());
        assert_eq!(whole, records(&[0, 7, 8, 9, 12]).as_bytes());
    }
}
