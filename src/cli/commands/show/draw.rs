//! Turns as lines for a terminal. Each line of users' text stands behind a gutter, so that none
//! can pose as a heading or as a mark.

use std::io::IsTerminal;

use clap::builder::styling::AnsiColor;
use textwrap::{Options, WordSplitter};

use crate::cli::term::print::{figure, inert, inert_line, percent, quantity};
use crate::cli::term::style::Palette;
use crate::engine::Origin;
use crate::inspect::{Entry, Fate, Kind, Run, Side, TurnView, diff};
use crate::text::{boundary_before, one_line};
use crate::{ChainReport, Status};

/// The width of the mark and the gutter.
const MARGIN: usize = 6;

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Detail {
    Brief,
    /// The start and the end of each text.
    Ends,
    Full,
}

pub(super) struct Pen {
    detail: Detail,
    palette: Palette,
    width: usize,
    wraps: bool,
}

impl Pen {
    pub fn new(detail: Detail, palette: Palette) -> Self {
        let width = terminal_size::terminal_size().map_or(100, |(width, _)| width.0.into());
        let is_terminal = std::io::stdout().is_terminal();
        // A program that is given the full text should find its lines whole.
        Self { detail, palette, width: width.max(40), wraps: is_terminal || detail != Detail::Full }
    }

    pub fn title(&self, place: &str, origin: &Origin, turns: usize, tokens: usize) -> String {
        let id = match &origin.id {
            Some(id) => format!(", id {}", inert_line(&one_line(id, 80))),
            None => String::new(),
        };
        let format = origin.format.unwrap_or_default();
        let (turns, tokens) = (quantity(turns, "turn"), quantity(tokens, "token"));
        format!("{}\n{format}, {turns}, {tokens}{id}\n", self.palette.bold(&inert_line(place)))
    }

    pub fn turn(&self, turn: &TurnView<'_>) -> String {
        let name = match turn.number {
            0 => "preamble".to_owned(),
            number => format!("turn {number}"),
        };
        let stays = |entry: &Entry<'_>| matches!(entry.fate, Fate::Kept | Fate::Rewritten(_));
        let is_folded = turn.tokens_after != turn.tokens && !turn.entries.iter().any(stays);
        let size = match is_folded {
            true => format!("{}, folded", quantity(turn.tokens, "token")),
            false => format!("{} tokens", change(turn.tokens, turn.tokens_after)),
        };
        let gap = if self.detail == Detail::Brief { "" } else { "\n" };
        let mut text = format!("{gap}{}  {}\n", self.palette.bold(&name), self.palette.dim(&size));
        turn.entries.iter().for_each(|entry| self.entry(entry, &mut text));
        text
    }

    /// What is wrong with the file and, if it `has_cuts`, what they come to.
    pub fn closing(&self, report: &ChainReport, has_cuts: bool) -> String {
        let (before, after) = (report.tokens_before, report.tokens_after);
        let mut lines = Vec::new();
        if has_cuts {
            let mut line = format!("{}: {} tokens", report.status.name(), change(before, after));
            if after != before {
                line += &format!(" ({})", percent(after, before));
            }
            if report.trigger != Some(crate::Trigger::Forced) || report.status == Status::OverBudget
            {
                line += &format!(", for a target of {}", figure(report.target_tokens));
            }
            line.extend(report.winning_stage.iter().map(|stage| format!(", by {stage}")));
            lines.push(line);
        }
        if !report.relaxed.is_empty() {
            lines.push(format!("defaults that gave way: {}", report.relaxed.join(", ")));
        }
        if report.llm.as_ref().is_some_and(|usage| usage.calls > 0) {
            lines.push("no model was asked, so its summary is filler of the same size".to_owned());
        }
        lines.extend(report.error.iter().map(|error| format!("error: {error}")));
        lines.extend(report.warnings.iter().map(|warning| format!("warning: {warning}")));
        let lines: String = lines.iter().map(|line| inert_line(line) + "\n").collect();
        if lines.is_empty() { lines } else { format!("\n{lines}") }
    }

