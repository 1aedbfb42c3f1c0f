//! The flags that several subcommands share.

pub(super) mod limit;
pub(super) mod model;
pub(super) mod session;
pub(super) mod settings;
pub(super) mod sources;
pub(super) mod sweep;
pub(super) mod training;

pub(super) fn overlay<T: Clone>(setting: &mut Option<T>, flag: &Option<T>) {
    if flag.is_some() {
        setting.clone_from(flag);
    }
}
