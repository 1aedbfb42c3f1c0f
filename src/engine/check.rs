//! Finding what a provider or a chat template would refuse.

use super::{Engine, Opened};
use crate::config::Target;
use crate::format::{self, ReadError, Shape};
use crate::text::figure;
use crate::transcript::validity::{self, Rule};

const OVER_TARGET: &str = "over-target";
const DAMAGED_FILE: &str = "damaged-file";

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
    /// The line of that message, from 1, in a file with a message a line.
    pub line: Option<usize>,
    /// The transcript's own id.
    pub id: Option<String>,
}

impl Finding {
    /// The name of every rule.
    pub fn rules() -> impl Iterator<Item = &'static str> {
        Rule::ALL.map(Rule::name).into_iter().chain([OVER_TARGET, DAMAGED_FILE])
    }
}

impl Engine {
    /// The rules that one transcript breaks, for the config's purpose and its target in tokens.
    pub fn check(&self, transcript: &[u8]) -> Result<Vec<Finding>, ReadError> {
        self.check_shaped(transcript, format::shape_of(transcript))
    }

    pub(crate) fn check_shaped(
        &self,
        bytes: &[u8],
        shape: Shape,
    ) -> Result<Vec<Finding>, ReadError> {
        let Opened { transcript, reading } = self.open(bytes, shape)?;
        let finding = |rule, is_error, problem| Finding {
            rule,
            is_error,
            problem,
            message: None,
            line: None,
            id: reading.id.clone(),
        };
        let damage = reading.warnings.iter().map(|it| finding(DAMAGED_FILE, false, it.clone()));
        let broken = validity::violations(&transcript, reading.rules).into_iter();
        let broken = broken.map(|(rule, message)| {
            let problem = format!("message {message} {}", rule.problem());
            let found = finding(rule.name(), rule.is_error(reading.rules), problem);
            Finding { message: Some(message), line: reading.lines.get(message).copied(), ..found }
        });
        let over_target = match self.config().target {
            Some(Target::Tokens(target)) if transcript.tokens() > target => {
                let [size, target] = [transcript.tokens(), target].map(figure);
                Some(finding(OVER_TARGET, true, format!("{size} tokens, for a target of {target}")))
            }
            _ => None,
        };
        Ok(damage.chain(broken).chain(over_target).collect())
    }
}
