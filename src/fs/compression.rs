//! gzip and Zstandard, chosen by a file's name.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;

use super::error::bad_content;

/// What `zstd --long=31` needs, and large dumps are often made that way.
const LARGEST_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

/// The ending of `path` that names its compression, in lower case.
pub(crate) fn compression_ending(path: &Path) -> Option<String> {
    let ending = path.extension()?.to_str()?.to_ascii_lowercase();
    match ending.as_str() {
        "gz" | "zst" => Some(ending),
        _ => None,
    }
}

pub(crate) fn is_compressed(path: &Path) -> bool {
    compression_ending(path).is_some()
}

/// `path` without the ending that names its compression.
pub(crate) fn plain_name(path: &Path) -> PathBuf {
    if is_compressed(path) { path.with_extension("") } else { path.to_owned() }
}

/// The contents of `file`, whose name is `path`: every member, or an error if one is incomplete.
pub(crate) fn decompressed(file: File, path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(match compression_ending(path).as_deref() {
        Some("gz") => Box::new(Explained(MultiGzDecoder::new(file))),
        Some("zst") => {
            let mut decoder = zstd::Decoder::new(file)?;
            decoder.window_log_max(LARGEST_WINDOW_LOG)?;
            Box::new(Explained(decoder))
        }
        _ => Box::new(file),
    })
}

/// Tells a decoder's own errors from those of the system.
struct Explained<R>(R);

impl<R: Read> Read for Explained<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => bad_content(format!(
                "cannot decompress: {error}; the file is cut short, damaged or wrongly named, so \
                 copy it again or correct its name"
            )),
        })
    }
}

/// A file that is compressed as it is written, if its name asks for that.
pub(super) enum Encoder {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
    Zstandard(zstd::Encoder<'static, File>),
}

impl Encoder {
    pub fn new(file: File, path: &Path) -> io::Result<Self> {
        Ok(match compression_ending(path).as_deref() {
            Some("gz") => {
                Self::Gzip(Box::new(GzEncoder::new(file, flate2::Compression::default())))
            }
            Some("zst") => {
                let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstandard(encoder)
            }
            _ => Self::Plain(file),
        })
    }

    /// Writes the end of the compressed data. It may be called again.
    pub fn finish(&mut self) -> io::Result<&File> {
        match self {
            Self::Plain(file) => Ok(file),
            Self::Gzip(encoder) => encoder.try_finish().map(|()| encoder.get_ref()),
            Self::Zstandard(encoder) => encoder.do_finish().map(|()| encoder.get_ref()),
        }
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Gzip(encoder) => encoder.write(bytes),
            Self::Zstandard(encoder) => encoder.write(bytes),
        }
    }

    /// A file has no buffer, and to flush a compressor would make its bytes depend on timing.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
