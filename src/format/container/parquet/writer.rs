//! Writing JSON lines as Parquet, a row group at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::sync::Arc;

use arrow_schema::DataType;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use super::assemble::Assembler;
use super::column::{self, Column};
use super::converted::Converted;
use super::shred::{self, FixedList};
use super::{Table, arrow};
use crate::format::json::Json;

/// The JSON of the rows of one group, all of whose values are in memory until it is written.
const GROUP_BYTES: usize = 32 << 20;
/// A value or a null takes memory, however short its JSON.
const GROUP_PLACES: usize = 2 << 20;

pub(crate) struct TableWriter(State);

enum State {
    Writing(Box<Groups>),
    /// The schema is known only at the end, so the rows wait in a temporary file.
    Waiting(Box<Converted>, BufWriter<File>),
}

/// What a file that has been written must read as.
pub(crate) struct Written(blake3::Hash);

struct Groups {
    table: Table,
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Column>,
    fixed_lists: Vec<FixedList>,
    /// The size of the group in hand.
    bytes: usize,
    rows: usize,
    /// How many rows of the input have been passed, written or not.
    input_rows: usize,
    /// Hashes the rows as a reader should get them, if the file is going to be read back.
    hasher: Option<blake3::Hasher>,
}

impl TableWriter {
    /// A writer of `table`, or of whatever table its rows turn out to need.
    pub fn new(table: Option<&Table>) -> io::Result<Self> {
        Ok(Self(match table {
            Some(table) => State::Writing(Box::new(Groups::new(table.clone())?)),
            None => State::Waiting(Box::default(), BufWriter::new(tempfile::tempfile()?)),
        }))
    }

    /// Makes [`finish`](Self::finish) give what the file must read as.
    pub fn expect_reading_back(&mut self) {
        if let State::Writing(groups) = &mut self.0 {
            groups.hasher = Some(blake3::Hasher::new());
        }
    }

    /// The next rows are converted from `table`, if from any, with the fields that are `wanted`.
    pub fn start_input(&mut self, table: Option<&Table>, wanted: &[String]) -> io::Result<()> {
        match &mut self.0 {
            State::Waiting(converted, _) => Ok(converted.start_input(table, wanted)?),
            State::Writing(_) => Ok(()),
        }
    }

    /// Takes whole `lines`. What is ready goes to `out`.
    pub fn push(&mut self, lines: &[u8], out: &mut dyn Write) -> io::Result<()> {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines).chain([lines.len()]) {
            let row = lines[std::mem::replace(&mut start, end + 1)..end].trim_ascii();
            match &mut self.0 {
                _ if row.is_empty() => {}
                State::Writing(groups) => groups.push(row, out)?,
                State::Waiting(converted, file) => {
                    converted.add(Json(str::from_utf8(row).map_err(io::Error::other)?));
                    file.write_all(row).and_then(|()| file.write_all(b"\n"))?;
                }
            }
        }
        Ok(())
    }

    /// Passes a row of the input that is left out.
    pub fn skip_row(&mut self, out: &mut dyn Write) -> io::Result<()> {
        match &mut self.0 {
            State::Writing(groups) => groups.pass_row(out),
            State::Waiting(..) => Ok(()),
        }
    }

    pub fn finish(self, out: &mut dyn Write) -> io::Result<Option<Written>> {
        let mut groups = match self.0 {
            State::Writing(groups) => *groups,
            State::Waiting(converted, file) => {
                let mut groups = Groups::new(converted.table()?)?;
                let mut file = file.into_inner()?;
                file.rewind()?;
                BufReader::new(file).split(b'\n').try_for_each(|row| groups.push(&row?, out))?;
                groups
            }
        };
        groups.end_group(out)?;
        groups.free_varied_lists();
        for entry in groups.table.metadata {
            groups.file.append_key_value_metadata(entry);
        }
        out.write_all(&groups.file.into_inner()?)?;
        Ok(groups.hasher.map(|hasher| Written(hasher.finalize())))
    }
}

