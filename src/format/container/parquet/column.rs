//! Some rows of one column: its values, and for each place how much of the path to it is there
//! (the definition level) and which list it continues (the repetition level).

use std::fmt::Display;
use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReader;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::errors::{ParquetError, Result};

use super::schema::{Field, Kind, Spelling};
use crate::format::json::Json;

pub(super) struct Column {
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    values: Values,
    spelling: Spelling,
}

enum Values {
    Bool(Vec<bool>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
    Int96(Vec<Int96>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Bytes(Vec<ByteArray>),
    Fixed(Vec<FixedLenByteArray>),
}

/// An empty column for each value below `field`.
pub(super) fn all_of(field: &Field) -> Vec<Column> {
    let Kind::Value(physical, spelling) = field.kind else {
        return field.children().iter().flat_map(all_of).collect();
    };
    let values = match physical {
        Physical::BOOLEAN => Values::Bool(Vec::new()),
        Physical::INT32 => Values::Int32(Vec::new()),
        Physical::INT64 => Values::Int64(Vec::new()),
        Physical::INT96 => Values::Int96(Vec::new()),
        Physical::FLOAT => Values::Float(Vec::new()),
        Physical::DOUBLE => Values::Double(Vec::new()),
        Physical::BYTE_ARRAY => Values::Bytes(Vec::new()),
        Physical::FIXED_LEN_BYTE_ARRAY => Values::Fixed(Vec::new()),
    };
    vec![Column { definitions: Vec::new(), repetitions: Vec::new(), values, spelling }]
}

/// Runs `$body` with a reader or a writer, and the values, of whichever type they are.
macro_rules! with_both {
    ($side:expr, $values:expr, $kind:ident [$($variant:ident $own:ident),*], |$a:ident, $b:ident| $body:expr) => {
        match ($side, $values) {
            $(($kind::$variant($a), Values::$own($b)) => $body,)*
            _ => Err(ParquetError::General("a column is not of the schema's type".to_owned())),
        }
    };
}

impl Column {
    /// Reads up to `rows` rows, and gives how many there were.
    pub fn read(&mut self, reader: &mut ColumnReader, rows: usize) -> Result<usize> {
        let (definitions, repetitions) = (Some(&mut self.definitions), Some(&mut self.repetitions));
        let (rows, ..) = with_both!(
            reader,
            &mut self.values,
            ColumnReader [
                BoolColumnReader Bool, Int32ColumnReader Int32, Int64ColumnReader Int64,
                Int96ColumnReader Int96, FloatColumnReader Float, DoubleColumnReader Double,
                ByteArrayColumnReader Bytes, FixedLenByteArrayColumnReader Fixed
            ],
            |reader, values| reader.read_records(rows, definitions, repetitions, values)
        )?;
        Ok(rows)
    }

    pub fn write(&self, writer: &mut ColumnWriter<'_>) -> Result<usize> {
        let (definitions, repetitions) = (Some(&*self.definitions), Some(&*self.repetitions));
        with_both!(
            writer,
            &self.values,
            ColumnWriter [
                BoolColumnWriter Bool, Int32ColumnWriter Int32, Int64ColumnWriter Int64,
                Int96ColumnWriter Int96, FloatColumnWriter Float, DoubleColumnWriter Double,
                ByteArrayColumnWriter Bytes, FixedLenByteArrayColumnWriter Fixed
            ],
            |writer, values| writer.write_batch(values, definitions, repetitions)
        )
    }

    /// Writes the value at `index` as JSON. None if there is no such value, or it is not of its type.
    pub fn spell(&self, index: usize, out: &mut Vec<u8>) -> Option<()> {
        let is_unsigned = self.spelling == Spelling::Unsigned;
        let mut show = |value: &dyn Display| write!(out, "{value}").ok();
        let float =
            |digits: String, is_finite| if is_finite { digits } else { format!("\"{digits}\"") };
        let encoded = |bytes: &[u8]| format!("\"{}\"", BASE64_STANDARD.encode(bytes));
        match &self.values {
            Values::Bool(all) => show(all.get(index)?),
            Values::Int32(all) if is_unsigned => show(&all.get(index)?.cast_unsigned()),
            Values::Int64(all) if is_unsigned => show(&all.get(index)?.cast_unsigned()),
            Values::Int32(all) => show(all.get(index)?),
            Values::Int64(all) => show(all.get(index)?),
            Values::Int96(all) => show(&format_args!("{:?}", all.get(index)?.data())),
            Values::Float(all) => {
                show(&all.get(index).map(|it| float(format!("{it:?}"), it.is_finite()))?)
            }
            Values::Double(all) => {
                show(&all.get(index).map(|it| float(format!("{it:?}"), it.is_finite()))?)
            }
            Values::Fixed(all) => show(&encoded(all.get(index)?.data())),
            Values::Bytes(all) => {
                let bytes = all.get(index)?.data();
                match self.spelling {
                    Spelling::Text => serde_json::to_writer(out, str::from_utf8(bytes).ok()?).ok(),
                    // In valid JSON a line end is only space.
                    Spelling::Json => show(&Json::parse(bytes).ok()?.0.replace('\n', " ")),
                    _ => show(&encoded(bytes)),
                }
            }
        }
    }

    /// Adds the value that `json` spells, or for none the empty one. None if it is of another type.
    pub fn push(&mut self, json: Option<Json<'_>>) -> Option<()> {
        let digits = json.map_or("0", |json| json.0);
        let float = digits.trim_matches('"');
        let decoded = || BASE64_STANDARD.decode(json.map_or(Some(""), Json::escaped)?).ok();
        match (&mut self.values, self.spelling) {
            (Values::Bool(all), _) => all.push(json.map_or(Some(false), |it| it.0.parse().ok())?),
            (Values::Int32(all), Spelling::Unsigned) => {
                all.push(digits.parse::<u32>().ok()?.cast_signed())
            }
            (Values::Int64(all), Spelling::Unsigned) => {
                all.push(digits.parse::<u64>().ok()?.cast_signed())
            }
            (Values::Int32(all), _) => all.push(digits.parse().ok()?),
            (Values::Int64(all), _) => all.push(digits.parse().ok()?),
            (Values::Int96(all), _) => {
                let words = json.map_or(Some([0; 3]), |it| serde_json::from_str(it.0).ok())?;
                all.push(Vec::from(words).into());
            }
            (Values::Float(all), _) => all.push(float.parse().ok()?),
            (Values::Double(all), _) => all.push(float.parse().ok()?),
            (Values::Fixed(all), _) => all.push(json.and(decoded())?.into()),
            (Values::Bytes(all), Spelling::Json) => all.push(json.map_or("null", |it| it.0).into()),
            (Values::Bytes(all), Spelling::Text) => {
                let text = json.map(|it| it.string().unwrap_or(it.0.into())).unwrap_or_default();
                all.push(text.into_owned().into_bytes().into());
            }
            (Values::Bytes(all), _) => all.push(decoded()?.into()),
        }
        Some(())
    }
}
