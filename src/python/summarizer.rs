//! A Python function as a [`Summarizer`].

use std::cell::Cell;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use super::shutdown::unless_exiting;
use crate::stage::model::passage::Passage;
use crate::{Excerpt, StageError, Summarizer};

thread_local! {
    /// A `KeyboardInterrupt` or the like, on its way past the chain, whose errors are only text.
    static INTERRUPTION: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// It is called with the text of the turns and a budget.
pub(super) struct PythonSummarizer(pub Py<PyAny>);

impl Summarizer for PythonSummarizer {
    fn summarize(
        &self,
        excerpt: &Excerpt<'_>,
        budget: usize,
        _focus: Option<&str>,
    ) -> Result<String, StageError> {
        let passages = Passage::all_of(excerpt);
        let text: String =
            passages.iter().flat_map(|passage| [&passage.label, &passage.text, "\n"]).collect();
        let call = |py: Python<'_>| {
            let summary = self.0.bind(py).call1((text, budget));
            summary.and_then(|summary| summary.extract()).map_err(|error| stage_error(py, error))
        };
        unless_exiting(call).unwrap_or_else(|| Err(StageError::new("Python is exiting")))
    }
}

fn stage_error(py: Python<'_>, error: PyErr) -> StageError {
    // The exception's message may quote the transcript or a key, so the report has only its type.
    let kind = error.get_type(py).name().map(|name| name.to_string()).unwrap_or_default();
    let message = format!("the summarizer raised {kind}");
    if error.is_instance_of::<PyException>(py) {
        return StageError::new(message);
    }
    INTERRUPTION.set(Some(error));
    StageError::fatal(message)
}

/// What a summarizer raised on this thread to stop the program, if it did.
pub(super) fn take_interruption() -> Option<PyErr> {
    INTERRUPTION.take()
}
