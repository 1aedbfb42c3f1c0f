//! The state as the last section of a block, and read back from one.

use super::State;
use super::files::{File, FileStatus};
use super::paths::{in_folder, is_scratch};
use super::state::{Check, Running, is_for_whole_project};
use super::tasks::{Status, Task};
use crate::text::names::without_line_number;
use crate::text::wrapping::is_wrapping;
use crate::tokens::TokenCounter;
use crate::transcript::Block;
use crate::transcript::block::{Label, Section};

const FOLDER: &str = "folder: ";
const BRANCH: &str = "branch: ";
const LOADED: &str = "loaded: ";
const RULE: &str = "rule: ";
const PLAN: &str = "plan: ";
const READ: &str = "read: ";
const CHANGED: &str = "changed: ";
const DELETED: &str = "deleted: ";
const DONE: &str = "done: ";
const RUNNING: &str = "running: ";
const CHECKED: &str = "checked: ";
const TO_DO: &str = "to do: ";
const NOTHING_OPEN: &str = "no item of the list is open";
const STARTED: &str = " (in_progress)";
const PLAN_DATE: &str = "(from turn ";
const RUNNING_ID: &str = " → id ";
const RUNNING_SINCE: &str = " (no end seen since turn ";
const OUTDATED: &str = "; files have changed since";
const CUT: &str = "(the rest is cut)";
/// What the section's label costs, and the note that lines are cut.
const LABEL_TOKENS: usize = 14;
const CUT_TOKENS: usize = 8;
/// How many files that were read and not discussed are named.
const MOST_MINOR_FILES: usize = 3;
/// Blocks without a state section tell of open work under this heading.
pub(in crate::stage) const RELEASED_OPEN_HEADING: &str = "Still open at the end of these turns";

/// Writes lines within a number of tokens.
#[derive(Clone)]
struct Writer<'c> {
    left: usize,
    counter: &'c dyn TokenCounter,
}

impl Writer<'_> {
    /// The first of `lines` that fit in `most`, under `label`. One more line says if any did not.
    fn lines(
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
                if !taken.is_empty() {
                    taken.push(format!("{label}{CUT}"));
                    self.left = self.left.saturating_sub(CUT_TOKENS);
                }
                break;
            }
            left -= tokens;
            self.left -= tokens;
            taken.push(line);
        }
        taken
    }

    /// One line with as many of `entries` as fit in `most`, and how many more there are.
    fn list(
        &mut self,
        label: &str,
        (entries, count): (Vec<String>, usize),
        most: usize,
    ) -> Vec<String> {
        let mut left = most.min(self.left).saturating_sub(CUT_TOKENS);
        let mut taken = Vec::new();
        for entry in &entries {
            let Some(rest) = left.checked_sub(self.counter.count(entry) + 1) else { break };
            left = rest;
            taken.push(entry.clone());
        }
        if taken.is_empty() {
            return taken;
        } else if taken.len() < count {
            taken.push(format!("and {} more", count - taken.len()));
        }
        self.lines(label, [taken.join(", ")], usize::MAX)
    }

    /// Every deed, in the fullest form in which all fit: whole, without results, or by their first
    /// argument alone.
    fn deeds(&mut self, deeds: &[String], most: usize) -> Vec<String> {
        let without_result = |deed: &String| deed.split(" → ").next().unwrap_or(deed).to_owned();
        let shortest =
            |deed: &String| match deed.split_once(", ").filter(|_| !deed.starts_with('`')) {
                Some((start, _)) if start.contains('(') && !start.contains(')') => {
                    format!("{start}, …)")
                }
                _ => without_result(deed).split(" (turn").next().unwrap_or(deed).to_owned(),
            };
        let forms: [&dyn Fn(&String) -> String; 3] = [&String::clone, &without_result, &shortest];
        let mut told = Vec::new();
        for form in forms {
            told = self.clone().lines(DONE, deeds.iter().rev().map(form), most);
            if told.len() == deeds.len() && told.last().is_none_or(|last| !last.ends_with(CUT)) {
                break;
            }
        }
        told.reverse();
        self.left = self.left.saturating_sub(self.counter.count(&told.join("\n")));
        told
    }
}

