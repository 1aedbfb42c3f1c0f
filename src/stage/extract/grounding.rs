//! For training: the names that kept calls take from earlier text which would go. A call with a
//! name that nothing introduced teaches a model to make names up.

use rustc_hash::FxHashMap;

use super::material::Material;
use super::sources::{Place, Voice};
use crate::text::names::names;
use crate::text::quoted;
use crate::transcript::grounding::{name_finder, readable};
use crate::transcript::{Fold, PartKind, Transcript};

#[derive(Default)]
struct Name {
    text: String,
    /// The first message whose call uses it.
    used_at: usize,
    /// It is a line that an edit quotes, and no list can stand in for its place in a file.
    is_line: bool,
    is_in_original: bool,
    is_introduced: bool,
}

#[derive(Default)]
pub(super) struct NeededNames {
    names: Vec<Name>,
    /// By passage: the names that it would introduce in time.
    in_passages: FxHashMap<usize, Vec<usize>>,
    /// The message that the record stands at.
    record_at: usize,
}

impl NeededNames {
    pub fn of(
        transcript: &Transcript<'_>,
        material: &Material<'_>,
        places: &[Place],
        fold: &Fold,
        record_at: usize,
    ) -> Self {
        let mut first_uses: FxHashMap<String, (usize, bool)> = FxHashMap::default();
        let parts = || transcript.parts(0..transcript.messages().len());
        for (at, _) in
            parts().filter(|(at, part)| part.kind() == PartKind::Call && !fold.removes(at.message))
        {
            let arguments = transcript.arguments(at);
            let used = arguments.iter().flat_map(|argument| names(&argument.value));
            let used = used.map(|name| (name, false));
            let lines =
                quoted::passages(&arguments).into_iter().flatten().filter(|line| line.len() >= 16);
            for (text, is_line) in used.chain(lines.map(|line| (line, true))) {
                first_uses.entry(text.to_owned()).or_insert((at.message, is_line));
            }
        }
        let name = |(text, (used_at, is_line))| Name { text, used_at, is_line, ..Name::default() };
        let mut needed = Self {
            names: first_uses.into_iter().map(name).collect(),
            record_at,
            ..Self::default()
        };
        needed.names.sort_unstable_by(|left, right| {
            (left.used_at, &left.text).cmp(&(right.used_at, &right.text))
        });
        let Some(finder) = name_finder(needed.names.iter().map(|name| &name.text)) else {
            return needed;
        };
        let found_in = |text: &str| -> Vec<usize> {
            let mut found: Vec<usize> =
                finder.find_overlapping_iter(text).map(|hit| hit.pattern().as_usize()).collect();
            found.sort_unstable();
            found.dedup();
            found
        };

        let thinned =
            material.sources.iter().zip(places).filter(|(_, place)| **place == Place::Thinned);
        let thinned: rustc_hash::FxHashSet<_> = thinned.map(|(source, _)| source.at).collect();
        let outside = transcript.system.iter().flat_map(|system| system.parts()).map(readable);
        for text in outside.chain(transcript.tools.iter().map(|tools| tools.get())) {
            found_in(&text).into_iter().for_each(|name| needed.names[name].is_introduced = true);
        }
        for (at, _) in parts() {
            for name in found_in(&transcript.readable(at)) {
                let name = &mut needed.names[name];
                name.is_in_original |= at.message < name.used_at;
                name.is_introduced |= at.message < name.used_at
                    && !fold.removes(at.message)
                    && !thinned.contains(&at);
            }
        }
        for (index, passage) in material.passages.iter().enumerate() {
            let source = material.source_of(index);
            let position = match places[passage.source] {
                Place::Thinned => source.at.message,
                Place::Recorded | Place::Quoted if source.voice != Voice::Harness => record_at,
                _ => continue,
            };
            let mut found = found_in(material.text(index));
            found.retain(|&name| position < needed.names[name].used_at && needed.is_open(name));
            if !found.is_empty() {
                needed.in_passages.insert(index, found);
            }
            if places[passage.source] == Place::Quoted {
                needed.introduce(index);
            }
        }
        needed
    }

    /// How many names `passage` would introduce. A quoted line counts for less than one.
    pub fn count_in(&self, passage: usize) -> f32 {
        let own = self.in_passages.get(&passage).into_iter().flatten();
        let own = own.filter(|&&name| self.is_open(name));
        own.map(|&name| if self.names[name].is_line { 0.2 } else { 1.0 }).sum()
    }

    pub fn introduce(&mut self, passage: usize) {
        for &name in self.in_passages.get(&passage).into_iter().flatten() {
            self.names[name].is_introduced = true;
        }
    }

    /// The names that nothing introduces yet, and that a list in the record could.
    pub fn to_list(&self) -> impl Iterator<Item = &str> {
        let open = self.names.iter().enumerate().filter(|(index, _)| self.is_open(*index));
        open.filter(|(_, name)| !name.is_line && self.record_at < name.used_at)
            .map(|(_, name)| &*name.text)
    }

    fn is_open(&self, name: usize) -> bool {
        self.names[name].is_in_original && !self.names[name].is_introduced
    }
}
