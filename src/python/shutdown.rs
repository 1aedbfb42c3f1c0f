//! Python ends any thread that still runs its code while it exits, and that aborts the process if
//! the thread has Rust below it. So its exit waits for such calls, as it does for its own threads.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;

const BETWEEN_LOOKS: Duration = Duration::from_millis(10);
const INTERRUPTED: i32 = 130;

static CALLS: Mutex<Calls> = Mutex::new(Calls { process: 0, running: 0, is_exiting: false });

struct Calls {
    process: u32,
    running: usize,
    is_exiting: bool,
}

/// The calls of this process. A fork inherits the count without the threads.
fn calls() -> MutexGuard<'static, Calls> {
    let mut calls = CALLS.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    if calls.process != process {
        *calls = Calls { process, running: 0, is_exiting: false };
    }
    calls
}

struct Running;

impl Running {
    fn begin() -> Option<Self> {
        let mut calls = calls();
        if calls.is_exiting {
            return None;
        }
        calls.running += 1;
        Some(Self)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut calls = calls();
        calls.running = calls.running.saturating_sub(1);
    }
}

/// Runs `call` with the GIL, unless Python is exiting.
pub(super) fn unless_exiting<T>(call: impl FnOnce(Python<'_>) -> T) -> Option<T> {
    let _running = Running::begin()?;
    Python::try_attach(call)
}

/// For `atexit`. Ctrl-C ends the wait, and the process with it.
#[pyfunction]
pub(super) fn wait_for_calls(py: Python<'_>) {
    calls().is_exiting = true;
    while calls().running > 0 {
        py.detach(|| std::thread::sleep(BETWEEN_LOOKS));
        if py.check_signals().is_err() {
            std::process::exit(INTERRUPTED);
        }
    }
}
