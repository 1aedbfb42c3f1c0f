//! Bytes as text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// `reader` as UTF-8 with no byte-order mark. Bytes that are not text pass through.
pub(crate) fn decoded(reader: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    io::read_to_string(decoded(File::open(path)?))
}

/// The text of a file that a setting names, or what to say if there is none.
pub(crate) fn read_setting(path: &Path) -> Result<String, String> {
    read_text(path)
        .map_err(|error| format!("{}: cannot read: {error}; check the path", path.display()))
}
