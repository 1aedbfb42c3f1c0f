//! Every format that is read, in one list. Detection, `--format`, its help and the advice of a
//! refusal all come from here.

use std::str::FromStr;

use super::container::parsed_row::{self, ParsedRow};
use super::container::records::Records;
use super::dialect::{self, Dialect, SessionDialect};
use super::json::Object;
use super::session::{claude, codex, gemini_cli, opencode, pi};

/// In the order of detection: the most particular first.
const DIALECTS: &[&dyn Dialect] = &[
    &opencode::OpenCode,
    &gemini_cli::GeminiCli,
    &dialect::atif::Atif,
    &dialect::langchain::LangChain,
    &dialect::vercel::UiMessages,
    &dialect::vercel::ModelMessages,
    &dialect::inspect::Inspect,
    &dialect::ms_swift::MsSwift,
    &dialect::gemini::Gemini,
    &dialect::bedrock::Bedrock,
    &dialect::swe_agent::SweAgent,
    &dialect::responses::Responses,
    &dialect::sharegpt::ShareGpt,
    &dialect::anthropic::Anthropic,
    &dialect::openai::OpenAi,
    &claude::ClaudeCode,
    &codex::Codex,
    &pi::Pi,
];

/// A transcript format. It parses from the name that `--format` takes, such as `openai`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Format(&'static str);

impl Format {
    /// Every format that is read.
    pub fn all() -> impl Iterator<Item = Self> {
        DIALECTS.iter().copied().map(|dialect| Self(dialect.name()))
    }

    /// The name that reports give it.
    pub fn name(self) -> &'static str {
        self.0
    }

    /// Whether it is a coding agent's session, which can be forked and appended to.
    pub fn is_session(self) -> bool {
        self.dialect().is_some_and(|dialect| dialect.session().is_some())
    }

    pub(super) fn dialect(self) -> Option<&'static dyn Dialect> {
        DIALECTS.iter().copied().find(|dialect| dialect.name() == self.0)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let lower = name.to_ascii_lowercase();
        let is_named = |it: &&dyn Dialect| it.name() == lower || it.alias() == Some(&lower);
        DIALECTS.iter().copied().find(is_named).map(|it| Self(it.name())).ok_or_else(|| {
            let names = Vec::from_iter(Self::all().map(Self::name)).join(", ");
            format!("unknown format {name:?}; use one of {names}")
        })
    }
}

pub(super) fn of_row(row: &ParsedRow<'_>) -> Option<&'static dyn Dialect> {
    DIALECTS.iter().copied().find(|dialect| dialect.detects(row))
}

/// The agent whose session is this one document.
pub(super) fn of_document(row: &ParsedRow<'_>) -> Option<&'static dyn Dialect> {
    DIALECTS.iter().copied().find(|dialect| dialect.session().is_some() && dialect.detects(row))
}

/// The agent that a record shows to have written it.
pub(super) fn of_record(fields: &Object<'_>) -> Option<&'static dyn SessionDialect> {
    DIALECTS.iter().copied().filter_map(Dialect::session).find(|agent| agent.wrote(fields))
}

/// The agent of a file, unless a plain message comes before any record of one.
pub(super) fn of_file(bytes: &[u8]) -> Option<&'static dyn SessionDialect> {
    let mut agent = None;
    Records::until(bytes, |record| {
        agent = of_record(&record.fields);
        agent.is_some() || parsed_row::is_message(&record.fields)
    });
    agent
}

/// What to do with a file of any other format.
pub(super) fn advice() -> String {
    // The least particular are the best known.
    let titles = Vec::from_iter(
        DIALECTS.iter().rev().filter(|it| it.session().is_none()).map(|it| it.title()),
    );
    format!("convert it to one of those that are read: {}", titles.join(", "))
}
