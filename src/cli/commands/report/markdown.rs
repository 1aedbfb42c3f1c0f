//! The summary as GitHub-flavoured Markdown.

use super::tables::Summary;
use crate::cli::term::sheet::{Cell, Section};

pub(super) fn of(summary: &Summary) -> String {
    let mut text = format!("## tcompact: {}\n", summary.headline.replace("->", "→"));
    for command in &summary.commands {
        text += &format!("\n{}\n", code(command));
    }
    if !summary.settings.is_empty() {
        let settings = Vec::from_iter(summary.settings.iter().map(|setting| code(setting)));
        text += &format!("\nSettings: {}\n", settings.join(", "));
    }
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
        Cell::Text(text) if !text.trim().is_empty() => {
            // Renderers disagree on whether `\\|` ends a cell, so a backslash never touches a bar.
            code(&cell.plain().replace("\\|", "\\ |").replace('|', "\\|"))
        }
        _ => cell.plain(),
    }
}

/// Only a code span is safe from links and @mentions, which backslashes do not stop.
fn code(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}
