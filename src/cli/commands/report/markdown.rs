//! The summary as GitHub-flavoured Markdown.

use super::tables::Summary;
use crate::cli::term::sheet::{Cell, Section};

pub(super) fn of(summary: &Summary) -> String {
    let mut text = format!("## tcompact: {}\n", summary.headline.replace("->", "→"));
    text.extend(summary.cautions.iter().map(|caution| format!("\n> **Warning:** {caution}\n")));
    text.extend(summary.sections.iter().map(section));
    text
}

fn section(section: &Section) -> String {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = |column| if section.is_numeric(column) { "--:" } else { "---" }.to_owned();
    let mut text = format!("\n### {}\n\n", section.title);
    text += &row(section.header.iter().map(|&name| name.to_owned()).collect());
    text += &row((0..section.header.len()).map(rule).collect());
    text.extend(section.rows.iter().map(|cells| row(cells.iter().map(cell).collect())));
    text.extend(section.note.iter().map(|note| format!("\n{note}\n")));
    text
}

fn cell(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) if !text.trim().is_empty() => code(&cell.plain()),
        _ => cell.plain(),
    }
}

/// Only a code span is safe from links and @mentions, which backslashes do not stop.
fn code(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    // Renderers disagree on whether `\\|` ends a cell, so a backslash never touches a bar.
    let text = text.replace("\\|", "\\ |").replace('|', "\\|");
    format!("{fence}{padding}{text}{padding}{fence}")
}
