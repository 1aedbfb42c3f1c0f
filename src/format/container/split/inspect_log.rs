//! Finding the samples of an Inspect log, which is one document that can be very large.

use std::io::{self, Read};

use super::lookahead::Lookahead;

/// The offset of the list of samples, if the value at `start` is a log that has one.
pub(super) fn samples_in(
    input: &mut Lookahead<impl Read>,
    start: usize,
) -> io::Result<Option<usize>> {
    let is_gap = |byte: u8| byte.is_ascii_whitespace() || b",:".contains(&byte);
    let mut at = start + 1;
    let mut is_log = false;
    while input.seen()[start] == b'{'
        && let Some((key, b'"')) = input.skip(at, is_gap)?
        && let Some(key_end) = input.string_end(key + 1)?
        && let Some((value, first)) = input.skip(key_end, is_gap)?
    {
        match (&input.seen()[key + 1..key_end - 1], first) {
            (b"samples", b'[') if is_log => return Ok(Some(value)),
            (b"eval", b'{') => is_log = true,
            (b"version" | b"status", _) => {}
            _ if is_log => {}
            _ => break,
        }
        let Some(end) = input.value_end(value)? else { break };
        at = end;
    }
    Ok(None)
}
