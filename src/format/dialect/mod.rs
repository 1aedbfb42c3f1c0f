//! What a message means in each format of a dataset, and where in its JSON each part is.

pub(super) mod anthropic;
pub(super) mod atif;
pub(super) mod bedrock;
pub(super) mod gemini;
pub(super) mod inspect;
pub(super) mod langchain;
pub(super) mod ms_swift;
pub(super) mod openai;
pub(super) mod responses;
pub(crate) mod shared;
pub(super) mod sharegpt;
pub(super) mod swe_agent;
pub(super) mod vercel;

use super::container::parsed_row::ParsedRow;
use super::json::Object;
use super::session::About;
use super::session::grammar::Grammar;
use super::{ReadError, Reading};

/// One format. A dataset's has `detects` and `read`, and an agent's has `session`, and also
/// `detects` if its session can be one JSON document.
pub(super) trait Dialect: Sync {
    /// What `--format` and reports call it.
    fn name(&self) -> &'static str;

    /// What people call it.
    fn title(&self) -> &'static str;

    /// Another name that `--format` takes.
    fn alias(&self) -> Option<&'static str> {
        None
    }

    fn detects(&self, _row: &ParsedRow<'_>) -> bool {
        false
    }

    /// Whether other formats borrow its keys, so that a row which it detects needs a second look.
    fn is_imitated(&self) -> bool {
        false
    }

    fn read<'a>(&self, _row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError> {
        Err(ReadError::unsupported(None))
    }

    fn session(&self) -> Option<&dyn SessionDialect> {
        None
    }
}

/// What the format of a session can do beyond any other.
pub(super) trait SessionDialect: Dialect {
    /// Whether a record shows that this agent wrote it.
    fn wrote(&self, fields: &Object<'_>) -> bool;
    fn read_file<'a>(&self, bytes: &'a [u8], extent: Extent) -> Reading<'a>;
    /// What one record says of its session.
    fn glance(&self, record: &Object<'_>) -> About;
    fn grammar(&self) -> &'static Grammar;
}

/// How much of a session is read.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Extent {
    /// What the agent would send on resume.
    Live,
    /// The whole main branch, as if it had never been compacted.
    History,
}
