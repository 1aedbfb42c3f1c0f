//! What `check` gives.

use super::training;
use crate::transcript::validity::Rule;

pub(super) const OVER_TARGET: &str = "over-target";
pub(super) const SECRET: &str = "secret";
pub(super) const DAMAGED_FILE: &str = "damaged-file";

/// It prints as nothing, since a hash can confirm a guess.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) struct SecretHash(pub(super) blake3::Hash);

impl std::fmt::Debug for SecretHash {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("..")
    }
}

/// One broken rule.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name, such as `orphan-result`.
    pub rule: &'static str,
    /// Whether it is a fault. What good data often has is only a warning.
    pub is_error: bool,
    /// What is wrong. It quotes nothing of the transcript.
    pub problem: String,
    /// The index of the message, from 0, if the rule is about one.
    pub message: Option<usize>,
    /// The line of that message, from 1, in a file with a message a line. A secret has one in any
    /// transcript of several lines.
    pub line: Option<usize>,
    /// The transcript's own id.
    pub id: Option<String>,
    /// A hash of the secret, by which its repeats are known.
    pub(crate) secret: Option<SecretHash>,
}

impl Finding {
    pub(super) fn new(rule: &'static str, is_error: bool, problem: String) -> Self {
        Self { rule, is_error, problem, message: None, line: None, id: None, secret: None }
    }

    /// The name of every rule.
    pub(crate) fn rules() -> impl Iterator<Item = &'static str> {
        Rule::ALL
            .map(Rule::name)
            .into_iter()
            .chain([OVER_TARGET, DAMAGED_FILE, SECRET])
            .chain(training::ALL.map(|(name, _)| name))
    }
}
