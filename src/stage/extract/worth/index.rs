//! The names and lines of a transcript, and the chance that a later call uses each. It grows with
//! how recently the item was mentioned, and above all with whether the model has typed it before.

use super::super::material::Material;
use super::super::passages::{Passage, Voice};
use super::items::{Class, Evidence, Index, Item};
use super::weights::{Feature, Features, Setting};
use crate::stage::work::Action;
use crate::text::names::{copyable, is_name, runs, trimmed, without_line_number};
use crate::transcript::grounding::name_finder;

/// Keeps the logarithm of no mention finite.
const NO_MENTION: f32 = 0.03;
/// A mention counts for less in a passage with many more names than this, or many more lines.
const FEW: [f32; 2] = [10.0, 20.0];
/// No more names than this are looked for inside another.
const MOST_INNER: usize = 16;

impl<'m> Index<'m> {
    /// `recencies` has one for each passage.
    pub(super) fn new(material: &Material<'m>, recencies: &[f32]) -> Self {
        let mut index = Self { starts: vec![0], ..Self::default() };
        index.ids.reserve(material.units.len());
        for (number, passage) in material.passages.iter().enumerate() {
            let first = index.mentions.len();
            let is_data = passage.text.trim_start().starts_with(['{', '[']);
            for unit in material.units_of(number) {
                index.read(passage, unit, material.units[unit].text, is_data);
                index.starts.push(index.mentions.len() as u32);
                let is_heading = material.heading_of(unit) == Some(unit);
                for at in index.starts[unit]..index.starts[unit + 1] {
                    let item = &mut index.items[index.mentions[at as usize] as usize];
                    item.last_shown =
                        material.units[unit].is_quotable.then_some(unit).or(item.last_shown);
                    item.evidence.is_called |= is_heading;
                }
            }
            index.weigh(number, passage, recencies[number], material.units_of(number).len(), first);
        }
        index.find_inner_names();
        let mut features = Features::default();
        let scales = [Setting::Name, Setting::Line].map(|it| material.weights.setting(it));
        for item in &mut index.items {
            item.describe(&mut features);
            item.worth = scales[item.class as usize] * material.weights.chance(&features);
        }
        index
    }

    /// Adds a unit that has only `item`.
    pub fn add_unit(&mut self, item: usize) {
        self.mentions.push(item as u32);
        self.starts.push(self.mentions.len() as u32);
    }

    /// The worth of the items that no later unit has.
    pub fn worth_last_seen_in(&self, unit: usize) -> f32 {
        let items = self.mentions(unit).iter().map(|&item| &self.items[item as usize]);
        items.filter(|item| item.last_unit == unit).map(|item| item.worth).sum()
    }

    /// The items that a unit has as such.
    pub fn mentions(&self, unit: usize) -> &[u32] {
        &self.mentions[self.starts[unit] as usize..self.starts[unit + 1] as usize]
    }

    /// The item for the whole line of a unit, if it is long enough to have one.
    pub fn line_of(&self, unit: usize) -> Option<usize> {
        self.mentions(unit)
            .first()
            .map(|&item| item as usize)
            .filter(|&item| self.items[item].class == Class::Line)
    }

    /// Calls `visit` on each item that keeping `items` keeps.
    pub fn for_each_kept(&self, items: &[u32], mut visit: impl FnMut(usize)) {
        for &item in items {
            visit(item as usize);
            self.inner[self.items[item as usize].inner.clone()]
                .iter()
                .for_each(|&inner| visit(inner as usize));
        }
    }

    /// The known items in a text of our own making.
    pub fn look_up(&self, text: &str) -> Vec<u32> {
        let line = copyable(text).map(|line| (line, true));
        let keys = line.into_iter().chain(runs(text, 5).map(|run| (run, false)));
        keys.filter_map(|key| self.ids.get(&key).copied()).collect()
    }

    fn read(&mut self, passage: &Passage<'_>, unit: usize, text: &'m str, is_data: bool) {
        let is_output = passage.voice == Voice::Output;
        let mut mention = |text, class| self.mention(text, class, passage.at.message, unit);
        if let Some(line) = copyable(if is_output { without_line_number(text) } else { text }) {
            mention(line, Class::Line);
        }
        for run in runs(text, 5) {
            let run = if is_data { past_escape(&passage.text, run) } else { run };
            if is_output && is_search_hit(run) {
                let parts = run.split(':').map(trimmed);
                parts.filter(|part| is_name(part)).for_each(|name| mention(name, Class::Name));
            } else if is_name(run) {
                mention(run, Class::Name);
            }
        }
    }

    fn mention(&mut self, text: &'m str, class: Class, message: usize, unit: usize) {
        let next = self.items.len() as u32;
        let id = *self.ids.entry((text, class == Class::Line)).or_insert(next);
        if id == next {
            let (evidence, first_message) = (Evidence::default(), message);
            self.items.push(Item {
                text,
                class,
                worth: 0.0,
                first_message,
                last_unit: unit,
                last_shown: None,
                inner: 0..0,
                evidence,
            });
        } else if std::mem::replace(&mut self.items[id as usize].last_unit, unit) == unit {
            return;
        }
        self.mentions.push(id);
    }

