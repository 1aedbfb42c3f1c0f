//! Judges one compaction by the guarantees. It shares no code with the product: it reads both
//! rows itself, and takes only the counter and the report's types from the library.

mod json;
mod kept;
mod read;
mod rules;

use std::sync::LazyLock;

use regex::Regex;
use tcompact::{ChainReport, CompactionConfig, EditAction, Purpose, Status, Target, Trigger};

pub use read::count;
use read::{Chat, Message, Role};

/// What is wrong, if anything.
pub type Verdict = Result<(), String>;

macro_rules! ensure {
    ($holds:expr, $($fault:tt)+) => {
        if !$holds {
            return Err(format!($($fault)+));
        }
    };
}

/// An input row, read once for all its compactions.
pub struct Original<'a> {
    source: &'a str,
    chat: Chat<'a>,
}

struct Case<'c, 'a> {
    before: &'c Chat<'a>,
    after: &'c Chat<'a>,
    config: &'c CompactionConfig,
    report: &'c ChainReport,
}

impl<'a> Original<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, chat: Chat::read(source) }
    }

    /// The same, in a format whose roles must alternate if `alternates`.
    #[allow(dead_code, reason = "the fuzzer does not ask")]
    pub fn alternating(mut self, alternates: bool) -> Self {
        self.chat.alternates |= alternates;
        self
    }

    pub fn tokens(&self) -> usize {
        self.chat.tokens(3)
    }

    /// Whether it has damage that a fold can move or take away.
    #[allow(dead_code, reason = "only the fuzzer asks")]
    pub fn is_damaged(&self, is_training: bool) -> bool {
        let is_strict = is_training || self.chat.alternates || self.chat.has_text_tools;
        !rules::is_sound(&self.chat, is_strict)
    }

    /// Judges `output`, made by a chain that ends in `truncate`.
    pub fn judge(&self, output: &str, config: &CompactionConfig, report: &ChainReport) -> Verdict {
        let is_same = output == self.source;
        ensure!(report.edits.is_empty() == is_same, "the edits do not say whether it changed");
        ensure!(is_same || report.status != Status::Unchanged, "`unchanged`, but it changed");
        let after = (!is_same).then(|| Chat::read(output));
        let case = Case {
            before: &self.chat,
            after: after.as_ref().unwrap_or(&self.chat),
            config,
            report,
        };
        case.budget()?;
        if is_same { Ok(()) } else { case.rules().and_then(|()| case.messages()) }
    }
}

impl Case<'_, '_> {
    fn budget(&self) -> Verdict {
        let Self { config, report, .. } = self;
        let overhead = config.message_overhead.unwrap_or(3);
        let sizes = (self.before.tokens(overhead), self.after.tokens(overhead));
        let reported = (report.tokens_before, report.tokens_after);
        ensure!(sizes == reported, "counted {sizes:?}, reported {reported:?}");
        let (before, after) = sizes;
        let given: i64 = report.edits.iter().map(|edit| edit.tokens).sum();
        ensure!(given == before as i64 - after as i64, "the edits add up to {given}");
        let failure = report.stages.iter().find_map(|stage| {
            let is_terminal = stage.name == "TruncatingCompactor";
            stage.error.as_ref().filter(|error| is_terminal || error.contains("panicked"))
        });
        ensure!(failure.is_none(), "a stage failed: {failure:?}");

        let target = report.target_tokens;
        let wanted = match config.target {
            Some(Target::Tokens(tokens)) => tokens,
            Some(Target::Percent(percent)) => (before as f64 * percent / 100.0) as usize,
            _ => config.max_context_tokens.unwrap_or(100_000) / 2,
        };
        let is_share = matches!(config.target, Some(Target::Percent(_)));
        // A small window has a default that is further below its threshold.
        let is_lowered = config.target.is_none() && wanted < 22_000 && target < wanted;
        ensure!(
            target == wanted || is_lowered || (is_share && target > wanted),
            "the target became {target}"
        );
        match report.status {
            Status::Compacted => ensure!(after <= target && after < before, "{after} tokens won"),
            Status::Unchanged => {
                let must_fit = config.target.is_some() && config.when.is_none();
                ensure!(after <= target || !must_fit, "{after} tokens were let by");
            }
            Status::OverBudget => ensure!(after > target && !is_share, "not over budget"),
            status => return Err(format!("{status:?}: {:?}", report.error)),
        }
        let sets_what_stays = config.keep_first_turns.or(config.keep_recent_turns).is_some()
            || config.pin.is_some()
            || config.pin_tools.is_some();

        if after > wanted
            && report.trigger.is_some()
            && !sets_what_stays
            && rules::is_sound(self.before, self.is_strict())
        {
            let reachable = kept::reachable_size(self.before, config);
            ensure!(after <= reachable, "it missed {wanted} with {after}; {reachable} is in reach");
        }
        Ok(())
    }

