//! The rows of all inputs, worked on in parallel and handed back in order.

use std::fs::Metadata;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::pipeline::{self, Feeder};
use super::{BatchError, Input, Row};
use crate::engine::Engine;
use crate::format::{
    Contents, Foreign, Format, Hints, LogRows, MaxBytes, ReadError, Splitter, Table,
};
use crate::fs::read_failure;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    /// 0 is one for each core.
    pub threads: usize,
    /// The user named the format, so no file is refused for being of an unknown one.
    pub has_format: bool,
    /// That format.
    pub format: Option<Format>,
    /// Each file is to be written in its own format, which a log cannot be.
    pub writes_back: bool,
    /// The records of a log are rows too, beside the runs that are joined from them.
    pub shows_log_records: bool,
    /// Every file gives its rows as they are, whatever it holds.
    pub is_raw: bool,
    /// The user said where the messages are.
    pub has_path: bool,
    pub max_bytes: MaxBytes,
}

impl Options {
    /// Those for the rows that `engine` reads.
    pub fn of(engine: &Engine, threads: usize) -> Self {
        let Hints { format, messages_path } = engine.hints();
        let has_format = format.is_some();
        let has_path = messages_path.is_some();
        Self {
            threads,
            has_format,
            format,
            writes_back: false,
            shows_log_records: false,
            is_raw: false,
            has_path,
            max_bytes: engine.max_bytes,
        }
    }

    /// These options with more threads, for `requests` in flight to a model and as many that are
    /// ready to follow them.
    pub fn with_waiting(self, requests: Option<usize>) -> Self {
        let Some(requests) = requests else { return self };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let working = if self.threads == 0 { cores } else { self.threads };
        Self { threads: working.max(2 * requests), ..self }
    }
}

/// What happens to one input, in order: `Begin`, its rows and `End`, or an `End` alone.
pub(crate) enum Event<T> {
    Begin(Box<Source>),
    Row(Row, T),
    End(Ending),
    /// Nothing more is ready yet.
    Idle,
}

/// An input as it was when it was opened.
#[derive(Debug, Default)]
pub(crate) struct Source {
    /// None for a pipe on standard input.
    pub metadata: Option<Metadata>,
    pub table: Option<Table>,
}

pub(crate) enum Ending {
    Complete,
    /// All of it was read, but its last array never closed.
    CutShort(BatchError),
    /// It is optional, and holds no transcripts of ours. If it looks like one, this says so.
    Skipped(Option<BatchError>),
    /// It is of no known format, or could not be read to its end.
    Failed(BatchError),
}

/// Calls `work` on each row of `inputs`, and `sink` on each event with the index of its input.
pub(crate) fn stream<T: Send + 'static>(
    inputs: &[Input],
    options: Options,
    work: impl Fn(&Row) -> T + Send + Sync + 'static,
    mut sink: impl FnMut(usize, Event<T>) -> ControlFlow<()>,
) -> Result<(), BatchError> {
    let owned = inputs.to_vec();
    let work = Arc::new(work);
    let read = move |feeder: &Feeder<Event<T>>| {
        owned.iter().enumerate().try_for_each(|(index, input)| {
            let ending = read_input(index, input, options, feeder, &work);
            let ending = ending.unwrap_or_else(|error| {
                ControlFlow::Continue(Ending::Failed(read_failure(&input.path, &error)))
            });
            feeder.pass(Event::End(ending?))
        })
    };
    let mut index = 0;
    let write = |event: Option<Event<T>>| {
        let current = index.min(inputs.len().saturating_sub(1));
        index += usize::from(matches!(event, Some(Event::End(_))));
        sink(current, event.unwrap_or(Event::Idle))
    };
    pipeline::run(options.threads, read, write).map_err(|error| BatchError(error.to_string()))
}

fn read_input<T: Send + 'static>(
    index: usize,
    input: &Input,
    options: Options,
    feeder: &Feeder<Event<T>>,
    work: &Arc<impl Fn(&Row) -> T + Send + Sync + 'static>,
) -> io::Result<ControlFlow<(), Ending>> {
    let (mut splitter, metadata) = Splitter::open_input(&input.path, options.max_bytes)?;
    let what = match &splitter.contents {
        _ if options.is_raw => None,
        Contents::Transcripts | Contents::Log(_) | Contents::NoJson { may_be_torn: true } => None,
        Contents::NoJson { .. } => input.is_optional.then_some(None),
        Contents::Text => Some((!input.is_optional).then(Foreign::text)),
        Contents::Foreign(Some(_)) if options.has_path => None,
        Contents::Foreign(_) if (options.has_format || options.has_path) && !input.is_optional => {
            None
        }
        Contents::Foreign(what) => Some(what.clone()),
        Contents::Binary(name) => Some(Some(name.clone())),
    };
    if let Some(what) = what {
        let problem = BatchError::at(&input.path, ReadError::unsupported(what.clone()));
        // Whoever names a file that has transcripts wants them read.
        let is_known =
            splitter.table.is_none() && what.as_ref().is_some_and(|what| !what.is_guess());
        let is_wanted = input.is_named && is_known;
        return Ok(ControlFlow::Continue(match input.is_optional && !is_wanted {
            true => Ending::Skipped(what.map(|_| problem)),
            false => Ending::Failed(problem),
        }));
    }
    let log = match splitter.contents {
        _ if options.is_raw => None,
        Contents::Log(format) if !options.has_format && !options.has_path => Some(format),
        _ => options.format,
    };
    let mut log_rows = None;
    if let Some(log) = log.and_then(Format::new_log) {
        let refusal = if options.writes_back {
            Some(log.refusal())
        } else {
            let rows = LogRows::new(log, options.max_bytes, options.shows_log_records);
            log_rows.insert(rows).start(&mut splitter)?
        };
        if let Some(cause) = refusal {
            return Ok(ControlFlow::Continue(refused_log(input, cause)));
        }
    }
    let table = splitter.table.clone().map(Arc::new);
    let mut flow =
        feeder.pass(Event::Begin(Box::new(Source { metadata, table: splitter.table.take() })));
    let mut rows = 0..;
    while flow.is_continue()
        && let Some(row) = match &mut log_rows {
            Some(log_rows) => log_rows.next_row(&mut splitter)?,
            None => splitter.next_row()?,
        }
    {
        let is_raw = row.is_raw || options.is_raw;
        let row = Row {
            input: index,
            index: rows.next().unwrap_or(0),
            table: table.clone(),
            is_raw,
            ..row
        };
        let work = work.clone();
        flow = feeder.spawn(row.bytes.len(), move || {
            let result = work(&row);
            Event::Row(row, result)
        });
    }
    if let Some(cause) = log_rows.and_then(|log_rows| log_rows.complaint()) {
        return Ok(flow.map_continue(|()| refused_log(input, cause)));
    }
    Ok(flow.map_continue(|()| match splitter.is_cut_short() && !options.is_raw {
        true => Ending::CutShort(BatchError::at(
            &input.path,
            "the array of rows never closes; the file may be cut short",
        )),
        false => Ending::Complete,
    }))
}

fn refused_log(input: &Input, cause: String) -> Ending {
    let problem = BatchError::at(&input.path, cause);
    if input.is_optional && !input.is_named {
        Ending::Skipped(Some(problem))
    } else {
        Ending::Failed(problem)
    }
}
