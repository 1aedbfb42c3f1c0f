//! Finding what a provider or a chat template would refuse.

use aho_corasick::AhoCorasick;

use super::{Engine, Opened, training_rules};
use crate::config::Target;
use crate::format::{self, ReadError, Shape};
use crate::text::figure;
use crate::transcript::Purpose;
use crate::transcript::validity::{self, Rule};

const OVER_TARGET: &str = "over-target";
pub(super) const SECRET: &str = "secret";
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
    /// The line of that message, from 1, in a file with a message a line. A secret has one in any
    /// transcript of several lines.
    pub line: Option<usize>,
    /// The transcript's own id.
    pub id: Option<String>,
}

impl Finding {
    /// The name of every rule.
    pub fn rules() -> impl Iterator<Item = &'static str> {
        Rule::ALL
            .map(Rule::name)
            .into_iter()
            .chain([OVER_TARGET, DAMAGED_FILE, SECRET])
            .chain(training_rules::ALL.map(|(name, _)| name))
    }
}

impl Engine {
    /// The rules that one transcript breaks, for the config's purpose and its target in tokens.
    /// If the config redacts, each secret breaks one too.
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
        let of_message = |(rule, problem), is_error, message: usize| Finding {
            message: Some(message),
            line: reading.lines.get(message).copied(),
            ..finding(rule, is_error, format!("message {message} {problem}"))
        };
        let broken = validity::violations(&transcript, reading.rules).into_iter();
        let broken = broken.map(|(rule, at)| {
            of_message((rule.name(), rule.problem()), rule.is_error(reading.rules), at)
        });
        let is_training = reading.rules.purpose == Purpose::Training;
        let lessons =
            is_training.then(|| training_rules::broken(&transcript, self.special_tokens()));
        let lessons = lessons.into_iter().flatten().map(|(rule, at)| of_message(rule, false, at));
        let secrets = self.secrets_in(bytes, shape);
        let size = self.rendered_size(bytes, shape)?.unwrap_or(transcript.tokens());
        let over_target = match self.config().target {
            Some(Target::Tokens(target)) if size > target => {
                let [size, target] = [size, target].map(figure);
                Some(finding(OVER_TARGET, true, format!("{size} tokens, for a target of {target}")))
            }
            _ => None,
        };
        let mut findings: Vec<Finding> =
            damage.chain(broken).chain(lessons).chain(secrets).chain(over_target).collect();
        if findings.iter().any(|finding| finding.rule == SECRET) {
            let clean = self.without_secrets(bytes);
            let id = self.read(&clean, shape).ok().and_then(|reading| reading.id);
            findings.iter_mut().for_each(|finding| finding.id.clone_from(&id));
        }
        Ok(findings)
    }

    fn special_tokens(&self) -> Option<&AhoCorasick> {
        let finder = self.extras.special_tokens.get_or_init(|| {
            let mut tokens = self.counter.special_tokens();
            tokens.extend(
                self.extras.template.iter().flat_map(|it| it.special_tokens()).map(str::to_owned),
            );
            tokens.retain(|token| !token.is_empty());
            if tokens.is_empty() {
                AhoCorasick::new(training_rules::USUAL_TOKENS)
            } else {
                AhoCorasick::new(tokens)
            }
            .ok()
        });
        finder.as_ref()
    }
}
