//! Parquet as an encoding of JSON lines. [`Table::open`] gives a file's rows as lines from which
//! every value can be had back, and a [`TableWriter`] puts such lines into the same schema.
//!
//! It works on Parquet's own columns and not on Arrow's, which cannot write every type that they
//! read, such as Spark's timestamps.

mod arrow;
mod assemble;
mod column;
mod converted;
mod dictionary;
mod footer;
mod infer;
mod logical;
mod rows;
mod schema;
mod shred;
mod writer;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;

use dictionary::Dictionaries;
use parquet::basic::Compression;
use parquet::file::metadata::{KeyValue, SortingColumn};
use parquet::schema::types::TypePtr;
use schema::Field;
pub(crate) use writer::TableWriter;

/// What to do about a Parquet file that was not opened as a table.
pub(crate) const ADVICE: &str =
    "that is read from its end, so name a plain file, with no pipe or compression around it";

/// The schema and the settings of a Parquet file.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    schema: TypePtr,
    root: Arc<Field>,
    metadata: Vec<KeyValue>,
    /// The schema in the metadata, if that has one.
    arrow: Option<arrow_schema::Schema>,
    /// Those whose order means something.
    dictionaries: Dictionaries,
    compression: Compression,
    /// What each row group is sorted by.
    sorting: Vec<SortingColumn>,
    /// The number of rows up to the end of each row group.
    group_ends: Vec<usize>,
}

impl Table {
    fn plain(schema: TypePtr, root: Field) -> Self {
        Self {
            schema,
            root: Arc::new(root),
            metadata: Vec::new(),
            arrow: None,
            dictionaries: Dictionaries::new(),
            compression: Compression::SNAPPY,
            sorting: Vec::new(),
            group_ends: Vec::new(),
        }
    }

    fn set_arrow(&mut self, schema: arrow_schema::Schema) {
        self.metadata.retain(|entry| entry.key != arrow::KEY);
        let encoded = arrow::encode(&schema);
        self.metadata.extend(encoded.map(|text| KeyValue::new(arrow::KEY.to_owned(), text)));
        self.arrow = Some(schema);
    }

    /// Whether `file` starts as Parquet does. It is left at its start.
    pub fn is_in(mut file: &File) -> io::Result<bool> {
        let mut magic = Vec::new();
        if file.metadata()?.is_file() {
            file.take(4).read_to_end(&mut magic)?;
            file.rewind()?;
        }
        Ok(magic == b"PAR1")
    }

    /// The names of its columns.
    pub fn columns(&self) -> Vec<&str> {
        self.schema.get_fields().iter().map(|field| field.name()).collect()
    }

    /// Why the columns cannot hold `row`, if they cannot.
    pub fn misfit(&self, row: &[u8]) -> Option<String> {
        shred::shred(&self.root, row, &mut column::all_of(&self.root), &mut []).err()
    }
}

#[cfg(test)]
mod tests {
    use parquet::schema::parser::parse_message_type;

    use super::*;

    fn table() -> Table {
        let schema = "message m {
            required boolean flag; optional int96 time;
            optional group grid (LIST) { repeated group list { optional group element (LIST) {
                repeated group list { optional binary element (UTF8); } } } }
            optional group old (LIST) { repeated group array { required int32 only; } }
            repeated int32 bare;
        }";
        let schema = Arc::new(parse_message_type(schema).unwrap());
        let root = Field::root(&schema).unwrap();
        let metadata = vec![KeyValue::new("note".to_owned(), "kept".to_owned())];
        Table { metadata, compression: Compression::LZ4_RAW, ..Table::plain(schema, root) }
    }

    #[test]
    fn an_old_list_comes_back_and_a_changed_file_does_not_read_back() {
        let lines = concat!(
            r#"{"flag":true,"time":[1, 2, 3],"grid":[["é\n",null],null,[],["c"]],"#,
            r#""old":[{"only":1},{"only":2}],"bare":[7,8]}"#,
            "\n",
            r#"{"flag":false,"time":"1969-12-31T23:59:59.5","grid":null,"old":[],"bare":[]}"#,
            "\n",
        );
        let write = |lines: &str| {
            let mut file = tempfile::tempfile().unwrap();
            let mut writer = TableWriter::new(Some(&table())).unwrap();
            writer.expect_reading_back();
            writer.push(lines.as_bytes(), &mut file).unwrap();
            let written = writer.finish(&mut file).unwrap().unwrap();
            (file, written)
        };
        let (file, written) = write(&lines.repeat(50));
        let (read, rows) = Table::open(file.try_clone().unwrap()).unwrap();
        assert_eq!(io::read_to_string(rows).unwrap(), lines.repeat(50));
        assert_eq!((read.metadata, read.compression), (table().metadata, Compression::LZ4_RAW));
        written.read_back(file.try_clone().unwrap()).unwrap();
        assert!(written.read_back(write(lines).0).is_err());
        file.set_len(100).unwrap();
        assert!(written.read_back(file).is_err());
    }

    #[test]
    fn a_row_that_would_lose_something_does_not_fit() {
        assert!(table().misfit(br#"{"old":[{"other":1}]}"#).unwrap().contains("no field"));
        assert!(table().misfit(br#"{"grid":"text"}"#).unwrap().contains("another type"));
        assert_eq!(table().misfit(b"{}"), None);
    }
}
