//! A limit on the requests in flight.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::llm::{ModelClient, ModelError, ModelReply, ModelRequest, lock};

/// Lets requests through in the order in which they came, so that no row starves. A request keeps
/// its place while it waits to be tried again, which eases off a struggling server.
pub(in crate::llm) struct Limited<C> {
    inner: C,
    queue: Mutex<Queue>,
    moved: Condvar,
}

struct Queue {
    next_ticket: usize,
    /// Tickets below this may go.
    admitted: usize,
}

struct Place<'l, C>(&'l Limited<C>);

impl<C> Limited<C> {
    pub fn new(inner: C, concurrency: usize) -> Self {
        let queue = Queue { next_ticket: 0, admitted: concurrency.max(1) };
        Self { inner, queue: Mutex::new(queue), moved: Condvar::new() }
    }

    fn wait_for_place(&self) -> Place<'_, C> {
        let mut queue = lock(&self.queue);
        let ticket = queue.next_ticket;
        queue.next_ticket += 1;
        let admitted = self.moved.wait_while(queue, |queue| ticket >= queue.admitted);
        drop(admitted.unwrap_or_else(PoisonError::into_inner));
        Place(self)
    }
}

impl<C> Drop for Place<'_, C> {
    fn drop(&mut self) {
        let mut queue = lock(&self.0.queue);
        queue.admitted = queue.admitted.saturating_add(1);
        self.0.moved.notify_all();
    }
}

impl<C: ModelClient> ModelClient for Limited<C> {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn complete(&self, request: &ModelRequest<'_>) -> Result<ModelReply, ModelError> {
        let _place = self.wait_for_place();
        self.inner.complete(request)
    }
}