    fn entry(&self, entry: &Entry<'_>, out: &mut String) {
        let (label, colour) = label(entry.kind);
        let name = entry.name.as_deref().map(|name| inert_line(&one_line(name, 40)));
        let label = name.map_or(label.to_owned(), |name| format!("{label} {name}"));
        let (side, size) = match entry.fate {
            Fate::Kept | Fate::Rewritten(_) => {
                (Side::Kept, change(entry.tokens, entry.tokens_after))
            }
            Fate::Removed => (Side::Cut, figure(entry.tokens)),
            Fate::Added => (Side::Added, figure(entry.tokens_after)),
        };
        let mark = match entry.fate {
            Fate::Rewritten(_) => self.palette.tint(AnsiColor::Yellow, "~"),
            _ => self.mark(side),
        };
        let size = format!("({size})");
        *out +=
            &format!("{mark} {} {}", self.palette.tint(colour, &label), self.palette.dim(&size));

        if self.detail == Detail::Brief || (self.detail == Detail::Ends && side == Side::Cut) {
            let room = self.width.saturating_sub(label.len() + size.len() + 7).max(20);
            let gist = inert(&one_line(&entry.text, room));
            if !gist.is_empty() {
                *out += &format!(" {} {}", self.palette.dim("│"), self.on(side, &gist));
            }
            return out.push('\n');
        }
        out.push('\n');
        let runs: Vec<Run<'_>> = match entry.fate {
            Fate::Rewritten(new) => diff(&entry.text, new),
            _ => vec![(side, entry.text.trim_end().trim_start_matches('\n').lines().collect())],
        };
        for (side, lines) in runs {
            let (head, tail) = match (side, entry.fate, entry.kind) {
                _ if self.detail == Detail::Full => (usize::MAX, 0),
                (Side::Added, ..) => (usize::MAX, 0),
                (_, Fate::Rewritten(_), _) => (2, 1),
                (_, _, Kind::Prompts | Kind::Responses | Kind::Blocks) => (9, 3),
                _ => (4, 2),
            };
            self.run(side, &lines, (head, tail), out);
        }
    }

    /// Writes about `head` rows from the start of `lines`, and `tail` from their end.
    fn run(&self, side: Side, lines: &[&str], (head, tail): (usize, usize), out: &mut String) {
        let row = |bar: &str, text: &str| {
            let row = format!("{}   {} {text}", self.mark(side), self.palette.dim(bar));
            format!("{}\n", row.trim_end())
        };
        let mut rest = lines;
        let mut room = head;
        while let [line, later @ ..] = rest
            && room > 0
        {
            let rows = self.rows(line, room.saturating_add(tail));
            room = room.saturating_sub(rows.len());
            out.extend(rows.iter().map(|text| row("│", &self.on(side, text))));
            rest = later;
        }
        // To hide a single line would take a line too.
        if rest.len() > tail + 1 {
            let (hidden, last) = rest.split_at(rest.len() - tail);
            *out += &row("┆", &self.palette.dim(&quantity(hidden.len(), "more line")));
            rest = last;
        }
        let rows = rest.iter().flat_map(|line| self.rows(line, 1));
        out.extend(rows.map(|text| row("│", &self.on(side, &text))));
    }

    /// `line` as at most `most` rows, with `…` after the last if there is more.
    fn rows(&self, line: &str, most: usize) -> Vec<String> {
        if !self.wraps {
            return vec![inert(line)];
        }
        let width = self.width - MARGIN - 1;
        let start = &line[..boundary_before(line, most.saturating_mul(width * 4))];
        let text = inert(start).replace('\t', "    ");
        let rows =
            textwrap::wrap(&text, Options::new(width).word_splitter(WordSplitter::NoHyphenation));
        let is_cut = rows.len() > most || start.len() < line.len();
        let mut rows: Vec<String> = rows.into_iter().take(most).map(Into::into).collect();
        if let Some(last) = rows.last_mut().filter(|_| is_cut) {
            last.push('…');
        }
        rows
    }

    fn mark(&self, side: Side) -> String {
        match side {
            Side::Kept => " ".to_owned(),
            Side::Cut => self.on(side, "-"),
            Side::Added => self.on(side, "+"),
        }
    }

    fn on(&self, side: Side, text: &str) -> String {
        match side {
            Side::Kept => text.to_owned(),
            Side::Cut => self.palette.tint(AnsiColor::Red, text),
            Side::Added => self.palette.tint(AnsiColor::Green, text),
        }
    }
}

fn label(kind: Kind) -> (&'static str, AnsiColor) {
    match kind {
        Kind::System => ("system", AnsiColor::Magenta),
        Kind::ToolSchemas => ("tool schemas", AnsiColor::Magenta),
        Kind::Prompts => ("prompt", AnsiColor::BrightYellow),
        Kind::HarnessNotes => ("harness note", AnsiColor::Magenta),
        Kind::Blocks => ("block", AnsiColor::Green),
        Kind::Responses => ("response", AnsiColor::BrightBlue),
        Kind::Reasoning => ("reasoning", AnsiColor::Blue),
        Kind::Calls => ("call", AnsiColor::BrightCyan),
        Kind::Outputs => ("output", AnsiColor::Cyan),
        Kind::Images => ("image", AnsiColor::Magenta),
        Kind::Other | Kind::Overhead => ("other", AnsiColor::Magenta),
    }
}

fn change(before: usize, after: usize) -> String {
    if before == after {
        figure(before)
    } else {
        format!("{} -> {}", figure(before), figure(after))
    }
}
