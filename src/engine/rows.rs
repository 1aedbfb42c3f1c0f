//! One transcript of any format, as OpenAI chat rows.

use std::sync::Arc;

use super::compaction::{Compaction, unread_report};
use super::open::{ChatRow, Form, Opened, Origin, Source};
use super::plan::plan;
use super::request::Request;
use super::setup::Engine;
use super::template::{self, GARBLES_STRINGS, Renderer};
use crate::chain::{
    ChainReport, ChainRun, CompactionOutcome, Conclusion, Conversion, ConvertedRow, FatalError,
    Status,
};
use crate::config::{CompactionConfig, ConfigError, Target, Trigger};
use crate::convert::{self, Responses, Splitter};
use crate::format::chat_row::{self, Layout};
use crate::format::dialect::shared::labels;
use crate::format::{self, ReadError, Reading, Shape};
use crate::text::escapes::quote;
use crate::text::plural;
use crate::tokens::MemoCounter;
use crate::transcript::{
    CallSyntax, Conversation, Message, Purpose, Role, Rules, Text, Transcript, Turn, validity,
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
            _ if config.is_live() => {
                "--live gives an agent's next request in its own format; leave out --to or --live"
            }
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

/// The messages of each row that a transcript becomes, with its size.
type Rows = Vec<(Vec<Message<'static>>, usize)>;

struct Converter<'c> {
    engine: &'c Engine,
    row: &'c ChatRow,
    origin: &'c Origin,
    /// Those of the input's format.
    rules: Rules,
    /// The indices of the turns that are only context, since an earlier transcript has them.
    repeated: &'c [usize],
    notes: Conversion,
}

/// The lines that a transcript becomes, and its report. An invalid one gives no line. The turns
/// whose indices are `repeated` are only context.
pub(crate) fn convert(
    engine: &Engine,
    source: &Source<'_>,
    options: RowOptions,
    repeated: &[usize],
) -> Result<CompactionOutcome<String>, FatalError> {
    let mut notes = Conversion::default();
    let (output, report) = match read(engine, source.bytes(), source.shape, options) {
        Err(error) => (String::new(), unread_report(engine, error)),
        Ok(reading) => {
            let origin = Origin::of(engine, &reading);
            let row = chat_row_of(engine, source, &reading, options, &mut notes);
            let rules = reading.rules;
            let mut converter =
                Converter { engine, row: &row, origin: &origin, rules, repeated, notes };
            let hash = || blake3::hash(source.bytes()).to_hex()[..ID_DIGITS].to_owned();
            let id = reading.id.unwrap_or_else(hash);
            let (lines, compaction) = converter.convert(reading.conversation, &id, options)?;
            notes = converter.notes;
            (lines, compaction.into_report(engine, &origin))
        }
    };
    let mut report = ChainReport {
        conversion: Some(notes),
        redacted: source.secrets.clone(),
        input_hash: source.hash(),
        output_hash: blake3::hash(output.as_bytes()).to_string(),
        ..report
    };
    report.settings.insert("to".to_owned(), "openai".into());
    for (key, is_set) in [("split", options.split), ("tools_as_string", options.tools_as_string)] {
        if is_set {
            report.settings.insert(key.to_owned(), true.into());
        }
    }
    Ok(CompactionOutcome { output, report })
}

/// What tells each response of a transcript from all others. None if it cannot be read.
pub(crate) fn responses(
    engine: &Engine,
    bytes: &[u8],
    shape: Shape,
    options: RowOptions,
) -> Option<Responses> {
    let Reading { conversation, rules, .. } = read(engine, bytes, shape, options).ok()?;
    // The prompt of such a row is context, however many rows have it.
    if !conversation.answers.is_empty() {
        return Some(Responses::default());
    }
    let tools = template::schemas(conversation.tools.as_ref()).map(|json| Text::Plain(json.into()));
    let original = Transcript::uncounted(conversation);
    let messages = chat_messages(&original, rules, false, &mut Conversion::default()).ok()?;
    let chat = Conversation { tools, messages, ..Conversation::default() };
    Some(Responses::of(&Transcript::uncounted(chat)))
}

fn read<'a>(
    engine: &Engine,
    bytes: &'a [u8],
    shape: Shape,
    options: RowOptions,
) -> Result<Reading<'a>, ReadError> {
    options.validate(engine.config()).map_err(|error| ReadError::new(error.0))?;
    // A split has room for the responses that an agent's own compaction put aside.
    let reading = if options.split {
        engine.read_history(bytes, shape)?
    } else {
        engine.read(bytes, shape)?
    };
    if let Some(line) = reading.joint {
        let cause = "another session starts here, and only one would be converted; give each a file of its own";
        return Err(ReadError { line: line - 1, cause: cause.to_owned() });
    }
    Ok(reading)
}

