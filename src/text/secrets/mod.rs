//! Finding secrets in text and in JSON, and replacing them. [`vendors`] knows those that have a
//! form of their own, [`assignments`] those that a name gives away, and [`places`] those that a
//! command, a URL or a header does. A [`Redactor`] uses all three, on each string that [`json`] finds.

mod assignments;
mod colours;
mod encoded;
mod json;
mod places;
mod redactor;
mod values;
mod vendors;

use std::collections::BTreeMap;
use std::ops::Range;

pub(crate) use json::paths_at;
pub(crate) use redactor::Redactor;
use regex::Regex;

/// How each placeholder starts. It has nothing that JSON, a URL or a shell would have to escape.
pub(crate) const PLACEHOLDER: &str = "REDACTED_";
/// The kind of what a pattern of the user's finds.
const PATTERN: &str = "pattern";
/// No value of a name is read beyond this many bytes.
const LONGEST_SECRET: usize = 8_000;

/// Where a secret is, and its kind.
pub(crate) type Secret = (Range<usize>, &'static str);
/// How many secrets there were of each kind.
pub(crate) type Counts = BTreeMap<String, usize>;

/// A stretch of JSON that must be replaced.
pub(crate) struct Found {
    pub range: Range<usize>,
    content: Content,
}

enum Content {
    Secret {
        kind: &'static str,
        value: String,
    },
    /// Base64, with the bytes that it stands for and what was found in those.
    Encoded {
        bytes: Vec<u8>,
        found: Vec<Found>,
    },
}

impl Found {
    /// The kind and the text of each secret in it.
    pub fn secrets(&self) -> Vec<(&'static str, &str)> {
        match &self.content {
            Content::Secret { kind, value } => vec![(kind, value)],
            Content::Encoded { found, .. } => found.iter().flat_map(Self::secrets).collect(),
        }
    }

    fn moved(self, by: usize) -> Self {
        Self { range: self.range.start + by..self.range.end + by, ..self }
    }
}

/// Compiles a pattern of our own. A mistake in one stops the program, and so every test that
/// redacts: to go on without it would let secrets out in silence.
fn built_in(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap_or_else(|error| panic!("a pattern for secrets is wrong: {error}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    #[should_panic(expected = "a pattern for secrets is wrong")]
    fn a_wrong_pattern_is_never_passed_over() {
        built_in("sk-(");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 3_000,
            ..Default::default()
        })]

        #[test]
        fn any_text_stays_json(
            text in r#"(DB_PASSWORD|password|--token|Cookie: |mysql -p|://|[ :=;@"'\\\n>é{}]|\x1b\[1m|a1B2c3D4){0,14}"#,
        ) {
            let inner = serde_json::json!({"password": text, "cookie": [text]}).to_string();
            let json = serde_json::json!([text, inner]).to_string();
            if let Some(clean) = Redactor::default().redact(json.as_bytes(), &mut Counts::new()) {
                let [_, inner]: [String; 2] = serde_json::from_slice(&clean).unwrap();
                serde_json::from_str::<serde_json::Value>(&inner).unwrap();
            }
        }
    }
}
