//! All that differs between two calls of one engine.

use std::path::Path;

use super::setup::Engine;
use crate::config::Trigger;
use crate::format::Table;
use crate::policy::{Conditions, Zones};

#[derive(Clone, Copy, Default)]
pub(crate) struct Request<'r> {
    pub conditions: Conditions<'r>,
    pub mode: WriteMode<'r>,
    /// How to get removed text back, for a new block to say. Empty without an archive.
    pub recall_line: &'r str,
    /// These take the place of the zones that the config gives.
    pub zones: Option<&'r Zones>,
    /// This takes the place of the config's triggers and its target.
    pub order: Option<Order>,
    /// The same history may come again with more turns, so its cuts are worth remembering.
    pub is_repeated: bool,
    /// The Parquet table whose columns must hold the output.
    pub table: Option<&'r Table>,
}

/// A compaction that the caller has decided on.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    pub trigger: Trigger,
    pub target: usize,
    /// Without a report, what the draft loses is not worked out.
    pub is_reported: bool,
}

/// How a transcript is written.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) enum WriteMode<'w> {
    #[default]
    Copy,
    /// A session is appended to, and anything else is replaced by its copy.
    InPlace,
    /// A session's copy under a new id, whose file name is not taken beside the input's.
    Fork { beside: &'w Path },
}

impl Request<'_> {
    /// For a copy, now, with no marks and no trigger muted.
    pub fn new(engine: &Engine) -> Self {
        let conditions = Conditions { now: engine.config().clock(), ..Conditions::default() };
        Self { conditions, ..Self::default() }
    }

    pub(super) fn is_reported(&self) -> bool {
        self.order.is_none_or(|order| order.is_reported)
    }
}
