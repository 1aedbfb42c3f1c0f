//! The features that worth is reckoned from, and the table of their weights, `weights.tsv`.
//! `benches/studies/fit` writes its `fitted` rows. Its `set` rows were chosen by trial.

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
        /// A passage of prose.
        Sentence,
        SentenceEndsLoop,
        SentenceRecency,
        SentenceLength,
        SentenceMessageLength,
        SentenceIsCode,
        SentenceAnnounces,
        SentenceHasName,
        SentenceHasFigure,
        SentenceAsks,
        /// The mean rarity of its words in the transcript's prose.
        SentenceRarity,
        /// The share of its rare words that no later prose has.
        SentenceLastWord,
        SentenceRareWords,
        SentenceExplains,

        /// The line that tells a call and its outcome.
        Told,
        ToldReads,
        ToldChanges,
        ToldChecks,
        ToldActs,
        ToldIsCommand,
        ToldRecency,
        ToldLength,
        ToldIsLastOfProgram,
        ToldProgramCalls,

        /// A passage that a call wrote or sent.
        Written,
        WrittenByEdit,
        WrittenByDeed,
        WrittenIsScript,
        WrittenHasComment,
        WrittenDefines,
        WrittenSetsFigure,
        WrittenIsTest,
        WrittenRecency,
        WrittenLength,
        WrittenTotalLength,
        /// How many of its names from code any prose has.
        WrittenIsDiscussed,
        /// How many of its rare words the latest prompt or the last turns have.
        WrittenIsAtHand,

        /// A passage of an output, or of a harness's note.
        Output,
        OutputOfFile,
        OutputOfChangedFile,
        OutputOfListing,
        OutputOfService,
        OutputOfCheck,
        OutputOfFailure,
        OutputOfEdit,
        OutputIsLastOfProgram,
        OutputIsWhole,
        OutputNearStart,
        OutputNearEnd,
        OutputIsFailure,
        OutputIsFiller,
        OutputOpensWithComment,
        OutputRecency,
        OutputLength,
        OutputTotalLength,
        OutputIsDiscussed,
        OutputIsSaidLater,
        OutputIsAtHand,
    }
}

listed! {
    /// The weights that are set by hand. The unit of worth is one fact that is needed later.
    Setting {
        /// What multiplies the output of a service, which cannot be had again, and that of a file or
        /// a listing, which can.
        Service,
        Rereadable,
        /// The same for a short remark between calls, and for lines that repeat each other.
        Remark,
        Filler,
        /// The same for a script that only tries something out, and for the request to another agent.
        Trial,
        /// The worth of a few lines that the files had from the start, and that an edit took out.
        Removed,
        /// What is added to a short output in a turn that stays.
        ShortOutput,
        /// The worth of an error in the latest turn.
        Failure,
        /// What is added to the best passage of an output in the latest turn.
        Newest,
        /// The worth of a name that a later call will type.
        Name,
        /// The power of recency by which the chance of that falls.
        NameFade,
        /// What multiplies that chance if the model only read the name in a file, or saw it in
        /// another output.
        ReadName,
        SeenName,
        /// What each pick costs a reader beside its tokens, which keeps crumbs out.
        PickTokens,
        /// The worth of each token that a person typed.
        TypedToken,
        /// For training, the worth of a name that a kept call uses and nothing else introduces.
        Grounding,
        /// The worth of a passage that matches the focus.
        Focus,
        /// The worth of having been in an earlier block.
        KeptBefore,
        /// The worth of an ordinary token of the latest output. It only orders what nothing else does.
        Token,
        /// What a token of a passage must be worth for turns to be folded to make room for it.
        WorthAToken,
        /// The share of the room that is spent on keeping turns which could be folded.
        KeptTurns,
        /// With this many passages of a call or an output in the record, another is worth half.
        Crowding,
        /// The share of its worth that a passage loses if all its rare words are there already.
        Overlap,
        /// Of the texts that can be had again, the newest are rated, up to this many times the target.
        Reach,
        /// Recency halves over this many turns, and then falls ever more slowly.
        HalfLifeTurns,
        /// In a chat, what multiplies a sentence in the first person, one with a date or a figure,
        /// a question, and a word that the last messages had too.
        ChatFirstPerson,
        ChatDate,
        ChatQuestion,
        ChatEcho,
        /// The user's sentences are multiplied by the ratio of the model's text to theirs, to this power.
        ChatBrevity,
    }
}

/// The features of one passage.
#[derive(Clone, Default)]
pub(crate) struct Features(pub Vec<(Feature, f32)>);

impl Features {
    /// Starts again, with the `constant` term of a group.
    pub fn start(&mut self, constant: Feature) {
        self.0.clear();
        self.0.push((constant, 1.0));
    }

    pub fn set(&mut self, feature: Feature, value: f32) {
        // A 0 is kept too: a branch to leave it out would be mispredicted, and cost more.
        self.0.push((feature, value));
    }

    pub fn flag(&mut self, feature: Feature, holds: bool) {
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
            table.lines().find_map(|line| line.strip_prefix(&row)?.parse().ok()).unwrap_or(0.0)
        };
        Self {
            fitted: Feature::ALL
                .iter()
                .map(|feature| value(format!("fitted\t{feature:?}\t")))
                .collect(),
            set: Setting::ALL.iter().map(|setting| value(format!("set\t{setting:?}\t"))).collect(),
        }
    }

    pub fn setting(&self, setting: Setting) -> f32 {
        self.set[setting as usize]
    }

    pub fn chance(&self, features: &Features) -> f32 {
        let odds: f32 =
            features.0.iter().map(|&(feature, value)| self.fitted[feature as usize] * value).sum();
        1.0 / (1.0 + (-odds).exp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_has_a_row_for_every_feature_and_setting_and_no_other() {
        let set = Setting::ALL.iter().map(|setting| format!("set\t{setting:?}"));
        let fitted = Feature::ALL.iter().map(|feature| format!("fitted\t{feature:?}"));
        let rows = include_str!("weights.tsv").lines().map(|row| row.rsplit_once('\t').unwrap());
        assert!(rows.clone().all(|(_, value)| value.parse::<f32>().is_ok()));
        assert_eq!(Vec::from_iter(rows.map(|(name, _)| name)), Vec::from_iter(set.chain(fitted)));
    }
}
