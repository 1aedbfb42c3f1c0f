//! The text of the block: what the folded turns did, grouped by file and by command. A
//! [`Digest`] knows what could be said; the selection decides which [`Entry`]s are.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fmt::Write;

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::index::Class;
use super::material::{Kind, Material};
use super::steps::Action;
use crate::stage::summarizer::PREFACE;
use crate::text::names::{copyable, without_line_number};
use crate::transcript::Fold;

/// A failure this near the end of the fold, which no later run of the command followed, is open.
const OPEN_WITHIN_TURNS: usize = 8;

/// Something that the digest can say.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Entry {
    /// A file, a command and how it ended, or a to-do list; by topic.
    Heading(usize),
    /// A line that a call wrote, an output showed, or the model said; by piece.
    Quote(usize),
    /// A name, by item, and the source of its last mention.
    Name { item: usize, source: usize },
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
enum Section {
    Changed,
    Read,
    Ran,
    Said,
    Names,
    Open,
}

pub(super) struct Heading {
    section: Section,
    turn: usize,
    pub text: String,
    pub items: Vec<u32>,
    pub story: f32,
    tokens: OnceCell<u32>,
}

pub(super) struct Digest<'m> {
    material: &'m Material<'m>,
    /// By topic; none for a topic with no folded step.
    pub headings: Vec<Option<Heading>>,
    pub entries: Vec<Entry>,
    /// The numbers of the first and the last folded turn.
    turns: [usize; 2],
}

impl<'m> Digest<'m> {
    pub fn new(material: &'m Material<'m>, fold: &Fold) -> Self {
        let topics = material.steps.iter().map(|step| step.topic + 1).max().unwrap_or(0);
        let folded = material.sources.iter().filter(|source| fold.removes(source.at.message));
        let turns = [folded.clone().next(), folded.clone().next_back()]
            .map(|source| source.map_or(0, |source| source.turn));
        let mut digest = Self { material, headings: Vec::new(), entries: Vec::new(), turns };
        digest.headings.resize_with(topics, || None);
        if !fold.turns.is_empty() {
            digest.find_headings(fold);
            digest.find_quotes_and_names(fold);
        }
        digest
    }

    /// The topic whose heading a quote must stand under.
    pub fn topic_of(&self, source: usize) -> Option<usize> {
        self.material.sources[source].step.map(|step| self.material.steps[step].topic)
    }

    /// What `entry` adds to the text, less any heading that it needs.
    pub fn tokens(&self, entry: Entry) -> usize {
        let Material { pieces, index, counter, .. } = self.material;
        let count = |text: &str| counter.count(text) as u32;
        let (own, lead) = match entry {
            Entry::Heading(topic) => match &self.headings[topic] {
                Some(heading) => (heading.tokens.get_or_init(|| count(&heading.text)), 1),
                None => return 0,
            },
            Entry::Name { item, .. } => {
                (index.items[item].listed_tokens.get_or_init(|| count(self.spelled(item))), 1)
            }
            Entry::Quote(piece) => (
                pieces[piece].quoted_tokens.get_or_init(|| count(self.quoted(piece))),
                if self.topic_of(pieces[piece].source).is_some() { 1 } else { 5 },
            ),
        };
        *own as usize + lead
    }

