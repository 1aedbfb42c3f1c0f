//! Every format that is read, in one list. Detection, `--format`, its help and the advice of a
//! refusal all come from here.

use std::fmt;
use std::str::FromStr;

use super::container::parsed_row::{self, ParsedRow};
use super::container::records;
use super::dialect::{self, Dialect};
use super::json::Object;
use super::log::{self, Log, LogDialect};
use super::session::{self, SessionDialect};

/// In the order of detection: the most particular first.
const FORMATS: &[Format] = &[
    Format::session("opencode", &session::opencode::OPENCODE),
    Format::session("gemini-cli", &session::gemini_cli::GEMINI_CLI),
    Format::rows("atif", "ATIF", &dialect::atif::Atif),
    Format::rows("pydantic-ai", "pydantic-ai", &dialect::pydantic_ai::PydanticAi),
    Format::rows("langchain", "LangChain", &dialect::langchain::LangChain),
    Format::rows("vercel-ui", "Vercel AI SDK UIMessage", &dialect::vercel::UiMessages),
    Format::rows("vercel", "Vercel AI SDK ModelMessage", &dialect::vercel::ModelMessages),
    Format::rows("inspect", "Inspect", &dialect::inspect::Inspect),
    Format::rows("ms-swift", "ms-swift", &dialect::ms_swift::MsSwift),
    Format::rows("gemini", "Gemini", &dialect::gemini::Gemini),
    Format::rows("bedrock", "Bedrock Converse", &dialect::bedrock::Bedrock),
    Format::rows("swe-agent", "SWE-agent", &dialect::swe_agent::SweAgent),
    Format::rows("responses", "OpenAI Responses", &dialect::responses::Responses),
    Format::rows("sharegpt", "ShareGPT", &dialect::sharegpt::ShareGpt),
    Format::rows("cline", "Cline", &dialect::cline::Cline),
    Format::rows("anthropic", "Anthropic Messages", &dialect::anthropic::Anthropic),
    Format::rows("openai", "OpenAI chat", &dialect::openai::OpenAi),
    Format::session("claude-code", &session::claude::CLAUDE_CODE),
    Format::session("codex", &session::codex::CODEX),
    Format::session("pi", &session::pi::PI),
    Format::log("chatgpt", &log::chatgpt::CHATGPT),
    Format::log("claude-ai", &log::claude_ai::CLAUDE_AI),
    Format::log("claude-stream", &log::claude_stream::CLAUDE_STREAM),
    Format::log("openhands", &log::openhands::OPENHANDS),
    Format::log("langfuse", &log::calls::langfuse::LANGFUSE),
    Format::log("otel", &log::calls::otel::OTEL),
    Format::log("api-calls", &log::calls::api::API_CALLS),
];

/// Other names that `--format` takes, each with the name that it stands for.
const ALIASES: [(&str, &str); 3] =
    [("openai-chat", "openai"), ("openai-responses", "responses"), ("claude", "claude-code")];

/// Other formats borrow the keys of these, so a row that one of them detects needs a second look.
pub(super) const IMITATED: [&str; 6] =
    ["swe-agent", "responses", "sharegpt", "cline", "anthropic", "openai"];

/// A transcript format. It parses from the name that `--format` takes, such as `openai`.
#[derive(Clone, Copy)]
pub struct Format {
    name: &'static str,
    pub(super) reader: Reader,
}

#[derive(Clone, Copy)]
pub(super) enum Reader {
    /// The `title` is what people call the format.
    Rows {
        title: &'static str,
        dialect: &'static dyn Dialect,
    },
    Session(&'static SessionDialect),
    Log(&'static LogDialect),
}

impl Format {
    const fn rows(name: &'static str, title: &'static str, dialect: &'static dyn Dialect) -> Self {
        Self { name, reader: Reader::Rows { title, dialect } }
    }

    const fn session(name: &'static str, agent: &'static SessionDialect) -> Self {
        Self { name, reader: Reader::Session(agent) }
    }

    const fn log(name: &'static str, dialect: &'static LogDialect) -> Self {
        Self { name, reader: Reader::Log(dialect) }
    }

    /// Every format that is read.
    pub fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().copied()
    }

    /// The name that reports give it.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Whether it is a coding agent's session, which can be forked and appended to.
    pub(crate) fn is_session(self) -> bool {
        self.agent().is_some()
    }

    pub(super) fn agent(self) -> Option<&'static SessionDialect> {
        match self.reader {
            Reader::Session(agent) => Some(agent),
            Reader::Rows { .. } | Reader::Log(_) => None,
        }
    }

    /// A log of this format that has no records yet, if it is one that is only read.
    pub(crate) fn new_log(self) -> Option<Log> {
        match self.reader {
            Reader::Log(dialect) => Some(Log::new(self.name, dialect)),
            Reader::Rows { .. } | Reader::Session(_) => None,
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let lower = name.to_ascii_lowercase();
        let is_named =
            |format: &Self| format.name == lower || ALIASES.contains(&(&lower, format.name));
        Self::all().find(is_named).ok_or_else(|| {
            let names = Vec::from_iter(Self::all().map(Self::name)).join(", ");
            format!("unknown format {name:?}; use one of {names}")
        })
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Format {}

impl fmt::Debug for Format {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Format").field(&self.name).finish()
    }
}

pub(super) fn of_row(row: &ParsedRow<'_>) -> Option<Format> {
    Format::all().find(|format| match format.reader {
        Reader::Rows { dialect, .. } => dialect.detects(row),
        Reader::Session(agent) => (agent.wrote_document)(row),
        Reader::Log(_) => false,
    })
}

/// The format of the log that has a record with these `fields`.
pub(super) fn of_log(fields: &Object<'_>) -> Option<Format> {
    Format::all()
        .find(|format| matches!(format.reader, Reader::Log(log) if (log.wrote_record)(fields)))
}

/// The format of the agent that a record shows to have written it.
pub(super) fn of_record(fields: &Object<'_>) -> Option<Format> {
    Format::all().find(|format| format.agent().is_some_and(|agent| (agent.wrote_record)(fields)))
}

/// The same for a file, unless a plain message comes before any record of an agent's.
pub(super) fn of_file(bytes: &[u8]) -> Option<Format> {
    let mut format = None;
    records::until(bytes, |record| {
        format = of_record(&record.fields);
        format.is_some() || parsed_row::is_message(&record.fields)
    });
    format
}

/// What to do with a file of any other format.
pub(super) fn advice() -> String {
    // The least particular are the best known.
    let titles = FORMATS.iter().rev().filter_map(|format| match format.reader {
        Reader::Rows { title, .. } => Some(title),
        Reader::Session(_) | Reader::Log(_) => None,
    });
    format!("convert it to one of those that are read: {}", Vec::from_iter(titles).join(", "))
}
