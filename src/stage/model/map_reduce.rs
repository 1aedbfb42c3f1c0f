//! Putting a question to a model about more text than its window may hold: a chunk at a time,
//! with the answers merged until one is left.

use serde_json::Value;

use super::passage::{Cursor, Passage};
use super::reply;
use crate::chain::StageError;
use crate::llm::{Model, ModelError, ModelErrorKind, ModelRequest, Tokens, UsageMeter};
use crate::stage::Excerpt;
use crate::text::shorten::cut;
use crate::tokens::TokenCounter;
use crate::transcript::Message;

const SYSTEM: &str = include_str!("prompts/system.txt");
const FOCUS: &str = include_str!("prompts/focus.txt");
const RETRY: &str = include_str!("prompts/retry.txt");

/// What a reasoning model may think before it writes.
const REASONING_TOKENS: usize = 4_096;
/// If a chunk of this size overflows, the rest of the request is what does not fit.
const LEAST_CHUNK: usize = 64;
/// The most of the first and of the latest prompt that each request repeats.
const BACKGROUND_TOKENS: usize = 400;

/// What to ask of some passages.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    /// Has `{words}` where the length goes.
    pub instruction: &'static str,
    pub questions: Option<&'a str>,
    /// The tokens to ask for.
    pub aim: usize,
    /// The tokens above which a reply fails the stage.
    pub budget: usize,
    pub form: Option<&'a Form>,
}

/// The shape of a reply that is JSON.
pub(super) struct Form {
    pub schema: Value,
    /// The reply as text for a block, or its fault, which must not quote it.
    pub render: fn(&str) -> Result<String, String>,
}

/// One stage's exchange with a model over one excerpt.
pub(super) struct MapReduce<'a> {
    model: &'a Model,
    counter: &'a dyn TokenCounter,
    meter: &'a UsageMeter,
    background: String,
    focus: String,
    /// Each overflow halves these. They are not shared between rows, because a request that
    /// depended on the order of the work would miss the cache on the next run.
    most_chunk: usize,
    most_output: usize,
}

