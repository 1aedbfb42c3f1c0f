//! What a row says beside its messages, in any dialect: times, usage, the model, and token ids.

pub(super) mod activity;
pub(super) mod billing;
pub(super) mod model_name;
pub(crate) mod token_ids;
