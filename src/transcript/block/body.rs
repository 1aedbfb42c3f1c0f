//! What stands between the first and the last line of a block.

use std::fmt::{self, Write};

use jiff::civil::Date;

use super::folder;

pub(super) const OURS: &str = "[tcompact:";
pub(super) const END: &str = "[end of block b";
const FOCUS: &str = "[focus] ";
const RECALL: &str = "[recall] ";
const IDS: &str = "[ids] ";
const FOLDER: &str = "[folder] …/ stands for ";
const DATE: &str = "[date: ";
const PROMPT: &str = "[past prompt, turn ";
const STATE: &str = "[state at turn ";
const STATE_END: &str = "; it replaces any earlier state]";
pub(super) const OUTPUT: &str = "[tool output, turn ";
/// Ends the line that shows where the latest prompt, which is never folded, came among the turns.
pub(crate) const REMINDER: &str = " (repeated from above)";

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub(crate) struct Body {
    pub focus: String,
    pub recall: String,
    /// The text before any label.
    pub summary: String,
    pub ids: Vec<String>,
    /// The folder that most paths share, with its last separator. It may be empty.
    pub folder: String,
    /// Oldest first.
    pub sections: Vec<Section>,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub(crate) struct Section {
    pub label: Label,
    pub text: String,
    /// The day on which its turns took place, if that is known.
    pub day: Option<Date>,
}

impl Section {
    /// Whether it only shows where the latest prompt came.
    pub fn is_reminder(&self) -> bool {
        matches!(self.label, Label::Prompt(_)) && self.text.ends_with(REMINDER)
    }

    fn is_verbatim(&self) -> bool {
        matches!(self.label, Label::Prompt(_))
    }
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
    pub fn prompts(&self) -> impl DoubleEndedIterator<Item = (usize, &Section)> {
        self.sections.iter().filter_map(|section| match section.label {
            Label::Prompt(turn) if !section.is_reminder() => Some((turn, section)),
            _ => None,
        })
    }

    /// Adds the sections that quote `prompts`, each before what followed it.
    pub fn add_prompts(&mut self, prompts: impl IntoIterator<Item = Section>) {
        self.sections.splice(..0, prompts);
        self.sections.sort_by_key(|section| match section.label {
            Label::Prompt(turn) | Label::Turns(turn, _) => turn,
            Label::State(_) => usize::MAX,
        });
    }

    /// The parts before and after the reminder of the latest prompt, and the turn of that prompt.
    pub fn divided(&self) -> Option<([Self; 2], usize)> {
        let at = self.sections.iter().position(Section::is_reminder)?;
        let Label::Prompt(turn) = self.sections[at].label else { return None };
        let first = Self {
            focus: self.focus.clone(),
            summary: self.summary.clone(),
            folder: self.folder.clone(),
            sections: self.sections[..at].to_vec(),
            ..Self::default()
        };
        let second = Self {
            recall: self.recall.clone(),
            summary: self.summary.clone(),
            ids: self.ids.clone(),
            folder: self.folder.clone(),
            sections: self.sections[at + 1..].to_vec(),
            ..Self::default()
        };
        Some(([first, second], turn))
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
        let folder = if self.repeats_folder() { self.folder.as_str() } else { "" };
        if !folder.is_empty() {
            let _ = writeln!(text, "{FOLDER}{folder}");
        }
        let mut today = None;
        for section in &self.sections {
            if let Some(day) = section.day.filter(|&day| today != Some(day)) {
                let _ = writeln!(text, "{DATE}{}]", day.strftime("%F, %A"));
                today = Some(day);
            }
            let _ = writeln!(text, "{}", section.label);
            let folder = if section.is_verbatim() { "" } else { folder };
            push_defused(text, &folder::shorten(&section.text, folder));
        }
    }

    /// Whether saying the folder once would save anything.
    fn repeats_folder(&self) -> bool {
        let sections = self.sections.iter().filter(|section| !section.is_verbatim());
        let mut mentions = sections.flat_map(|section| section.text.matches(&self.folder));
        !self.folder.is_empty() && mentions.nth(1).is_some()
    }

    pub(super) fn parse(inside: &str) -> Self {
        let mut body = Self::default();
        let mut today = None;
        // Read on, a tool's output would pass for the end of a prompt.
        for line in inside.split('\n').take_while(|line| !line.starts_with(OUTPUT)) {
            if let Some(label) = Label::parse(line) {
                let day = today.filter(|_| !matches!(label, Label::State(_)));
                body.sections.push(Section { label, text: String::new(), day });
            } else if let Some(day) = parse_day(line) {
                today = Some(day);
            } else if let Some(folder) = line.strip_prefix(FOLDER) {
                folder.clone_into(&mut body.folder);
            } else if let Some(focus) = line.strip_prefix(FOCUS) {
                focus.clone_into(&mut body.focus);
            } else if let Some(recall) = line.strip_prefix(RECALL) {
                recall.clone_into(&mut body.recall);
            } else if let Some(ids) = line.strip_prefix(IDS) {
                body.ids.extend(ids.split(", ").map(str::to_owned));
            } else {
                let open =
                    body.sections.last_mut().map_or(&mut body.summary, |last| &mut last.text);
                open.extend([line, "\n"]);
            }
        }
        for text in
            body.sections.iter_mut().map(|section| &mut section.text).chain([&mut body.summary])
        {
            text.pop();
        }
        if !body.folder.is_empty() {
            for section in body.sections.iter_mut().filter(|section| !section.is_verbatim()) {
                section.text = section.text.replace(folder::SHORT, &body.folder);
            }
        }
        body
    }
}

fn parse_day(line: &str) -> Option<Date> {
    line.strip_prefix(DATE)?.split_once(", ")?.0.parse().ok()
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
        let markers = [OURS, END, FOCUS, RECALL, IDS, FOLDER, DATE, PROMPT, STATE, OUTPUT];
        if line.starts_with('[')
            && (markers.iter().any(|marker| line.starts_with(marker))
                || Label::parse(line).is_some())
        {
            block.push(' ');
        }
        block.extend([line, "\n"]);
    }
}
