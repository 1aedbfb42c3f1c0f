//! A summary that checks itself: what it leaves unanswered is looked up in the original.

use super::map_reduce::{MapReduce, Task};
use super::passage::Passage;
use crate::chain::StageError;
use crate::llm::Model;
use crate::stage::{Excerpt, Summarizer};

const SUMMARY: &str = include_str!("prompts/summary.txt");
const QUESTIONS: &str = include_str!("prompts/questions.txt");
const ANSWERS: &str = include_str!("prompts/answers.txt");
const MERGE: &str = include_str!("prompts/merge.txt");

/// Questions are no part of the block, so their budget is their own.
const QUESTION_TOKENS: usize = 400;
/// Less room than this holds no answer worth two more calls.
const LEAST_ANSWERS: usize = 24;
const SEPARATOR_TOKENS: usize = 2;

/// Has a model summarise, list what someone going on with the work could not learn from that
/// summary, and answer those questions from the original.
#[derive(Clone, Debug)]
pub struct QaSummarizer {
    model: Model,
}

impl QaSummarizer {
    /// The summarizer for `model`. [`SummaryStage`](crate::stage::SummaryStage) makes a stage of it.
    pub fn new(model: Model) -> Self {
        Self { model }
    }
}

impl Summarizer for QaSummarizer {
    fn summarize(
        &self,
        excerpt: &Excerpt<'_>,
        budget: usize,
        focus: Option<&str>,
    ) -> Result<String, StageError> {
        let task = |instruction, aim, budget| Task {
            instruction,
            questions: None,
            aim,
            budget,
            form: None,
        };
        let mut map_reduce = MapReduce::new(&self.model, excerpt, focus);
        let original = Passage::all_of(excerpt);

        let summary = map_reduce.ask(task(SUMMARY, budget / 3 * 2, budget), MERGE, &original)?;
        let summary = summary.unwrap_or_default();
        let room = budget.saturating_sub(excerpt.counter().count(&summary) + SEPARATOR_TOKENS);
        if summary.is_empty() || room < LEAST_ANSWERS {
            return Ok(summary);
        }

        let asking = task(QUESTIONS, QUESTION_TOKENS / 2, QUESTION_TOKENS);
        let draft = [Passage::new("the summary", &summary)];
        let Some(questions) = map_reduce.ask(asking, MERGE, &draft)? else { return Ok(summary) };

        let answering = Task { questions: Some(&questions), ..task(ANSWERS, room, room) };
        Ok(match map_reduce.ask(answering, MERGE, &original)? {
            Some(answers) => format!("{summary}\n{answers}"),
            None => summary,
        })
    }
}
