//! What a harness puts around a tool's own output: tags, statistics, an exit code and reminders.

use std::ops::Range;

use memchr::memmem;

use super::elements;

/// How the lines of a harness start.
const LABELS: [&str; 21] = [
    "Chunk ID: ",
    "Wall time",
    "Original token count",
    "Total output lines",
    "Process exited",
    "Process running",
    "Script completed",
    "Script running",
    "Exit code",
    "Exit Code",
    "Command exited",
    "[Command finished",
    "[The command completed",
    "[Current working directory",
    "[Python interpreter",
    "(Open file: ",
    "(Current directory: ",
    "(no output)",
    "bash-$",
    "Process Group PGID",
    "Here's the result of running",
];
/// What stands before an exit code in those lines.
const BEFORE_EXIT_CODE: [&str; 6] =
    ["<returncode>", "<exit_code>", "xit code", "xit Code", "exited with code", "exit="];
/// A longer line is content, whatever it looks like.
const LONGEST_LINE: usize = 240;

/// The range of `output` that the tool itself printed, in whole lines.
pub(crate) fn body(output: &str) -> Range<usize> {
    let reminder = memmem::find(output.as_bytes(), b"\n<system-reminder>");
    // A reminder can be how a person's words arrive while a tool runs.
    let reminder = reminder.filter(|&at| {
        !["user sent", "user has sent"].iter().any(|words| output[at..].contains(words))
    });
    let own = &output[..reminder.map_or(output.len(), |at| at + 1)];
    let wrapped = |lines: &mut dyn Iterator<Item = &str>| -> usize {
        lines.take_while(|line| is_wrapping(line.trim_ascii())).map(str::len).sum()
    };
    let start = wrapped(&mut own.split_inclusive('\n'));
    start..own.len() - wrapped(&mut own[start..].split_inclusive('\n').rev())
}

/// Whether a trimmed line is blank, a bare tag, or a harness's heading or statistic.
pub(crate) fn is_wrapping(line: &str) -> bool {
    // Every line of a harness starts with a capital or a mark, but for two.
    if line.len() > LONGEST_LINE
        || line
            .starts_with(|first: char| first.is_ascii_lowercase() && first != 'b' && first != 'e')
    {
        return false;
    }
    let is_tag = line.starts_with('<') && line.ends_with('>') && !line.contains(' ');
    let holds_value = is_tag && line[1..].contains("</");
    let is_status =
        ["<returncode>", "<exit_code>", "<status>", "<timestamp>", "<retrieval_status>"];
    let is_heading = line.ends_with(':')
        && ["Output", "OBSERVATION", "Observation", "EXECUTION RESULT"]
            .iter()
            .any(|opening| line.starts_with(opening));
    line.is_empty()
        || (is_tag && (!holds_value || is_status.iter().any(|tag| line.starts_with(tag))))
        || (is_heading && line.len() < 48)
        || elements::after_heading(line) == Some("")
        || line.strip_prefix("exit=").is_some_and(|code| code.parse::<i32>().is_ok())
        || LABELS.iter().any(|label| line.starts_with(label))
}

/// The exit code that the wrapping around `body` states.
pub(crate) fn exit_code(output: &str, body: &Range<usize>) -> Option<i32> {
    let mut lines = output[..body.start].lines().chain(output[body.end..].lines().take(8));
    lines.find_map(|line| {
        let (_, rest) = BEFORE_EXIT_CODE
            .iter()
            .filter(|label| line.contains(**label))
            .find_map(|label| line.split_once(label))?;
        let figure = rest.trim_start_matches([':', ' ']);
        figure.split(|next: char| !next.is_ascii_digit() && next != '-').next()?.parse().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_body_and_the_exit_code_are_found_in_each_wrapping() {
        let outputs = [
            "<returncode>2</returncode>\n<output>\nno rule; exit code 9\n</output>",
            "Chunk ID: 4f\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\nno rule; exit code 9\n",
            "no rule; exit code 9\n\nCommand exited with code 2",
            "Exit code 2\nno rule; exit code 9\n\n<system-reminder>\nBe careful.\n</system-reminder>",
        ];
        for output in outputs {
            let body = body(output);
            assert_eq!(exit_code(output, &body), Some(2), "{output}");
            assert_eq!(&output[body], "no rule; exit code 9\n");
        }
    }
}