impl State {
    /// The section and its size, within about `room`. There is none if there is nothing to tell.
    /// The map of files and the loaded rules can be had again, so they take only a share. Only a
    /// list of deeds may make it grow to `most`.
    pub fn section(
        &self,
        room: usize,
        most: usize,
        counter: &dyn TokenCounter,
    ) -> Option<(Section, usize)> {
        let mut writer = Writer { left: room.checked_sub(LABEL_TOKENS)?, counter };
        let mut open: Vec<String> = self.tasks.iter().map(told_task).collect();
        if open.is_empty() && self.had_tasks {
            open.push(NOTHING_OPEN.to_owned());
        }
        let to_do = writer.lines(TO_DO, open, room);
        let mut running = writer.lines(RUNNING, self.running.iter().rev().map(told_work), room / 2);
        // Commits and installs are many, and a command shows them again.
        let are_commands = self.deeds.iter().all(|deed| deed.starts_with('`'));
        let extra = if are_commands { 0 } else { most.saturating_sub(room) };
        writer.left += extra;
        let done = writer.deeds(&self.deeds, if are_commands { room / 3 } else { most });
        writer.left = writer.left.saturating_sub(extra);
        let changed = writer.list(CHANGED, self.map_of(FileStatus::Changed), (room / 5).max(60));
        let deleted = writer.list(DELETED, self.map_of(FileStatus::Deleted), (room / 16).max(30));
        let elsewhere = self.branch_folder.as_ref().filter(|_| self.branch_folder != self.folder);
        let place = elsewhere.map(|folder| format!(" (in {folder})")).unwrap_or_default();
        let branch =
            writer.lines(BRANCH, self.branch.iter().map(|branch| format!("{branch}{place}")), room);
        let folder = writer.lines(FOLDER, &self.folder, room);
        let names = self.instructions.iter().rev().map(|(name, _)| name);
        let loaded = writer.lines(LOADED, names, room / 4);
        let mut plan = Vec::new();
        if let Some(own) = &self.plan {
            let date = format!("{PLAN_DATE}{})", own.turn);
            plan = writer.lines(PLAN, std::iter::once(&*date).chain(lines_of(&own.text)), room / 2);
            if plan.get(1).is_none_or(|line| line.ends_with(CUT)) {
                plan.clear();
            }
        }
        let mut checked = writer.lines(CHECKED, self.checks.iter().rev().map(told_check), room / 3);
        let read = writer.list(READ, self.map_of(FileStatus::Read), room / 8);
        // Under its name, each set of rules is read back as that name's. Half of them is little use.
        let mut rules = Vec::new();
        for (line, (name, text)) in loaded.into_iter().zip(self.instructions.iter().rev()) {
            let lines: Vec<&str> =
                lines_of(text).map(|line| without_line_number(line).trim()).collect();
            let most =
                if is_for_whole_project(name) { room / 6 } else { room / 2 }.min(writer.left);
            let fits = text.len() / 8 <= most
                && counter.count(&lines.join("\n")) + 3 * lines.len() <= most;
            let is_told = fits && !line.ends_with(CUT);
            rules.push(line);
            if is_told {
                rules.extend(writer.lines(
                    RULE,
                    lines.iter().filter(|line| !line.is_empty()),
                    room,
                ));
            }
        }
        running.reverse();
        checked.reverse();
        let lines =
            [folder, branch, rules, plan, read, changed, deleted, done, running, checked, to_do];
        let text = lines.concat().join("\n");
        let tokens = counter.count(&text) + LABEL_TOKENS;
        if text.is_empty() {
            return None;
        }
        Some((Section { label: Label::State(self.turn), text, day: None }, tokens))
    }

