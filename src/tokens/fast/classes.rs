//! The class of each character, from the tables that `build.rs` made.

use super::layout::CLASS_BLOCK;

static CLASS_INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/classes.index"));
static CLASS_BLOCKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/classes.blocks"));

/// The class of the character at `at`, and where the next one starts. The end has no class.
#[inline(always)]
pub(super) fn class_at(text: &str, at: usize) -> (u8, usize) {
    match text.as_bytes().get(at) {
        Some(&byte) if byte.is_ascii() => (CLASS_BLOCKS[usize::from(byte)], at + 1),
        Some(_) => wide_class_at(text, at),
        None => (0, at),
    }
}

fn wide_class_at(text: &str, at: usize) -> (u8, usize) {
    text[at..].chars().next().map_or((0, at), |character| {
        let code = character as usize;
        let block = usize::from(CLASS_INDEX[code / CLASS_BLOCK]);
        (CLASS_BLOCKS[block * CLASS_BLOCK + code % CLASS_BLOCK], at + character.len_utf8())
    })
}