impl<'a> MapReduce<'a> {
    pub fn new(model: &'a Model, excerpt: &'a Excerpt<'_>, focus: Option<&str>) -> Self {
        let (counter, room) = (excerpt.counter(), BACKGROUND_TOKENS.min(model.window / 20));
        // The folded turns alone may show neither the goal nor the user's language.
        let mut prompts =
            excerpt.transcript().messages().iter().filter(|message| message.is_prompt());
        let quote = |tag: &str, prompt: Option<&Message<'_>>| {
            let text = prompt.map(Message::prompt_text).unwrap_or_default();
            tagged(tag, cut::head(&text, room, counter))
        };
        let first = quote("first-user-request", prompts.next());
        let focus = focus.map(|focus| FOCUS.replace("{focus}", cut::head(focus, room, counter)));
        Self {
            model,
            counter,
            meter: excerpt.meter,
            background: first + &quote("latest-user-request", prompts.next_back()),
            focus: focus.unwrap_or_default(),
            most_chunk: usize::MAX,
            most_output: model.max_output_tokens.unwrap_or(usize::MAX).min(model.window / 3),
        }
    }

    /// One answer for all of `passages`, or none if the model has nothing to say of any.
    /// `merge` is the instruction that makes one answer of several.
    pub fn ask(
        &mut self,
        task: Task<'_>,
        merge: &'static str,
        passages: &[Passage],
    ) -> Result<Option<String>, StageError> {
        let mut answers = self.ask_of_each_chunk(task, passages)?;
        while answers.len() > 1 {
            let part = |(index, answer): (usize, &String)| {
                Passage::new(&format!("notes on part {}", index + 1), answer)
            };
            let notes: Vec<Passage> = answers.iter().enumerate().map(part).collect();
            let task = Task { instruction: merge, questions: None, ..task };
            answers = self.ask_of_each_chunk(task, &notes)?;
            if answers.len() >= notes.len() {
                return Err(StageError::new(
                    "the notes on each chunk are too long to merge in the model's window",
                ));
            }
        }
        Ok(answers.pop())
    }

    fn ask_of_each_chunk(
        &mut self,
        task: Task<'_>,
        passages: &[Passage],
    ) -> Result<Vec<String>, StageError> {
        let (mut cursor, mut answers) = (Cursor::default(), Vec::new());
        loop {
            let limit = self.chunk_limit(task)?;
            let Some(chunk) = cursor.chunk(passages, limit, self.counter) else {
                return Ok(answers);
            };
            // Several answers must fit in a chunk, or merging them would never end.
            let task = Task { aim: task.aim.min(limit / 3).min(self.most_output / 2), ..task };
            match self.answer(task, &chunk.text) {
                Ok(answer) => {
                    if !reply::is_none(&answer) {
                        answers.push(answer);
                    }
                    cursor = chunk.end;
                }
                Err(error) if error.kind() == ModelErrorKind::Overflow => {
                    if chunk.tokens / 2 < LEAST_CHUNK {
                        return Err(StageError::new(format!("{error}, even in small chunks")));
                    }
                    self.most_chunk = chunk.tokens.div_ceil(2);
                    // Some servers count the cap on the reply against the window.
                    if self.output_cap(task) > chunk.tokens {
                        self.most_output = (self.output_cap(task) / 2).max(2 * task.aim);
                    }
                }
                Err(error) if error.kind() == ModelErrorKind::Fatal => {
                    return Err(StageError::fatal(error.to_string()));
                }
                Err(error) => return Err(StageError::new(error.to_string())),
            }
        }
    }

    fn output_cap(&self, task: Task<'_>) -> usize {
        let usual = task.aim.saturating_mul(2).saturating_add(REASONING_TOKENS);
        self.model.max_output_tokens.unwrap_or(usual).min(self.most_output)
    }

    fn chunk_limit(&self, task: Task<'_>) -> Result<usize, StageError> {
        // The model's tokenizer may count more than ours.
        let for_input = (self.model.window - self.output_cap(task)) / 5 * 4;
        let frame = self.counter.count(SYSTEM) + self.counter.count(&self.prompt(task, " "));
        let room = for_input.checked_sub(frame).filter(|&room| room >= LEAST_CHUNK);
        room.map(|room| room.min(self.most_chunk)).ok_or_else(|| {
            StageError::new("the model's window has no room for a chunk; raise --model-window")
        })
    }

    /// The instruction comes last, where a long record cannot bury it.
    fn prompt(&self, task: Task<'_>, chunk: &str) -> String {
        // Paths and numbers take about two tokens a word.
        let words = (task.aim / 2).max(1).to_string();
        let (record, questions) = (tagged("record", chunk), task.questions.unwrap_or(""));
        let instruction = task.instruction.replace("{words}", &words);
        let parts: [&str; 5] =
            [&self.background, &record, &tagged("questions", questions), &self.focus, &instruction];
        parts.concat()
    }

    fn answer(&self, task: Task<'_>, chunk: &str) -> Result<String, ModelError> {
        let failed = |cause: String| ModelError::new(ModelErrorKind::Failed, cause);
        let prompt = self.prompt(task, chunk);
        let mut verdict = self.send(task, &prompt, true)?;
        if let Err(Fault::Form(fault)) = &verdict {
            verdict = self.send(task, &(prompt + &RETRY.replace("{fault}", fault)), false)?;
        }
        verdict.map_err(|fault| match fault {
            Fault::Form(fault) => failed(format!("{fault}, after a retry")),
            Fault::Unusable(cause) => failed(cause),
        })
    }

    fn send(
        &self,
        task: Task<'_>,
        user: &str,
        may_retry: bool,
    ) -> Result<Result<String, Fault>, ModelError> {
        let counter = self.counter;
        // A reply that leads to a retry is kept too, so that the next run finds that retry cached.
        let is_usable = |reply: &str| match judge(reply, task, counter) {
            Ok(_) => true,
            Err(fault) => may_retry && matches!(fault, Fault::Form(_)),
        };
        let input = counter.count(SYSTEM) + counter.count(user);
        let reply = self.model.complete(&ModelRequest {
            system: SYSTEM.trim_end(),
            user: user.trim_end(),
            max_tokens: self.output_cap(task),
            schema: task.form.map(|form| &form.schema),
            expected: Tokens { input, output: task.aim * 3 / 4 },
            is_usable: &is_usable,
            counter,
            meter: self.meter,
        })?;
        Ok(judge(&reply.text, task, counter))
    }
}

enum Fault {
    /// The reply does not have the task's form, which is worth saying to the model once.
    Form(String),
    Unusable(String),
}

fn judge(reply: &str, task: Task<'_>, counter: &dyn TokenCounter) -> Result<String, Fault> {
    let answer = reply::answer(reply).map_err(|cause| Fault::Unusable(cause.to_owned()))?;
    let text = match task.form {
        // NONE is an answer only if the instruction allows it. Otherwise a chunk would go untold.
        None if reply::is_none(&answer) && !task.instruction.contains("NONE") => {
            return Err(Fault::Unusable("the reply says nothing".to_owned()));
        }
        Some(form) => (form.render)(&answer).map_err(Fault::Form)?,
        None => answer,
    };
    let tokens = counter.count(&text);
    if tokens > task.budget {
        let cause = format!("the reply has {tokens} tokens; its budget is {}", task.budget);
        return Err(Fault::Unusable(cause));
    }
    Ok(text)
}

/// `text` between tags that it cannot close, since their name has its hash.
fn tagged(tag: &str, text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let hash = &blake3::hash(text.as_bytes()).to_hex()[..8];
    format!("<{tag}-{hash}>\n{}\n</{tag}-{hash}>\n\n", text.trim_end())
}
