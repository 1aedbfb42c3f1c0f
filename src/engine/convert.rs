//! One transcript of any format, as OpenAI chat rows.

use std::sync::Arc;

use super::{Engine, hash};
use crate::chain::{
    ChainReport, CompactionOutcome, Conclusion, Conversion, ConvertedRow, FatalError, Status,
};
use crate::config::{CompactionConfig, ConfigError, Target, Trigger};
use crate::convert::{self, Splitter};
use crate::format::{self, ReadError, Shape, chat_row};
use crate::policy::{CallOptions, Policy, arming};
use crate::text::escapes::quote;
use crate::text::plural;
use crate::tokens::{MemoCounter, TokenCounter};
use crate::transcript::{
    Answer, CallSyntax, Conversation, Message, Purpose, Role, Rules, Text, Transcript, validity,
};

/// How often the target is lowered for what joining texts adds to a row.
const MOST_TRIES: usize = 5;
/// How much of its hash is the id of a transcript that has none.
const ID_DIGITS: usize = 16;

/// What kind of chat rows to make.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct RowOptions {
    /// Several rows of a long transcript, as `--split`. The purpose must be training, and the
    /// target a number of tokens.
    pub split: bool,
    /// Every row has its tools as a string of JSON, so that the column has one type.
    pub tools_as_string: bool,
}

impl RowOptions {
    pub(crate) fn validate(self, config: &CompactionConfig) -> Result<(), ConfigError> {
        let problem = match (config.purpose, config.target) {
            _ if !self.split => return Ok(()),
            (Some(Purpose::Training), Some(Target::Percent(_))) => {
                "--split needs the size of a row; give --target in tokens, such as 16k"
            }
            (Some(Purpose::Training), _) => return Ok(()),
            _ => "--split makes rows that are only for training; add --for training",
        };
        Err(ConfigError(problem.to_owned()))
    }
}

/// Why a transcript gives no rows.
enum Refusal {
    Invalid(ReadError),
    Fatal(FatalError),
}

struct Converter<'e> {
    engine: &'e Engine,
    options: RowOptions,
    counter: Arc<dyn TokenCounter>,
    report: ChainReport,
    notes: Conversion,
    answers: Vec<Answer<'static>>,
}

impl Engine {
    /// One transcript of any format as OpenAI chat rows, a line of JSON each, as `--to openai`
    /// makes them. One that is [`Status::Invalid`] gives no line.
    pub fn to_rows(
        &self,
        transcript: &[u8],
        options: RowOptions,
    ) -> Result<CompactionOutcome<String>, FatalError> {
        let (output, report) = self.convert(transcript, format::shape_of(transcript), options)?;
        Ok(CompactionOutcome { output, report })
    }

    /// The lines that a transcript becomes, and its report. An invalid one gives no line.
    pub(crate) fn convert(
        &self,
        bytes: &[u8],
        shape: Shape,
        options: RowOptions,
    ) -> Result<(String, ChainReport), FatalError> {
        let mut converter = Converter {
            engine: self,
            options,
            counter: Arc::new(MemoCounter::new(self.counter.clone())),
            report: ChainReport { input_hash: hash(bytes), ..self.new_report() },
            notes: Conversion::default(),
            answers: Vec::new(),
        };
        let converted = converter.lines(bytes, shape);
        let Converter { mut report, mut notes, .. } = converter;
        let lines = match converted {
            Ok(lines) => lines,
            Err(Refusal::Fatal(error)) => return Err(error),
            Err(Refusal::Invalid(ReadError { line, cause })) => {
                report.conclude(Conclusion::Invalid { line, cause });
                report.tokens_after = 0;
                notes.rows.clear();
                String::new()
            }
        };
        report.output_hash = hash(lines.as_bytes());
        Ok((lines, ChainReport { conversion: Some(notes), ..report }))
    }
}

