//! Several summaries as one, whoever wrote them: sections with the same heading are joined, a line
//! is said once, and what must go is taken evenly from every section of every summary.
//! An indented line is a detail of the line above it, and never stays without that one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::stage::summarizer::{PREFACE, PREFACE_TOKENS};
use crate::text::focus::Focus;
use crate::text::shorten::cut;
use crate::tokens::TokenCounter;

/// The start of a paragraph says nothing in fewer tokens.
const LEAST_LINE: usize = 16;
const WIDEST_HEADING: usize = 80;

pub(super) struct MergedSummary<'d> {
    /// The first is empty, for the lines that come before any heading.
    headings: Vec<&'d str>,
    /// In the order in which they get room.
    lines: Vec<Line<'d>>,
    /// The sections of all the summaries that have any lines.
    sections: usize,
    has_preface: bool,
    counter: &'d dyn TokenCounter,
}

struct Line<'d> {
    text: &'d str,
    tokens: usize,
    heading: usize,
    /// Its place among the lines of all the summaries.
    place: usize,
    /// How many lines of its section get room before it.
    rank: usize,
    /// The place of the line that it is a detail of.
    parent: Option<usize>,
    is_in_focus: bool,
}

impl<'d> MergedSummary<'d> {
    pub fn of(
        summaries: impl Iterator<Item = &'d str>,
        focus: &str,
        counter: &'d dyn TokenCounter,
    ) -> Self {
        let mut digest = Self {
            headings: vec![""],
            lines: Vec::new(),
            sections: 0,
            has_preface: false,
            counter,
        };
        let (focus, mut seen) = (Focus::new(focus), FxHashSet::default());
        let mut add = |digest: &mut Self, heading: usize, lines: &[&'d str]| {
            let entries = lines.chunk_by(|_, next| next.starts_with([' ', '\t']));
            let unsaid = entries.filter(|entry| seen.insert((heading, entry.to_vec())));
            digest.add_section(heading, &unsaid.collect::<Vec<_>>(), &focus);
        };
        for summary in summaries {
            let (mut heading, mut section) = (0, Vec::new());
            for line in summary.lines().filter(|line| !line.trim().is_empty()) {
                if line == PREFACE.trim_end() {
                    digest.has_preface = true;
                } else if is_heading(line) {
                    add(&mut digest, heading, &std::mem::take(&mut section));
                    heading = digest.index_of(line);
                } else {
                    section.push(line);
                }
            }
            add(&mut digest, heading, &section);
        }
        digest.lines.sort_by_key(|line| (!line.is_in_focus, line.rank, Reverse(line.place)));
        digest
    }

    /// The summary in about `room` tokens.
    pub fn within(&self, room: usize) -> String {
        let has_preface = self.has_preface && room >= 4 * PREFACE_TOKENS;
        let mut left = room - if has_preface { PREFACE_TOKENS } else { 0 };
        let is_ample = self.lines.iter().map(|line| line.tokens).sum::<usize>() <= left;
        // A summary that is one long paragraph must not take the room of the others.
        let widest =
            if is_ample { left } else { (left / self.sections.max(1)).max(4 * LEAST_LINE) };
        let mut heading_costs: Vec<usize> =
            self.headings.iter().map(|heading| self.counter.count(heading) + 1).collect();
        heading_costs[0] = 0;

        let mut kept = BTreeMap::new();
        for line in &self.lines {
            if line.parent.is_some_and(|parent| !kept.contains_key(&(line.heading, parent))) {
                continue;
            }
            let most = left.saturating_sub(heading_costs[line.heading]).min(widest);
            let (text, tokens) = if line.tokens <= most {
                (line.text.to_owned(), line.tokens)
            } else if most >= LEAST_LINE && (line.rank == 0 || line.tokens > widest) {
                (format!("{}…", cut::head(line.text, most - 2, self.counter)), most)
            } else {
                continue;
            };
            left -= tokens + std::mem::take(&mut heading_costs[line.heading]);
            kept.insert((line.heading, line.place), text);
        }

        let mut summary = if has_preface { PREFACE } else { "" }.to_owned();
        let mut open = 0;
        for ((heading, _), text) in kept {
            if std::mem::replace(&mut open, heading) != heading {
                summary.extend([self.headings[heading], "\n"]);
            }
            summary.extend([text.as_str(), "\n"]);
        }
        summary
    }

