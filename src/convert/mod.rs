//! Any transcript as plain chat messages. [`flatten`] leaves what an OpenAI chat row can hold,
//! [`repair`] mends what trainers refuse, and [`split`] makes several rows of a long one.

mod closing;
mod evidence;
mod flatten;
mod history;
mod identity;
mod obstacles;
mod repair;
mod split;

use std::borrow::Cow;

pub(crate) use flatten::{flatten, flatten_answers};
pub(crate) use identity::{Learnt, Responses};
pub(crate) use obstacles::{first_obstacle, first_to_hide_reasoning, start_after_obstacles};
pub(crate) use repair::repair;
pub(crate) use split::Splitter;

use crate::transcript::{Part, PartKind, Text};

fn part_of(kind: PartKind, text: impl Into<String>) -> Part<'static> {
    Part::new(kind, Text::Plain(Cow::Owned(text.into())))
}
