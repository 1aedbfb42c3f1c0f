//! What stands between the first and the last line of a block.

use std::fmt::{self, Write};

use super::{END, OURS};

const FOCUS: &str = "[focus] ";
const RECALL: &str = "[recall] ";
const IDS: &str = "[ids] ";
const PROMPT: &str = "[past prompt, turn ";
const STATE: &str = "[state at turn ";
const STATE_END: &str = "; it replaces any earlier state]";
pub(super) const OUTPUT: &str = "[tool output, turn ";

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(crate) struct Body {
    pub focus: String,
    pub recall: String,
    /// The text before any label.
    pub summary: String,
    pub ids: Vec<String>,
    /// Oldest first.
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Section {
    pub label: Label,
    pub text: String,
}

/// The line that opens a section, with its turn numbers.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Label {
    /// A person's words, verbatim.
    Prompt(usize),
    /// Lines from the first to the last of these turns, each with its speaker.
    Turns(usize, usize),
    /// The working state after this turn.
    State(usize),
}

impl Body {
    /// The quoted prompts, each with its turn number.
    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = (usize, &str)> {
        self.sections.iter().filter_map(|section| match section.label {
            Label::Prompt(turn) => Some((turn, section.text.as_str())),
            _ => None,
        })
    }

    /// Quotes `prompts`, each before what followed it.
    pub fn add_prompts(&mut self, prompts: impl IntoIterator<Item = (usize, String)>) {
        let quote = |(turn, text)| Section { label: Label::Prompt(turn), text };
        self.sections.splice(..0, prompts.into_iter().map(quote));
        self.sections.sort_by_key(|section| match section.label {
            Label::Prompt(turn) | Label::Turns(turn, _) => turn,
            Label::State(_) => usize::MAX,
        });
    }

    pub(super) fn write(&self, text: &mut String) {
        if !self.focus.is_empty() {
            let _ = writeln!(text, "{FOCUS}{}", self.focus.replace('\n', " "));
        }
        if !self.recall.is_empty() {
            let _ = writeln!(text, "{RECALL}{}", self.recall);
        }
        push_defused(text, self.summary.trim_end());
        if !self.ids.is_empty() {
            let _ = writeln!(text, "{IDS}{}", self.ids.join(", "));
        }
        for section in &self.sections {
            let _ = writeln!(text, "{}", section.label);
            push_defused(text, &section.text);
        }
    }

    pub(super) fn parse(inside: &str) -> Self {
        let mut body = Self::default();
        // Read on, a tool's output would pass for the end of a prompt.
        for line in inside.split('\n').take_while(|line| !line.starts_with(OUTPUT)) {
            if let Some(label) = Label::parse(line) {
                body.sections.push(Section { label, text: String::new() });
            } else if let Some(focus) = line.strip_prefix(FOCUS) {
                focus.clone_into(&mut body.focus);
            } else if let Some(recall) = line.strip_prefix(RECALL) {
                recall.clone_into(&mut body.recall);
            } else if let Some(ids) = line.strip_prefix(IDS) {
                body.ids.extend(ids.split(", ").map(str::to_owned));
            } else {
                let open = body.sections.last_mut().map_or(&mut body.summary, |it| &mut it.text);
                open.extend([line, "\n"]);
            }
        }
        for text in body.sections.iter_mut().map(|it| &mut it.text).chain([&mut body.summary]) {
            text.pop();
        }
        body
    }
}

impl Label {
    fn parse(line: &str) -> Option<Self> {
        let number = |text: &str| text.parse::<u32>().ok().map(|number| number as usize);
        if let Some(rest) = line.strip_prefix(STATE) {
            return number(rest.strip_suffix(STATE_END)?).map(Self::State);
        }
        let line = line.strip_suffix(']')?;
        if let Some(turn) = line.strip_prefix(PROMPT) {
            return number(turn).map(Self::Prompt);
        } else if let Some(turn) = line.strip_prefix("[turn ") {
            return number(turn).map(|turn| Self::Turns(turn, turn));
        }
        let (first, last) = line.strip_prefix("[turns ")?.split_once('-')?;
        Some(Self::Turns(number(first)?, number(last)?))
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prompt(turn) => write!(formatter, "{PROMPT}{turn}]"),
            Self::Turns(first, last) if first == last => write!(formatter, "[turn {first}]"),
            Self::Turns(first, last) => write!(formatter, "[turns {first}-{last}]"),
            Self::State(turn) => write!(formatter, "{STATE}{turn}{STATE_END}"),
        }
    }
}

/// Adds `text` as lines, indenting any that would be read as one of our markers.
pub(super) fn push_defused(block: &mut String, text: &str) {
    for line in text.split('\n').filter(|_| !text.is_empty()) {
        let markers = [OURS, END, FOCUS, RECALL, IDS, PROMPT, STATE, OUTPUT];
        if line.starts_with('[')
            && (markers.iter().any(|it| line.starts_with(it)) || Label::parse(line).is_some())
        {
            block.push(' ');
        }
        block.extend([line, "\n"]);
    }
}
