//! The exit codes.

/// How a run ended, from best to worst. Each is its own exit code.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Verdict {
    #[default]
    Fine = 0,
    /// The run finished, and a transcript is not as it should be.
    Faults = 1,
    /// Something could not be read, written or understood.
    Trouble = 2,
}
