//! What a policy would have cost on runs that have already happened, and what it would have lost.
//! A `run` is one transcript's requests. `replay` sends them through the walk that `live` takes,
//! and through a model of the provider's `cache`, and gives the [`Totals`] at the [`Prices`].

mod cache;
mod losses;
mod prices;
mod replay;
mod run;
mod totals;

pub(crate) use prices::Prices;
pub(crate) use replay::{Replayed, Simulation};
pub(crate) use totals::{Loss, Totals};
