//! One request as it grows, and its cuts.

use jiff::SignedDuration;

use super::cuts::{Cut, Cuts};
use super::memory::Memory;
use crate::chain::{Conclusion, FatalError};
use crate::config::Trigger;
use crate::engine::compaction::Compaction;
use crate::engine::measure::size_of;
use crate::engine::open::Opened;
use crate::engine::plan::plan;
use crate::engine::request::{Order, Request};
use crate::engine::setup::Engine;
use crate::format::ReadError;
use crate::policy::arming::is_armed;
use crate::policy::live::{self, Ceiling};
use crate::policy::trigger::rescaled;
use crate::policy::{Conditions, Policy, Zones};
use crate::transcript::{
    Conversation, Draft, Message, Meter, PartKind, Role, Rules, Transcript, validity,
};

const CRAMPED: &str = "the system prompt, tools, task, pins and newest turns take most of the \
                       ceiling, so cuts come often and the cache is of little use; raise the target";

pub(crate) struct Walk<'e, 'a> {
    engine: &'e Engine,
    policy: Policy,
    rules: Rules,
    /// The request without its messages.
    head: Transcript<'a>,
    messages: Vec<Message<'a>>,
    tokens: usize,
    /// How the provider counts, where that is known to differ. The ceiling is by its count.
    pub meter: Option<Meter>,
    pub is_reported: bool,
    pub(super) memory: Option<&'e Memory>,
    pub(super) recall_line: &'e str,
    /// A provider has refused the request as it now stands.
    pub(super) has_overflowed: bool,
}

