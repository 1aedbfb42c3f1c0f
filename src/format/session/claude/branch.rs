//! Which records Claude Code resumes with: those from the latest leaf up, the messages that a
//! compaction preserved, and the calls and results that a parallel turn left off that line.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::format::json::{Json, Object};
use crate::format::session::Extent;
use crate::format::session::shared::{Log, Step, Tree};

/// What is kept of each record in order to find the branch.
#[derive(Clone, Copy, Default)]
pub(super) struct Node<'a> {
    pub kind: Kind,
    /// A sub-agent or a teammate wrote it.
    is_sidechain: bool,
    is_meta: bool,
    /// The id of a response, or of the call that a record reports progress on.
    pub about: Option<&'a str>,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(super) enum Kind {
    User,
    Assistant,
    Progress,
    Boundary,
    /// In a history, it only repeats what came before a compaction.
    Repeat,
    #[default]
    Other,
}

#[derive(Default)]
pub(super) struct Branch {
    pub steps: Vec<Step>,
    pub leaf: Option<usize>,
    /// The entries from before the last compaction that it names as kept.
    pub preserved: Vec<usize>,
}

pub(super) struct Index<'i, 'a> {
    pub log: &'i Log<'a>,
    pub tree: &'i Tree<'a>,
    pub nodes: &'i [Node<'a>],
}

impl<'a> Node<'a> {
    pub fn of(fields: &Object<'a>) -> Self {
        let (kind, about) = match fields.kind() {
            "user" => (Kind::User, None),
            "assistant" => (Kind::Assistant, fields.object("message").raw("id")),
            "progress" => (Kind::Progress, fields.raw("parentToolUseID")),
            "system" if fields.raw("subtype") == Some("compact_boundary") => (Kind::Boundary, None),
            _ => (Kind::Other, None),
        };
        let is_sidechain = fields.is_true("isSidechain") || fields.get("teamName").is_some();
        Self { kind, is_sidechain, is_meta: fields.is_true("isMeta"), about }
    }

    fn is_message(&self) -> bool {
        matches!(self.kind, Kind::User | Kind::Assistant)
    }
}