    /// What is quoted of a piece.
    fn quoted(&self, piece: usize) -> &'m str {
        let piece = &self.material.pieces[piece];
        match self.material.sources[piece.source].kind {
            Kind::Output => without_line_number(piece.text).trim(),
            Kind::Call => piece.text.trim().trim_start_matches('+').trim_start(),
            _ => piece.text.trim(),
        }
    }

    /// A name with the marks before it, without which an absolute path would read as relative.
    fn spelled(&self, item: usize) -> &'m str {
        let name = &self.material.index.items[item];
        let piece = self.material.pieces[name.last_piece].text;
        let Some(at) = memmem::find(piece.as_bytes(), name.text.as_bytes()) else {
            return name.text;
        };
        let start = piece[..at].trim_end_matches(['/', '.', '~', '@']).len();
        let opens_word = !piece[..start].ends_with(|it: char| it.is_alphanumeric() || it == '<');
        if opens_word && at - start <= 3 { &piece[start..at + name.text.len()] } else { name.text }
    }

    fn is_written(&self, piece: usize) -> bool {
        let Material { sources, pieces, steps, .. } = self.material;
        let source = &sources[pieces[piece].source];
        let offset = pieces[piece].text.as_ptr().addr() - source.text.as_ptr().addr();
        source.step.is_some_and(|step| steps[step].written.contains(&offset))
    }

    fn find_headings(&mut self, fold: &Fold) {
        let Material { sources, steps, index, .. } = self.material;
        let is_folded =
            |source: usize| sources[source].is_in_scope && fold.removes(sources[source].at.message);
        let last_turn = steps
            .iter()
            .rfind(|step| is_folded(step.source))
            .map_or(0, |step| sources[step.source].turn);
        let mut has_later_step = vec![false; self.headings.len()];
        for step in steps.iter().rev() {
            let is_latest = !std::mem::replace(&mut has_later_step[step.topic], true);
            let source = &sources[step.source];
            let is_open =
                is_latest && step.has_failed && source.turn + OPEN_WITHIN_TURNS >= last_turn;
            let known = self.headings[step.topic].as_ref().map(|heading| heading.section);
            let (section, story) = match step.action {
                _ if !is_folded(step.source) => continue,
                Action::Changed if known != Some(Section::Changed) => {
                    (Section::Changed, 0.6 + source.recency)
                }
                _ if known.is_some() => continue,
                Action::Planned if is_latest && !step.subject.is_empty() => (Section::Open, 4.0),
                Action::Planned => continue,
                Action::Ran if is_open => (Section::Open, 1.0),
                Action::Ran => {
                    (Section::Ran, source.recency * if step.has_failed { 0.6 } else { 0.4 })
                }
                Action::Read | Action::Changed => (Section::Read, 0.05 + 0.3 * source.recency),
            };
            let (turn, subject) = (source.turn, &step.subject);
            let text = match step.action {
                Action::Changed | Action::Read => format!("- {subject} (turn {turn})"),
                Action::Planned => format!("- turn {turn}, to do: {subject}"),
                Action::Ran if step.outcome.is_empty() => format!("- turn {turn}: {subject}"),
                Action::Ran => format!("- turn {turn}: {subject} → {}", step.outcome),
            };
            let mut items = index.look_up(subject.trim_matches('`'));
            items.extend(index.look_up(&step.outcome));
            let lines = source.pieces.clone().filter_map(|piece| index.line_of(piece));
            let shown = lines.filter(|&line| text.contains(index.items[line].text));
            items.extend(shown.map(|line| line as u32));
            self.headings[step.topic] =
                Some(Heading { section, turn, text, items, story, tokens: OnceCell::new() });
            if known.is_none() {
                self.entries.push(Entry::Heading(step.topic));
            }
        }
    }

    /// From the newest, so that each line and name is told of where it was last seen.
    fn find_quotes_and_names(&mut self, fold: &Fold) {
        let Material { sources, pieces, steps, index, .. } = self.material;
        let mut is_offered = vec![false; index.items.len()];
        let mut outdated: FxHashSet<&str> = FxHashSet::default();
        for (number, source) in sources.iter().enumerate().rev() {
            let step = source.step.map(|step| &steps[step]);
            let replaced =
                step.filter(|_| source.kind == Kind::Call).map_or("", |step| &step.replaced);
            let heading = step.and_then(|step| self.headings[step.topic].as_ref());
            if source.is_in_scope && fold.removes(source.at.message) {
                for piece in source.pieces.clone().filter(|&piece| pieces[piece].currency > 0.0) {
                    let line = index.line_of(piece);
                    let text = line.map(|line| index.items[line].text);
                    let is_removal = source.kind == Kind::Call
                        && text.is_some_and(|line| {
                            is_taken_out(source.text, replaced, line, pieces[piece].text)
                        });
                    outdated.extend(text.filter(|_| is_removal));
                    let is_current =
                        text.is_none_or(|line| outdated.is_empty() || !outdated.contains(line));
                    let is_new = line.map_or(pieces[piece].story > 0.0, |line| !is_offered[line]);
                    let has_place = match heading {
                        Some(it) => {
                            source.kind != Kind::Call || !it.text.contains(self.quoted(piece))
                        }
                        None => source.is_response && pieces[piece].story > 0.0,
                    };
                    if is_current && is_new && has_place {
                        self.entries.push(Entry::Quote(piece));
                        line.into_iter().for_each(|line| is_offered[line] = true);
                    }
                    index.for_each_kept(index.mentions(piece), |item| {
                        if index.items[item].class == Class::Name
                            && !std::mem::replace(&mut is_offered[item], true)
                        {
                            self.entries.push(Entry::Name { item, source: number });
                        }
                    });
                }
            } else if !replaced.is_empty() {
                outdated.extend(
                    replaced
                        .lines()
                        .filter_map(copyable)
                        .filter(|line| is_taken_out(source.text, replaced, line, "")),
                );
            }
        }
    }

    /// The text for `entries`, in which each quote's heading is included.
    pub fn render(&self, entries: impl Iterator<Item = Entry>, has_preface: bool) -> String {
        let Material { sources, pieces, index, .. } = self.material;
        let mut entries: Vec<Entry> = entries.collect();
        entries.sort_unstable();
        let mut paragraphs: BTreeMap<(Section, usize, usize), Paragraph<'_>> = BTreeMap::new();
        let key_of = |topic: usize| {
            self.headings[topic].as_ref().map(|heading| (heading.section, heading.turn, topic))
        };
        for entry in entries {
            match entry {
                Entry::Heading(topic) => {
                    let opening = self.headings[topic]
                        .as_ref()
                        .map(|heading| Paragraph::new(heading.text.clone()));
                    paragraphs.extend(key_of(topic).zip(opening));
                }
                Entry::Quote(piece) => {
                    let source = &sources[pieces[piece].source];
                    let key = self.topic_of(pieces[piece].source).and_then(key_of).unwrap_or((
                        Section::Said,
                        source.turn,
                        0,
                    ));
                    let paragraph = paragraphs
                        .entry(key)
                        .or_insert_with(|| Paragraph::new(format!("- turn {}:", source.turn)));
                    let is_next =
                        paragraph.last_piece.replace(piece).is_none_or(|last| last + 1 == piece);
                    let lead = match source.kind {
                        Kind::Call if self.is_written(piece) => "\n + ",
                        Kind::Call => "\n $ ",
                        Kind::Output => "\n > ",
                        _ if is_next => " ",
                        _ => " … ",
                    };
                    paragraph.text.extend([lead, self.quoted(piece)]);
                }
                Entry::Name { item, source } => {
                    let under_heading = self
                        .topic_of(source)
                        .and_then(key_of)
                        .filter(|key| paragraphs.contains_key(key));
                    // Ten turns share a line, since a line for each would cost more than its names.
                    let from = sources[source].turn / 10 * 10;
                    let [first, last] =
                        [from, from + 9].map(|turn| turn.clamp(self.turns[0], self.turns[1]));
                    let label = || Paragraph::new(format!("- turns {first}-{last}:"));
                    let paragraph = paragraphs
                        .entry(under_heading.unwrap_or((Section::Names, from, 0)))
                        .or_insert_with(label);
                    // A name may have been picked before the heading or the quote that has it.
                    if !paragraph.text.contains(index.items[item].text) {
                        paragraph.names.push(self.spelled(item));
                    }
                }
            }
        }

        let mut text =
            String::from(if has_preface && !paragraphs.is_empty() { PREFACE } else { "" });
        let mut current = None;
        for ((section, ..), paragraph) in paragraphs {
            if current.replace(section) != Some(section) {
                let _ = writeln!(text, "{}", section.title());
            }
            let lead = match section {
                _ if paragraph.names.is_empty() => "",
                Section::Names => " ",
                _ => "\n names: ",
            };
            let _ = writeln!(text, "{}{lead}{}", paragraph.text, paragraph.names.join(" "));
        }
        text
    }
}

/// Whether an edit removes `line`: it is in the old text alone, or marked so in a patch.
fn is_taken_out(call: &str, replaced: &str, line: &str, as_written: &str) -> bool {
    let count = |text: &str| memmem::find_iter(text.as_bytes(), line).count();
    match replaced {
        "" => as_written.starts_with('-') && call.starts_with("*** Begin Patch"),
        _ => {
            replaced.len() < 20_000
                && call.len() < 60_000
                && replaced.contains(line)
                && count(call) == count(replaced)
        }
    }
}

struct Paragraph<'m> {
    text: String,
    names: Vec<&'m str>,
    last_piece: Option<usize>,
}

impl Paragraph<'_> {
    fn new(text: String) -> Self {
        Self { text, names: Vec::new(), last_piece: None }
    }
}

impl Section {
    fn title(self) -> &'static str {
        match self {
            Self::Changed => "Files changed (excerpts: + written, $ command, > tool output):",
            Self::Read => "Files read (excerpts: $ command, > tool output):",
            Self::Ran => "Calls made (excerpts: $ input, → and > tool output):",
            Self::Said => "The assistant said:",
            Self::Names => "Other names seen:",
            Self::Open => "Still open at the end of these turns (→ tool output):",
        }
    }
}
