//! Our errors and panics as Python's exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// Makes a panic an ordinary error. PyO3's own exception for one passes `except Exception`.
pub(super) fn contained<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(crashed()))
}

pub(super) fn crashed() -> PyErr {
    PyRuntimeError::new_err("tcompact crashed, which is a bug in it; no row was changed")
}

pub(super) fn value_error(error: impl ToString) -> PyErr {
    PyValueError::new_err(error.to_string())
}