impl Written {
    /// Reads all of `file`, and fails unless it has the rows that were written.
    pub fn read_back(&self, file: File) -> io::Result<()> {
        let read = Table::open(file)
            .and_then(|(_, rows)| Ok(blake3::Hasher::new().update_reader(rows)?.finalize()));
        if read.is_ok_and(|hash| hash == self.0) {
            return Ok(());
        }
        Err(io::Error::other(
            "its new copy does not read back as it was written, so it was left as it is; check the disk, and run again",
        ))
    }
}

impl Groups {
    fn new(table: Table) -> io::Result<Self> {
        let properties = WriterProperties::builder()
            .set_compression(table.compression)
            .set_sorting_columns(Some(table.sorting.clone()).filter(|columns| !columns.is_empty()));
        let file = SerializedFileWriter::new(
            Vec::new(),
            table.schema.clone(),
            Arc::new(properties.build()),
        )?;
        let mut fixed_lists = Vec::new();
        if let Some(schema) = &table.arrow {
            arrow::edited(schema, &mut |field, place| {
                if let DataType::FixedSizeList(_, length) = *field.data_type() {
                    fixed_lists.push(FixedList {
                        place,
                        length: length as usize,
                        has_varied: false,
                    });
                }
            });
        }
        let columns = column::all_of(&table.root);
        Ok(Self {
            table,
            file,
            columns,
            fixed_lists,
            bytes: 0,
            rows: 0,
            input_rows: 0,
            hasher: None,
        })
    }

    fn push(&mut self, row: &[u8], out: &mut dyn Write) -> io::Result<()> {
        shred::shred(&self.table.root, row, &mut self.columns, &mut self.fixed_lists)
            .map_err(io::Error::other)?;
        self.bytes += row.len();
        self.rows += 1;
        let places: usize = self.columns.iter().map(|column| column.definitions.len()).sum();
        if self.bytes >= GROUP_BYTES || places >= GROUP_PLACES {
            self.end_group(out)?;
        }
        self.pass_row(out)
    }

    /// Each group of a sorted file is sorted by itself, so two must not become one.
    fn pass_row(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.input_rows += 1;
        let is_last = self.table.group_ends.binary_search(&self.input_rows).is_ok();
        if is_last && !self.table.sorting.is_empty() { self.end_group(out) } else { Ok(()) }
    }

    fn end_group(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.bytes = 0;
        let rows = std::mem::take(&mut self.rows);
        if rows == 0 {
            return Ok(());
        }
        let columns = std::mem::replace(&mut self.columns, column::all_of(&self.table.root));
        if let Some(hasher) = &mut self.hasher {
            let mut lines = Vec::new();
            let mut assembler = Assembler::new(&columns, &mut lines);
            // If one cannot be read here, the hash will not be that of the file either.
            let _ = (0..rows).try_for_each(|_| assembler.row(&self.table.root));
            hasher.update(&lines);
        }
        let descriptions = self.file.schema_descr().columns().to_vec();
        let mut group = self.file.next_row_group()?;
        for (column, about) in columns.into_iter().zip(descriptions) {
            if let Some(dictionary) = self.table.dictionaries.get_mut(about.path().parts()) {
                let (pages, closing) = dictionary.chunk(&column, &about, rows)?;
                group.append_column(&pages, closing)?;
            } else if let Some(mut writer) = group.next_column()? {
                column.write(writer.untyped())?;
                writer.close()?;
            }
        }
        group.close()?;
        self.file.flush()?;
        out.write_all(&std::mem::take(self.file.inner_mut()))
    }

    /// No reader opens a file whose lists are not of the length that its schema says.
    fn free_varied_lists(&mut self) {
        let varied = Vec::from_iter(self.fixed_lists.iter().filter(|list| list.has_varied));
        let Some(schema) = self.table.arrow.as_ref().filter(|_| !varied.is_empty()) else { return };
        let freed = arrow::edited(schema, &mut |field, place| {
            if let DataType::FixedSizeList(element, _) = field.data_type()
                && varied.iter().any(|list| list.place == place)
            {
                field.set_data_type(DataType::List(element.clone()));
            }
        });
        self.table.set_arrow(freed);
    }
}
