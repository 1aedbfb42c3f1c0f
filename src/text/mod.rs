//! Plain functions over text, with no knowledge of transcripts: [`escapes`] reads JSON strings,
//! [`cut`] and [`gaps`] shorten text, and [`calls`], [`arguments`] and [`ids`] find things in it.

pub(crate) mod code;
mod json;
pub(crate) mod media_marks;
pub(crate) mod overflow;
pub(crate) mod passages;
pub(crate) mod secrets;
pub(crate) mod shorten;
pub(crate) mod time;
mod tool_use;
mod words;

pub(crate) use json::{escapes, json_walk};
pub(crate) use tool_use::{arguments, calls, elements, failure, quoted, wrapping};
pub(crate) use words::{focus, ids, names, prose, rules};

/// The largest character boundary of `text` at or before `offset`.
pub(crate) fn boundary_before(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len())).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0)
}

/// A bit for each of the first 64 `bytes` that `holds`, the lowest for the first. `holds` must not
/// branch, so that the compiler tests many bytes at once, and must be false of 0.
#[inline(always)]
fn mask_of(bytes: &[u8], holds: impl Fn(u8) -> bool) -> u64 {
    let mut padded = [0; 64];
    let window = bytes.first_chunk().unwrap_or_else(|| {
        padded[..bytes.len()].copy_from_slice(bytes);
        &padded
    });
    let mut flags = [0; 64];
    for (flag, &byte) in flags.iter_mut().zip(window) {
        *flag = u8::from(holds(byte));
    }
    // The product gathers the low bits of eight bytes in its top byte.
    let gather =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |mask, eight| mask << 8 | gather(eight))
}

/// `text` on one line with single spaces, ended by `…` if it has more than `max_chars`.
pub(crate) fn one_line(text: &str, max_chars: usize) -> String {
    if text.len() <= max_chars && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return text.to_owned();
    }
    let mut line = String::with_capacity(text.len().min(max_chars));
    let mut room = max_chars;
    for word in text.split_whitespace() {
        let space = if line.is_empty() { "" } else { " " };
        for character in space.chars().chain(word.chars()) {
            if room == 0 {
                line.truncate(line.trim_end().len());
                line.push('…');
                return line;
            }
            line.push(character);
            room -= 1;
        }
    }
    line
}

/// `text` with each run of white space made one space.
pub(crate) fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `character` can act on a terminal: it is a control character other than the line end
/// and the tab, or it reorders the text after it.
pub(crate) fn can_act(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// `text` with an escape for each character that [`can_act`].
pub(crate) fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        if can_act(character) {
            inert.extend(character.escape_default());
        } else {
            inert.push(character);
        }
    }
    inert
}

/// The words of a name such as `mcp__mail__sendDraft`, in lower case.
pub(crate) fn name_words(name: &str) -> Vec<String> {
    let pieces = name.as_bytes().split(|byte| !byte.is_ascii_alphanumeric());
    let words = pieces.flat_map(|piece| {
        piece.chunk_by(|left, right| !(left.is_ascii_lowercase() && right.is_ascii_uppercase()))
    });
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}

/// Whether any of `words` is one of `those`.
pub(crate) fn has_any(words: &[String], those: &[&str]) -> bool {
    words.iter().any(|word| those.contains(&word.as_str()))
}

/// The length in bytes of what `left` and `right` start with alike.
pub(crate) fn shared_bytes(
    left: impl Iterator<Item = char>,
    right: impl Iterator<Item = char>,
) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).map(|(same, _)| same.len_utf8()).sum()
}

/// `count` and `noun`, with an `s` unless there is just one.
pub(crate) fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `number` with commas between its thousands.
pub(crate) fn figure(number: usize) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_line_joins_words_and_cuts_by_characters() {
        assert_eq!(one_line(" a\n\tb  c ", 10), "a b c");
        assert_eq!(one_line("宁德时代 股价", 5), "宁德时代…");
    }
}
