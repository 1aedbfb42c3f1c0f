//! Stepping through JSON that serde_json has already found valid. Only the brackets and the
//! quotes matter then, which makes it several times quicker than parsing each level again.
//! On other text it gives values that mean nothing, but it ends and does not panic.

use memchr::memchr_iter;

/// A place in a text, between two values.
pub(crate) struct Walk<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Walk<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }

    /// Steps into the next value, if it starts with `bracket`.
    pub fn enter(&mut self, bracket: u8) -> bool {
        let is_open = self.peek() == Some(bracket);
        self.at += usize::from(is_open);
        is_open
    }

    /// The next value or key. With none left in the array or object, it steps out of that.
    pub fn value(&mut self) -> Option<&'a str> {
        let first = self.peek()?;
        let bytes = self.text.as_bytes();
        let start = self.at;
        self.at = match first {
            b']' | b'}' => {
                self.at += 1;
                return None;
            }
            b'"' => string_end(bytes, start),
            b'[' | b'{' => container_end(bytes, start),
            _ => start + bytes[start..].iter().take_while(|&&byte| !ends_scalar(byte)).count(),
        };
        self.text.get(start..self.at)
    }

    /// The next value, if it is an object, and what `read` makes of its members. `read` must take
    /// values until there are none.
    pub fn object<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<(&'a str, T)> {
        let start = self.enter(b'{').then(|| self.at - 1)?;
        let members = read(self);
        Some((self.text.get(start..self.at)?, members))
    }

    /// Where in the text the last value ended.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// The first byte of what comes next.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes().get(self.at..)?;
        let gap = rest.iter().position(|&byte| !is_separator(byte))?;
        self.at += gap;
        Some(rest[gap])
    }
}

fn is_separator(byte: u8) -> bool {
    byte == b',' || byte == b':' || byte.is_ascii_whitespace()
}

fn ends_scalar(byte: u8) -> bool {
    byte == b']' || byte == b'}' || is_separator(byte)
}

fn string_end(bytes: &[u8], quote: usize) -> usize {
    let inside = &bytes[quote + 1..];
    let backslashes =
        |at: usize| inside[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    let closing = memchr_iter(b'"', inside).find(|&at| backslashes(at) % 2 == 0);
    closing.map_or(bytes.len(), |at| quote + at + 2)
}

fn container_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 0_usize;
    while let Some(byte) = bytes.get(at) {
        at = if *byte == b'"' { string_end(bytes, at) } else { at + 1 };
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => break,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    at
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;
    use serde_json::value::RawValue;

    use super::*;

    fn elements(text: &str) -> Vec<&str> {
        let mut walk = Walk::new(text);
        walk.enter(b'[');
        std::iter::from_fn(|| walk.value()).collect()
    }

    fn values() -> impl Strategy<Value = Value> {
        let string = r#"[\\"\[\]{},: aé\n]{0,6}"#;
        let scalar = prop_oneof![
            Just(Value::Null),
            any::<f64>().prop_map(Value::from),
            string.prop_map(Value::from)
        ];
        scalar.prop_recursive(3, 20, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((string, inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_finds_the_values_that_serde_json_finds(list in prop::collection::vec(values(), 0..5)) {
            let list = Value::from(list);
            for text in [format!("{list}"), format!("{list:#}")] {
                let expected: Vec<&RawValue> = serde_json::from_str(&text).unwrap();
                let expected: Vec<_> = expected.into_iter().map(RawValue::get).collect();
                prop_assert_eq!(elements(&text), expected);
            }
        }

        #[test]
        fn it_comes_to_the_end_of_any_text(text in r#"[\\"\[\]{},: 1é]{0,24}"#) {
            prop_assert!(elements(&text).concat().len() <= text.len());
        }
    }
}
