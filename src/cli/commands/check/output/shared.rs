//! What the output formats have in common.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::batch::{Coverage, FileFinding};
use crate::cli::term::print;
use crate::{fs, text};

/// Writes findings to stdout, as they come or as one document at the end.
pub(in crate::cli::commands::check) trait Output {
    fn add(&mut self, finding: FileFinding) -> anyhow::Result<()>;

    fn finish(&mut self, _coverage: &Coverage) -> anyhow::Result<()> {
        Ok(())
    }
}

/// `source` as a CI server knows it: from the top of the checkout, with forward slashes. A job may
/// run in a folder below that top, which the server names in `variable`.
pub(super) fn repository_path(source: &str, variable: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let top = std::env::var_os(variable).map(PathBuf::from);
    let top = top.filter(|top| top.is_absolute()).unwrap_or_else(|| here.clone());
    let path = fs::seen_from(&top, &here.join(Path::new(source)));
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Prints `value` as a line of JSON, with an escape for each character that could act on a terminal.
pub(super) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    let mut line = String::new();
    for character in serde_json::to_string(value)?.chars() {
        if text::can_act(character) {
            line += &format!("\\u{:04x}", u32::from(character));
        } else {
            line.push(character);
        }
    }
    print::data(&(line + "\n"))
}
