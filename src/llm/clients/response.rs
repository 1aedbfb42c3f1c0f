//! What a server answered.

use serde_json::Value;
use ureq::http::HeaderMap;

pub(in crate::llm) struct Response {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    /// Null if the body is not JSON.
    pub body: Value,
    /// The body in lower case, if it tells of an error.
    pub(super) complaint: Option<String>,
}

impl Response {
    pub fn new(status: u16, headers: HeaderMap, bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        // Gateways also pass an error on inside a 200.
        let has_failed = !(200..300).contains(&status) || !body["error"].is_null();
        Self { status, headers, body, complaint: has_failed.then(|| text.to_ascii_lowercase()) }
    }
}
