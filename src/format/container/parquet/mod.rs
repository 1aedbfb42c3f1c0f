//! Parquet as an encoding of JSON lines. [`Table::open`] gives a file's rows as lines from which
//! every value can be had back, and a [`TableWriter`] puts such lines into the same schema.
//!
//! It works on Parquet's own columns and not on Arrow's, which cannot write every type that they
//! read, such as Spark's timestamps.

mod assemble;
mod column;
mod infer;
mod rows;
mod schema;
mod shred;
mod writer;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::file::metadata::KeyValue;
use parquet::schema::types::TypePtr;
use schema::Field;
pub(crate) use writer::TableWriter;

use crate::fs;

/// The schema and the settings of a Parquet file.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    schema: TypePtr,
    root: Arc<Field>,
    metadata: Option<Vec<KeyValue>>,
    compression: Compression,
}

impl Table {
    /// Whether `file` starts as Parquet does. It is left at its start.
    pub fn is_in(mut file: &File) -> io::Result<bool> {
        let mut magic = Vec::new();
        if file.metadata()?.is_file() {
            file.take(4).read_to_end(&mut magic)?;
            file.rewind()?;
        }
        Ok(magic == b"PAR1")
    }

    /// The table in `file`, and its rows as JSON lines.
    pub fn open(file: File) -> io::Result<(Self, Box<dyn Read>)> {
        let rows = rows::Rows::open(file)?;
        Ok((rows.table.clone(), Box::new(rows)))
    }

    /// The names of its columns.
    pub fn columns(&self) -> Vec<&str> {
        self.schema.get_fields().iter().map(|field| field.name()).collect()
    }

    /// Why the columns cannot hold `row`, if they cannot.
    pub fn misfit(&self, row: &[u8]) -> Option<String> {
        shred::shred(&self.root, row, &mut column::all_of(&self.root)).err()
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
    fs::Damaged::error(format!("cannot read it as Parquet: {cause}; {advice}"))
}

#[cfg(test)]
mod tests {
    use parquet::schema::parser::parse_message_type;

    use super::*;

    fn table() -> Table {
        let schema = "message m {
            required boolean flag; optional int32 small (UINT_32); optional int64 large;
            optional int96 time; optional float single; optional double real;
            optional binary blob; optional fixed_len_byte_array(2) pair;
            optional group grid (LIST) { repeated group list { optional group element (LIST) {
                repeated group list { optional binary element (UTF8); } } } }
            optional group old (LIST) { repeated group array { required int32 only; } }
            repeated int32 bare;
            optional group map (MAP) { repeated group key_value {
                required binary key (UTF8); optional binary value (JSON); } }
        }";
        let schema = Arc::new(parse_message_type(schema).unwrap());
        let root = Arc::new(Field::root(&schema).unwrap());
        let metadata = Some(vec![KeyValue::new("note".to_owned(), "kept".to_owned())]);
        Table { schema, root, metadata, compression: Compression::LZ4_RAW }
    }

    #[test]
    fn every_type_and_nesting_comes_back() {
        let lines = concat!(
            r#"{"flag":true,"small":4294967295,"large":-9007199254740993,"time":[1, 2, 3],"#,
            r#""single":0.1,"real":"NaN","blob":"/wA=","pair":"AAE=","bare":[]}"#,
            "\n",
            r#"{"flag":false,"real":1e-300,"grid":[["é\n",null],null,[],["c"]],"#,
            r#""old":[{"only":1},{"only":2}],"bare":[7,8],"map":{"b\"":{"z": [1]},"a":null}}"#,
            "\n",
            r#"{"flag":false,"grid":[],"old":[],"bare":[],"map":{}}"#,
            "\n",
        );
        let (mut file, mut writer) =
            (tempfile::tempfile().unwrap(), TableWriter::new(Some(&table())).unwrap());
        writer.push(lines.repeat(50).as_bytes(), &mut file).unwrap();
        writer.finish(&mut file).unwrap();
        let (read, rows) = Table::open(file).unwrap();
        assert_eq!(io::read_to_string(rows).unwrap(), lines.repeat(50));
        assert_eq!((read.metadata, read.compression), (table().metadata, Compression::LZ4_RAW));
    }

    #[test]
    fn a_row_that_would_lose_something_does_not_fit() {
        assert!(table().misfit(br#"{"old":[{"other":1}]}"#).unwrap().contains("no field"));
        assert!(table().misfit(br#"{"grid":"text"}"#).unwrap().contains("another type"));
        assert_eq!(table().misfit(b"{}"), None);
    }
}