    /// Adds what one passage shows of its items. One item among very many shows less.
    fn weigh(
        &mut self,
        number: usize,
        passage: &Passage<'_>,
        recency: f32,
        units: usize,
        first_mention: usize,
    ) {
        let mentions = &self.mentions[first_mention..];
        let names =
            mentions.iter().filter(|&&item| self.items[item as usize].class == Class::Name).count();
        let weights =
            [0, 1].map(|class| recency / (1.0 + [names, units][class] as f32 / FEW[class]).sqrt());
        for &item in mentions {
            let Item { class, evidence, .. } = &mut self.items[item as usize];
            if evidence.last_passage.replace(number) == Some(number) {
                continue;
            }
            evidence.latest = recency.max(evidence.latest);
            evidence.passages += 1;
            let is_call = passage.voice == Voice::Call;
            evidence.is_written |=
                is_call && passage.action == Action::Changed && !passage.is_shell;
            evidence.is_read |= !is_call && passage.action == Action::Read;
            match passage.voice {
                Voice::Call => evidence.typed += weights[*class as usize],
                Voice::Output | Voice::Opaque | Voice::Harness => evidence.is_in_output = true,
                _ => evidence.said += weights[*class as usize],
            }
        }
    }

    /// A call that types `models/base.py` may have read it in `/repo/models/base.py`.
    fn find_inner_names(&mut self) {
        let is_typed = |item: &Item<'_>| item.class == Class::Name && item.evidence.typed > 0.0;
        let typed: Vec<usize> =
            (0..self.items.len()).filter(|&item| is_typed(&self.items[item])).collect();
        let Some(finder) = name_finder(typed.iter().map(|&item| self.items[item].text)) else {
            return;
        };
        for outer in 0..self.items.len() {
            let Item { text, class: Class::Name, first_message, .. } = self.items[outer] else {
                continue;
            };
            let first = self.inner.len();
            for inner in
                finder.find_overlapping_iter(text).map(|found| typed[found.pattern().as_usize()])
            {
                if inner != outer
                    && self.inner.len() < first + MOST_INNER
                    && !self.inner[first..].contains(&(inner as u32))
                {
                    self.inner.push(inner as u32);
                    self.items[inner].first_message =
                        self.items[inner].first_message.min(first_message);
                }
            }
            self.items[outer].inner = first..self.inner.len();
        }
    }
}

impl Item<'_> {
    pub(super) fn describe(&self, features: &mut Features) {
        use Feature::*;
        let Evidence { typed, said, latest, passages, is_in_output, .. } = self.evidence;
        let [bias, by_typed, by_said, by_latest, by_spread, by_length, by_own] = match self.class {
            Class::Name => {
                [Name, NameTyped, NameSaid, NameRecency, NameSpread, NameLength, NameIsOwn]
            }
            Class::Line => {
                [Line, LineTyped, LineSaid, LineRecency, LineSpread, LineLength, LineIsOwn]
            }
        };
        let mentioned =
            |weight: f32| if weight > 0.0 { (weight / NO_MENTION).ln_1p() } else { 0.0 };
        features.start(bias);
        features.set(by_typed, mentioned(typed));
        features.set(by_said, mentioned(said));
        features.set(by_latest, latest.ln());
        features.set(by_spread, (passages as f32).ln());
        features.set(by_length, (self.text.len() as f32 / 30.0).ln());
        // What no output repeats is the model's own, and it comes back to that more often.
        features.flag(by_own, typed > 0.0 && !is_in_output);
        let [written, read, called] = match self.class {
            Class::Name => [NameWritten, NameRead, NameCalled],
            Class::Line => [LineWritten, LineRead, LineCalled],
        };
        features.flag(written, self.evidence.is_written);
        features.flag(read, self.evidence.is_read);
        features.flag(called, self.evidence.is_called);
    }
}

/// `run`, which is in `data`, without the `n` of a JSON `\n` that it starts with.
fn past_escape<'r>(data: &str, run: &'r str) -> &'r str {
    let Some(rest) = run.strip_prefix(['n', 'r', 't']) else { return run };
    let before = &data[..run.as_ptr().addr() - data.as_ptr().addr()];
    let backslashes = before.bytes().rev().take_while(|&byte| byte == b'\\').count();
    // A log can start with a bracket too, and have Windows paths.
    let is_json = || data.bytes().take(64).find(|byte| !b"[{ \t\r\n".contains(byte)) == Some(b'"');
    if backslashes % 2 == 1 && is_json() { trimmed(rest) } else { run }
}

/// `path:12:code`, which is three things that a search joined.
fn is_search_hit(run: &str) -> bool {
    let is_joint = |pair: &[u8]| matches!(pair, [b':', b'0'..=b'9'] | [b'0'..=b'9', b':']);
    run.as_bytes().contains(&b':')
        && run.as_bytes().windows(2).any(is_joint)
        && !run.contains("://")
}