    fn is_strict(&self) -> bool {
        self.is_training() || self.before.alternates || self.before.has_text_tools
    }

    fn is_training(&self) -> bool {
        self.config.purpose == Some(Purpose::Training)
    }

    fn rules(&self) -> Verdict {
        // Whether a fence is a call depends on the rest of the row, so both must be read alike.
        if self.before.has_text_tools != self.after.has_text_tools && self.after.has_text_tools {
            return Ok(());
        }
        let before = rules::broken(&self.before.messages, self.is_strict());
        for (rule, count) in rules::broken(&self.after.messages, self.is_strict()) {
            ensure!(count <= before[rule], "newly broken: {rule}");
        }
        Ok(())
    }

    fn did(&self, action: EditAction, message: usize) -> bool {
        let mut edits = self.report.edits.iter().filter(|edit| edit.action == action);
        edits.any(|edit| (edit.messages[0]..=edit.messages[1]).contains(&message))
    }

    /// The output is the input, less what the report says went, with only the edits that it names.
    fn messages(&self) -> Verdict {
        ensure!(self.before.shell == self.after.shell, "bytes outside the messages changed");
        let originals = &self.before.messages;
        // Which turn an orphan result is in, the contract does not say.
        let has_turns = rules::broken(originals, false)["orphan result"] == 0;
        for index in kept::never_dropped(originals, self.config).into_iter().filter(|_| has_turns) {
            ensure!(!self.did(EditAction::Folded, index), "message {index} must stay");
        }
        let said: String = self.after.messages.iter().map(Message::text).collect();
        let prompt = kept::latest_prompt(originals).map(|index| &originals[index].prose);
        let is_thinned = self.report.warnings.iter().any(|it| it.starts_with("what was pasted"));
        ensure!(!(is_thinned && self.is_training()), "a paste was thinned for training");
        let prompt = prompt.filter(|_| !is_thinned);
        for text in prompt.into_iter().flatten().filter(|text| !text.contains("[tcompact:")) {
            ensure!(said.contains(text), "the latest prompt is gone");
        }
        let has_folded = self.report.edits.iter().any(|edit| edit.action == EditAction::Folded);
        let had_no_room = self.report.warnings.iter().any(|it| it.contains("could take the block"));
        ensure!(!has_folded || had_no_room || BLOCK.is_match(&said), "a fold left no block");

        let went =
            |index| self.did(EditAction::Folded, index) || self.did(EditAction::Joined, index);
        let mut survivors = (0..originals.len()).filter(|&index| !went(index)).peekable();
        let pinned = kept::pinned(originals, self.config);
        let turns = kept::turns(originals);
        let first = self.config.keep_first_turns.unwrap_or(2);
        let limited_from = turns.get(first).filter(|_| self.config.compaction_scope.is_none());
        let mut is_after_edit = false;
        let mut expected = 0;
        for new in &self.after.messages {
            let is_its_original =
                |&index: &usize| new.role != Role::User || originals[index].role == Role::User;
            let Some(index) = survivors.next_if(is_its_original) else {
                let rest = without_blocks(&new.prose.concat());
                ensure!(new.role == Role::User && rest.trim().is_empty(), "a message was made up");
                is_after_edit = true;
                continue;
            };
            is_after_edit |= index != expected || originals[index].raw() != new.raw();
            expected = index + 1;
            self.survivor(index, new, has_turns && pinned.contains(&index))?;
            if is_after_edit && !self.is_training() {
                ensure!(new.signed_thoughts.is_empty(), "message {index} keeps a void signature");
            }
            let is_limited = has_turns && limited_from.is_some_and(|turn| index >= turn.start);
            if is_limited && !pinned.contains(&index) && index + 1 < originals.len() {
                self.limits(index, new)?;
            }
        }
        ensure!(survivors.next().is_none(), "a message went without a word in the report");
        Ok(())
    }

