//! Records that name their parents: finding a branch, and mending links where records go.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::log::Log;

/// An id as the file spells it, or none for a null link.
pub(crate) type Id<'a> = Option<Cow<'a, str>>;

#[derive(Default)]
pub(crate) struct Tree<'a> {
    /// The id of each entry, and of its parent.
    links: Vec<[Option<&'a str>; 2]>,
    /// Of two records with one id, the last counts.
    by_id: FxHashMap<&'a str, usize>,
}

/// One record of the live branch.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub entry: usize,
    /// It hangs off the branch, and belongs with the step on the branch before it.
    pub is_aside: bool,
}

/// The links of a copy, where they differ from the original's.
#[derive(Default)]
pub(crate) struct Relinks<'a> {
    parents: FxHashMap<usize, Id<'a>>,
    /// The parents of new records, by the entry that each stands before.
    inserted: FxHashMap<usize, Id<'a>>,
    /// For each entry that goes, the nearest record above it that stays.
    stand_ins: FxHashMap<usize, Id<'a>>,
}

impl<'a> Tree<'a> {
    /// Adds the next entry.
    pub fn push(&mut self, id: Option<&'a str>, parent: Option<&'a str>) {
        self.by_id.extend(id.map(|id| (id, self.links.len())));
        self.links.push([id, parent.filter(|parent| !parent.is_empty())]);
    }

    pub fn id(&self, entry: usize) -> Option<&'a str> {
        self.links.get(entry)?[0]
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// Whether `entry` is the record that its id stands for.
    pub fn has(&self, entry: usize) -> bool {
        self.id(entry).and_then(|id| self.find(id)) == Some(entry)
    }

    /// The record that counts for the id of `entry`. An earlier one with that id goes when it does.
    pub fn counted(&self, entry: usize) -> usize {
        self.id(entry).and_then(|id| self.find(id)).unwrap_or(entry)
    }

    pub fn parent(&self, entry: usize) -> Option<usize> {
        self.find(self.parent_id(entry)?)
    }

    /// `entry` and the entries above it, up to a root, a missing parent or a repeat.
    pub fn ancestry(&self, entry: usize) -> impl Iterator<Item = usize> {
        let mut seen = FxHashSet::default();
        std::iter::successors(Some(entry), |&entry| self.parent(entry))
            .take_while(move |&entry| seen.insert(entry))
    }

    /// The warning about a branch that starts at `top`, unless that is a true root.
    pub fn damage_at(&self, top: usize, log: &Log<'_>) -> Option<String> {
        self.parent_id(top)?;
        let fault = match self.parent(top) {
            Some(_) => "closes a cycle of parent links",
            None => "names a parent that is not in the file",
        };
        Some(format!(
            "line {} {fault}; the live context starts there, and all other records are kept",
            log.line(top)
        ))
    }

    /// The links that make `branch` one line again. `inserted` gives the id of any new record
    /// before an entry.
    pub fn relink(
        &self,
        branch: &[Step],
        removes: impl Fn(usize) -> bool,
        inserted: impl Fn(usize) -> Option<String>,
    ) -> Relinks<'a> {
        let mut relinks = Relinks::default();
        let top = branch.first().map(|step| step.entry);
        let dangling = top.filter(|&top| self.parent(top).is_none());
        let mut previous: Id<'a> = dangling.and_then(|top| self.parent_id(top)).map(Cow::Borrowed);
        let mut is_last_on_branch_removed = false;
        for &Step { entry, is_aside } in branch {
            if let Some(id) = inserted(entry) {
                relinks.inserted.insert(entry, previous.replace(Cow::Owned(id)));
            }
            if !is_aside {
                is_last_on_branch_removed = removes(entry);
            }
            if removes(entry) {
                relinks.stand_ins.insert(entry, previous.clone());
            } else if !is_aside || is_last_on_branch_removed {
                let parent = std::mem::replace(&mut previous, self.id(entry).map(Cow::Borrowed));
                if parent.as_deref() != self.parent_id(entry) {
                    relinks.parents.insert(entry, parent);
                }
            }
        }
        for entry in (0..self.links.len()).filter(|&entry| removes(entry)) {
            let is_open = |above: &usize| removes(*above) && !relinks.stand_ins.contains_key(above);
            let open: Vec<usize> = self.ancestry(entry).take_while(is_open).collect();
            let above = open.last().and_then(|&top| self.parent(top));
            let stand_in = above.and_then(|above| match removes(above) {
                true => relinks.stand_ins.get(&above).cloned().flatten(),
                false => self.id(above).map(Cow::Borrowed),
            });
            relinks.stand_ins.extend(open.into_iter().map(|entry| (entry, stand_in.clone())));
        }
        relinks
    }

    fn parent_id(&self, entry: usize) -> Option<&'a str> {
        self.links.get(entry)?[1]
    }
}

impl<'a> Relinks<'a> {
    /// The new parent of `entry`, if it has one.
    pub fn parent(&self, tree: &Tree<'_>, entry: usize) -> Option<&Id<'a>> {
        self.parents.get(&entry).or_else(|| self.stand_ins.get(&tree.parent(entry)?))
    }

    /// The parent of the new record before `entry`.
    pub fn parent_of_inserted(&self, entry: usize) -> Option<&str> {
        self.inserted.get(&entry)?.as_deref()
    }

    /// What a link to `id` must name instead, if that record goes.
    pub fn stand_in(&self, tree: &Tree<'_>, id: &str) -> Option<&str> {
        self.stand_ins.get(&tree.find(id)?)?.as_deref()
    }
}
