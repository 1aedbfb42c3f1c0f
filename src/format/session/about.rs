//! What a list of sessions shows of each, and how a fork says that it is one. Both come from single
//! records, so that a list need read only the two ends of each file.

use jiff::Timestamp;

use super::Fork;
use super::shared::{Editor, Log, time_json};
use crate::format::dialect::shared::Located;
use crate::format::json::Object;
use crate::text::escapes::quote;
use crate::text::one_line;
use crate::transcript::is_prompt;

/// The field of a fork's first record.
const FORK_KEY: &str = "tcompactFork";
const FORK_TITLE: &str = "Fork: ";
const TITLE_CHARACTERS: usize = 100;

#[derive(Clone, Debug, Default)]
pub(crate) struct About {
    pub id: Option<String>,
    /// The agent's working folder.
    pub folder: Option<String>,
    pub prompt: Option<String>,
    /// One that the agent or the person gave it.
    pub name: Option<String>,
    pub tokens: Option<usize>,
    pub window: Option<usize>,
    /// The provider and the model of a response, where the window must be looked up by them.
    pub model: Option<(String, String)>,
    /// The time of a message.
    pub time: Option<Timestamp>,
    /// For our fork: the name of its original's file, and the latest time in that.
    pub origin: Option<(String, Timestamp)>,
    /// It is a fork that was made with `--redact`.
    pub is_redacted: bool,
}

impl About {
    /// Takes in what a `later` record says.
    pub fn add(&mut self, later: Self) {
        let earlier = std::mem::take(self);
        *self = Self {
            id: earlier.id.or(later.id),
            folder: earlier.folder.or(later.folder),
            prompt: earlier.prompt.or(later.prompt),
            origin: earlier.origin.or(later.origin),
            is_redacted: earlier.is_redacted || later.is_redacted,
            name: later.name.or(earlier.name),
            tokens: later.tokens.or(earlier.tokens),
            window: later.window.or(earlier.window),
            model: later.model.or(earlier.model),
            time: later.time.max(earlier.time),
        };
    }

    /// Its name or else its first prompt, on one line.
    pub fn title(&self) -> String {
        let title = self.name.as_deref().or(self.prompt.as_deref()).unwrap_or_default();
        let title = one_line(title, TITLE_CHARACTERS);
        if self.origin.is_some() && !title.starts_with(FORK_TITLE) {
            FORK_TITLE.to_owned() + &title
        } else {
            title
        }
    }

    /// This, and what `record` says of the original if it is the first of a fork.
    pub(super) fn with_origin_in(self, record: &Object<'_>) -> Self {
        let mark = record.object(FORK_KEY);
        let until = mark.raw("until").and_then(|time| time.parse().ok());
        let origin = mark.string("origin").map(String::from).zip(until);
        Self { origin, is_redacted: mark.is_true("redacted"), ..self }
    }

    /// The title of a fork of this session, as JSON.
    pub(super) fn title_of_fork(mut self) -> String {
        self.origin = Some(Default::default());
        quote(&self.title())
    }
}

impl Log<'_> {
    /// What all the records say, by an agent's way to `glance` at one.
    pub fn about(&self, glance: fn(&Object<'_>) -> About) -> About {
        let mut about = About::default();
        (0..self.len()).for_each(|entry| about.add(glance(&self.fields(entry))));
        about
    }
}

/// The text of `located`, if a person typed it.
pub(super) fn prompt_in(located: Option<Located<'_>>) -> Option<String> {
    let message = located?.message;
    is_prompt(&message).then(|| one_line(&message.prompt_text(), TITLE_CHARACTERS))
}

/// Makes the first record of `fork` name its original, whose latest time is `until`.
pub(super) fn mark(first: &mut Editor<'_>, fork: &Fork, until: Timestamp) {
    let origin = quote(&fork.origin);
    let until = time_json(until);
    let redacted = if fork.is_redacted { r#","redacted":true"# } else { "" };
    first.set(FORK_KEY, format!(r#"{{"version":1,"origin":{origin},"until":{until}{redacted}}}"#));
}
