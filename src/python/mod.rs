//! The native half of the Python package in `tcompact/`, which is what users import. That half
//! knows Python's types and protocols. This one takes JSON to an [`Engine`](crate::Engine), without
//! the GIL. `tcompact/_native.pyi` gives its types.

mod engine;
mod errors;
mod json;
mod recall;
mod shutdown;
mod summarizer;
mod workers;

use std::ffi::OsString;

use errors::contained;
use pyo3::prelude::*;

/// What a Rust program exits with after a panic.
const CRASHED: u8 = 101;

#[pymodule]
#[pyo3(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let at_exit = wrap_pyfunction!(shutdown::wait_for_calls, module)?;
    module.py().import("atexit")?.call_method1("register", (at_exit,))?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("HELD", json::HELD)?;
    module.add_class::<engine::NativeEngine>()?;
    module.add_class::<workers::Workers>()?;
    module.add_class::<workers::Pending>()?;
    module.add_function(wrap_pyfunction!(engine::resolve_settings, module)?)?;
    module.add_function(wrap_pyfunction!(json::to_json, module)?)?;
    module.add_function(wrap_pyfunction!(recall::recall, module)?)?;
    module.add_function(wrap_pyfunction!(recall::recall_tool_schema, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}

/// Runs the `tcompact` command with `sys.argv`, and ends the process.
#[pyfunction]
fn main(py: Python<'_>) -> PyResult<()> {
    let arguments: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    // The executable of this process is Python, which an agent's hook must not be given.
    let script = std::path::absolute(arguments.first().cloned().unwrap_or_default());
    let code = py.detach(|| contained(|| Ok(crate::cli::run(arguments.into_iter(), script))));
    // Python's own exit would not flush Rust's standard output.
    std::process::exit(code.unwrap_or(CRASHED).into())
}
