//! What a server answered.

use serde_json::Value;
use ureq::http::HeaderMap;

pub(super) struct Response {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    /// Null if the body is not JSON.
    pub body: Value,
    /// What it says of an error, in lower case, unless it holds a reply.
    pub(super) complaint: Option<String>,
}

impl Response {
    pub fn new(status: u16, headers: HeaderMap, bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let body = match serde_json::from_str(&text).unwrap_or_default() {
            // Google puts an error in a list.
            Value::Array(mut list) if list.len() == 1 => list.remove(0),
            body => body,
        };
        let mut response = Self { status, headers, body, complaint: None };
        let has_reply =
            response.body["choices"][0].is_object() || response.body["content"].is_array();
        response.complaint = if !(200..300).contains(&status) || !has_reply {
            Some(text.to_ascii_lowercase())
        } else {
            // The words of a reply that broke off are no part of the complaint.
            response.stated_error().map(|error| error.to_string().to_ascii_lowercase())
        };
        response
    }

    /// Gateways also pass an error on inside a 200, beside the choices or in one.
    pub(super) fn stated_error(&self) -> Option<&Value> {
        let places = [&self.body["error"], &self.body["choices"][0]["error"]];
        places.into_iter().find(|error| match error {
            Value::Object(fields) => fields.values().any(|value| !value.is_null() && value != ""),
            Value::String(message) => !message.is_empty(),
            _ => false,
        })
    }
}
