//! What the dialects share. A [`ListReader`](list_reader::ListReader) collects the messages of a
//! row, each [`Located`](site::Located) in its JSON, and gives the writer that splices a draft in.

pub(in crate::format) mod content;
pub(in crate::format) mod item_edit;
pub(crate) mod labels;
pub(in crate::format) mod list_reader;
mod list_writer;
mod media_lists;
mod references;
pub(in crate::format) mod site;
pub(in crate::format) mod style;
pub(in crate::format) mod text_tools;

pub(in crate::format) use content::{media, provider_items};
