//! New ids. Each is a hash of something in the input, so that runs are repeatable.

/// `length` hex digits, at most 64.
pub(crate) fn hex(seed: &str, length: usize) -> String {
    blake3::hash(seed.as_bytes()).to_hex().chars().take(length).collect()
}

pub(crate) fn uuid(seed: &str) -> String {
    let bytes = blake3::hash(seed.as_bytes());
    let random = bytes.as_bytes().first_chunk().copied().unwrap_or_default();
    uuid::Builder::from_random_bytes(random).into_uuid().to_string()
}
