//! The compactions that a transcript has been through, newest first. Two originals can have the
//! same output, when they differ only in what was cut, and then nothing is guessed.

use std::path::Path;

use super::entry::{Entry, Name};
use super::{Archive, ArchiveError, Subject};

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
        let mut names = self.index.leading_to(subject);
        narrow(&mut names, |name| is_chosen(name, chosen));
        if names.len() > 1 {
            // One that cannot be read stays in, and is reported by whoever needs it.
            let was_written = |name: &String, line: Option<usize>| {
                self.entry(name).map_or(true, |Entry { output, .. }| {
                    let is_here = output.path.as_deref().map(Path::new) == subject.path;
                    line.map_or(is_here, |line| line == output.line)
                })
            };
            narrow(&mut names, |name| was_written(name, None));
            narrow(&mut names, |name| was_written(name, Some(subject.line)));
        }
        names
    }

    /// The names of the entries with this `id`.
    pub(super) fn named(&self, id: &str) -> Result<Vec<String>, ArchiveError> {
        Some(self.index.with_id(id)).filter(|names| !names.is_empty()).ok_or(self.no_entry(id))
    }

    /// The step that `names` stand for, and then those before it. An error is the last item.
    pub(super) fn lineage(
        &self,
        mut names: Vec<String>,
        chosen: &[String],
    ) -> impl Iterator<Item = Result<Step, ArchiveError>> {
        // An entry's name is a hash of its parents' names, so there can be no cycle.
        std::iter::from_fn(move || {
            narrow(&mut names, |name| is_chosen(name, chosen));
            let step = self.step(std::mem::take(&mut names)).transpose()?;
            names.extend(step.iter().flat_map(|step| step.entry.parents.clone()));
            Some(step)
        })
    }

    fn step(&self, names: Vec<String>) -> Result<Option<Step>, ArchiveError> {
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
    pub fn agreed<T: PartialEq>(&self, field: fn(&Entry) -> &T) -> Result<&T, ArchiveError> {
        if self.entries().all(|entry| field(entry) == field(&self.entry)) {
            return Ok(field(&self.entry));
        }
        let describe = |(name, entry): &(String, Entry)| {
            let label = Name::parse(name).map_or(name.as_str(), |name| name.label);
            let path = entry.output.path.as_deref().unwrap_or("stdout");
            format!("\n  {label}  input_hash {}, to {path}:{}", entry.original, entry.output.line)
        };
        let listed: String = self.candidates.iter().map(describe).collect();
        Err(ArchiveError(format!("different originals match; choose one with --id:{listed}")))
    }
}

fn is_chosen(name: &str, chosen: &[String]) -> bool {
    chosen.iter().any(|id| name.starts_with(id.as_str()))
}

/// Keeps the names that `fit`, if any does.
fn narrow(names: &mut Vec<String>, fits: impl Fn(&String) -> bool) {
    let fitting: Vec<String> = names.iter().filter(|name| fits(name)).cloned().collect();
    if !fitting.is_empty() {
        *names = fitting;
    }
}
