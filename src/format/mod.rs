//! Bytes to messages, and a draft back to bytes. `container` finds the messages, and the `registry`
//! knows their format: a `dialect` of a dataset, an agent's `session`, or a `log`. Each gives a
//! [`Reading`], which holds the conversation and a [`WriteBack`]. That splices a draft's edits into
//! the original bytes, so that everything else is copied as it was.

pub(crate) mod chat_row;
mod container;
mod detect;
pub(crate) mod dialect;
mod foreign;
mod json;
mod log;
mod metadata;
mod read;
mod reading;
mod registry;
mod session;
mod write_back;

pub(crate) use container::continuation::continued;
pub(crate) use container::limit::MaxBytes;
pub(crate) use container::message_lists::MessageLists;
pub(crate) use container::parquet::{Table, TableWriter};
use container::parsed_row::{Item, ParsedRow};
#[cfg(feature = "files")]
pub(crate) use container::split::{Contents, LogRows, Row, Splitter, row_at};
pub(crate) use detect::{Shape, is_json, shape_of};
pub(crate) use dialect::shared::provider_items::summary_in;
pub(crate) use foreign::{Foreign, name_of_binary};
pub(crate) use json::patch::Patch;
pub(crate) use json::settings;
pub(crate) use json::span::Span;
pub use log::LogLines;
pub(crate) use metadata::token_ids;
use metadata::{activity, billing, model_name};
pub(crate) use read::{Hints, read, read_as_stored, read_history};
pub use reading::ReadError;
pub(crate) use reading::Reading;
pub use registry::Format;
pub(crate) use session::{About, CompactedCopy};
pub(crate) use write_back::{Fork, SessionFile, WriteBack};

/// Files that were joined have one where each began.
pub(crate) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
