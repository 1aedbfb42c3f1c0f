//! What the dialects share. A [`ListReader`] collects the messages of a
//! row, each [`Located`] in its JSON, and gives the writer that splices a draft in.

mod content;
mod item_edit;
pub(crate) mod labels;
mod list_reader;
mod list_writer;
mod media_lists;
mod references;
mod site;
mod speakers;
pub(in crate::format) mod text_tools;

pub(in crate::format) use content::{
    call_in, is_known, is_part_list, media, message_of, message_with, provider_items, read_content,
    read_content_with, read_data, read_element, read_output, read_result, role_named,
};
pub(in crate::format) use item_edit::ItemEdit;
pub(in crate::format) use list_reader::{ListReader, read_each};
pub(in crate::format) use site::{BARE_TEXT, Located, Place, Site, Style, streams, text_element};
