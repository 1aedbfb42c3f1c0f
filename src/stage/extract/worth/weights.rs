//! The features that worth is reckoned from, and the table of their weights, `weights.tsv`.
//! The fitting program writes the table's `fitted` rows. Its `set` rows are chosen by reading.

use std::sync::LazyLock;

macro_rules! listed {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Eq, PartialEq)]
        pub(crate) enum $name { $($(#[$about])* $variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
        }
    };
}

listed! {
    /// The first of each group is its constant term. Lengths, counts and recencies are logarithms.
    Feature {
        /// A sentence of prose.
        Sentence,
        SentenceByUser,
        SentenceEndsLoop,
        SentenceOpensMessage,
        SentenceRecency,
        SentenceLength,
        SentenceMessageLength,
        SentenceIsListItem,
        SentenceIsTitle,
        SentenceIsCode,
        SentenceHasName,
        SentenceHasFigure,
        SentenceAsks,
        /// The mean rarity of its words in the transcript's prose.
        SentenceRarity,
        /// The share of its rare words that no later prose has.
        SentenceLastWord,
        SentenceInLatestLoop,
        /// Words of cause, decision, result, open work, and of announcing the next call.
        CueCause,
        CueDecision,
        CueResult,
        CueOpen,
        CueAnnouncement,

        /// The line that tells a call and its outcome.
        Call,
        CallReads,
        CallChanges,
        CallChangesByCommand,
        CallChecks,
        CallActs,
        CallFailed,
        CallRecency,
        CallLength,
        CallHasVerdict,

        /// A line that a call passed.
        Argument,
        ArgumentOfChange,
        ArgumentOfDeed,
        ArgumentOfScript,
        ArgumentIsComment,
        ArgumentIsWordy,
        ArgumentRecency,
        ArgumentLength,
        ArgumentCallLength,
        ArgumentNameIsSaid,
        /// The share of its rare words that the transcript's prose has too.
        ArgumentIsDiscussed,

        /// A line of an output, or of a harness's note.
        Output,
        OutputOfRead,
        OutputOfCheck,
        OutputOfDeed,
        OutputOfFailure,
        /// Of a tool that is no shell and neither reads nor writes, such as another agent.
        OutputOfOtherTool,
        OutputNearStart,
        OutputNearEnd,
        OutputTellsFailure,
        OutputIsCode,
        OutputIsWordy,
        OutputRecency,
        OutputLength,
        OutputTotalLength,
        OutputNameIsSaid,
        OutputIsRepeated,

        /// A name, by how much calls and prose have used it, and how many passages have it.
        Name,
        NameTyped,
        NameSaid,
        NameRecency,
        NameSpread,
        NameLength,
        NameIsOwn,
        /// An edit wrote it; a read showed it; it was in the line that tells a call.
        NameWritten,
        NameRead,
        NameCalled,

        /// A line that a later call may copy, by the same.
        Line,
        LineTyped,
        LineSaid,
        LineRecency,
        LineSpread,
        LineLength,
        LineIsOwn,
        LineWritten,
        LineRead,
        LineCalled,
    }
}

listed! {
    /// What no data settles. A worth is in facts.
    Setting {
        /// The worth of a name and of a line that a later call will use.
        Name,
        Line,
        /// The worth of a name that a kept call uses, where nothing else introduces it.
        Grounding,
        GroundingForTraining,
        /// The worth of a line that matches the focus, or holds the id of running work.
        Focus,
        WorkId,
        /// The worth of the last line of a recent output that says why it failed.
        Cause,
        /// The worth of having been in an earlier block.
        KeptBefore,
        /// The worth of an ordinary token of the latest output. It only orders what nothing else does.
        Token,
        /// What a token of a line must be worth for turns to be folded to make room for it.
        WorthAToken,
        /// The share of the room that is spent on keeping turns which could be folded.
        KeptTurns,
        /// With this many lines of a call or an output in the record, another is worth half.
        Crowding,
        /// Recency halves over this many turns, and then falls ever more slowly.
        HalfLifeTurns,
        /// The share of its worth that is left to a line which a later output repeats, to one of a
        /// read that a later one replaced, and to the name of a test that passed.
        Repeated,
        Replaced,
        PassedTest,
        /// In a chat, what multiplies a sentence in the first person, one with a date or a figure,
        /// a question, and a word that the last messages had too.
        ChatFirstPerson,
        ChatDate,
        ChatQuestion,
        ChatEcho,
        /// The power to which a chat's side is raised for saying less than the other.
        ChatBrevity,
    }
}

/// The features of one unit or item.
#[derive(Clone, Default)]
pub(crate) struct Features(pub Vec<(Feature, f32)>);

impl Features {
    /// Starts again, with the `constant` term of a group.
    pub(super) fn start(&mut self, constant: Feature) {
        self.0.clear();
        self.0.push((constant, 1.0));
    }

    pub(super) fn set(&mut self, feature: Feature, value: f32) {
        // Adding a 0 costs less than guessing wrong whether it is one.
        self.0.push((feature, value));
    }

    pub(super) fn flag(&mut self, feature: Feature, holds: bool) {
        self.set(feature, f32::from(holds));
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Weights {
    /// By feature, and by setting.
    pub fitted: Vec<f32>,
    pub set: Vec<f32>,
}

impl Weights {
    pub fn built_in() -> &'static Self {
        static TABLE: LazyLock<Weights> =
            LazyLock::new(|| Weights::parse(include_str!("weights.tsv")));
        &TABLE
    }

    /// A row that is missing is 0, so that a new feature can be built before it is fitted.
    pub fn parse(table: &str) -> Self {
        let value = |row: String| {
            table.lines().find_map(|it| it.strip_prefix(&row)?.parse().ok()).unwrap_or(0.0)
        };
        Self {
            fitted: Feature::ALL.iter().map(|it| value(format!("fitted\t{it:?}\t"))).collect(),
            set: Setting::ALL.iter().map(|it| value(format!("set\t{it:?}\t"))).collect(),
        }
    }

    pub fn setting(&self, setting: Setting) -> f32 {
        self.set[setting as usize]
    }

    pub fn chance(&self, features: &Features) -> f32 {
        let odds: f32 =
            features.0.iter().map(|&(it, value)| self.fitted[it as usize] * value).sum();
        1.0 / (1.0 + (-odds).exp())
    }
}

impl std::fmt::Display for Weights {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (setting, value) in Setting::ALL.iter().zip(&self.set) {
            writeln!(formatter, "set\t{setting:?}\t{value}")?;
        }
        let mut fitted = Feature::ALL.iter().zip(&self.fitted);
        fitted
            .try_for_each(|(feature, value)| writeln!(formatter, "fitted\t{feature:?}\t{value:.2}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_a_row_for_every_feature_and_setting_and_no_other() {
        assert_eq!(Weights::built_in().to_string(), include_str!("weights.tsv"));
    }
}
