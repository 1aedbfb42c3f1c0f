//! Reading a file's rows, a few at a time, so that no row group is ever in memory whole.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::column::reader::ColumnReader;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData, SortingColumn};
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::assemble::Assembler;
use super::dictionary::{Dictionaries, Dictionary};
use super::schema::Field;
use super::{Table, arrow, column};
use crate::fs;

/// About how much JSON one batch makes. A dictionary hides the size of rows, so it is measured.
const BATCH_BYTES: usize = 1 << 20;
const MOST_ROWS: usize = 64;

struct Rows {
    table: Table,
    file: SerializedFileReader<File>,
    next_group: usize,
    readers: Vec<ColumnReader>,
    left_in_group: usize,
    batch_rows: usize,
    lines: Cursor<Vec<u8>>,
}

/// The crate checks some of what a file says only with assertions.
fn guarded<T>(read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("its data is not valid")))
}

impl Table {
    /// The table in `file`, and its rows as JSON lines.
    pub fn open(file: File) -> io::Result<(Self, Box<dyn Read>)> {
        let rows = Rows::open(file)?;
        Ok((rows.table.clone(), Box::new(rows)))
    }
}

impl Rows {
    fn open(file: File) -> io::Result<Self> {
        let file = guarded(|| SerializedFileReader::new(file).map_err(damaged))?;
        let about = file.metadata().file_metadata();
        let chunks = file.metadata().row_groups().iter().flat_map(|group| group.columns());
        let is_misplaced = |chunk: &ColumnChunkMetaData| {
            let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
            start < 0 || chunk.compressed_size() < 0
        };
        if chunks.clone().any(is_misplaced) {
            return Err(damaged("a column has a negative place or size"));
        }
        let largest = chunks.max_by_key(|chunk| chunk.uncompressed_size());
        let root = Field::root(about.schema()).map_err(damaged)?;
        let mut table = Table::plain(about.schema_descr().root_schema_ptr(), root);
        table.compression = largest.map_or(table.compression, |chunk| chunk.compression());
        table.metadata = about.key_value_metadata().cloned().unwrap_or_default();
        let arrow = table.metadata.iter().find(|entry| entry.key == arrow::KEY);
        table.arrow = arrow.and_then(|entry| arrow::decode(entry.value.as_deref()?));
        table.dictionaries = guarded(|| ordered_dictionaries(&file, &table).map_err(damaged))?;
        (table.sorting, table.group_ends) = sorting(file.metadata().row_groups());
        let (readers, lines) = Default::default();
        Ok(Self { table, file, next_group: 0, readers, left_in_group: 0, batch_rows: 1, lines })
    }

    /// Fills `lines`, or leaves it empty at the end of the file.
    fn next_batch(&mut self) -> io::Result<()> {
        self.lines.set_position(0);
        self.lines.get_mut().clear();
        while self.left_in_group == 0 {
            if self.next_group == self.file.num_row_groups() {
                return Ok(());
            }
            let group = self.file.get_row_group(self.next_group).map_err(damaged)?;
            let readers =
                self.table.root.columns.clone().map(|index| group.get_column_reader(index));
            self.readers = readers.collect::<Result<_, _>>().map_err(damaged)?;
            self.left_in_group = group.metadata().num_rows().try_into().map_err(damaged)?;
            self.next_group += 1;
        }
        let rows = self.batch_rows.min(self.left_in_group);
        let mut columns = column::all_of(&self.table.root);
        for (column, reader) in columns.iter_mut().zip(&mut self.readers) {
            if column.read(reader, rows).map_err(damaged)? != rows {
                return Err(damaged("a column has too few rows"));
            }
        }
        let mut assembler = Assembler::new(&columns, self.lines.get_mut());
        let written = (0..rows).try_for_each(|_| assembler.row(&self.table.root));
        written.ok_or_else(|| damaged("a value is missing, or is not of its column's type"))?;
        self.left_in_group -= rows;
        self.batch_rows = (rows * BATCH_BYTES / self.lines.get_ref().len()).clamp(1, MOST_ROWS);
        Ok(())
    }
}

fn ordered_dictionaries(
    file: &SerializedFileReader<File>,
    table: &Table,
) -> parquet::errors::Result<Dictionaries> {
    let mut ordered = Vec::new();
    if let Some(schema) = &table.arrow {
        arrow::edited(schema, &mut |field, place| {
            if field.dict_is_ordered() == Some(true) {
                ordered.push(place.first_column);
            }
        });
    }
    let columns = file.metadata().file_metadata().schema_descr().columns();
    let mut dictionaries = Dictionaries::new();
    for index in ordered {
        if let Some(column) = columns.get(index).filter(|column| Dictionary::can_order(column)) {
            dictionaries.insert(column.path().parts().to_vec(), Dictionary::read(file, index)?);
        }
    }
    Ok(dictionaries)
}

/// The columns that all `groups` are sorted by, and the number of rows up to the end of each.
fn sorting(groups: &[RowGroupMetaData]) -> (Vec<SortingColumn>, Vec<usize>) {
    let first = groups.first().and_then(RowGroupMetaData::sorting_columns);
    let shared = first.filter(|_| groups.iter().all(|group| group.sorting_columns() == first));
    let ends = groups.iter().scan(0_usize, |end, group| {
        *end = end.saturating_add(group.num_rows() as usize);
        Some(*end)
    });
    (shared.cloned().unwrap_or_default(), ends.collect())
}

impl Read for Rows {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.lines.position() == self.lines.get_ref().len() as u64 {
            guarded(|| self.next_batch())?;
        }
        self.lines.read(buffer)
    }
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    let cause = cause.to_string();
    let advice = if cause.to_ascii_lowercase().contains("encrypt") {
        "decrypt it first"
    } else if cause.contains("Disabled feature") || cause.contains("codec") {
        "save it with Snappy, Zstandard, gzip or LZ4"
    } else {
        "the file is cut short or damaged, so copy it again"
    };
    fs::bad_content(format!("cannot read it as Parquet: {cause}; {advice}"))
}
