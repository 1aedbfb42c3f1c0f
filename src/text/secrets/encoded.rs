//! Base64. Its letters may look like a key by chance, and to rewrite them would break an image or
//! a signature. The bytes that it stands for may hold a real one, as a file or a binary column can.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;

use super::built_in;

/// Base64 that is this long is data, whatever its key.
const LEAST_BLOB: usize = 600;
/// Random bytes seldom have this much text in a row.
const LEAST_TEXT: usize = 12;

/// The keys of what a provider has signed or encrypted.
const SEALED_KEYS: [&str; 12] = [
    "signature",
    "thoughtSignature",
    "thought_signature",
    "thinkingSignature",
    "textSignature",
    "reasoning_opaque",
    "encrypted_content",
    "encryptedContent",
    "encrypted_index",
    "reasoningEncryptedContent",
    "redactedData",
    "redactedContent",
];
const DATA_KEYS: [&str; 8] =
    ["data", "bytes", "base64", "b64_json", "file_data", "image", "images", "image_base64"];
/// How pictures, sounds and packed files start. A changed length would break them.
const MEDIA: [&[u8]; 10] = [
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF8",
    b"RIFF",
    b"%PDF",
    b"OggS",
    b"fLaC",
    b"ID3",
    b"PK\x03\x04",
    b"\x1f\x8b",
];

static MEDIA_URL: LazyLock<Regex> = LazyLock::new(|| {
    built_in(r"(?-u)data:(?:image|audio|video|font|application)/[\w.+-]+;base64,[\w+/=-]+")
});

/// The media that `text` holds as `data:` URLs.
pub(super) fn media_in(text: &str) -> Vec<Range<usize>> {
    MEDIA_URL.find_iter(text).map(|url| url.range()).collect()
}

/// `text` without what comes before the data, if it is a `data:` URL.
pub(super) fn data_of(text: &str) -> &str {
    let url = text.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    url.filter(|(kind, _)| !kind.contains(char::is_whitespace)).map_or(text, |(_, data)| data)
}

pub(super) fn is_sealed(text: &str, key: &str) -> bool {
    SEALED_KEYS.contains(&key) && has_only(text, b"+/_-=")
}

/// Whether `text`, the value of `key`, is a file's bytes and no text.
pub(super) fn is_blob(text: &str, key: &str) -> bool {
    let is_data = DATA_KEYS.contains(&key);
    let is_wrapped = matches!(text.lines().next().map(str::len), Some(64 | 76));
    let digits = text.trim_end().trim_end_matches('=');
    if is_data && has_only(digits, if is_wrapped { b"+/\r\n" } else { b"+/" }) {
        return true;
    }
    text.len() >= if is_data { 64 } else { LEAST_BLOB } && has_only(digits, b"+/_-")
}

/// The bytes that `text` stands for, if it is base64 of anything but media.
pub(super) fn decode(text: &str) -> Option<Vec<u8>> {
    if text.len() < LEAST_TEXT || !text.len().is_multiple_of(4) {
        return None;
    }
    let head = BASE64_STANDARD.decode(text.get(..LEAST_TEXT)?).ok()?;
    if MEDIA.iter().any(|magic| head.starts_with(magic)) || head[4..].starts_with(b"ftyp") {
        return None;
    }
    BASE64_STANDARD.decode(text).ok()
}

pub(super) fn encode(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// The stretches of text in `bytes`, each with its offset.
pub(super) fn texts_in(bytes: &[u8]) -> Vec<(usize, &str)> {
    let is_binary = |letter: char| letter.is_control() && !"\n\r\t\x1b".contains(letter);
    let mut texts = Vec::new();
    let mut offset = 0;
    for chunk in bytes.utf8_chunks() {
        for piece in chunk.valid().split_inclusive(is_binary) {
            let text = piece.trim_end_matches(is_binary);
            if text.len() >= LEAST_TEXT {
                texts.push((offset, text));
            }
            offset += piece.len();
        }
        offset += chunk.invalid().len();
    }
    texts
}

fn has_only(text: &str, marks: &[u8]) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}
