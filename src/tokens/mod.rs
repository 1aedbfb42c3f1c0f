//! Token counting. [`TokenCounter`] is all that the rest of the crate sees, and
//! [`load_counter`] turns the `tokenizer` setting into one.

mod byte_level;
mod claude;
mod counter;
mod family;
mod fast;
#[cfg_attr(not(feature = "hf-tokenizers"), path = "no_hugging_face.rs")]
mod hugging_face;
mod legacy;
mod load;
mod media;
mod memo;
mod saved_model;
mod template;

pub use counter::{TokenCounter, TokenizerError, ToolOverhead};
pub(crate) use family::{Family, is_other_than_claude};
pub use load::load_counter;
pub(crate) use load::{AUTO, counter_of_model, fingerprint, model_folder};
pub(crate) use media::{Detail, Stated, UNKNOWN_MEDIA_TOKENS, media_tokens};
pub(crate) use memo::MemoCounter;
pub(crate) use template::{Chat, ChatTemplate, Habits};
