//! What a message means in each format of a dataset, and where in its JSON each part is.

pub(super) mod anthropic;
pub(super) mod content;
pub(crate) mod labels;
pub(super) mod list_writer;
pub(super) mod media_lists;
pub(super) mod openai;
pub(super) mod provider_items;
pub(super) mod responses;
pub(super) mod sharegpt;
pub(super) mod site;
pub(super) mod text_tools;
