//! A [`Lookup`] for Python.

use pyo3::prelude::*;

use super::errors::{contained, value_error};
use crate::Lookup;

/// `arguments` are those of the tool, as JSON.
#[pyfunction]
pub(super) fn recall(
    py: Python<'_>,
    original: &[u8],
    compacted: Option<&[u8]>,
    arguments: &str,
    max_tokens: usize,
) -> PyResult<String> {
    let run = || {
        let arguments = serde_json::from_str(arguments).map_err(value_error)?;
        let lookup = Lookup { max_tokens, ..Lookup::of_arguments(&arguments) };
        lookup.run(original, compacted).map_err(value_error)
    };
    py.detach(|| contained(run))
}

/// The schema, as JSON.
#[pyfunction]
pub(super) fn recall_tool_schema() -> String {
    crate::recall_tool_schema().to_string()
}
