//! The Vercel AI SDK's two kinds of message: those that go to a model, and those that a chat
//! interface keeps.

mod model_message;
mod ui_message;

pub(crate) use model_message::ModelMessages;
pub(crate) use ui_message::UiMessages;
