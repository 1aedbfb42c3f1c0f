//! A limit on the requests in flight.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::llm::lock;

/// Lets requests through in the order in which they came, so that no row starves. A request keeps
/// its place while it waits to be tried again, which eases off a struggling server.
pub(in crate::llm) struct Limit {
    queue: Mutex<Queue>,
    moved: Condvar,
}

struct Queue {
    next_ticket: usize,
    /// Tickets below this may go.
    admitted: usize,
}

/// Lets the next request go when it is dropped.
pub(in crate::llm) struct Place<'l>(&'l Limit);

impl Limit {
    pub fn new(concurrency: usize) -> Self {
        let queue = Queue { next_ticket: 0, admitted: concurrency.max(1) };
        Self { queue: Mutex::new(queue), moved: Condvar::new() }
    }

    pub fn wait_for_place(&self) -> Place<'_> {
        let mut queue = lock(&self.queue);
        let ticket = queue.next_ticket;
        queue.next_ticket += 1;
        let admitted = self.moved.wait_while(queue, |queue| ticket >= queue.admitted);
        drop(admitted.unwrap_or_else(PoisonError::into_inner));
        Place(self)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut queue = lock(&self.0.queue);
        queue.admitted = queue.admitted.saturating_add(1);
        self.0.moved.notify_all();
    }
}
