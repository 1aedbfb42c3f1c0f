//! Threads that work for one call from Python. No pool outlives its call, because a forked process
//! would inherit it without its threads.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::errors::{contained, crashed};

/// The output, unless it is the input, and the report as JSON.
pub(super) type Outcome = (Option<Vec<u8>>, String);

const BETWEEN_LOOKS_FOR_SIGNALS: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "tcompact._native")]
pub(super) struct Workers {
    pool: ThreadPool,
    is_cancelled: Arc<AtomicBool>,
}

/// An outcome that a worker will send.
#[pyclass(frozen, module = "tcompact._native")]
pub(super) struct Pending(Mutex<Receiver<PyResult<Outcome>>>);

impl Workers {
    /// With 0 `threads`, one for each core.
    pub fn new(threads: usize) -> PyResult<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok(Self { pool, is_cancelled: Arc::default() })
    }

    pub fn submit(&self, work: impl FnOnce() -> PyResult<Outcome> + Send + 'static) -> Pending {
        let ((sender, receiver), is_cancelled) = (mpsc::sync_channel(1), self.is_cancelled.clone());
        self.pool.spawn_fifo(move || {
            if !is_cancelled.load(Ordering::Relaxed) {
                let _ = sender.send(contained(work));
            }
        });
        Pending(Mutex::new(receiver))
    }
}

#[pymethods]
impl Workers {
    fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Drops the work that has not begun.
    fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }
}

#[pymethods]
impl Pending {
    /// The outcome, or what a signal handler raises before it comes.
    pub fn wait(&self, py: Python<'_>) -> PyResult<Outcome> {
        let receiver = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // Giving up the GIL for a row that is ready could mean a long wait to get it back.
        if let Ok(outcome) = receiver().try_recv() {
            return outcome;
        }
        loop {
            match py.detach(|| receiver().recv_timeout(BETWEEN_LOOKS_FOR_SIGNALS)) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                Err(RecvTimeoutError::Disconnected) => return Err(crashed()),
            }
        }
    }
}
