//! The compactions that a transcript has been through, newest first. Two originals can have the
//! same output, when they differ only in what was cut, and then nothing is guessed.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::PoisonError;

use super::entry::{Entry, Name};
use super::index::SameOutput;
use super::{Archive, Subject};
use crate::fs::BatchError;

/// The entries that may stand for one compaction, each with its name.
type Candidates = Vec<(String, Entry)>;

/// One compaction. It has several entries if it was run for several destinations.
pub(super) struct Step {
    pub entry: Entry,
    candidates: Candidates,
}

impl Archive {
    /// The names of the entries that may be those of the latest compaction of `subject`.
    pub(super) fn latest_of(&self, subject: &Subject<'_>, chosen: &[String]) -> Vec<String> {
        let found = self.index.leading_to(subject);
        let [first, _, ..] = found else { return self.index.names(found) };
        let key = (*first, found.len(), subject.path.map(Path::to_owned), chosen.to_vec());
        let mut known = self.index.same_outputs.lock().unwrap_or_else(PoisonError::into_inner);
        let sort_out = || self.sort_out(self.index.names(found), subject.path, chosen);
        let SameOutput { by_line, distinct, unreadable } =
            known.entry(key).or_insert_with(sort_out);
        [by_line.get(&subject.line).unwrap_or(distinct).as_slice(), unreadable].concat()
    }

    fn sort_out(
        &self,
        mut names: Vec<String>,
        path: Option<&Path>,
        chosen: &[String],
    ) -> SameOutput {
        narrow(&mut names, |name| is_chosen(name, chosen));
        let mut sorted = SameOutput::default();
        let mut entries = Vec::new();
        for name in names {
            match self.entry(&name) {
                Ok(Entry { original, file, parents, output, .. }) => {
                    entries.push((name, output.line, (output.path, original, file, parents.len())));
                }
                Err(_) => sorted.unreadable.push(name),
            }
        }
        narrow(&mut entries, |(.., (written_to, ..))| written_to.as_deref().map(Path::new) == path);
        let mut seen = BTreeSet::new();
        for (name, line, origin) in entries {
            if seen.insert(origin) {
                sorted.distinct.push(name.clone());
            }
            sorted.by_line.entry(line).or_default().push(name);
        }
        sorted
    }

    /// The names of the entries with this `id`.
    pub(super) fn named(&self, id: &str) -> Result<Vec<String>, BatchError> {
        Some(self.index.with_id(id)).filter(|names| !names.is_empty()).ok_or(self.no_entry(id))
    }

    /// The step that `names` stand for, and then those before it. An error is the last item.
    pub(super) fn lineage(
        &self,
        mut names: Vec<String>,
        chosen: &[String],
    ) -> impl Iterator<Item = Result<Step, BatchError>> {
        // An entry's name is a hash of its parents' names, so there can be no cycle.
        std::iter::from_fn(move || {
            narrow(&mut names, |name| is_chosen(name, chosen));
            let step = self.step(std::mem::take(&mut names)).transpose()?;
            names.extend(step.iter().flat_map(|step| step.entry.parents.clone()));
            Some(step)
        })
    }

    fn step(&self, names: Vec<String>) -> Result<Option<Step>, BatchError> {
        let load = |name: String| self.entry(&name).map(|entry| (name, entry));
        let candidates: Candidates = names.into_iter().map(load).collect::<Result<_, _>>()?;
        let entries = candidates.iter().map(|(_, entry)| entry);
        let Some(entry) = entries.max_by_key(|entry| entry.parents.len()).cloned() else {
            return Ok(None);
        };
        let step = Step { entry, candidates };
        step.agreed(|entry| &entry.original)?;
        Ok(Some(step))
    }
}

impl Step {
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.candidates.iter().map(|(_, entry)| entry)
    }

    /// A field that all the entries have the same, or an error that lists them.
    pub fn agreed<T: PartialEq>(&self, field: fn(&Entry) -> &T) -> Result<&T, BatchError> {
        if self.entries().all(|entry| field(entry) == field(&self.entry)) {
            return Ok(field(&self.entry));
        }
        let describe = |(name, entry): &(String, Entry)| {
            let label = Name::parse(name).map_or(name.as_str(), |name| name.label);
            let path = entry.output.path.as_deref().unwrap_or("stdout");
            format!("\n  {label}  input_hash {}, to {path}:{}", entry.original, entry.output.line)
        };
        let listed: String = self.candidates.iter().map(describe).collect();
        Err(BatchError(format!("different originals match; choose one with --id:{listed}")))
    }
}

fn is_chosen(name: &str, chosen: &[String]) -> bool {
    chosen.iter().any(|id| name.starts_with(id.as_str()))
}

/// Keeps those of `found` that `fit`, if any does.
fn narrow<T>(found: &mut Vec<T>, fits: impl Fn(&T) -> bool) {
    if found.iter().any(&fits) {
        found.retain(fits);
    }
}
