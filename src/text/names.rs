//! Names and lines: the pieces of text that an agent copies into later calls, and cannot make up.

/// Whether each byte can be part of a name.
const IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        table[index] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'/' | b'@' | b':' | b'-');
        index += 1;
    }
    table
};

/// The runs of letters, digits and `_./@:-` in `text` that are at least `shortest` long.
pub(crate) fn runs(text: &str, shortest: usize) -> impl Iterator<Item = &str> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + bytes[at..].iter().position(|&byte| IN_NAME[usize::from(byte)])?;
            let length = bytes[start..].iter().position(|&byte| !IN_NAME[usize::from(byte)]);
            at = length.map_or(bytes.len(), |length| start + length);
            if at - start >= shortest {
                return Some(trimmed(&text[start..at]));
            }
        }
    })
}

/// `run` from its first letter, digit or underscore to its last.
pub(crate) fn trimmed(run: &str) -> &str {
    let is_inner = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let start = run.bytes().position(is_inner).unwrap_or(0);
    run.get(start..run.bytes().rposition(is_inner).map_or(0, |last| last + 1)).unwrap_or("")
}

/// Whether a run is an identifier, a path or a long number, and not a word of prose.
pub(crate) fn is_name(run: &str) -> bool {
    let bytes = run.as_bytes();
    let is_telling = |pair: &[u8]| match (pair[0], pair[1]) {
        (b'_' | b'/', _) | (_, b'_' | b'/') | (b'a'..=b'z', b'A'..=b'Z') | (b'.', b'a'..=b'z') => {
            true
        }
        (b'0'..=b'9', other) | (other, b'0'..=b'9') => other.is_ascii_alphabetic(),
        _ => false,
    };
    (5..=160).contains(&bytes.len())
        && (bytes.windows(2).any(is_telling)
            || bytes.windows(4).any(|four| four.iter().all(u8::is_ascii_digit)))
}

/// The names in `text`, in order.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    runs(text, 5).filter(|run| is_name(run))
}

/// `line` without its space and diff marks, if it is long enough to be copied and not retyped.
pub(crate) fn copyable(line: &str) -> Option<&str> {
    let line = line.trim().trim_start_matches(['+', '-']).trim_start();
    let length = if line.is_ascii() { line.len() } else { line.chars().count() };
    (24..=200).contains(&length).then_some(line)
}

/// `line` without the line number, and perhaps the path, that a viewer or a search put before it.
pub(crate) fn without_line_number(line: &str) -> &str {
    fn after_number(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|first: char| first.is_ascii_digit());
        let marks = ["\t", ":", "→", "|", " |", "-", "  "];
        (rest.len() < text.len())
            .then(|| marks.iter().find_map(|mark| rest.strip_prefix(mark)))
            .flatten()
    }
    let text = line.trim_start_matches(' ');
    let after_path = || {
        let colon = text.bytes().position(|byte| byte == b':' || !IN_NAME[usize::from(byte)])?;
        after_number(text[colon..].strip_prefix(':')?)
    };
    after_number(text).or_else(after_path).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_not_a_name() {
        let text = "Really well-known: see /src/app.rs, camelCase, Rust2024, v1.2 (a_b), 123456 and self.items.";
        let found: Vec<_> = names(text).collect();
        assert_eq!(found, ["src/app.rs", "camelCase", "Rust2024", "123456", "self.items"]);
    }

    #[test]
    fn a_line_is_the_same_however_it_was_shown() {
        let shown = ["  12\tCODE", "12→CODE", "src/a.rs:12:    CODE", "+  CODE", "CODE"];
        for line in shown.map(|line| line.replace("CODE", "let total = price * count;")) {
            assert_eq!(copyable(without_line_number(&line)), Some("let total = price * count;"));
        }
    }
}