/// Settles what each row has beside its messages.
fn chat_row_of(
    engine: &Engine,
    source: &Source<'_>,
    reading: &Reading<'_>,
    options: RowOptions,
    notes: &mut Conversion,
) -> ChatRow {
    let conversation = &reading.conversation;
    let answers = convert::flatten_answers(conversation, reading.rules, notes);
    let (mut tools, others) = match &conversation.tools {
        Some(tools) => chat_row::function_tools(&tools.get()),
        None => (None, 0),
    };
    notes.note_dropped("tool_schema", others);
    let mut fields = String::new();
    if options.tools_as_string {
        fields = format!(r#","tools":{}"#, quote(tools.get_or_insert_with(|| "[]".to_owned())));
    } else if let Some(tools) = &tools {
        fields = format!(r#","tools":{tools}"#);
    }
    let input = if source.shape == Shape::Row { Some(source.bytes()) } else { None };
    let wanted = engine.config().keep_fields.as_deref().unwrap_or_default();
    let kept = chat_row::kept_fields(input, engine.hints().messages_path, wanted);
    notes.note_dropped("row_field", kept.dropped);
    notes.unmatched_fields = kept.unmatched;
    let layout = Layout {
        answers,
        is_labelled: kept.has_label,
        fields: fields + &kept.json,
        has_objects: engine.writes_objects(),
    };
    ChatRow { layout, tools, counter: Arc::new(MemoCounter::new(engine.counter_for(conversation))) }
}

/// The messages of `original` as a chat row can hold them, and for training as a trainer wants them.
fn chat_messages(
    original: &Transcript<'_>,
    rules: Rules,
    has_answers: bool,
    notes: &mut Conversion,
) -> Result<Vec<Message<'static>>, ReadError> {
    let messages = convert::flatten(original, rules, notes);
    if rules.purpose != Purpose::Training {
        return Ok(messages);
    }
    let repaired = convert::repair(messages, has_answers, notes);
    if repaired.is_empty() {
        return Err(ReadError::new("it has no response to train on; leave it out"));
    }
    Ok(repaired)
}

impl<'c> Converter<'c> {
    fn convert(
        &mut self,
        conversation: Conversation<'_>,
        id: &str,
        options: RowOptions,
    ) -> Result<(String, Compaction), FatalError> {
        let original = self.counted(conversation);
        let before = original.tokens();
        let chat = match self.chat_of(&original) {
            Ok(chat) => chat,
            Err(error) => {
                return Ok((String::new(), Compaction { before, ..Compaction::invalid(error) }));
            }
        };
        let numbers = Vec::from_iter(chat.turns().iter().map(Turn::number));
        self.notes.repeated_turns =
            self.repeated.iter().filter_map(|&turn| numbers.get(turn).copied()).collect();
        let garbles = self.engine.habits().wants_objects
            && !self.row.layout.has_objects
            && template::has_calls(chat.messages());

        let is_all_repeated =
            !self.repeated.is_empty() && self.repeated.len() == responses_in(chat.messages());
        let (rows, mut compaction) = if is_all_repeated {
            (Rows::new(), Compaction::default())
        // Each answer needs its whole prompt in one row.
        } else if options.split && !self.has_answers() {
            self.split(&chat)?
        } else {
            self.one_row(chat)?
        };
        if garbles {
            compaction.warnings.insert(0, GARBLES_STRINGS.to_owned());
        }
        // Without a template, the input is measured in its own format.
        if self.engine.template.is_none() || compaction.before == 0 {
            compaction.before = before;
        }
        for (messages, _) in &rows {
            template::warn_of_losses(self.engine.habits(), messages, &mut compaction.warnings);
        }
        match self.lines(&rows, id, &numbers) {
            Ok(lines) => {
                if !rows.is_empty() {
                    compaction.after = self.notes.rows.iter().map(|row| row.tokens).sum();
                }
                Ok((lines, compaction))
            }
            Err(error) => {
                self.notes.rows.clear();
                self.notes.learnt_turns.clear();
                compaction.run.conclusion = Conclusion::Invalid(error);
                Ok((String::new(), Compaction { after: 0, ungrounded_quotes: 0, ..compaction }))
            }
        }
    }

    fn chat_of(&mut self, original: &Transcript<'_>) -> Result<Transcript<'static>, ReadError> {
        let mut messages =
            chat_messages(original, self.rules, self.has_answers(), &mut self.notes)?;
        let responses = messages.iter_mut().filter(|message| message.role() == Role::Assistant);
        for (turn, response) in responses.enumerate() {
            if self.repeated.binary_search(&turn).is_ok() {
                response.set_mask(Some(labels::OFF));
            }
        }
        Ok(self.chat_with(messages))
    }

    fn one_row(&self, mut chat: Transcript<'static>) -> Result<(Rows, Compaction), FatalError> {
        let after_repeats = self.start_after_repeats(&chat);
        let is_training = self.rules.purpose == Purpose::Training;
        let after_obstacles = if is_training && self.rules.is_session {
            convert::start_after_obstacles(&chat)
        } else {
            0
        };
        let first = after_repeats.max(after_obstacles);
        let mut warnings = Vec::new();
        let mut start = ChainRun::default();
        if first > 0 && !self.has_answers() {
            if after_obstacles > after_repeats {
                warnings.push(format!(
                    "no row can go on past an interruption, so a summary stands for {}; use --split to train on all",
                    plural(first, "response")
                ));
            }
            if let Some((messages, run)) = self.splitter(&chat, &[]).folded_before(first)? {
                chat = self.chat_with(messages);
                start = run;
            }
        }

        let obstacle = if is_training { convert::first_obstacle(&chat) } else { None };
        let mut parts = chat.messages().iter().flat_map(Message::parts);
        let alternates = parts.any(|part| part.syntax == CallSyntax::Prose);
        let opened = Opened {
            transcript: chat,
            rules: Rules { purpose: self.rules.purpose, alternates, ..Rules::default() },
            origin: Origin { last_activity: self.origin.last_activity, ..Origin::default() },
            form: Form::ChatRow(self.row),
        };
        let mut compaction = match obstacle {
            Some(obstacle) => Compaction::invalid(ReadError::new(obstacle)),
            None => plan(self.engine, &opened, &Request::new(self.engine))?,
        };
        compaction.warnings.splice(0..0, warnings);
        compaction.run = start.followed_by(compaction.run);
        compaction.stable_prefix = 0;
        if compaction.run.conclusion.status() == Status::Invalid {
            return Ok((Rows::new(), compaction));
        }
        let chat = opened.transcript;
        let messages = compaction.draft.to_messages(&chat).into_iter().map(Message::into_owned);
        Ok((vec![(messages.collect(), compaction.after)], compaction))
    }

    /// The first turn that one row keeps, so that a block stands for the repeats that open it.
    fn start_after_repeats(&self, chat: &Transcript<'_>) -> usize {
        // Where turns must go anyway, those among the repeats go first.
        let is_over = chat.tokens() > self.engine.config().target().of(chat.tokens());
        match self.repeated.last() {
            Some(last) if is_over && last + 1 < chat.turns().len() => last + 1,
            _ => self.repeated.iter().zip(0..).take_while(|(turn, place)| *turn == place).count(),
        }
    }

    fn split(&mut self, chat: &Transcript<'static>) -> Result<(Rows, Compaction), FatalError> {
        let target = self.engine.config().target().of(chat.tokens());
        let renderer = Renderer::of(self.engine);
        let rendered = |messages: &[Message<'_>]| {
            renderer.as_ref().map(|renderer| renderer.size_of_row(self.row, messages)).transpose()
        };
        let splitter = self.splitter(chat, self.repeated);
        let split = splitter.split(target, rendered)?;
        if split.run.conclusion.status() == Status::Invalid {
            return Ok((Rows::new(), Compaction { run: split.run, ..Compaction::default() }));
        }
        let mut compaction = Compaction {
            run: split.run,
            target,
            trigger: if chat.tokens() > target { Some(Trigger::Target) } else { None },
            ungrounded: split.ungrounded,
            ungrounded_quotes: split.ungrounded_quotes,
            ..Compaction::default()
        };
        if split.rows.is_empty() {
            compaction.run.conclusion = Conclusion::OverBudget;
            compaction.after = splitter.first_row_size();
        } else if !split.left_out.is_empty() {
            compaction.warnings.push(format!(
                "{} left out, too large for any row or with call arguments that are not JSON; \
                 see left_out_turns in the report, and raise --target",
                plural(split.left_out.len(), "response")
            ));
        }
        if split.rows.len() + split.left_out.len() > 1 {
            compaction.run.note_edit();
        }
        self.notes.left_out_turns = split.left_out;
        Ok((split.rows, compaction))
    }

    /// The lines of `rows`, each of which is also noted. `numbers` are those of the chat's turns.
    fn lines(&mut self, rows: &Rows, id: &str, numbers: &[usize]) -> Result<String, ReadError> {
        let mut lines = String::new();
        for (index, (messages, size)) in rows.iter().enumerate() {
            let id = if rows.len() == 1 { id.to_owned() } else { format!("{id}#{}", index + 1) };
            let line = self.row.layout.write(&id, messages);
            let written = self.read_back(&line)?;
            for turn in written.turns() {
                let response = written.messages().get(turn.response);
                if response.is_some_and(|response| !chat_row::is_masked(response)) {
                    self.notes.learnt_turns.extend(numbers.binary_search(&turn.number()));
                }
            }
            let tokens = if self.engine.template.is_some() { *size } else { written.tokens() };
            self.notes.rows.push(ConvertedRow { id, responses: responses_in(messages), tokens });
            lines.extend([&line, "\n"]);
        }
        Ok(lines)
    }

    /// A written row, as `check` would read it.
    fn read_back<'l>(&self, line: &'l str) -> Result<Transcript<'l>, ReadError> {
        // A field that was kept may look like that of another format.
        let hints = format::Hints { format: "openai".parse().ok(), messages_path: None };
        let reading = format::read(line.as_bytes(), Shape::Row, hints)?;
        let rules = Rules { purpose: self.rules.purpose, ..reading.rules };
        let row = self.counted(reading.conversation);
        if rules.purpose != Purpose::Training {
            return Ok(row);
        }
        match validity::violations(&row, rules).into_iter().find(|(rule, _)| rule.is_error(rules)) {
            None => Ok(row),
            Some((rule, _)) => Err(ReadError::new(format!(
                "a message {} ({}), which no repair mends; fix it or leave it out",
                rule.problem(),
                rule.name()
            ))),
        }
    }

    fn splitter<'s>(
        &self,
        chat: &'s Transcript<'static>,
        repeated: &'s [usize],
    ) -> Splitter<'s, 'static>
    where
        'c: 's,
    {
        let Engine { chain, policy, .. } = self.engine;
        Splitter::new(chat, chain, policy, repeated, self.engine.habits())
    }

    fn has_answers(&self) -> bool {
        !self.row.layout.answers.is_empty()
    }

    fn chat_with(&self, messages: Vec<Message<'static>>) -> Transcript<'static> {
        self.counted(Conversation {
            tools: self.row.tools.clone().map(|json| Text::Plain(json.into())),
            messages,
            answers: self.row.layout.answers.clone(),
            ..Conversation::default()
        })
    }

    fn counted<'a>(&self, conversation: Conversation<'a>) -> Transcript<'a> {
        Transcript::new(conversation, self.row.counter.clone(), self.engine.overhead)
    }
}

fn responses_in(messages: &[Message<'_>]) -> usize {
    messages.iter().filter(|message| message.role() == Role::Assistant).count()
}