impl Converter<'_> {
    fn lines(&mut self, bytes: &[u8], shape: Shape) -> Result<String, Refusal> {
        let (engine, RowOptions { split: splits, tools_as_string: quotes_tools }) =
            (self.engine, self.options);
        self.options.validate(engine.config()).map_err(|error| invalid(error.0))?;
        // A split has room for the responses that an agent's own compaction put aside.
        let read = if splits { Engine::read_history } else { Engine::read };
        let reading = read(engine, bytes, shape).map_err(Refusal::Invalid)?;
        let report = &mut self.report;
        let id = reading.id.clone().unwrap_or_else(|| report.input_hash[..ID_DIGITS].to_owned());
        (report.id, report.format) = (reading.id, Some(reading.format.to_owned()));
        report.warnings = reading.warnings;
        report.last_activity = reading.last_activity.map(|time| time.to_string());
        let (labels, unread) = match shape {
            Shape::Row => chat_row::labels_and_unread_fields(bytes, engine.hints().messages_path),
            Shape::Records => Default::default(),
        };
        self.notes.note_dropped("row_field", unread);
        if let Some(line) = reading.joint {
            let cause = "another session starts here, and only one would be converted; give each a file of its own";
            return Err(Refusal::Invalid(ReadError { line: line - 1, cause: cause.to_owned() }));
        }

        self.answers = self.flat_answers(&reading.conversation, reading.rules);
        let original = self.count(reading.conversation);
        self.report.tokens_before = original.tokens();
        let chat = self.chat_of(&original, reading.rules)?;
        // Each answer needs its whole prompt in one row.
        let rows = if splits && self.answers.is_empty() {
            self.split(&chat)?
        } else {
            let call_options =
                CallOptions { last_activity: reading.last_activity, ..engine.call_options() };
            vec![self.compact(&chat, call_options)?]
        };

        let tools = chat.tools.as_ref().map(Text::get);
        let tools = tools.map(|json| if quotes_tools { quote(&json).into() } else { json });
        let mut lines = String::new();
        for (index, messages) in rows.iter().enumerate() {
            let id = if rows.len() == 1 { id.clone() } else { format!("{id}#{}", index + 1) };
            let line = chat_row::write(&id, messages, &self.answers, tools.as_deref(), &labels);
            let responses = messages.iter().filter(|it| it.role() == Role::Assistant).count();
            let tokens = self.recount(&line)?;
            self.notes.rows.push(ConvertedRow { id, responses, tokens });
            lines.extend([&line, "\n"]);
        }
        if !rows.is_empty() {
            self.report.tokens_after = self.notes.rows.iter().map(|row| row.tokens).sum();
        }
        Ok(lines)
    }

    fn flat_answers(&mut self, row: &Conversation<'_>, rules: Rules) -> Vec<Answer<'static>> {
        let flatten = |(name, messages): &Answer<'_>| {
            let answer =
                self.count(Conversation { messages: messages.clone(), ..Conversation::default() });
            (*name, convert::flatten(&answer, rules, &mut self.notes))
        };
        row.answers.iter().map(flatten).collect()
    }

    fn chat_of(
        &mut self,
        original: &Transcript<'_>,
        rules: Rules,
    ) -> Result<Transcript<'static>, Refusal> {
        let mut messages = convert::flatten(original, rules, &mut self.notes);
        if self.purpose() == Purpose::Training {
            messages = convert::repair(messages, !self.answers.is_empty(), &mut self.notes);
            if messages.is_empty() {
                return Err(invalid("it has no response to train on; leave it out".to_owned()));
            }
        }
        let tools = original.tools.as_ref().and_then(|tools| {
            let (functions, others) = chat_row::function_tools(&tools.get());
            self.notes.note_dropped("tool_schema", others);
            functions
        });
        let tools = tools.or_else(|| self.options.tools_as_string.then(|| "[]".to_owned()));
        let tools = tools.map(|json| Text::Plain(json.into()));
        Ok(self.count(Conversation {
            tools,
            messages,
            answers: self.answers.clone(),
            ..Conversation::default()
        }))
    }

    fn compact(
        &mut self,
        chat: &Transcript<'static>,
        call_options: CallOptions<'_>,
    ) -> Result<Vec<Message<'static>>, Refusal> {
        let (config, purpose) = (self.engine.config(), self.purpose());
        if purpose == Purpose::Training
            && let Some(obstacle) = convert::first_obstacle(chat)
        {
            return Err(invalid(obstacle));
        }
        let mut parts = chat.messages().iter().flat_map(Message::parts);
        let alternates = parts.any(|part| part.syntax == CallSyntax::Prose);
        let rules = Rules { purpose, alternates, ..Rules::default() };
        let tools = chat.tools.as_ref().map_or(0, |tools| tools.count(&*self.counter));
        let fixed = tools + chat.answer_tokens.unwrap_or(0);
        let run = |engine: &Engine, report: &mut ChainReport| {
            let draft = engine.draft(chat, rules, call_options, report).map_err(Refusal::Fatal)?;
            let messages = draft.to_messages(chat);
            let counted = self.count(Conversation { messages, ..Conversation::default() });
            let sizes = counted.messages().iter().map(|it| chat_row::written_size(it, chat));
            Ok((counted.messages().to_vec(), fixed + sizes.sum::<usize>()))
        };

        let mut report = self.report.clone();
        let (mut messages, mut size) = run(self.engine, &mut report)?;
        let (target, mut aim) = (report.target_tokens, report.target_tokens);
        let is_promised = arming::is_armed(config, Trigger::Target)
            || !matches!(report.trigger, None | Some(Trigger::Pressure));
        let is_share = matches!(config.target, Some(Target::Percent(_)));
        let overshoots = |size: usize, report: &ChainReport| {
            is_promised && size > target && report.status <= Status::Unchanged
        };
        for _ in 0..MOST_TRIES {
            if is_share || !overshoots(size, &report) {
                break;
            }
            aim = aim.min(report.tokens_after).saturating_sub(size - target).max(1);
            let mut lower = config.clone();
            (lower.target, lower.when) = (Some(Target::Tokens(aim)), None);
            lower.force = report.trigger == Some(Trigger::Forced);
            report = ChainReport { llm: report.llm, ..self.report.clone() };
            (messages, size) = run(&self.engine_with(lower)?, &mut report)?;
        }
        report.target_tokens = if is_share && is_promised { target.max(size) } else { target };
        if overshoots(size, &report) && !is_share {
            report.conclude(Conclusion::OverBudget);
        } else if report.status == Status::OverBudget && size <= target {
            report.conclude(Conclusion::Compacted { winner: None });
        }
        let tokens_before = self.report.tokens_before;
        self.report = ChainReport { tokens_before, stable_prefix_tokens: 0, ..report };
        Ok(messages)
    }

    fn split(&mut self, chat: &Transcript<'static>) -> Result<Vec<Vec<Message<'static>>>, Refusal> {
        let config = self.engine.config();
        let blocks = self.engine_with(convert::block_policy(config))?;
        let splitter = Splitter::new(chat, &blocks.chain, &blocks.policy);
        let (report, target) = (&mut self.report, config.target().of(chat.tokens()));
        let split = splitter.split(target, report).map_err(Refusal::Fatal)?;
        report.target_tokens = target;
        report.trigger = (chat.tokens() > target).then_some(Trigger::Target);
        if split.rows.is_empty() {
            report.conclude(Conclusion::OverBudget);
            report.tokens_after = splitter.first_row_size();
        } else if !split.left_out.is_empty() {
            report.warnings.push(format!(
                "{} left out, too large for any row or with call arguments that are not JSON; \
                 see left_out_turns in the report, and raise --target",
                plural(split.left_out.len(), "response")
            ));
        }
        if report.status == Status::Unchanged && split.rows.len() + split.left_out.len() > 1 {
            report.conclude(Conclusion::Compacted { winner: None });
        }
        self.notes.left_out_turns = split.left_out;
        Ok(split.rows)
    }

    /// The size of a written row, read back as `check` would read it.
    fn recount(&self, line: &str) -> Result<usize, Refusal> {
        let reading = format::read(line.as_bytes(), Shape::Row, Default::default())
            .map_err(Refusal::Invalid)?;
        let rules = Rules { purpose: self.purpose(), ..reading.rules };
        let row = self.count(reading.conversation);
        let mut broken = validity::violations(&row, rules).into_iter().map(|(rule, _)| rule);
        match broken.find(|rule| rules.purpose == Purpose::Training && rule.is_error(rules)) {
            None => Ok(row.tokens()),
            Some(rule) => Err(invalid(format!(
                "a message {} ({}), which no repair mends; fix it or leave it out",
                rule.problem(),
                rule.name()
            ))),
        }
    }

    fn engine_with(&self, config: CompactionConfig) -> Result<Engine, Refusal> {
        Ok(Engine {
            policy: Policy::new(config).map_err(|error| invalid(error.to_string()))?,
            chain: self.engine.chain.clone(),
            counter: self.counter.clone(),
            format: None,
            messages_path: None,
            max_bytes: self.engine.max_bytes,
            config_hash: self.engine.config_hash.clone(),
        })
    }

    fn count<'a>(&self, conversation: Conversation<'a>) -> Transcript<'a> {
        Transcript::new(conversation, self.counter.clone(), self.engine.config().overhead())
    }

    fn purpose(&self) -> Purpose {
        self.engine.config().purpose.unwrap_or_default()
    }
}

fn invalid(cause: String) -> Refusal {
    Refusal::Invalid(ReadError { line: 0, cause })
}
