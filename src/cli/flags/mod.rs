//! The flags that several subcommands share.

pub(super) mod limit;
pub(super) mod model;
pub(super) mod settings;
pub(super) mod sources;
pub(super) mod sweep;
pub(super) mod training;