    /// The files with `status` that are worth naming, each with its definitions, from the one that
    /// matters most; and how many there are in all.
    fn map_of(&self, status: FileStatus) -> (Vec<String>, usize) {
        let mut files = self.files.with(status);
        let count = files.len();
        let is_minor = |file: &File| {
            file.is_trial
                || is_scratch(&file.path)
                || (status == FileStatus::Read && file.definitions.is_empty())
        };
        files.sort_by_key(|file| (is_minor(file), file.is_new));
        if status == FileStatus::Read {
            files.truncate(files.iter().filter(|file| !is_minor(file)).count() + MOST_MINOR_FILES);
        }
        let folder = self.folder.as_ref().map(|folder| format!("{folder}/")).unwrap_or_default();
        let told = |file: &File| {
            let path = file.path.strip_prefix(&folder).unwrap_or(&file.path);
            match file.definitions.is_empty() {
                true => path.to_owned(),
                false => format!("{path} ({})", file.definitions.join(", ")),
            }
        };
        (files.into_iter().map(told).collect(), count)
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
                body.sections.iter().rfind(|section| matches!(section.label, Label::State(_)))
            {
                state = Self::default();
                for line in section.text.lines().filter(|line| !line.ends_with(CUT)) {
                    state.read_line(line);
                }
            }
            state.turn = block.header.turns.last();
        }
        state.had_tasks = !state.tasks.is_empty();
        state
    }

    fn read_line(&mut self, line: &str) {
        let Some((label, text)) = line.find(": ").map(|at| line.split_at(at + 2)) else { return };
        let turn_after =
            |text: &str| text.strip_suffix(')')?.parse::<u32>().ok().map(|turn| turn as usize);
        match label {
            FOLDER => self.folder = Some(text.to_owned()),
            BRANCH => self.branch = Some(text.to_owned()),
            LOADED => self.instructions.insert(0, (text.to_owned(), String::new())),
            RULE => {
                if let Some((_, rules)) = self.instructions.first_mut() {
                    rules.extend([text, "\n"]);
                }
            }
            PLAN => {
                let plan = self.plan.get_or_insert_default();
                match text.strip_prefix(PLAN_DATE).and_then(turn_after) {
                    Some(turn) => plan.turn = turn,
                    None => plan.text.extend([text, "\n"]),
                }
            }
            READ => self.read_map(text, FileStatus::Read),
            CHANGED => self.read_map(text, FileStatus::Changed),
            DELETED => self.read_map(text, FileStatus::Deleted),
            DONE => self.deeds.push(text.to_owned()),
            RUNNING => {
                let Some((work, since)) = text.rsplit_once(RUNNING_SINCE) else { return };
                let Some((job, ids)) = work.rsplit_once(RUNNING_ID) else { return };
                let ids = ids.split(", ").map(str::to_owned).collect();
                let turn = turn_after(since).unwrap_or(0);
                self.running.push(Running { ids, job: job.to_owned(), turn });
            }
            CHECKED => {
                let told = text.strip_suffix(OUTDATED).unwrap_or(text);
                let (subject, result) =
                    told.split_at(told.find(" → ").or(told.rfind(" (turn")).unwrap_or(told.len()));
                let turn = result.rsplit_once("(turn ").and_then(|(_, turn)| turn_after(turn));
                self.checks.push(Check {
                    program: super::shell::effect_of(subject.trim_matches('`'), None).program,
                    subject: subject.to_owned(),
                    result: result.to_owned(),
                    turn: turn.unwrap_or(0),
                    is_outdated: told.len() < text.len(),
                });
            }
            TO_DO if text != NOTHING_OPEN => {
                let numbered = text.strip_prefix('#').and_then(|rest| rest.split_once(' '));
                let (id, text) = numbered.unwrap_or(("", text));
                let (text, status) = match text.strip_suffix(STARTED) {
                    Some(text) => (text, Status::Started),
                    None => (text, Status::Waiting),
                };
                self.tasks.push(Task { id: id.to_owned(), text: text.to_owned(), status });
            }
            _ => {}
        }
    }

    /// Reads `a.rs (parse, MAX), b.rs, and 3 more`.
    fn read_map(&mut self, text: &str, status: FileStatus) {
        let mut entries: Vec<String> = Vec::new();
        let is_count = |piece: &str| piece.starts_with("and ") && piece.ends_with(" more");
        for piece in text.split(", ").filter(|piece| !is_count(piece)) {
            match entries.last_mut().filter(|last| last.contains(" (") && !last.contains(')')) {
                Some(open) => open.extend([", ", piece]),
                None => entries.push(piece.to_owned()),
            }
        }
        for entry in entries.iter().rev() {
            let listed = entry.strip_suffix(')').and_then(|entry| entry.rsplit_once(" ("));
            let (path, definitions) = listed.unwrap_or((entry, ""));
            let path = in_folder(self.folder.as_deref(), path);
            let file = self.files.entry(&path, false);
            file.status = status;
            file.definitions = definitions.split_terminator(", ").map(str::to_owned).collect();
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
            if heading.starts_with("Files changed")
                && let Some((file, _)) = entry.rsplit_once(" (turn")
            {
                self.read_map(file, FileStatus::Changed);
            } else if heading.starts_with(RELEASED_OPEN_HEADING)
                && let Some((_, items)) = entry.split_once(", to do: ")
            {
                self.tasks = items.split("; ").map(Task::new).collect();
            }
        }
    }
}

fn told_task(task: &Task) -> String {
    let id = if task.id.is_empty() { String::new() } else { format!("#{} ", task.id) };
    id + &task.text + if task.status == Status::Started { STARTED } else { "" }
}

fn told_work(work: &Running) -> String {
    format!("{}{RUNNING_ID}{}{RUNNING_SINCE}{})", work.job, work.ids.join(", "), work.turn)
}

fn told_check(check: &Check) -> String {
    format!("{}{}{}", check.subject, check.result, if check.is_outdated { OUTDATED } else { "" })
}

fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| line.contains(char::is_alphanumeric) && !is_wrapping(line.trim()))
}
