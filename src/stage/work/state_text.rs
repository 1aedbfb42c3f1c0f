//! The state as the last section of a block, and read back from one.

use rustc_hash::FxHashSet;

use super::State;
use super::state::{Check, Dated};
use super::tasks::{Status, Task};
use crate::stage::gist;
use crate::text::names::without_line_number;
use crate::tokens::TokenCounter;
use crate::transcript::Block;
use crate::transcript::block::{Label, Section};

const LOADED: &str = "loaded: ";
const RULE: &str = "rule: ";
const PLAN: &str = "plan: ";
const CHANGED: &str = "changed: ";
const DONE: &str = "done: ";
const CHECKED: &str = "checked: ";
const TO_DO: &str = "to do: ";
const NOTHING_OPEN: &str = "no item of the list is open";
const STARTED: &str = " (in_progress)";
const PLAN_DATE: &str = "(from turn ";
const OUTDATED: &str = "; files have changed since";
const CUT: &str = "(the rest is cut)";
/// What the section's label costs.
const LABEL_TOKENS: usize = 14;
/// After this many prompts a plan or a skill is likely of an earlier task, and gets little room.
const PROMPTS_IN_A_TASK: usize = 4;
/// Blocks without a state section tell of open work under this heading.
pub(in crate::stage) const RELEASED_OPEN_HEADING: &str = "Still open at the end of these turns";

/// Lines within a number of tokens.
struct Purse<'c> {
    left: usize,
    counter: &'c dyn TokenCounter,
}

impl Purse<'_> {
    /// The first of `lines` that fit in `most`, under `label`. One more line says if any did not.
    fn take(
        &mut self,
        label: &str,
        lines: impl IntoIterator<Item = impl AsRef<str>>,
        most: usize,
    ) -> Vec<String> {
        let (mut taken, mut left) = (Vec::new(), most.min(self.left));
        for line in lines {
            let line = format!("{label}{}", line.as_ref().trim_end());
            let tokens = self.counter.count(&line) + 1;
            if tokens > left {
                taken.extend((!taken.is_empty()).then(|| format!("{label}{CUT}")));
                self.left = self.left.saturating_sub(8);
                break;
            }
            (left, self.left) = (left - tokens, self.left - tokens);
            taken.push(line);
        }
        taken
    }
}

impl State {
    /// The section and its size, within about `room`. There is none if there is nothing to tell.
    pub fn section(&self, room: usize, counter: &dyn TokenCounter) -> Option<(Section, usize)> {
        let mut purse = Purse { left: room.checked_sub(LABEL_TOKENS)?, counter };
        let share = |dated: &Dated, most: usize| {
            most / if dated.prompts_since < PROMPTS_IN_A_TASK { 1 } else { 6 }
        };

        let task = |task: &Task| {
            let id = if task.id.is_empty() { String::new() } else { format!("#{} ", task.id) };
            id + &task.text + if task.status == Status::Started { STARTED } else { "" }
        };
        let mut open: Vec<String> = self.tasks.iter().flatten().map(task).collect();
        open.extend(
            self.tasks.iter().filter(|list| list.is_empty()).map(|_| NOTHING_OPEN.to_owned()),
        );
        let to_do = purse.take(TO_DO, open, room);
        let mut done = purse.take(DONE, self.deeds.iter().rev(), room / 2);
        let names = self.instructions.iter().rev().map(|(name, _)| name);
        let mut loaded = purse.take(LOADED, names, room / 4);
        let mut seen = FxHashSet::default();
        let files: Vec<&str> =
            self.changed.iter().rev().map(String::as_str).filter(|it| seen.insert(*it)).collect();
        let changed = purse.take(CHANGED, files.chunks(4).map(|some| some.join(", ")), room / 2);
        let plan = self.plan.as_ref().map(|plan| {
            let date = format!("{PLAN_DATE}{})", plan.turn);
            purse.take(PLAN, std::iter::once(&*date).chain(lines_of(&plan.text)), share(plan, room))
        });
        let told = |it: &Check| {
            format!("{}{}{}", it.subject, it.result, if it.is_outdated { OUTDATED } else { "" })
        };
        let mut checked = purse.take(CHECKED, self.checks.iter().rev().map(told), room / 2);
        // Under its name, each set of rules is read back as that name's.
        let mut place = 0;
        for (name, rules) in self.instructions.iter().rev().take(loaded.len()) {
            let is_current = rules.prompts_since < PROMPTS_IN_A_TASK;
            let lines = lines_of(&rules.text).map(|line| without_line_number(line).trim());
            let lines: Vec<&str> = lines.filter(|line| is_current && !line.is_empty()).collect();
            // A file on the whole project is of no one task, and half of any rules is little use.
            let is_general = name.ends_with(".md") && !name.ends_with("SKILL.md");
            let tokens: usize = lines.iter().map(|line| counter.count(line) + 3).sum();
            let most = match tokens <= if is_general { room / 5 } else { room * 2 / 3 } {
                true => room,
                false if is_general => 0,
                false => room / 4,
            };
            let lines = purse.take(RULE, lines, most);
            place += 1 + lines.len();
            loaded.splice(place - lines.len()..place - lines.len(), lines);
        }
        done.reverse();
        checked.reverse();
        let plan =
            plan.filter(|lines| lines.len() > 1 && !lines[1].ends_with(CUT)).unwrap_or_default();
        let text = [loaded, plan, changed, done, checked, to_do].concat().join("\n");
        let tokens = counter.count(&text) + LABEL_TOKENS;
        (!text.is_empty()).then_some((Section { label: Label::State(self.turn), text }, tokens))
    }

