//! The name of each rule of validity, and how grave it is to break it.

use crate::transcript::{Purpose, Rules};

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Rule {
    OrphanResult,
    UnansweredCall,
    InvalidArguments,
    EmptyMessage,
    ResultAfterText,
    TextDuringServerCall,
    DanglingReasoning,
    LoneSurrogate,
    MisplacedSystem,
    DuplicateDocument,
    OpenCall,
    UserFirst,
    SameRole,
    UserAfterResult,
    LateSystem,
    UnknownRole,
    NoFinalResponse,
}

impl Rule {
    pub const ALL: [Self; 17] = [
        Self::OrphanResult,
        Self::UnansweredCall,
        Self::InvalidArguments,
        Self::EmptyMessage,
        Self::ResultAfterText,
        Self::TextDuringServerCall,
        Self::DanglingReasoning,
        Self::LoneSurrogate,
        Self::MisplacedSystem,
        Self::DuplicateDocument,
        Self::OpenCall,
        Self::UserFirst,
        Self::SameRole,
        Self::UserAfterResult,
        Self::LateSystem,
        Self::UnknownRole,
        Self::NoFinalResponse,
    ];

    pub fn name(self) -> &'static str {
        self.describe().0
    }

    /// What is wrong with a message that breaks the rule.
    pub fn problem(self) -> &'static str {
        self.describe().1
    }

    fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::OrphanResult => ("orphan-result", "is a result that answers no call before it"),
            Self::UnansweredCall => ("unanswered-call", "has a call that gets no result"),
            Self::InvalidArguments => ("invalid-arguments", "has call arguments that are not JSON"),
            Self::EmptyMessage => ("empty-message", "has no content, or an empty text part"),
            Self::ResultAfterText => ("result-after-text", "has a tool result after its text"),
            Self::TextDuringServerCall => {
                ("text-during-server-call", "has text while a call that the server runs is open")
            }
            Self::DanglingReasoning => ("dangling-reasoning", "has reasoning that nothing follows"),
            Self::LoneSurrogate => ("lone-surrogate", "has half of a \\u surrogate pair"),
            Self::MisplacedSystem => (
                "misplaced-system",
                "is a system message that is not between a user message and a response",
            ),
            Self::DuplicateDocument => {
                ("duplicate-document", "has a document with the name of an earlier one")
            }
            Self::OpenCall => ("open-call", "has a call that is still open at the end"),
            Self::UserFirst => ("user-first", "opens the conversation, and is not from the user"),
            Self::SameRole => ("same-role", "has the same role as the message before it"),
            Self::UserAfterResult => ("user-after-result", "is a user message after a tool result"),
            Self::LateSystem => ("late-system", "is a system message after the first message"),
            Self::UnknownRole => ("unknown-role", "has a role that chat templates do not know"),
            Self::NoFinalResponse => ("no-final-response", "is last, and is not a response"),
        }
    }

    /// Whether breaking the rule is a fault. The others are common in good data.
    pub fn is_error(self, rules: Rules) -> bool {
        let is_training = rules.purpose == Purpose::Training;
        match self {
            Self::OpenCall => false,
            Self::UserFirst | Self::SameRole => is_training || rules.refuses_same_role,
            Self::UserAfterResult => is_training,
            _ => true,
        }
    }
}

/// A rule, and the index of the message that breaks it.
pub(crate) type Violation = (Rule, usize);