    fn index_of(&mut self, heading: &'d str) -> usize {
        self.headings.iter().position(|known| *known == heading).unwrap_or_else(|| {
            self.headings.push(heading);
            self.headings.len() - 1
        })
    }

    /// Each of `entries` is a line and its details.
    fn add_section(&mut self, heading: usize, entries: &[&[&'d str]], focus: &Focus) {
        // By reversed bits, every start of the order is spread evenly over the section.
        let mut order: Vec<usize> = (0..entries.len()).map(usize::reverse_bits).collect();
        order.sort_unstable();
        for (index, entry) in entries.iter().enumerate() {
            let rank = order.partition_point(|&other| other < index.reverse_bits());
            let first = self.lines.len();
            for (depth, &text) in entry.iter().enumerate() {
                let telling = if depth == 0 { entry } else { &entry[depth..=depth] };
                self.lines.push(Line {
                    text,
                    tokens: self.counter.count(text) + 1,
                    heading,
                    place: first + depth,
                    rank: rank + depth * entries.len(),
                    parent: (depth > 0).then_some(first),
                    is_in_focus: telling.iter().any(|text| focus.matches(text)),
                });
            }
        }
        self.sections += usize::from(!entries.is_empty());
    }
}

/// `## Files`, or a few words and a colon.
fn is_heading(line: &str) -> bool {
    let is_label = line.strip_suffix(':').is_some_and(|words| {
        let words = words.split_once(" (").map_or(words, |(words, _legend)| words);
        words.starts_with(char::is_alphabetic) && !words.contains([':', '.', '`'])
    });
    let is_markdown = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
    line.chars().count() <= WIDEST_HEADING && (is_label || is_markdown)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tokens::load_counter;

    fn digest(summaries: &[&str], focus: &str, room: usize) -> String {
        let counter = load_counter("o200k_base").unwrap();
        MergedSummary::of(summaries.iter().copied(), focus, &*counter).within(room)
    }

    #[test]
    fn sections_with_one_heading_are_joined_and_say_each_line_once() {
        let summaries = ["Files:\na.rs\nb.rs\n## Errors\nE1", "Done.\nFiles:\nb.rs\nc.rs"];
        let expected = "Done.\nFiles:\na.rs\nb.rs\nc.rs\n## Errors\nE1\n";
        assert_eq!(digest(&summaries, "", 500), expected);
    }

    #[test]
    fn a_detail_stays_only_under_its_own_line() {
        let entry = |run: usize| format!("- run {run}\n > passed\n > output of {run}\n");
        let summary = format!("Calls (key: > output):\n{}", (0..20).map(entry).collect::<String>());
        assert_eq!(digest(&[&summary, &summary], "", 2_000), summary);
        for room in (20..300).step_by(7) {
            let mut run = "";
            for line in digest(&[&summary], "", room).lines().skip(1) {
                run = line.strip_prefix("- run ").unwrap_or(run);
                assert_eq!(line.strip_prefix(" > output of ").unwrap_or(run), run, "{room}");
            }
        }
    }

    #[test]
    fn little_room_is_spread_over_every_summary_after_the_focus() {
        let steps: String = (0..64).map(|step| format!("step {step} went well\n")).collect();
        let steps = steps.replace("step 37 went", "the kiln fired");
        let paragraph = format!("It began. {}", "And then it went on. ".repeat(200));
        let thin = digest(&[&paragraph, &steps], "the kiln", 160);
        for kept in ["It began.", "step 0 ", "step 32 ", "step 48 ", "kiln"] {
            assert!(thin.contains(kept), "{kept}: {thin}");
        }
        assert!(thin.lines().count() < 20, "{thin}");
    }
}