    /// What `blocks` say of the state, as of the last turn that they stand for.
    pub(super) fn told_by(blocks: &[Block]) -> Self {
        let mut blocks: Vec<&Block> = blocks.iter().collect();
        blocks.sort_by_key(|block| block.header.turns.last());
        let mut state = Self::default();
        for block in blocks {
            let body = block.body();
            state.read_summary(&body.summary);
            if let Some(section) =
                body.sections.iter().rfind(|it| matches!(it.label, Label::State(_)))
            {
                state = Self::default();
                section
                    .text
                    .lines()
                    .filter(|line| !line.ends_with(CUT))
                    .for_each(|line| state.read_line(line));
            }
            state.turn = block.header.turns.last();
        }
        state
    }

    fn read_line(&mut self, line: &str) {
        let Some((label, text)) = line.find(": ").map(|at| line.split_at(at + 2)) else { return };
        let extend = |dated: &mut Dated| dated.text.extend([text, "\n"]);
        match label {
            LOADED => self.instructions.insert(0, (text.to_owned(), Dated::default())),
            RULE => self.instructions.first_mut().into_iter().for_each(|(_, rules)| extend(rules)),
            PLAN => match text
                .strip_prefix(PLAN_DATE)
                .and_then(|it| it.strip_suffix(')')?.parse::<u32>().ok())
            {
                Some(turn) => self.plan = Some(Dated { turn: turn as usize, ..Dated::default() }),
                None => extend(self.plan.get_or_insert_default()),
            },
            CHANGED => drop(self.changed.splice(..0, text.rsplit(", ").map(str::to_owned))),
            DONE => self.deeds.push(text.to_owned()),
            CHECKED => {
                let told = text.strip_suffix(OUTDATED).unwrap_or(text);
                let (subject, result) =
                    told.split_at(told.find(" → ").or(told.rfind(" (turn")).unwrap_or(told.len()));
                self.checks.push(Check {
                    subject: subject.to_owned(),
                    result: result.to_owned(),
                    is_outdated: told.len() < text.len(),
                });
            }
            TO_DO => {
                let (id, text) =
                    text.strip_prefix('#').and_then(|it| it.split_once(' ')).unwrap_or(("", text));
                let (text, status) = text
                    .strip_suffix(STARTED)
                    .map_or((text, Status::Waiting), |it| (it, Status::Started));
                let task = Task { id: id.to_owned(), text: text.to_owned(), status };
                self.tasks.get_or_insert_default().extend((text != NOTHING_OPEN).then_some(task));
            }
            _ => {}
        }
    }

    /// Takes the changed files and the open items from a summary that has headings for them.
    fn read_summary(&mut self, summary: &str) {
        let mut heading = "";
        for line in summary.lines().filter(|line| !line.starts_with(' ')) {
            let Some(entry) = line.strip_prefix("- ") else {
                heading = line;
                continue;
            };
            if heading.starts_with("Files changed") {
                self.changed.extend(entry.rsplit_once(" (turn").map(|(file, _)| file.to_owned()));
            } else if let Some((_, items)) =
                entry.split_once(", to do: ").filter(|_| heading.starts_with(RELEASED_OPEN_HEADING))
            {
                self.tasks = Some(items.split("; ").map(Task::new).collect());
            }
        }
    }
}

fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !gist::is_wrapping(line.trim()))
}
