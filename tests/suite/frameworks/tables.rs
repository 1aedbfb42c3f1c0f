//! Parquet files that the tests write and read column by column, with none of the product's code.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::column::reader::ColumnReader;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{AsBytes, Int96};
use parquet::file::metadata::{KeyValue, ParquetMetaData};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// One column as it is stored.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Stored {
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    pub values: Vec<Vec<u8>>,
}

impl Stored {
    /// A required column that is in no list.
    pub fn of<V: AsRef<[u8]>>(values: impl IntoIterator<Item = V>) -> Self {
        let values = Vec::from_iter(values.into_iter().map(|value| value.as_ref().to_vec()));
        Self { definitions: vec![0; values.len()], repetitions: vec![0; values.len()], values }
    }
}

/// Settings that store `schema` as pyarrow does, after the other `metadata`.
pub fn with_arrow(
    schema: &arrow_schema::Schema,
    metadata: &[(&str, &str)],
) -> WriterPropertiesBuilder {
    let stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), schema).unwrap();
    let encoded = BASE64_STANDARD.encode(stream.get_ref());
    let entries = metadata.iter().copied().chain([("ARROW:schema", &*encoded)]);
    let entries = entries.map(|(key, value)| KeyValue::new(key.to_owned(), value.to_owned()));
    WriterProperties::builder().set_key_value_metadata(Some(entries.collect()))
}

pub fn write(path: &Path, fields: &str, groups: &[Vec<Stored>], settings: WriterPropertiesBuilder) {
    fn arrays<const N: usize, T>(column: &Stored, from: fn([u8; N]) -> T) -> Vec<T> {
        column.values.iter().map(|value| from(value[..].try_into().unwrap())).collect()
    }
    fn owned<T: From<Vec<u8>>>(column: &Stored) -> Vec<T> {
        column.values.iter().map(|value| value.clone().into()).collect()
    }
    let int96 = |bytes: [u8; 12]| {
        Int96::from(Vec::from_iter(
            bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)),
        ))
    };
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let file = File::create(path).unwrap();
    let mut file = SerializedFileWriter::new(file, schema, Arc::new(settings.build())).unwrap();
    for columns in groups {
        let mut group = file.next_row_group().unwrap();
        for column in columns {
            let mut writer = group.next_column().unwrap().unwrap();
            macro_rules! put {
                ($typed:ident, $values:expr) => {
                    $typed.write_batch(
                        &$values,
                        Some(&column.definitions),
                        Some(&column.repetitions),
                    )
                };
            }
            match writer.untyped() {
                ColumnWriter::BoolColumnWriter(to) => put!(to, arrays(column, |[byte]| byte == 1)),
                ColumnWriter::Int32ColumnWriter(to) => put!(to, arrays(column, i32::from_le_bytes)),
                ColumnWriter::Int64ColumnWriter(to) => put!(to, arrays(column, i64::from_le_bytes)),
                ColumnWriter::Int96ColumnWriter(to) => put!(to, arrays(column, int96)),
                ColumnWriter::FloatColumnWriter(to) => put!(to, arrays(column, f32::from_le_bytes)),
                ColumnWriter::DoubleColumnWriter(to) => {
                    put!(to, arrays(column, f64::from_le_bytes))
                }
                ColumnWriter::ByteArrayColumnWriter(to) => put!(to, owned(column)),
                ColumnWriter::FixedLenByteArrayColumnWriter(to) => put!(to, owned(column)),
            }
            .unwrap();
            writer.close().unwrap();
        }
        group.close().unwrap();
    }
    file.close().unwrap();
}

pub fn open(path: &Path) -> SerializedFileReader<File> {
    SerializedFileReader::new(File::open(path).unwrap()).unwrap()
}

/// Each column by its path. Its definition levels are counted down from that of a value, so that
/// they do not depend on whether the field at the top is optional.
pub fn read(path: &Path) -> BTreeMap<String, Stored> {
    let file = open(path);
    let mut columns = BTreeMap::new();
    for (index, about) in
        file.metadata().file_metadata().schema_descr().columns().iter().enumerate()
    {
        let mut column = Stored::default();
        for group in 0..file.num_row_groups() {
            macro_rules! take {
                ($reader:ident) => {{
                    let (mut values, mut definitions, mut repetitions) =
                        (Vec::new(), Vec::new(), Vec::new());
                    let (.., places) = $reader
                        .read_records(
                            usize::MAX,
                            Some(&mut definitions),
                            Some(&mut repetitions),
                            &mut values,
                        )
                        .unwrap();
                    definitions.resize(places, 0);
                    repetitions.resize(places, 0);
                    column
                        .definitions
                        .extend(definitions.iter().map(|level| about.max_def_level() - level));
                    column.repetitions.extend(repetitions);
                    column.values.extend(values.iter().map(|value| value.as_bytes().to_vec()));
                }};
            }
            match file.get_row_group(group).unwrap().get_column_reader(index).unwrap() {
                ColumnReader::BoolColumnReader(mut reader) => take!(reader),
                ColumnReader::Int32ColumnReader(mut reader) => take!(reader),
                ColumnReader::Int64ColumnReader(mut reader) => take!(reader),
                ColumnReader::Int96ColumnReader(mut reader) => take!(reader),
                ColumnReader::FloatColumnReader(mut reader) => take!(reader),
                ColumnReader::DoubleColumnReader(mut reader) => take!(reader),
                ColumnReader::ByteArrayColumnReader(mut reader) => take!(reader),
                ColumnReader::FixedLenByteArrayColumnReader(mut reader) => take!(reader),
            }
        }
        columns.insert(about.path().string(), column);
    }
    columns
}

pub fn arrow_schema(metadata: &ParquetMetaData) -> arrow_schema::Schema {
    let entries = metadata.file_metadata().key_value_metadata().unwrap();
    let entry = entries.iter().find(|entry| entry.key == "ARROW:schema").unwrap();
    let bytes = BASE64_STANDARD.decode(entry.value.as_ref().unwrap()).unwrap();
    arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).unwrap()
}
