//! What a message means in each format of a dataset, and where in its JSON each part is.

pub(super) mod anthropic;
pub(super) mod atif;
pub(super) mod bedrock;
pub(super) mod cline;
pub(super) mod gemini;
pub(super) mod inspect;
pub(super) mod langchain;
pub(super) mod ms_swift;
pub(super) mod openai;
pub(super) mod pydantic_ai;
pub(super) mod responses;
pub(crate) mod shared;
pub(super) mod sharegpt;
pub(super) mod swe_agent;
pub(super) mod vercel;

use super::container::parsed_row::ParsedRow;
use super::{ReadError, Reading};

/// The format of a dataset's rows.
pub(super) trait Dialect: Sync {
    fn detects(&self, row: &ParsedRow<'_>) -> bool;

    fn read<'a>(&self, row: &ParsedRow<'a>) -> Result<Reading<'a>, ReadError>;
}
