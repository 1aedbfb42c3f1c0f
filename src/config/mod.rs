//! What the user can set. A [`CompactionConfig`] is plain data: it is read from a file or filled in
//! by a program, has a default for each setting, and knows the range of each.

mod file;
mod mistakes;
mod model;
mod scope;
#[cfg(feature = "cli")]
mod switch;
mod table;
mod trigger;
mod units;
mod values;

pub(crate) use file::spelled;
pub use scope::Scope;
pub use table::CompactionConfig;
#[cfg(test)]
pub(crate) use table::SETTINGS;
pub(crate) use table::{DEFAULTS, flag_of};
pub use trigger::Trigger;
pub use units::{Arguments, Target};
pub(crate) use units::{parse_share, parse_size};
pub use values::ConfigError;
pub(crate) use values::WITHHELD;
