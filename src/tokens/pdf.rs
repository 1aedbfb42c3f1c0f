//! The number of pages in a PDF. Its page objects are counted where they stand, since a parser
//! that follows the tree of pages can be sent round in circles. A page that a later save replaced
//! counts twice, which errs on the safe side.

use std::io::Read;
use std::sync::LazyLock;

use flate2::read::ZlibDecoder;
use memchr::memmem;
use regex::bytes::Regex;

/// No more than this is unpacked from one file.
const MOST_UNPACKED: u64 = 64 << 20;

static PAGE: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(?-u)/Type\s*/Page\b").ok());

/// None if `bytes` are no PDF, or show no page.
pub(super) fn page_count(bytes: &[u8]) -> Option<usize> {
    memmem::find(&bytes[..bytes.len().min(1_024)], b"%PDF-")?;
    let page = PAGE.as_ref()?;
    let mut pages = page.find_iter(bytes).count();
    // Most writers pack their small objects into compressed streams.
    let (mut rest, mut room) = (bytes, MOST_UNPACKED);
    while let Some(stream) = after(rest, b"/ObjStm").and_then(|header| after(header, b"stream")) {
        let mut objects = Vec::new();
        let mut decoder = ZlibDecoder::new(stream.trim_ascii_start());
        // What comes before any damage still counts.
        let _ = decoder.by_ref().take(room).read_to_end(&mut objects);
        room -= objects.len() as u64;
        pages += page.find_iter(&objects).count();
        rest = stream.get(decoder.total_in() as usize..).unwrap_or_default();
    }
    (pages > 0).then_some(pages)
}

fn after<'b>(bytes: &'b [u8], word: &[u8]) -> Option<&'b [u8]> {
    Some(&bytes[memmem::find(bytes, word)? + word.len()..])
}
