//! One reader, one pool and one writer. Work is done in any order and handed over in the order in
//! which it was fed, and the bytes between the reader and the writer are bounded.

use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The bytes in flight for each thread: enough that one slow row does not leave the others idle.
const WINDOW_PER_THREAD: usize = 4 << 20;
/// What any item costs, for its report if for nothing else.
const LEAST_WEIGHT: usize = 2 << 10;

/// The reader's end.
pub(super) struct Feeder<T> {
    pool: ThreadPool,
    queue: Sender<(Receiver<T>, usize)>,
    window: Arc<Window>,
}

struct Window {
    capacity: usize,
    /// None once the writer has stopped.
    in_flight: Mutex<Option<usize>>,
    changed: Condvar,
}

impl<T: Send + 'static> Feeder<T> {
    /// Queues `work` on `bytes` of input, once there is room. Breaks if the writer has stopped.
    pub fn spawn(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> ControlFlow<()> {
        let result = self.reserve(bytes)?;
        let window = self.window.clone();
        self.pool.spawn_fifo(move || {
            if window.is_open() {
                let _ = result.send(work());
            }
        });
        ControlFlow::Continue(())
    }

    /// Queues an item that needs no work.
    pub fn pass(&self, item: T) -> ControlFlow<()> {
        let _ = self.reserve(0)?.send(item);
        ControlFlow::Continue(())
    }

    fn reserve(&self, bytes: usize) -> ControlFlow<(), mpsc::SyncSender<T>> {
        let weight = bytes.max(LEAST_WEIGHT);
        let (sender, receiver) = mpsc::sync_channel(1);
        match self.window.admit(weight) && self.queue.send((receiver, weight)).is_ok() {
            true => ControlFlow::Continue(sender),
            false => ControlFlow::Break(()),
        }
    }
}

impl Window {
    /// Waits for room. An empty window admits anything, so that one huge row cannot block the run.
    fn admit(&self, weight: usize) -> bool {
        let in_flight = self.in_flight.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = |bytes: &mut Option<usize>| {
            bytes.is_some_and(|bytes| bytes > 0 && bytes + weight > self.capacity)
        };
        let mut in_flight =
            self.changed.wait_while(in_flight, is_full).unwrap_or_else(PoisonError::into_inner);
        in_flight.as_mut().map(|bytes| *bytes += weight).is_some()
    }

    fn update(&self, change: impl FnOnce(usize) -> Option<usize>) {
        let mut in_flight = self.in_flight.lock().unwrap_or_else(PoisonError::into_inner);
        *in_flight = in_flight.and_then(change);
        // Waking the reader for every small row would cost more than reading it.
        if in_flight.is_none_or(|bytes| bytes <= self.capacity - self.capacity / 8) {
            self.changed.notify_one();
        }
    }

    fn is_open(&self) -> bool {
        self.in_flight.lock().is_ok_and(|in_flight| in_flight.is_some())
    }
}

/// Runs `read` on a thread of its own, and gives each result to `write` on this one. `write` gets
/// `None` before each wait, which is when to flush.
pub(super) fn run<T: Send + 'static>(
    threads: usize,
    read: impl FnOnce(&Feeder<T>) -> ControlFlow<()> + Send + 'static,
    mut write: impl FnMut(Option<T>) -> ControlFlow<()>,
) -> io::Result<()> {
    // Work that panics drops its sender, and the writer reports that.
    let pool = ThreadPoolBuilder::new().num_threads(threads).panic_handler(|_| {});
    let pool = pool.build().map_err(io::Error::other)?;
    let capacity = WINDOW_PER_THREAD.saturating_mul(pool.current_num_threads());
    let window =
        Arc::new(Window { capacity, in_flight: Mutex::new(Some(0)), changed: Condvar::new() });
    let (queue, queued) = mpsc::channel();
    let feeder = Feeder { pool, queue, window: window.clone() };
    // Joined only at the end of its input: a run that stops early must not wait for a pipe.
    let reader = std::thread::Builder::new().spawn(move || read(&feeder))?;

    let crashed = || {
        io::Error::other(
            "a thread crashed, which is a bug in tcompact; unfinished outputs were discarded",
        )
    };
    let outcome = loop {
        let (result, weight) = match receive(&queued, &mut write) {
            ControlFlow::Continue(Some(next)) => next,
            ControlFlow::Continue(None) => break reader.join().map(drop).map_err(|_| crashed()),
            ControlFlow::Break(()) => break Ok(()),
        };
        match receive(&result, &mut write) {
            ControlFlow::Continue(None) => break Err(crashed()),
            ControlFlow::Continue(item) => {
                if write(item).is_break() {
                    break Ok(());
                }
            }
            ControlFlow::Break(()) => break Ok(()),
        }
        window.update(|bytes| Some(bytes - weight));
    };
    window.update(|_| None);
    outcome
}

fn receive<M, T>(
    receiver: &Receiver<M>,
    write: &mut impl FnMut(Option<T>) -> ControlFlow<()>,
) -> ControlFlow<(), Option<M>> {
    match receiver.try_recv() {
        Err(TryRecvError::Empty) => {
            write(None)?;
            ControlFlow::Continue(receiver.recv().ok())
        }
        ready => ControlFlow::Continue(ready.ok()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_keep_their_order_and_the_reader_waits_for_the_writer() {
        let fed = Arc::new(AtomicUsize::new(0));
        let counter = fed.clone();
        let read = move |feeder: &Feeder<usize>| {
            (0..200).try_for_each(|item| {
                counter.fetch_add(1, Ordering::SeqCst);
                feeder.spawn(WINDOW_PER_THREAD, move || item)
            })
        };
        let mut written = Vec::new();
        let write = |item: Option<usize>| {
            assert!(
                fed.load(Ordering::SeqCst) <= written.len() + 4,
                "three in the window, one waiting"
            );
            written.extend(item);
            ControlFlow::Continue(())
        };
        run(3, read, write).unwrap();
        assert_eq!(written, (0..200).collect::<Vec<_>>());
    }
}
