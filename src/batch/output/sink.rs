//! One open output: where its bytes go, and whether its rows become Parquet on the way.

use std::fs::Metadata;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::batch::input::files::JSON_ENDINGS;
use crate::format::{Table, TableWriter};
use crate::fs::{self, OutputFile};

pub(in crate::batch) struct Sink {
    pub target: Target,
    table: Option<TableWriter>,
}

pub(in crate::batch) enum Target {
    Stdout(BufWriter<io::StdoutLock<'static>>),
    File(OutputFile),
    Replacement { file: OutputFile, original: Box<Metadata>, differs: bool },
}

/// What the rows of an output are.
#[derive(Clone, Copy)]
pub(in crate::batch) enum Rows<'t> {
    /// Those of an input, which is this table if it is one.
    Original(Option<&'t Table>),
    Converted,
}

impl Target {
    pub fn stdout() -> Self {
        Self::Stdout(BufWriter::with_capacity(1 << 16, io::stdout().lock()))
    }

    fn out(&mut self) -> &mut dyn Write {
        match self {
            Self::Stdout(stdout) => stdout,
            Self::File(file) | Self::Replacement { file, .. } => file,
        }
    }
}

impl Sink {
    /// `name` is a path that the user chose, which must suit the rows.
    pub fn new(target: Target, name: Option<&Path>, rows: Rows<'_>) -> io::Result<Self> {
        let ending = name.map(fs::ending).unwrap_or_default();
        let refusal = |input: &str| {
            let advice = "give the output the same ending, or convert it with --to openai";
            Err(io::Error::other(format!("the input is {input}; {advice}")))
        };
        let mut table = match rows {
            Rows::Converted if ending == fs::PARQUET_ENDING => Some(TableWriter::new(None)?),
            Rows::Original(None) if ending == fs::PARQUET_ENDING => return refusal("not Parquet"),
            Rows::Original(Some(_)) if JSON_ENDINGS.contains(&&*ending) => {
                return refusal("Parquet");
            }
            Rows::Original(Some(table)) => Some(TableWriter::new(Some(table))?),
            _ => None,
        };
        if let (Some(table), Target::Replacement { .. }) = (&mut table, &target) {
            table.expect_reading_back();
        }
        Ok(Self { target, table })
    }

    /// The next rows are converted from `source`, if from any table, with the `wanted` fields.
    pub fn start_input(&mut self, source: Option<&Table>, wanted: &[String]) -> io::Result<()> {
        self.table.as_mut().map_or(Ok(()), |table| table.start_input(source, wanted))
    }

    /// Passes a row of the input that is left out.
    pub fn skip_row(&mut self) -> io::Result<()> {
        self.table.as_mut().map_or(Ok(()), |table| table.skip_row(self.target.out()))
    }

    /// Takes the whole rows that `write` writes.
    pub fn write(
        &mut self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(table) = &mut self.table else { return write(self.target.out()) };
        let mut lines = Vec::new();
        write(&mut lines)?;
        table.push(&lines, self.target.out())
    }

    /// Passes on what has been written, if a reader may be waiting for it.
    pub fn flush(&mut self) -> io::Result<()> {
        match &mut self.target {
            Target::Stdout(stdout) => stdout.flush(),
            Target::File(file) => file.flush_stream(),
            Target::Replacement { .. } => Ok(()),
        }
    }

    /// Ends the output. Returns whether a file was written.
    pub fn commit(mut self) -> io::Result<bool> {
        let written = self.table.map(|table| table.finish(self.target.out())).transpose()?;
        match self.target {
            Target::Stdout(mut stdout) => stdout.flush().map(|()| false),
            Target::File(file) => file.commit().map(|()| true),
            Target::Replacement { mut file, original, differs: true } => {
                if let Some(written) = written.flatten()
                    && let Some(copy) = file.reopen()?
                {
                    written.read_back(copy)?;
                }
                file.replace(&original).map(|()| true)
            }
            Target::Replacement { .. } => Ok(false),
        }
    }
}
