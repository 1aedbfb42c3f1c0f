//! Short forms for the long paths of changed files. The state has each in full, so the lines of a
//! record need only tell them apart.

use rustc_hash::FxHashMap;

use crate::stage::work::Step;

/// A short form must save this many bytes.
const LEAST_SAVING: usize = 12;

/// By the last two parts of a path: the one changed file that ends so, unless there are several.
pub(super) struct ShortPaths<'s>(FxHashMap<&'s str, Option<&'s str>>);

impl<'s> ShortPaths<'s> {
    pub fn of(steps: &'s [Step]) -> Self {
        let mut files = FxHashMap::default();
        for path in steps.iter().flat_map(|step| &step.changed) {
            let only = files.entry(ending(path)).or_insert(Some(path.as_str()));
            only.take_if(|other| other != path);
        }
        Self(files)
    }

    /// The line that tells `step`. A command stays as it was typed.
    pub fn told(&self, step: &Step) -> String {
        let read = step.subject.strip_prefix("read ");
        let paths = step.changed.iter().map(String::as_str).chain(read).filter(|_| !step.is_shell);
        let is_known = |path: &&str| self.0.get(ending(path)) == Some(&Some(*path));
        let long = paths.filter(|path| path.len() >= ending(path).len() + LEAST_SAVING);
        let shorten = |told: String, path| told.replacen(path, &format!("…{}", ending(path)), 1);
        long.filter(is_known).fold(step.told(), shorten)
    }
}

fn ending(path: &str) -> &str {
    path.rmatch_indices(['/', '\\']).nth(1).map_or(path, |(at, _)| &path[at..])
}
