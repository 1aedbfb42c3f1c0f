//! How a converted row holds the arguments of a call.

use serde::{Deserialize, Serialize};

/// What `--arguments` sets.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Arguments {
    /// A string of JSON, as OpenAI has them.
    String,
    /// An object, as most chat templates expect.
    Object,
}
