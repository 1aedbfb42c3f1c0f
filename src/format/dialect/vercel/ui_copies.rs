//! Version 4 repeats a message's `parts` in older fields, which must follow an edit.

use crate::format::dialect::shared::Place;
use crate::format::json::{Json, Object, Splices};

/// `message` with each of those fields that it has made again from its parts.
pub(super) fn renewed(message: &str, place: Place) -> Option<String> {
    let fields = place.is_edited.then(|| Json(message).fields())?;
    let parts = fields.first_of(&["parts"])?.elements_with_fields();
    let parts: Vec<Object<'_>> = parts.map(|(_, part)| part).collect();
    let values = |kind: &'static str, key: &'static str| {
        parts.iter().filter(move |part| part.kind() == kind).filter_map(move |part| part.get(key))
    };
    let renew = |splices: &mut Splices<'_>| {
        for (copy, kind) in [("content", "text"), ("reasoning", "reasoning")] {
            if let Some(copy) = fields.get(copy).filter(|copy| copy.is_string()) {
                splices.set_string(
                    copy,
                    &String::from_iter(values(kind, kind).filter_map(Json::string)),
                );
            }
        }
        if let Some(copy) = fields.first_of(&["toolInvocations"]) {
            let calls =
                Vec::from_iter(values("tool-invocation", "toolInvocation").map(|call| call.0));
            splices.replace(copy.0, format!("[{}]", calls.join(",")));
        }
    };
    Splices::applied(message, renew).ok()
}
