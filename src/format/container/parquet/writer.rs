//! Writing JSON lines as Parquet, a row group at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::sync::Arc;

use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::column::{self, Column};
use super::infer::Seen;
use super::{Table, shred};
use crate::format::json::Json;

/// The JSON of the rows of one group, all of whose values are in memory until it is written.
const GROUP_BYTES: usize = 32 << 20;
/// A value or a null takes memory, however short its JSON.
const GROUP_PLACES: usize = 2 << 20;

pub(crate) struct TableWriter(State);

enum State {
    Writing(Box<Groups>),
    /// The schema is known only at the end, so the rows wait in a temporary file.
    Waiting(Seen, BufWriter<File>),
}

struct Groups {
    table: Table,
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Column>,
    bytes: usize,
}

impl TableWriter {
    /// A writer of `table`, or of whatever table its rows turn out to need.
    pub fn new(table: Option<&Table>) -> io::Result<Self> {
        Ok(Self(match table {
            Some(table) => State::Writing(Box::new(Groups::new(table.clone())?)),
            None => State::Waiting(Seen::Nothing, BufWriter::new(tempfile::tempfile()?)),
        }))
    }

    /// Takes whole `lines`. What is ready goes to `out`.
    pub fn push(&mut self, lines: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines).chain([lines.len()]) {
            let row = lines[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
            match &mut self.0 {
                _ if row.is_empty() => {}
                State::Writing(groups) => groups.push(row, out)?,
                State::Waiting(seen, file) => {
                    seen.add(Json(str::from_utf8(row).map_err(io::Error::other)?), 0);
                    file.write_all(row).and_then(|()| file.write_all(b"\n"))?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(self, out: &mut dyn Write) -> io::Result<()> {
        let mut groups = match self.0 {
            State::Writing(groups) => *groups,
            State::Waiting(seen, file) => {
                let (mut groups, mut file) = (Groups::new(seen.table()?)?, file.into_inner()?);
                file.rewind()?;
                BufReader::new(file).split(b'\n').try_for_each(|row| groups.push(&row?, out))?;
                groups
            }
        };
        groups.end_group(out)?;
        out.write_all(&groups.file.into_inner()?)
    }
}

impl Groups {
    fn new(table: Table) -> io::Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(table.compression)
            .set_key_value_metadata(table.metadata.clone());
        let file = SerializedFileWriter::new(
            Vec::new(),
            table.schema.clone(),
            Arc::new(properties.build()),
        )?;
        Ok(Self { columns: column::all_of(&table.root), table, file, bytes: 0 })
    }

    fn push(&mut self, row: &[u8], out: &mut dyn Write) -> io::Result<()> {
        shred::shred(&self.table.root, row, &mut self.columns).map_err(io::Error::other)?;
        self.bytes += row.len();
        let places: usize = self.columns.iter().map(|column| column.definitions.len()).sum();
        if self.bytes < GROUP_BYTES && places < GROUP_PLACES { Ok(()) } else { self.end_group(out) }
    }

    fn end_group(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if std::mem::take(&mut self.bytes) == 0 {
            return Ok(());
        }
        let mut group = self.file.next_row_group()?;
        for column in std::mem::replace(&mut self.columns, column::all_of(&self.table.root)) {
            if let Some(mut writer) = group.next_column()? {
                column.write(writer.untyped())?;
                writer.close()?;
            }
        }
        group.close()?;
        self.file.flush()?;
        out.write_all(&std::mem::take(self.file.inner_mut()))
    }
}
