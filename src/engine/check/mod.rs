//! Finding what a provider or a chat template would refuse.

mod finding;
mod secrets;
mod training;

use aho_corasick::AhoCorasick;
pub use finding::Finding;
pub(crate) use finding::SecretHash;
use finding::{DAMAGED_FILE, OVER_TARGET};
pub(crate) use secrets::findings as secrets_in;

use super::measure::size_of;
use super::open::{Source, open};
use super::request::Request;
use super::setup::Engine;
use crate::config::Target;
use crate::format::{ReadError, Shape};
use crate::text::figure;
use crate::transcript::Purpose;
use crate::transcript::validity;

/// The rules that one transcript breaks.
pub(crate) fn findings(
    engine: &Engine,
    bytes: &[u8],
    shape: Shape,
) -> Result<Vec<Finding>, ReadError> {
    let source = Source::with_secrets(bytes, shape);
    let opened = open(engine, &source, &Request::default())?;
    let rules = opened.rules;
    let lines = opened.stored().map_or(&[][..], |stored| &stored.lines);
    let of_message = |rule, is_error, problem: &str, message: usize| Finding {
        message: Some(message),
        line: lines.get(message).copied(),
        ..Finding::new(rule, is_error, format!("message {message} {problem}"))
    };

    let mut findings = Vec::new();
    for damage in &opened.origin.warnings {
        findings.push(Finding::new(DAMAGED_FILE, false, damage.clone()));
    }
    for (rule, message) in validity::violations(&opened.transcript, rules) {
        findings.push(of_message(rule.name(), rule.is_error(rules), rule.problem(), message));
    }
    if rules.purpose == Purpose::Training {
        for ((rule, problem), message) in
            training::broken(&opened.transcript, special_tokens(engine))
        {
            findings.push(of_message(rule, false, problem, message));
        }
    }
    let secrets = secrets::findings(engine, bytes, shape);
    // The id may be the secret.
    let id = if secrets.is_empty() {
        opened.origin.id.clone()
    } else {
        engine.read(&engine.without_secrets(bytes), shape).ok().and_then(|reading| reading.id)
    };
    findings.extend(secrets);
    let size = size_of(engine, &opened)?;
    if let Some(Target::Tokens(target)) = engine.config().target
        && size > target
    {
        let problem = format!("{} tokens, for a target of {}", figure(size), figure(target));
        findings.push(Finding::new(OVER_TARGET, true, problem));
    }
    Ok(findings.into_iter().map(|finding| Finding { id: id.clone(), ..finding }).collect())
}

fn special_tokens(engine: &Engine) -> Option<&AhoCorasick> {
    let finder = engine.special_tokens.get_or_init(|| {
        let mut tokens = engine.counter.special_tokens();
        if let Some(template) = &engine.template {
            tokens.extend(template.special_tokens().map(str::to_owned));
        }
        tokens.retain(|token| !token.is_empty());
        if tokens.is_empty() {
            tokens.extend(training::USUAL_TOKENS.map(str::to_owned));
        }
        AhoCorasick::new(tokens).ok()
    });
    finder.as_ref()
}
