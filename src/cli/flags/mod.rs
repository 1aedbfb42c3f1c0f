//! The flags that several subcommands share.

pub(super) mod gate;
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

/// `tokens` as a flag takes them: `100k`.
pub(in crate::cli) fn size(tokens: usize) -> String {
    if tokens.is_multiple_of(1_000) { format!("{}k", tokens / 1_000) } else { tokens.to_string() }
}
