//! Writing for people. File names and ids are users' text, so nothing here lets them act on a
//! terminal; and a closed pipe is never a panic.

use std::io::{self, Write};

/// `text` with every control character but the line end and the tab written as an escape.
pub(super) fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        match character.is_control() && !matches!(character, '\n' | '\t') {
            true => inert.extend(character.escape_default()),
            false => inert.push(character),
        }
    }
    inert
}

/// Writes a line to stderr.
pub(super) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", inert(line));
}

/// Writes data to stdout, for as long as anyone reads it.
pub(super) fn data(text: &str) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            anyhow::bail!("cannot write to stdout: {error}")
        }
        _ => Ok(()),
    }
}

/// `file:line`, or the file alone if there is no line.
pub(super) fn place(source: &str, line: usize) -> String {
    let source = source.replace('\n', "\\n");
    if line == 0 { source } else { format!("{source}:{line}") }
}

/// `number` with commas between its thousands.
pub(super) fn figure(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}