    fn survivor(&self, index: usize, new: &Message, is_pinned: bool) -> Verdict {
        let old = &self.before.messages[index];
        if old.raw() == new.raw() {
            return Ok(());
        }
        let did = |action| self.did(action, index);
        let has_block = did(EditAction::BlockAdded) || did(EditAction::BlockMerged);
        let is_shortened = did(EditAction::Shortened);
        ensure!(
            has_block || is_shortened || did(EditAction::ReasoningRemoved),
            "message {index} changed, and the report does not say so"
        );
        ensure!(old.role == new.role && old.items.len() == new.items.len(), "{index} is another");
        ensure!(!(is_pinned && is_shortened), "the pinned message {index} was shortened");
        ensure!(
            !(self.is_training() && old.role == Role::Assistant),
            "response {index} was edited"
        );
        for (old, new) in old.items.iter().zip(&new.items) {
            let [old, new] = [old, new].map(|item| {
                let fields = item.fields.iter().map(|(key, value)| (key.as_str(), value.get()));
                let texts = ["content", "value", "output", "extra", "reasoning_content"];
                Vec::from_iter(
                    fields.map(|(key, raw)| (key, (!texts.contains(&key)).then_some(raw))),
                )
            });
            ensure!(old == new, "a field of message {index} changed");
        }
        let is_native = !self.before.has_text_tools;
        ensure!(!is_native || old.calls == new.calls, "a call of message {index} changed");
        let blocks = |text: &String| text.matches("[tcompact:").count();
        let in_outputs = |it: &Message| it.outputs.iter().map(|it| blocks(&it.text)).sum::<usize>();
        if self.after.has_text_tools == self.before.has_text_tools {
            ensure!(in_outputs(new) <= in_outputs(old), "a block is inside the result {index}");
        }
        if old.role != Role::User {
            let in_prose = |it: &Message| it.prose.iter().map(blocks).sum::<usize>();
            ensure!(in_prose(new) <= in_prose(old), "a block is in the response {index}");
        } else if !old.prose.concat().contains("[tcompact:") && !is_shortened {
            let text = new.text();
            ensure!(old.prose.iter().all(|own| text.contains(own)), "prompt {index} lost text");
        }
        Ok(())
    }

    /// The limits that the user set are exact, and so are the defaults when forced.
    fn limits(&self, index: usize, message: &Message) -> Verdict {
        let is_forced = self.report.trigger == Some(Trigger::Forced);
        let limit = |set: Option<usize>, default| {
            set.or(is_forced.then_some(default)).filter(|&most| most > 0).unwrap_or(usize::MAX)
        };
        let outputs = message.outputs.iter().take(self.before.messages[index].outputs.len());
        for output in outputs.filter(|_| message.role != Role::Exit) {
            let (lines, tokens) = (output.text.lines().count(), output.tokens);
            ensure!(
                lines <= limit(self.config.tool_output_max_lines, 50),
                "{index}: {lines} lines"
            );
            let most = limit(self.config.tool_output_max_tokens, 4_000);
            ensure!(tokens <= most, "output {index} has {tokens} tokens");
        }
        Ok(())
    }
}

static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\[tcompact:v1 (block b\d+:.*?\n\[end of block b\d+\]|gap: [^\]]*\])").unwrap()
});

fn without_blocks(text: &str) -> String {
    BLOCK.replace_all(text, "").into_owned()
}
