//! Figures for people to look at, with no printing. [`Stats`] adds up the [`Census`] of each
//! transcript, [`Totals`] adds up each [`ReportLine`], and a [`View`] is one transcript as turns,
//! with what a draft would do to them.

mod causes;
mod census;
mod diff;
mod invocation;
mod report_line;
mod sizes;
mod stats;
mod strip;
mod totals;
mod view;

pub(crate) use causes::Causes;
pub(crate) use census::{Census, Filling, Kind};
pub(crate) use diff::{Run, Side, diff};
pub(crate) use invocation::Invocation;
pub(crate) use report_line::ReportLine;
pub(crate) use sizes::{Percentiles, Sizes, steps};
pub(crate) use stats::{Overview, Stats};
pub(crate) use strip::strip;
pub(crate) use totals::Totals;
pub(crate) use view::{Entry, Fate, TurnView, View};
