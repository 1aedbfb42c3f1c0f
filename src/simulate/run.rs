//! The requests that one transcript was made by.

use std::ops::Range;

use jiff::Timestamp;

use crate::engine::starts_response;
use crate::transcript::{Bill, Message, Meter, Role, Transcript};

/// A recorded request that is smaller than the one before it by both of these follows a compaction.
const RESTART_PERCENT: usize = 40;
const RESTART_TOKENS: usize = 10_000;

/// Messages that are sent as one growing context.
pub(super) struct Run<'r, 't> {
    pub messages: Range<usize>,
    pub steps: &'r [Step<'t>],
    /// How the provider counted it, if it recorded that. The fixed part is what the file omits.
    pub meter: Option<Meter>,
}

/// One request, which holds all the messages of its run before the `response`.
pub(super) struct Step<'t> {
    pub response: usize,
    pub time: Option<Timestamp>,
    pub model: Option<&'t str>,
    pub bill: Option<&'t Bill>,
    /// The recorded size of the request before it.
    pub last_input: usize,
    /// The size of the response.
    pub output: usize,
}

pub(super) fn steps_of<'t>(history: &'t Transcript<'_>) -> Vec<Step<'t>> {
    let messages = history.messages();
    let mut steps = Vec::new();
    let mut last_input = 0;
    for response in (0..messages.len()).filter(|&index| starts_response(messages, index)) {
        let own =
            || messages[response..].iter().take_while(|message| message.role() == Role::Assistant);
        let bill = own().find_map(Message::bill);
        let model = bill.and_then(|bill| bill.model.as_deref());
        steps.push(Step {
            response,
            // A request goes out as soon as its last message is there.
            time: messages[response - 1].time().or(messages[response].time()),
            model: model.or(history.recorded.model.as_deref()),
            bill,
            last_input,
            // Some agents record the usage before the response has been streamed.
            output: own()
                .map(Message::tokens)
                .sum::<usize>()
                .max(bill.map_or(0, |bill| bill.output)),
        });
        last_input = bill.map_or(last_input, |bill| bill.input);
    }
    // Where nearly all have a bill, one with none is a response that a quick result has split.
    if steps.iter().filter(|step| step.bill.is_none()).count() * 4 < steps.len() {
        steps.retain(|step| step.bill.is_some());
    }
    steps
}

impl<'r, 't> Run<'r, 't> {
    /// The contexts that the agent really had. Each of its own compactions starts another.
    pub fn as_recorded(history: &Transcript<'_>, steps: &'r [Step<'t>]) -> Vec<Self> {
        let mut runs = Vec::new();
        let mut start = 0;
        for steps in steps.chunk_by(|_, next| !next.follows_compaction()) {
            let end = steps.last().map_or(start, |last| last.response + 1);
            runs.push(Self { messages: start..end, steps, meter: meter_of(history, start, steps) });
            start = end;
        }
        runs
    }

    /// The one context that it has under a policy, which takes the place of those compactions.
    pub fn whole(history: &Transcript<'_>, steps: &'r [Step<'t>], meter: Option<Meter>) -> Self {
        Self { messages: 0..history.messages().len(), steps, meter }
    }
}

/// The meter of the `steps` whose context starts at the message `start`.
fn meter_of(history: &Transcript<'_>, start: usize, steps: &[Step<'_>]) -> Option<Meter> {
    let mut ours = history.system.as_ref().map_or(0, Message::tokens) + history.schema_tokens();
    let mut counted = start;
    let mut readings = Vec::new();
    for step in steps {
        ours +=
            history.messages()[counted..step.response].iter().map(Message::tokens).sum::<usize>();
        counted = step.response;
        readings.extend(step.bill.map(|bill| (ours, bill.input)));
    }
    Meter::from_first(&readings)
}

impl Step<'_> {
    fn follows_compaction(&self) -> bool {
        let Some(bill) = self.bill else { return false };
        let shrinkage = self.last_input.saturating_sub(bill.input);
        shrinkage >= RESTART_TOKENS && shrinkage >= self.last_input / 100 * RESTART_PERCENT
    }
}