impl<'a> Index<'_, 'a> {
    pub fn branch(&self, extent: Extent, warnings: &mut Vec<String>) -> Branch {
        let Some(leaf) = self.leaf() else { return Branch::default() };
        let mut line: Vec<usize> = self.tree.ancestry(leaf).collect();
        if extent == Extent::History {
            self.cross_boundaries(&mut line);
        }
        line.reverse();
        warnings.extend(line.first().and_then(|&top| self.tree.damage_at(top, self.log)));
        let preserved = self.put_back_preserved(&mut line);
        Branch { steps: self.with_parallel_calls(&line), leaf: Some(leaf), preserved }
    }

    /// Whether more is in responses that hang off `branch`, or off nothing, than is on it. Claude
    /// Code leaves a branch at a prompt, so these links are another agent's and mean something else.
    pub fn is_flat(&self, branch: &Branch) -> bool {
        let mut is_on_branch = vec![false; self.nodes.len()];
        branch.steps.iter().for_each(|step| is_on_branch[step.entry] = true);
        let mut is_stray = vec![false; self.nodes.len()];
        let mut stray_responses = 0;
        let mut stray_bytes = 0;
        let mut branch_bytes = 0;
        for (entry, node) in self.nodes.iter().enumerate() {
            let bytes = if node.is_message() { self.log.json(entry).0.len() } else { 0 };
            if is_on_branch[entry] {
                branch_bytes += bytes;
            } else if self.tree.has(entry) && !node.is_sidechain {
                let parent = self.tree.parent(entry);
                let hangs_off = match parent {
                    Some(parent) => is_on_branch[parent],
                    None => self.tree.damage_at(entry, self.log).is_none(),
                };
                let is_top = hangs_off && node.kind == Kind::Assistant;
                if is_top {
                    stray_responses += 1;
                }
                if is_top || parent.is_some_and(|parent| is_stray[parent]) {
                    is_stray[entry] = true;
                    stray_bytes += bytes;
                }
            }
        }
        stray_responses > 2 && stray_bytes > branch_bytes
    }

    /// The latest message that no other follows, on the main line if there is one.
    fn leaf(&self) -> Option<usize> {
        let entries = || (0..self.nodes.len()).filter(|&entry| self.tree.has(entry));
        let is_message = |entry: &usize| self.nodes[*entry].is_message();
        let is_main = |entry: usize| !self.nodes[entry].is_sidechain;

        // A cycle through the last message leaves no leaf at the end of the file.
        let last = entries().filter(is_message).max_by_key(|&entry| (is_main(entry), entry))?;
        if self.tree.ancestry(last).last().and_then(|top| self.tree.parent(top)) == Some(last) {
            return Some(last);
        }
        let parents: FxHashSet<usize> = entries().filter_map(|at| self.tree.parent(at)).collect();
        let mut seen = FxHashSet::default();
        let leaves = entries().filter(|entry| !parents.contains(entry)).filter_map(|end| {
            self.tree.ancestry(end).take_while(|&entry| seen.insert(entry)).find(is_message)
        });
        // A note of the harness is as recent as the message that it hangs from.
        let spoken = |leaf: usize| {
            let mut messages = self.tree.ancestry(leaf).filter(is_message);
            messages.find(|&entry| !self.nodes[entry].is_meta).unwrap_or(leaf)
        };
        leaves.max_by_key(|&leaf| (is_main(leaf), spoken(leaf), leaf)).or(Some(last))
    }

    /// Extends a line, newest first, through each compaction to what came before it.
    fn cross_boundaries(&self, line: &mut Vec<usize>) {
        let mut seen: FxHashSet<usize> = line.iter().copied().collect();
        while let Some(&top) = line.last().filter(|&&top| self.nodes[top].kind == Kind::Boundary) {
            let logical = self.log.fields(top).raw("logicalParentUuid");
            let is_peer = |entry: &usize| {
                let node = &self.nodes[*entry];
                node.is_message() && node.is_sidechain == self.nodes[top].is_sidechain
            };
            let above =
                logical.and_then(|id| self.tree.find(id)).or_else(|| (0..top).rfind(is_peer));
            let Some(above) = above.filter(|above| !seen.contains(above)) else { return };
            line.extend(self.tree.ancestry(above).take_while(|&entry| seen.insert(entry)));
        }
    }

    fn put_back_preserved(&self, line: &mut Vec<usize>) -> Vec<usize> {
        let top = line.first().filter(|&&top| self.nodes[top].kind == Kind::Boundary);
        let metadata = top.map(|&top| self.log.fields(top).object("compactMetadata"));
        let Some((anchor, preserved)) = metadata.and_then(|metadata| self.preserved(&metadata))
        else {
            return Vec::new();
        };
        let on_line: FxHashSet<usize> = line.iter().copied().collect();
        let Some(at) = line.iter().position(|&entry| entry == anchor) else { return Vec::new() };
        let mut seen = FxHashSet::default();
        let missing = preserved.iter().filter(|at| !on_line.contains(at) && seen.insert(**at));
        line.splice(at + 1..at + 1, missing.copied());
        preserved
    }

    /// The entry that the preserved ones follow, and those. A list with a missing one is void.
    fn preserved(&self, metadata: &Object<'a>) -> Option<(usize, Vec<usize>)> {
        let find = |fields: &Object<'a>, key| self.tree.find(fields.raw(key)?);
        let listed = metadata.object("preservedMessages");
        if let Some(ids) = listed.get("uuids") {
            let entries = ids.elements().into_iter().map(|id| self.tree.find(id.escaped()?));
            return find(&listed, "anchorUuid").zip(entries.collect());
        }
        let segment = metadata.object("preservedSegment");
        let mut entries: Vec<usize> = self.tree.ancestry(find(&segment, "tailUuid")?).collect();
        let head = find(&segment, "headUuid")?;
        entries.truncate(entries.iter().position(|&entry| entry == head)? + 1);
        entries.reverse();
        Some((find(&segment, "anchorUuid")?, entries))
    }

    /// `line`, with the other records of each response and their results after its last record.
    fn with_parallel_calls(&self, line: &[usize]) -> Vec<Step> {
        let on_line: FxHashSet<usize> = line.iter().copied().collect();
        let mut siblings: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        let mut results: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        let first = line.iter().copied().min().unwrap_or(0);
        for entry in
            (first..self.nodes.len()).filter(|at| self.tree.has(*at) && !on_line.contains(at))
        {
            match self.nodes[entry] {
                Node { kind: Kind::Assistant, about: Some(id), .. } => {
                    siblings.entry(id).or_default().push(entry);
                }
                Node { kind: Kind::User, .. } => self
                    .block_ids(entry, "tool_use_id")
                    .for_each(|call| results.entry(call).or_default().push(entry)),
                _ => {}
            }
        }
        let on_branch = |entry| Step { entry, is_aside: false };
        if siblings.is_empty() && results.is_empty() {
            return line.iter().copied().map(on_branch).collect();
        }

        let users = line.iter().filter(|&&entry| self.nodes[entry].kind == Kind::User);
        let mut answered: FxHashSet<&str> =
            users.flat_map(|&entry| self.block_ids(entry, "tool_use_id")).collect();
        let response_of = |entry: usize| {
            let node = &self.nodes[entry];
            node.about.filter(|_| node.kind == Kind::Assistant)
        };
        let ends: FxHashMap<&str, usize> =
            line.iter().filter_map(|&entry| Some((response_of(entry)?, entry))).collect();
        let mut steps = Vec::with_capacity(line.len());
        let mut members = Vec::new();
        for &entry in line {
            steps.push(on_branch(entry));
            let Some(response) = response_of(entry) else { continue };
            members.push(entry);
            if ends.get(response) != Some(&entry) {
                continue;
            }
            let mut aside = siblings.remove(response).unwrap_or_default();
            members.extend(&aside);
            for member in members.drain(..) {
                for call in self.block_ids(member, "id") {
                    let candidates = results.get(call).filter(|_| !answered.contains(call));
                    let result = candidates.and_then(|found| found.iter().find(|&&at| at > member));
                    if let Some(&result) = result {
                        answered.extend(self.block_ids(result, "tool_use_id"));
                        aside.push(result);
                    }
                }
            }
            steps.extend(aside.into_iter().map(|entry| Step { entry, is_aside: true }));
        }
        steps
    }

    fn block_ids(
        &self,
        entry: usize,
        key: &'static str,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let content = self.log.fields(entry).object("message").get("content");
        let blocks = content.map(Json::elements).unwrap_or_default();
        blocks.into_iter().filter_map(move |block| block.fields().raw(key))
    }
}
