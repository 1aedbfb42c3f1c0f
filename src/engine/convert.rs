//! One transcript of any format, as OpenAI chat rows.

use std::sync::Arc;

use super::fitting::{Fitting, Refusal};
use super::rendering::GARBLES_STRINGS;
use super::{Engine, hash};
use crate::chain::{
    ChainReport, CompactionOutcome, Conclusion, Conversion, ConvertedRow, FatalError, Status,
};
use crate::config::{CompactionConfig, ConfigError, Target, Trigger};
use crate::convert::{self, Splitter};
use crate::format::chat_row::{self, Layout};
use crate::format::dialect::shared::labels;
use crate::format::{self, ReadError, Reading, Shape};
use crate::policy::{CallOptions, Policy};
use crate::text::escapes::quote;
use crate::text::plural;
use crate::tokens::{MemoCounter, TokenCounter};
use crate::transcript::{
    Answer, CallSyntax, Conversation, Draft, Message, Purpose, Role, Rules, Text, Transcript, Turn,
    validity,
};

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

struct Converter<'e> {
    engine: &'e Engine,
    options: RowOptions,
    counter: Arc<dyn TokenCounter>,
    report: ChainReport,
    notes: Conversion,
    layout: Layout,
    /// The schemas of every row.
    tools: Option<String>,
}

