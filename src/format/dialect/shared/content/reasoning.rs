//! An element of the type `reasoning`, in which frameworks carry any provider's.

use crate::format::json::{Json, Object};
use crate::transcript::{Part, Seal};

/// Where frameworks put what a provider needs back, by itself or under that provider's name.
const EXTRAS: [&str; 3] = ["providerOptions", "providerMetadata", "extras"];
const SIGNED: [&str; 2] = ["signature", "redactedData"];
/// With one of these, the provider has the text a second time, or checks it.
const ENCRYPTED: [&str; 6] = [
    "encrypted_content",
    "reasoningEncryptedContent",
    "itemId",
    "thoughtSignature",
    "id",
    "reasoning_details",
];

/// The part, and the string that holds its text.
pub(super) fn read<'a>(fields: &Object<'a>) -> (Part<'a>, Option<Json<'a>>) {
    let extras = EXTRAS.iter().map(|key| fields.object(key));
    let mut holders: Vec<Object<'a>> = extras.chain([fields.clone()]).collect();
    let by_provider = holders.iter().flat_map(Object::members).map(|(_, value)| value.fields());
    holders.extend(Vec::from_iter(by_provider));
    holders.extend(fields.objects("details"));
    let has = |keys: &[&str]| holders.iter().any(|holder| holder.first_of(keys).is_some());
    // Inspect keeps the sealed data where the text would be.
    let is_redacted = fields.is_true("redacted");
    let seal = if has(&SIGNED) {
        Seal::Signed
    } else if is_redacted || has(&ENCRYPTED) || fields.get("details").is_some() {
        Seal::Encrypted
    } else {
        Seal::None
    };
    let string = fields.first_of(if is_redacted { &["summary"] } else { &["text", "reasoning"] });
    let string = string.filter(|string| string.is_string());
    (Part::reasoning(string.map(Json::text).unwrap_or_default(), seal), string)
}
