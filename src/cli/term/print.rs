//! Writing for people. File names and ids are users' text, so nothing here lets them act on a
//! terminal; and a closed pipe is never a panic.

use std::io::{self, Write};

pub(in crate::cli) use crate::text::{figure, inert};

/// As [`inert`], for text that must stay on one line.
pub(in crate::cli) fn inert_line(text: &str) -> String {
    inert(text).replace('\n', "\\n").replace('\t', "\\t")
}

/// Writes a line to stderr.
pub(in crate::cli) fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", inert(line));
}

/// Writes data to stdout, for as long as anyone reads it.
pub(in crate::cli) fn data(text: &str) -> anyhow::Result<()> {
    offer(text).map(drop)
}

/// As [`data`], and tells whether anyone still reads it.
pub(in crate::cli) fn offer(text: &str) -> anyhow::Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            anyhow::bail!("cannot write to stdout: {error}")
        }
        written => Ok(written.is_ok()),
    }
}

/// `file:line`, or the file alone if there is no line.
pub(in crate::cli) fn place(source: &str, line: usize) -> String {
    let source = source.replace('\n', "\\n");
    if line == 0 { source } else { format!("{source}:{line}") }
}

/// As [`plural`](crate::text::plural), for counts that may run into thousands.
pub(in crate::cli) fn quantity(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", figure(count), if count == 1 { "" } else { "s" })
}

/// `part` of `whole` as a percentage, which is 0% or 100% only if it is exactly that.
pub(in crate::cli) fn percent(part: usize, whole: usize) -> String {
    match (part as f64 * 100.0 / whole.max(1) as f64).round() as u64 {
        0 if part > 0 => "<1%".to_owned(),
        100 if part < whole => ">99%".to_owned(),
        percent => format!("{percent}%"),
    }
}

/// The warning about a file that was passed over and looks like a transcript. No flag hides it.
pub(in crate::cli) fn skipped(problem: &crate::batch::BatchError) -> String {
    format!("warning: skipped {problem}")
}
