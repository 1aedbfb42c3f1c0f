//! What the user can set. A [`CompactionConfig`] is plain data: it is read from a file or filled in
//! by a program, has a default for each setting, and knows the range of each.

mod arguments;
mod file;
mod model;
mod scope;
#[cfg(feature = "cli")]
mod switch;
mod table;
mod trigger;
mod units;
mod values;

pub use arguments::Arguments;
pub use scope::Scope;
pub use table::CompactionConfig;
pub use trigger::Trigger;
pub use units::Target;
#[cfg(feature = "cli")]
pub(crate) use units::{parse_share, parse_size};
pub use values::ConfigError;
