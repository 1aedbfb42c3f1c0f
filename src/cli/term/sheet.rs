//! Figures laid out as titled tables, which the terminal, Markdown and the HTML page each draw in
//! their own way. A cell says whether it is users' text, so that none of them can forget.

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use super::print::{self, figure};
use super::style::Palette;
use crate::inspect::Percentiles;

const BAR_WIDTH: f64 = 20.0;
const MOST_CHARACTERS: usize = 160;

#[derive(Serialize)]
pub(in crate::cli) struct Section {
    pub title: String,
    pub header: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// Our own words, below the table.
    pub note: Option<String>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::cli) enum Cell {
    /// Our own words.
    Label(&'static str),
    /// Anything that came from a file, or from its name.
    Text(String),
    Number(String),
    /// From 0 to 1.
    Bar(f64),
}

impl Cell {
    pub fn count(count: usize) -> Self {
        Self::Number(figure(count))
    }

    pub fn share(part: usize, whole: usize) -> Self {
        Self::Number(print::percent(part, whole))
    }

    pub fn bar(part: usize, longest: usize) -> Self {
        Self::Bar((part as f64 / longest.max(1) as f64).min(1.0))
    }

    /// A size as a flag takes it.
    pub fn step(tokens: usize) -> Self {
        Self::Number(format!("{}k", tokens / 1_000))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }

    /// The cell on one line that cannot act on a terminal.
    pub fn plain(&self) -> String {
        match self {
            Self::Label(text) => (*text).to_owned(),
            Self::Number(text) => text.clone(),
            Self::Text(text) => print::inert_line(&without_middle(text)),
            Self::Bar(share) if *share > 0.0 && share * BAR_WIDTH < 0.5 => "▏".to_owned(),
            Self::Bar(share) => "█".repeat((share * BAR_WIDTH).round() as usize),
        }
    }
}

impl Section {
    pub fn new(
        title: impl Into<String>,
        header: &[&'static str],
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        let rows = rows.into_iter().collect();
        Self { title: title.into(), header: header.to_vec(), rows, note: None }
    }

    pub fn percentiles(title: &str, rows: [(&'static str, Percentiles); 2]) -> Self {
        let row = |(label, Percentiles { min, p25, p50, p75, p90, p99, max })| {
            let sizes = [min, p25, p50, p75, p90, p99, max].map(Cell::count);
            std::iter::once(Cell::Label(label)).chain(sizes).collect()
        };
        Self::new(title, &["", "min", "p25", "median", "p75", "p90", "p99", "max"], rows.map(row))
    }

    /// Notes that the rows are only the first of `all`, and where the rest are.
    pub fn out_of(self, all: usize, rest: &str) -> Self {
        let more = all.saturating_sub(self.rows.len());
        Self { note: (more > 0).then(|| format!("and {} more; {rest}", figure(more))), ..self }
    }

    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.first().and_then(|row| row.get(column)).is_some_and(Cell::is_number)
    }

    /// The header and the rows, in columns.
    pub fn table(&self) -> String {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(&self.header);
        table.add_rows(self.rows.iter().map(|row| row.iter().map(Cell::plain)));
        for column in table.column_iter_mut().filter(|column| self.is_numeric(column.index)) {
            column.set_cell_alignment(CellAlignment::Right);
        }
        table.trim_fmt()
    }
}

/// The sections for a terminal, each after a blank line.
pub(in crate::cli) fn to_terminal(sections: &[Section], palette: Palette) -> String {
    let draw = |section: &Section| {
        let table = section.table();
        let (header, rows) = table.split_once('\n').unwrap_or((&table, ""));
        let note = section.note.as_ref().map(|note| palette.dim(&format!(" {note}")) + "\n");
        let (title, header) = (palette.bold(&section.title), palette.dim(header));
        format!("\n{title}\n{header}\n{rows}\n{}", note.unwrap_or_default())
    };
    sections.iter().map(draw).collect()
}

/// A path ends in its file and line, and an error in its remedy, so a long text keeps both ends.
fn without_middle(text: &str) -> String {
    let length = text.chars().count();
    if length <= MOST_CHARACTERS {
        return text.to_owned();
    }
    let head = text.chars().take(MOST_CHARACTERS / 2);
    head.chain(['…']).chain(text.chars().skip(length - MOST_CHARACTERS / 2)).collect()
}
