//! Which call a result answers. Ids are reused in real runs, so a result answers the nearest
//! open call with its id; one without an id answers the latest response.

use rustc_hash::FxHashMap;

use crate::transcript::{Bond, Message, Part, PartId, PartKind, Role};

/// The calls seen so far, and whether each has been answered.
#[derive(Default)]
pub(super) struct OpenCalls<'m> {
    calls: Vec<Call>,
    by_id: FxHashMap<&'m str, Vec<usize>>,
    /// The calls that have had only interim results. Any later message may bring the next.
    running: FxHashMap<&'m str, PartId>,
    /// No call of the latest response before this index is open.
    first_open: usize,
    latest_response: usize,
}

struct Call {
    at: PartId,
    has_id: bool,
    answered: bool,
}

impl<'m> OpenCalls<'m> {
    /// Notes the calls of the response at `index`.
    pub fn respond(&mut self, index: usize, message: &'m Message<'_>) {
        self.latest_response = self.calls.len();
        self.first_open = self.calls.len();
        for (part, call) in message.parts.iter().enumerate() {
            if call.kind != PartKind::Call {
                continue;
            }
            if let Some(id) = call.call_id() {
                let same_id = self.by_id.entry(id).or_default();
                if same_id.last().is_some_and(|&earlier| earlier < self.latest_response) {
                    same_id.clear();
                }
                same_id.push(self.calls.len());
            }
            let at = PartId { message: index, part };
            self.calls.push(Call { at, has_id: call.call_id().is_some(), answered: false });
        }
    }

    /// Closes the calls that `result` answers, and gives the first of them.
    pub fn answer(&mut self, result: &'m Part<'_>) -> Option<PartId> {
        let mut first = None;
        for id in &result.ids {
            let call = self.by_id.get_mut(id.as_ref()).and_then(Vec::pop);
            let call = call.map(|call| self.close(call)).or(self.running.remove(id.as_ref()));
            if result.bond == Bond::Interim
                && let Some(call) = call
            {
                self.running.insert(id, call);
            }
            first = first.or(call);
        }
        first.or_else(|| self.answer_by_position(result))
    }

    fn answer_by_position(&mut self, result: &Part<'_>) -> Option<PartId> {
        self.first_open +=
            self.calls[self.first_open..].iter().take_while(|call| call.answered).count();
        let last = self.calls.len().checked_sub(1).filter(|&last| last >= self.latest_response)?;
        let index = self.first_open.min(last);
        let call = &self.calls[index];
        // Calls written as text are one part, however many there are, so it takes any number.
        let fits = !call.has_id || (result.ids.is_empty() && !call.answered);
        fits.then(|| self.close(index))
    }

    fn close(&mut self, index: usize) -> PartId {
        self.calls[index].answered = true;
        self.calls[index].at
    }

    /// Forgets every call, and gives those that were never answered.
    pub fn drain(&mut self) -> impl Iterator<Item = PartId> {
        self.by_id.clear();
        self.first_open = 0;
        self.latest_response = 0;
        self.calls.drain(..).filter(|call| !call.answered).map(|call| call.at)
    }
}

/// Whether `part` is one that answers a call.
pub(super) fn answers_a_call(role: Role, part: &Part<'_>) -> bool {
    part.kind == PartKind::Result || (part.kind == PartKind::Submission && role == Role::User)
}

/// Records in each result the call that it answers.
pub(crate) fn link_results(messages: &mut [Message<'_>]) {
    let mut open = OpenCalls::default();
    let mut links = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        if message.role == Role::Assistant {
            open.respond(index, message);
        }
        for (part, result) in message.parts.iter().enumerate() {
            if answers_a_call(message.role, result) {
                links.push((index, part, open.answer(result)));
            }
        }
    }
    for (message, part, call) in links {
        messages[message].parts[part].call = call;
    }
}