/// Whether a request was made just before the message at `index`.
pub(crate) fn starts_response(messages: &[Message<'_>], index: usize) -> bool {
    let is_response =
        |index: usize| messages.get(index).is_some_and(|at| at.role() == Role::Assistant);
    index > 0 && is_response(index) && !is_response(index - 1) && !messages[index].is_meta
}

impl<'e, 'a> Walk<'e, 'a> {
    /// A request with the system prompt, the tools and the model of `history`, and no message yet.
    pub fn new(engine: &'e Engine, history: &Conversation<'a>, rules: Rules) -> Self {
        // Recorded usage is of requests that were never cut, so it is left out.
        let mut recorded = history.recorded.of_excerpt();
        recorded.window = history.recorded.window;
        let head = engine.counted(Conversation {
            system: history.system.clone(),
            tools: history.tools.clone(),
            messages: Vec::new(),
            answers: history.answers.clone(),
            recorded,
        });
        Self {
            engine,
            policy: engine.policy.for_transcript(&head).into_owned(),
            // The model only ever saw the redacted text, so its reasoning is good.
            rules: Rules { first_redacted: None, ..rules },
            tokens: head.tokens(),
            head,
            messages: Vec::new(),
            meter: None,
            is_reported: true,
            memory: None,
            recall_line: "",
            has_overflowed: false,
        }
    }

    pub fn push(&mut self, mut message: Message<'a>) {
        // The run goes on, so its last message is no closing answer.
        for part in message.parts.iter_mut().filter(|part| part.kind == PartKind::Submission) {
            part.kind = PartKind::Result;
        }
        if message.tokens() == 0 {
            match self.memory {
                Some(memory) => {
                    self.head.count(&mut message, &memory.counting(self.head.counter()))
                }
                None => self.head.count(&mut message, self.head.counter()),
            }
        }
        self.tokens += message.tokens();
        self.messages.push(message);
    }

    /// The sum of the request's parts.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// The size of the request: by the meter, the chat template, or else the sum of its parts.
    pub fn size(&self) -> Result<usize, ReadError> {
        match self.meter {
            Some(meter) => Ok(meter.shows(self.tokens)),
            None if self.engine.template.is_none() => Ok(self.tokens),
            None => size_of(self.engine, &Opened::of(self.counted(), self.rules)),
        }
    }

    /// The size of the system prompt and the tools, which no cut changes.
    pub fn system_size(&self) -> usize {
        let leading = self.messages.iter().take_while(|message| message.role() == Role::System);
        let tokens = self.head.system_tokens() + leading.map(Message::tokens).sum::<usize>();
        self.meter.map_or(tokens, |meter| meter.shows(tokens))
    }

    pub fn ceiling(&self) -> Ceiling {
        live::ceiling(&self.policy.config, self.system_size())
    }

    /// Cuts the request if a trigger fires, and tells of it if that made the request smaller.
    pub fn cut_if_due(&mut self) -> Result<Option<Cut>, FatalError> {
        // A template may refuse a part of a history, and take the whole.
        let size = self.size().unwrap_or(self.tokens);
        let Some((trigger, ceiling)) = self.due(size) else { return Ok(None) };
        let own_ceiling = match self.meter {
            Some(meter) => meter.allows(ceiling),
            None => rescaled(ceiling, size, self.tokens),
        };
        let mut request = self.counted();
        self.recall_line.clone_into(&mut request.recall_line);
        let zones = Zones::new(&request, &self.policy, self.engine.min_recent());
        let depth = live::depth(&request, &self.policy, self.rules, zones, own_ceiling);
        // A pause after a cut must not make another one.
        if trigger == Trigger::Idle && depth.aim > self.tokens - self.tokens / 4 {
            return Ok(None);
        }
        let aim = match self.meter {
            Some(_) => depth.aim,
            None => rescaled(depth.aim, self.tokens, size),
        };
        let opened = Opened::of(request, self.rules);
        let order = Request {
            conditions: Conditions { muted: &[Trigger::Pressure], ..Conditions::default() },
            zones: Some(&depth.zones),
            order: Some(Order { trigger, target: aim.max(1), is_reported: self.is_reported }),
            ..Request::default()
        };
        let mut compaction = plan(self.engine, &opened, &order)?;
        if compaction.draft.tokens >= self.tokens || compaction.draft.is_unchanged() {
            return Ok(None);
        }
        if let Conclusion::OverBudget = compaction.run.conclusion {
            // Only the ceiling is promised, and whoever reports judges by that.
            compaction.run.conclusion = Conclusion::Compacted { winner: None };
        }
        if depth.is_cramped {
            compaction.warnings.push(CRAMPED.to_owned());
        }

        let messages_before = self.messages.len();
        self.messages.clear();
        self.tokens = self.head.tokens();
        self.has_overflowed = false;
        for message in compaction.draft.to_messages(&opened.transcript) {
            self.push(message);
        }
        Ok(Some(Cut {
            draft: compaction.draft,
            messages_before,
            messages_after: self.messages.len(),
            saved: compaction.before.saturating_sub(compaction.after),
            run: compaction.run,
            trigger: Some(trigger),
            stable_prefix: compaction.stable_prefix,
            relaxed: compaction.relaxed,
            pinned_turns: compaction.pinned_turns,
            ungrounded: compaction.ungrounded,
            warnings: compaction.warnings,
        }))
    }

    /// The outcome, once the whole history has been walked with these `cuts`.
    pub(super) fn conclude(&self, mut cuts: Cuts) -> Compaction {
        let size = match self.size() {
            Ok(size) => size,
            Err(error) => return Compaction::invalid(error),
        };
        let request = self.uncounted();
        cuts.warn(validity::damage(&request, self.rules));
        let Cuts { count, mut last, is_new, edits, .. } = cuts;
        let ceiling = self.ceiling();
        if size > ceiling.tokens && ceiling.trigger.is_some() {
            last.trigger = ceiling.trigger;
            last.run.conclusion = Conclusion::OverBudget;
        }
        Compaction {
            draft: Draft { edits, ..Draft::default() },
            run: last.run,
            trigger: last.trigger,
            cuts: count,
            target: ceiling.tokens,
            before: size + last.saved,
            after: size,
            stable_prefix: if is_new { last.stable_prefix } else { size },
            last_turn: request.turns().last().map_or(0, |turn| turn.number()),
            relaxed: last.relaxed,
            pinned_turns: last.pinned_turns,
            ungrounded: last.ungrounded,
            warnings: last.warnings,
            ..Compaction::default()
        }
    }

    /// The trigger that fires for a request of this `size`, and the ceiling for its cut.
    fn due(&self, size: usize) -> Option<(Trigger, usize)> {
        let config = &self.policy.config;
        let ceiling = self.ceiling();
        if self.has_overflowed && is_armed(config, Trigger::Overflow) {
            return Some((Trigger::Overflow, ceiling.tokens.min(size / 2)));
        }
        if size > ceiling.tokens
            && let Some(trigger) = ceiling.trigger
        {
            return Some((trigger, ceiling.tokens));
        }
        let is_idle = is_armed(config, Trigger::Idle) && self.pause() >= config.idle_after();
        is_idle.then_some((Trigger::Idle, ceiling.tokens))
    }

    /// The time from the last response to the newest message. No clock is asked, so that the same
    /// history always gives the same request.
    fn pause(&self) -> Option<SignedDuration> {
        let response = self.messages.iter().rfind(|message| message.role() == Role::Assistant)?;
        Some(self.messages.last()?.time()?.duration_since(response.time()?))
    }

    fn counted(&self) -> Transcript<'a> {
        self.head.with_messages(self.messages.clone())
    }

    /// The request, for a caller that only reads it.
    pub fn uncounted(&self) -> Transcript<'a> {
        Transcript::uncounted(Conversation {
            system: self.head.system.clone(),
            tools: self.head.tools.clone(),
            messages: self.messages.clone(),
            ..Conversation::default()
        })
    }

    pub(super) fn into_messages(self) -> Vec<Message<'a>> {
        self.messages
    }
}
