//! Putting the records that were added to one file after those of another.

use std::borrow::Cow;

use rustc_hash::FxHashSet;

use super::json::{self, Json, Object};

/// The keys of a record's id and of its parent's, in the sessions whose records form a tree.
const LINKS: [(&str, &str); 2] = [("uuid", "parentUuid"), ("id", "parentId")];

/// `records` and then `added`. An added record whose parent is in neither is given the last of
/// `records` as its parent; all other bytes stay as they are.
pub(crate) fn continued(records: &[u8], added: &[u8]) -> Vec<u8> {
    let mut known = FxHashSet::default();
    let mut leaf = None;
    for (id, _, is_main) in lines(records).filter_map(links) {
        known.insert(id.0);
        leaf = if is_main { Some(id.0) } else { leaf };
    }
    known.extend(lines(added).filter_map(links).map(|(id, ..)| id.0));

    let mut whole = records.to_vec();
    if !records.ends_with(b"\n") && !added.starts_with(b"\n") && !added.starts_with(b"\r\n") {
        whole.push(b'\n');
    }
    for line in lines(added) {
        let parent = links(line).and_then(|(_, parent, _)| parent);
        let lost = parent.filter(|parent| !known.contains(parent.0)).zip(leaf);
        whole.extend_from_slice(&lost.map_or(Cow::Borrowed(line), |(parent, leaf)| {
            let start = parent.0.as_ptr().addr() - line.as_ptr().addr();
            [&line[..start], leaf.as_bytes(), &line[start + parent.0.len()..]].concat().into()
        }));
    }
    whole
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
