//! From a plan to a draft: what a fold removes, where blocks go, and the exact result.

pub(super) mod apply;
pub(super) mod draft;
pub(super) mod fold;
pub(super) mod placement;
pub(super) mod plan;
