//! What the user can set. A [`CompactionConfig`] is plain data: it is read from a file or filled in
//! by a program, has a default for each setting, and knows the range of each.

mod file;
mod model;
mod scope;
mod settings;
#[cfg(feature = "cli")]
mod switch;
mod trigger;
mod units;

pub use scope::Scope;
pub use settings::{CompactionConfig, ConfigError};
pub use trigger::Trigger;
pub use units::Target;
pub(crate) use units::{parse_share, parse_size};
