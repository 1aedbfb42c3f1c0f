//! The summary as one HTML file. All that varies goes in as JSON, which the page's script shows as
//! text nodes, so no users' text is ever markup.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use serde::Serialize;

use super::tables::Summary;
use crate::batch::{BatchError, Inputs, shared_file};
use crate::cli::term::print::{figure, inert};
use crate::inspect::{ReportLine, strip};

const FRAME: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

#[derive(Default)]
pub(super) struct Page {
    /// Each text once, with its index, since most lines repeat the same few.
    texts: HashMap<String, usize>,
    rows: Vec<PageRow>,
}

/// An array, to keep the file small; `page.js` names its fields. First the indices of the source,
/// id, format, status and stage; then the line, the tokens before and after, the target and whether
/// it needs a look; the strip; and the indices of the notes.
type PageRow = ([usize; 5], [usize; 5], Vec<[usize; 2]>, Vec<usize>);

#[derive(Serialize)]
struct Data<'p> {
    summary: &'p Summary,
    texts: Vec<&'p str>,
    rows: &'p [PageRow],
}

impl Page {
    pub fn add(&mut self, line: &ReportLine) {
        let [id, format, stage] =
            [&line.id, &line.format, &line.winning_stage].map(|text| text.as_deref().unwrap_or(""));
        let texts = [&*line.source, id, format, &line.status, stage].map(|text| self.index(text));
        let needs_a_look = line.needs_a_look().into();
        let numbers =
            [line.line, line.tokens_before, line.tokens_after, line.target_tokens, needs_a_look];
        let strip = strip(line).into_iter().map(|(treatment, turns)| [treatment as usize, turns]);
        let notes = notes(line).iter().map(|note| self.index(note)).collect();
        self.rows.push((texts, numbers, strip.collect(), notes));
    }

    pub fn to_html(&self, summary: &Summary) -> serde_json::Result<String> {
        let mut texts = vec![""; self.texts.len()];
        self.texts.iter().for_each(|(text, &index)| texts[index] = text);
        let data = serde_json::to_string(&Data { summary, texts, rows: &self.rows })?;
        // With no `<` in it, nothing in the data can close its element. It goes in last, so that
        // it cannot pose as a slot either.
        Ok(FRAME
            .replacen("{style}", STYLE, 1)
            .replacen("{script}", SCRIPT, 1)
            .replace("{headline}", &summary.headline.replace("->", "→"))
            .replacen("{data}", &data.replace('<', "\\u003c"), 1))
    }

    /// Writes the page, no more readable than the most private of `reports`.
    pub fn save(&self, summary: &Summary, path: &Path, reports: &Inputs) -> anyhow::Result<()> {
        let html = self.to_html(summary)?;
        let mut file = shared_file(path, &reports.files)?;
        let written = file.write_all(html.as_bytes()).and_then(|()| file.commit());
        Ok(written.map_err(|error| BatchError::unwritable(path, &error))?)
    }

    fn index(&mut self, text: &str) -> usize {
        let next = self.texts.len();
        *self.texts.entry(inert(text)).or_insert(next)
    }
}

/// What the figures of a row do not say, the gravest first.
fn notes(line: &ReportLine) -> Vec<String> {
    let mut notes: Vec<String> = line.error.iter().map(|error| format!("error: {error}")).collect();
    if line.rejected {
        notes.push("rejected: left out of the output".to_owned());
    }
    let passed_over = line.stages.len().saturating_sub(line.winning_stage.iter().len());
    notes.extend(line.stages[..passed_over].iter().map(|stage| match &stage.error {
        Some(error) => format!("{} failed: {error}", stage.name),
        None => format!("{} reached {} tokens", stage.name, figure(stage.tokens_after)),
    }));
    notes.extend(line.warnings.iter().map(|warning| format!("warning: {warning}")));
    if !line.relaxed.is_empty() {
        notes.push(format!("relaxed: {}", line.relaxed.join(", ")));
    }
    notes
}