/// The messages of a row, and its size.
type Row = (Vec<Message<'static>>, usize);

impl Engine {
    /// One transcript of any format as OpenAI chat rows, a line of JSON each, as `--to openai`
    /// makes them. One that is [`Status::Invalid`] gives no line.
    pub fn to_rows(
        &self,
        transcript: &[u8],
        options: RowOptions,
    ) -> Result<CompactionOutcome<String>, FatalError> {
        let (output, report) =
            self.convert(transcript, format::shape_of(transcript), options, &[])?;
        Ok(CompactionOutcome { output, report })
    }

    /// The lines that a transcript becomes, and its report. An invalid one gives no line. The turns
    /// whose indices are `repeated` are only context.
    pub(crate) fn convert(
        &self,
        bytes: &[u8],
        shape: Shape,
        options: RowOptions,
        repeated: &[usize],
    ) -> Result<(String, ChainReport), FatalError> {
        let mut converter = Converter::new(self, options);
        converter.report.input_hash = hash(bytes);
        let clean = self.redacted(bytes, &mut converter.report.redacted);
        let converted = converter.lines(clean.as_deref().unwrap_or(bytes), shape, repeated);
        let Converter { mut report, mut notes, .. } = converter;
        let lines = match converted {
            Ok(lines) => lines,
            Err(Refusal::Fatal(error)) => return Err(error),
            Err(Refusal::Invalid(ReadError { line, cause })) => {
                report.conclude(Conclusion::Invalid { line, cause });
                (report.tokens_after, report.ungrounded_quotes) = (0, 0);
                notes.rows.clear();
                notes.learnt_turns.clear();
                String::new()
            }
        };
        report.output_hash = hash(lines.as_bytes());
        Ok((lines, ChainReport { conversion: Some(notes), ..report }))
    }

    /// What tells each response of a transcript from all others. None if it cannot be read.
    #[cfg(feature = "files")]
    pub(crate) fn responses(
        &self,
        bytes: &[u8],
        shape: Shape,
        options: RowOptions,
    ) -> Option<convert::Responses> {
        let mut converter = Converter::new(self, options);
        let Reading { conversation, rules, .. } = converter.read(bytes, shape).ok()?;
        // The prompt of such a row is context, however many rows have it.
        if !conversation.answers.is_empty() {
            return Some(convert::Responses::default());
        }
        let tools =
            conversation.tools.as_ref().and_then(|tools| chat_row::function_tools(&tools.get()).0);
        let messages = converter.messages_of(&Transcript::uncounted(conversation), rules).ok()?;
        let chat = Conversation {
            tools: tools.map(|json| Text::Plain(json.into())),
            messages,
            ..Conversation::default()
        };
        Some(convert::Responses::of(&Transcript::uncounted(chat)))
    }
}

impl<'e> Converter<'e> {
    fn new(engine: &'e Engine, options: RowOptions) -> Self {
        Self {
            engine,
            options,
            counter: Arc::new(MemoCounter::new(engine.counter.clone())),
            report: engine.new_report(),
            notes: Conversion::default(),
            layout: Layout { has_objects: engine.extras.has_objects, ..Layout::default() },
            tools: None,
        }
    }

    fn read<'a>(&self, bytes: &'a [u8], shape: Shape) -> Result<Reading<'a>, ReadError> {
        // A split has room for the responses that an agent's own compaction put aside.
        let read = if self.options.split { Engine::read_history } else { Engine::read };
        let reading = read(self.engine, bytes, shape)?;
        let cause = "another session starts here, and only one would be converted; give each a file of its own";
        reading
            .joint
            .map_or(Ok(reading), |line| Err(ReadError { line: line - 1, cause: cause.to_owned() }))
    }

    fn lines(&mut self, bytes: &[u8], shape: Shape, repeated: &[usize]) -> Result<String, Refusal> {
        let engine = self.engine;
        self.options.validate(engine.config()).map_err(|error| ReadError::new(error.0))?;
        let reading = self.read(bytes, shape)?;
        let counter = engine.counter_for(reading.conversation.recorded.model.as_deref());
        let report = &mut self.report;
        counter.name().clone_into(&mut report.tokenizer);
        self.counter = Arc::new(MemoCounter::new(counter));
        let id = reading.id.clone().unwrap_or_else(|| hash(bytes)[..ID_DIGITS].to_owned());
        (report.id, report.format) = (reading.id, Some(reading.format.to_owned()));
        report.warnings = reading.warnings;
        report.last_activity = reading.last_activity.map(|time| time.to_string());
        self.lay_out(
            &reading.conversation,
            reading.rules,
            Some(bytes).filter(|_| shape == Shape::Row),
        );

        let original = self.count(reading.conversation);
        self.report.tokens_before = original.tokens();
        let mut messages = self.messages_of(&original, reading.rules)?;
        let mut responses =
            Vec::from_iter(messages.iter_mut().filter(|it| it.role() == Role::Assistant));
        let is_all_repeated = !repeated.is_empty() && repeated.len() == responses.len();
        for &turn in repeated {
            responses.get_mut(turn).into_iter().for_each(|it| it.set_mask(Some(labels::OFF)));
        }
        if engine.extras.habits.wants_objects
            && !engine.extras.has_objects
            && messages.iter().any(|it| chat_row::calls(it).next().is_some())
        {
            self.report.warnings.push(GARBLES_STRINGS.to_owned());
        }
        let tools = self.tools.clone().map(|json| Text::Plain(json.into()));
        let chat = self.count(Conversation {
            tools,
            messages,
            answers: self.layout.answers.clone(),
            ..Conversation::default()
        });
        self.notes.repeated_turns =
            repeated.iter().filter_map(|&it| Some(chat.turns().get(it)?.number())).collect();

        let rows = if is_all_repeated {
            return Ok(String::new());
        // Each answer needs its whole prompt in one row.
        } else if self.options.split && self.layout.answers.is_empty() {
            self.split(&chat, repeated)?
        } else {
            let call_options =
                CallOptions { last_activity: reading.last_activity, ..engine.call_options() };
            let folded = self.without_start(&chat, repeated, reading.rules)?;
            vec![self.compact(folded.as_ref().unwrap_or(&chat), call_options)?]
        };
        let mut lines = String::new();
        for (index, (messages, size)) in rows.iter().enumerate() {
            let id = if rows.len() == 1 { id.clone() } else { format!("{id}#{}", index + 1) };
            let line = self.layout.write(&id, messages);
            engine.warn_of_template(messages, &mut self.report.warnings);
            let responses = messages.iter().filter(|it| it.role() == Role::Assistant).count();
            let row = self.read_back(&line)?;
            let is_learnt = |turn: &&Turn| {
                row.messages()
                    .get(turn.response)
                    .is_some_and(|response| !chat_row::is_masked(response))
            };
            let index_of =
                |turn: &Turn| chat.turns().binary_search_by_key(&turn.number(), Turn::number).ok();
            self.notes
                .learnt_turns
                .extend(row.turns().iter().filter(is_learnt).filter_map(index_of));
            let tokens = if engine.extras.template.is_some() { *size } else { row.tokens() };
            self.notes.rows.push(ConvertedRow { id, responses, tokens });
            lines.extend([&line, "\n"]);
        }
        if !rows.is_empty() {
            self.report.tokens_after = self.notes.rows.iter().map(|row| row.tokens).sum();
        }
        Ok(lines)
    }

    /// Settles what each row has beside its messages. `row` is the input, if it has fields.
    fn lay_out(&mut self, conversation: &Conversation<'_>, rules: Rules, row: Option<&[u8]>) {
        let flatten = |(name, messages): &Answer<'_>| {
            let answer = Conversation { messages: messages.clone(), ..Conversation::default() };
            (*name, convert::flatten(&Transcript::uncounted(answer), rules, &mut self.notes))
        };
        self.layout.answers = conversation.answers.iter().map(flatten).collect();
        let (tools, others) = conversation
            .tools
            .as_ref()
            .map(|it| chat_row::function_tools(&it.get()))
            .unwrap_or_default();
        self.notes.note_dropped("tool_schema", others);
        self.tools = tools.or_else(|| self.options.tools_as_string.then(|| "[]".to_owned()));
        let written = self
            .tools
            .as_ref()
            .map(|json| if self.options.tools_as_string { quote(json) } else { json.clone() });
        let wanted = self.engine.config().keep_fields.as_deref().unwrap_or_default();
        let kept = chat_row::kept_fields(row, self.engine.hints().messages_path, wanted);
        self.notes.note_dropped("row_field", kept.dropped);
        self.layout.is_labelled = kept.has_label;
        self.notes.unmatched_fields = kept.unmatched;
        self.layout.fields =
            written.map(|tools| format!(r#","tools":{tools}"#)).unwrap_or_default() + &kept.json;
    }

    fn messages_of(
        &mut self,
        original: &Transcript<'_>,
        rules: Rules,
    ) -> Result<Vec<Message<'static>>, ReadError> {
        let messages = convert::flatten(original, rules, &mut self.notes);
        if self.purpose() != Purpose::Training {
            return Ok(messages);
        }
        let repaired = convert::repair(messages, !self.layout.answers.is_empty(), &mut self.notes);
        Some(repaired)
            .filter(|it| !it.is_empty())
            .ok_or_else(|| ReadError::new("it has no response to train on; leave it out"))
    }

    /// `chat` with a block for its first turns, if one row should not train on those. They are
    /// `repeated`, or in a session they come before a place where no row can go on.
    fn without_start(
        &mut self,
        chat: &Transcript<'static>,
        repeated: &[usize],
        rules: Rules,
    ) -> Result<Option<Transcript<'static>>, Refusal> {
        let config = self.engine.config();
        let leading = repeated.iter().zip(0..).take_while(|(turn, place)| *turn == place).count();
        // Where turns must go anyway, those among the repeats go first.
        let is_over = chat.tokens() > config.target().of(chat.tokens());
        let through_last = repeated
            .last()
            .map(|last| last + 1)
            .filter(|&next| is_over && next < chat.turns().len());
        let after_repeats = through_last.unwrap_or(leading);
        let is_for_training = rules.is_session && self.purpose() == Purpose::Training;
        let after_obstacles =
            if is_for_training { convert::start_after_obstacles(chat) } else { 0 };
        let first = after_repeats.max(after_obstacles);
        if first == 0 || !self.layout.answers.is_empty() {
            return Ok(None);
        }
        if after_obstacles > after_repeats {
            self.report.warnings.push(format!(
                "no row can go on past an interruption, so a summary stands for {}; use --split to train on all",
                plural(first, "response")
            ));
        }
        let policy =
            Policy::new(convert::block_policy(config)).map_err(|error| ReadError::new(error.0))?;
        let splitter =
            Splitter::new(chat, &self.engine.chain, &policy, &[], self.engine.extras.habits);
        let Some(messages) = splitter.folded_before(first, &mut self.report)? else {
            return Ok(None);
        };
        if self.report.status == Status::Unchanged {
            self.report.conclude(Conclusion::Compacted { winner: None });
        }
        Ok(Some(self.count(Conversation {
            tools: chat.tools.clone(),
            messages,
            ..Conversation::default()
        })))
    }

    fn compact(
        &mut self,
        chat: &Transcript<'static>,
        call_options: CallOptions<'_>,
    ) -> Result<Row, Refusal> {
        let purpose = self.purpose();
        if purpose == Purpose::Training
            && let Some(obstacle) = convert::first_obstacle(chat)
        {
            return Err(ReadError::new(obstacle).into());
        }
        let mut parts = chat.messages().iter().flat_map(Message::parts);
        let alternates = parts.any(|part| part.syntax == CallSyntax::Prose);
        let rules = Rules { purpose, alternates, ..Rules::default() };
        let tools = chat.tools.as_ref().map_or(0, |tools| tools.count(&*self.counter));
        let fixed = tools + chat.answer_tokens.unwrap_or(0);
        let rendered = self.rendered(chat.messages())?;
        let measure = |draft: &Draft| {
            if let Some(size) = rendered.filter(|_| draft.is_unchanged()) {
                return Ok(size);
            }
            let messages = draft.to_messages(chat);
            Ok(self.rendered(&messages)?.unwrap_or_else(|| {
                let counted = self.count(Conversation { messages, ..Conversation::default() });
                fixed
                    + counted
                        .messages()
                        .iter()
                        .map(|it| chat_row::written_size(it, chat))
                        .sum::<usize>()
            }))
        };
        let mut report = self.report.clone();
        let fitting =
            Fitting { engine: self.engine, transcript: chat, rules, call_options, rendered };
        let draft = fitting.draft(&mut report, measure)?;
        let tokens_before = rendered.unwrap_or(self.report.tokens_before);
        self.report = ChainReport { tokens_before, stable_prefix_tokens: 0, ..report };
        Ok((draft.to_messages(chat), self.report.tokens_after))
    }

    fn split(
        &mut self,
        chat: &Transcript<'static>,
        repeated: &[usize],
    ) -> Result<Vec<Row>, Refusal> {
        let config = self.engine.config();
        let policy =
            Policy::new(convert::block_policy(config)).map_err(|error| ReadError::new(error.0))?;
        let splitter =
            Splitter::new(chat, &self.engine.chain, &policy, repeated, self.engine.extras.habits);
        let (mut report, target) = (self.report.clone(), config.target().of(chat.tokens()));
        let split = splitter.split(
            target,
            |messages| self.rendered(messages).map_err(Refusal::from),
            &mut report,
        )?;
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
        (self.report, self.notes.left_out_turns) = (report, split.left_out);
        Ok(split.rows)
    }

    /// The size of a row of `messages` by the chat template, if there is one.
    fn rendered(&self, messages: &[Message<'_>]) -> Result<Option<usize>, ReadError> {
        self.engine.size_of_line(|| self.layout.write("", messages), self.tools.as_deref())
    }

    /// A written row, as `check` would read it.
    fn read_back<'l>(&self, line: &'l str) -> Result<Transcript<'l>, ReadError> {
        // A field that was kept may look like that of another format.
        let hints = format::Hints { format: "openai".parse().ok(), messages_path: None };
        let reading = format::read(line.as_bytes(), Shape::Row, hints)?;
        let rules = Rules { purpose: self.purpose(), ..reading.rules };
        let row = self.count(reading.conversation);
        let mut broken = validity::violations(&row, rules).into_iter().map(|(rule, _)| rule);
        match broken.find(|rule| rules.purpose == Purpose::Training && rule.is_error(rules)) {
            None => Ok(row),
            Some(rule) => Err(ReadError::new(format!(
                "a message {} ({}), which no repair mends; fix it or leave it out",
                rule.problem(),
                rule.name()
            ))),
        }
    }

    fn count<'a>(&self, conversation: Conversation<'a>) -> Transcript<'a> {
        Transcript::new(conversation, self.counter.clone(), self.engine.overhead)
    }

    fn purpose(&self) -> Purpose {
        self.engine.config().purpose.unwrap_or_default()
    }
}
