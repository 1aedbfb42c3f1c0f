//! English words that say what kind of sentence holds them. Other languages have none, and are
//! rated by position, shape and rarity alone.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

#[derive(Clone, Copy)]
pub(super) enum Cue {
    Cause,
    Decision,
    Result,
    Open,
    Announcement,
    FirstPerson,
    Date,
}

/// Each matches at the start of a word, in any case. One that ends in a space is a whole word.
const WORDS: [(Cue, &[&str]); 7] = [
    (
        Cue::Cause,
        &[
            "because",
            "cause",
            "the issue",
            "the problem",
            "the bug",
            "the reason",
            "due to",
            "since ",
            "so ",
            "means",
            "which is why",
            "turns out",
            "found",
            "actually",
            "doesn't",
            "does not",
            "isn't",
            "is not",
            "only ",
            "never ",
            "missing",
            "but ",
        ],
    ),
    (
        Cue::Decision,
        &[
            "instead",
            "rather than",
            "decid",
            "chose",
            "the fix",
            "should",
            "need to",
            "needs to",
            "must",
            "approach",
            "recommend",
            "keep",
            "switch",
            "prefer",
            "option",
            "solution",
        ],
    ),
    (
        Cue::Result,
        &[
            "pass",
            "fail",
            "fixed",
            "works",
            "now ",
            "added",
            "removed",
            "created",
            "updated",
            "changed",
            "implemented",
            "committed",
            "pushed",
            "confirm",
            "verified",
            "succe",
        ],
    ),
    (
        Cue::Open,
        &[
            "still",
            "remain",
            "not yet",
            "haven't",
            "have not",
            "didn't",
            "did not",
            "left",
            "todo",
            "pending",
            "unrelated",
            "pre-existing",
            "couldn't",
            "could not",
            "blocked",
            "next step",
        ],
    ),
    (Cue::Announcement, &["let me", "let's", "let’s", "i'll", "i’ll", "i will", "going to"]),
    (Cue::FirstPerson, &["i ", "my ", "we ", "our ", "mine "]),
    (
        Cue::Date,
        &[
            "yesterday",
            "today",
            "tonight",
            "tomorrow",
            "ago ",
            "last ",
            "next ",
            "recently",
            "just ",
            "week",
            "month",
            "year",
            "monday",
            "tuesday",
            "wednesday",
            "thursday",
            "friday",
            "saturday",
            "sunday",
            "january",
            "february",
            "march ",
            "april",
            "june",
            "july",
            "august",
            "september",
            "october",
            "november",
            "december",
        ],
    ),
];

/// The kinds of cue in one sentence.
#[derive(Clone, Copy, Default)]
pub(super) struct Cues(u8);

impl Cues {
    pub fn of(sentence: &str) -> Self {
        /// By pattern: its cue, and whether it must be a whole word.
        type Kinds = Vec<(Cue, bool)>;
        static FINDER: LazyLock<(Option<AhoCorasick>, Kinds)> = LazyLock::new(|| {
            let all =
                WORDS.iter().flat_map(|(cue, words)| words.iter().map(move |word| (*cue, *word)));
            let finder = AhoCorasick::builder()
                .kind(Some(AhoCorasickKind::DFA))
                .prefilter(false)
                .ascii_case_insensitive(true)
                .build(all.clone().map(|it| it.1.trim_end()));
            (finder.ok(), all.map(|(cue, word)| (cue, word.ends_with(' '))).collect())
        });
        let (finder, kinds) = &*FINDER;
        let is_letter = |at: Option<usize>| {
            at.and_then(|at| sentence.as_bytes().get(at))
                .is_some_and(|it| it.is_ascii_alphanumeric() || *it == b'_')
        };
        let found = finder.iter().flat_map(|finder| finder.find_overlapping_iter(sentence));
        Self(found.fold(0, |cues, found| {
            let (cue, is_whole) = kinds[found.pattern().as_usize()];
            let is_inside =
                is_letter(found.start().checked_sub(1)) || is_whole && is_letter(Some(found.end()));
            cues | u8::from(!is_inside) << cue as u8
        }))
    }

    pub fn has(self, cue: Cue) -> bool {
        self.0 >> cue as u8 & 1 == 1
    }
}
