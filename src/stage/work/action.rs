//! The kinds of thing that a call does.

/// From the least weighty.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(in crate::stage) enum Action {
    Read,
    /// It kept a plan or a list of things to do, loaded instructions, or asked the person.
    Planned,
    #[default]
    Ran,
    Changed,
    /// It ran tests, a linter or a build.
    Checked,
    /// It did something to the world outside the working tree.
    Acted,
}
