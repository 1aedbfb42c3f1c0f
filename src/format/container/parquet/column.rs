//! Some rows of one column: its values, and for each place how much of the path to it is there
//! (the definition level) and which list it continues (the repetition level).

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReader;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::errors::{ParquetError, Result};

use super::logical::spell_float;
use super::schema::{Field, Kind, Spelling, Value};
use crate::format::json::Json;

/// A row is one line, so in nested JSON this stands for a line end. Before `null`, it tells JSON's
/// own from the lack of a value.
pub(super) const LINE_END: &str = "\t";

pub(super) struct Column {
    pub definitions: Vec<i16>,
    pub repetitions: Vec<i16>,
    values: Values,
    spelling: Spelling,
    length: usize,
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
    let Kind::Value(Value { physical, spelling, length }) = field.kind else {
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
    vec![Column { definitions: Vec::new(), repetitions: Vec::new(), values, spelling, length }]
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

    /// Its values, if they are strings or other bytes of any length.
    pub fn byte_arrays(&self) -> &[ByteArray] {
        if let Values::Bytes(all) = &self.values { all } else { &[] }
    }

    /// Writes the value at `index` as JSON. None if there is no such value, or it is not of its type.
    pub fn spell(&self, index: usize, out: &mut Vec<u8>) -> Option<()> {
        let json = match (&self.values, self.spelling) {
            (Values::Bool(all), _) => all.get(index)?.to_string(),
            (Values::Int32(all), Spelling::Unsigned) => all.get(index)?.cast_unsigned().to_string(),
            (Values::Int64(all), Spelling::Unsigned) => all.get(index)?.cast_unsigned().to_string(),
            (Values::Int32(all), _) => self.spell_integer((*all.get(index)?).into()),
            (Values::Int64(all), _) => self.spell_integer(*all.get(index)?),
            (Values::Int96(all), Spelling::Logical(logical)) => {
                logical.spell_int96(all.get(index)?)
            }
            (Values::Int96(_), _) => return None,
            (Values::Float(all), _) => spell_float(*all.get(index)?),
            (Values::Double(all), _) => spell_float(*all.get(index)?),
            (Values::Bytes(all), Spelling::Text) => {
                return serde_json::to_writer(out, all.get(index)?.as_utf8().ok()?).ok();
            }
            (Values::Bytes(all), Spelling::Json) => {
                match Json::parse(all.get(index)?.data()).ok()?.0 {
                    "null" => format!("{LINE_END}null"),
                    // In valid JSON these are only space.
                    json => json.replace(['\t', '\r'], " ").replace('\n', LINE_END),
                }
            }
            (Values::Bytes(all), _) => self.spell_bytes(all.get(index)?.data())?,
            (Values::Fixed(all), _) => self.spell_bytes(all.get(index)?.data())?,
        };
        out.extend(json.as_bytes());
        Some(())
    }

    fn spell_integer(&self, stored: i64) -> String {
        match self.spelling {
            Spelling::Logical(logical) => logical.spell_integer(stored),
            _ => stored.to_string(),
        }
    }

    fn spell_bytes(&self, stored: &[u8]) -> Option<String> {
        match self.spelling {
            Spelling::Logical(logical) => logical.spell_bytes(stored),
            _ => Some(format!("\"{}\"", BASE64_STANDARD.encode(stored))),
        }
    }

    /// Adds the value that `json` spells, or for none the empty one. None if it is of another type.
    pub fn push(&mut self, json: Option<Json<'_>>) -> Option<()> {
        let spelling = self.spelling;
        let length = self.length;
        let digits = match json.map_or("0", |json| json.0) {
            "false" => "0",
            "true" => "1",
            digits => digits,
        };
        let integer = || match (spelling, json) {
            (Spelling::Logical(logical), Some(json)) => logical.parse_integer(json),
            _ => digits.parse().ok(),
        };
        let bytes = |length: Option<usize>| match (spelling, json) {
            (Spelling::Logical(logical), Some(json)) => logical.parse_bytes(json, length),
            _ => BASE64_STANDARD.decode(json.map_or(Some(""), Json::escaped)?).ok(),
        };
        match (&mut self.values, spelling) {
            (Values::Bool(all), _) => {
                all.push(json.map_or(Some(false), |json| json.0.parse().ok())?)
            }
            (Values::Int32(all), Spelling::Unsigned) => {
                all.push(digits.parse::<u32>().ok()?.cast_signed())
            }
            (Values::Int64(all), Spelling::Unsigned) => {
                all.push(digits.parse::<u64>().ok()?.cast_signed())
            }
            (Values::Int32(all), _) => all.push(integer()?.try_into().ok()?),
            (Values::Int64(all), _) => all.push(integer()?),
            (Values::Int96(all), Spelling::Logical(logical)) => {
                all.push(json.map_or(Some(Int96::new()), |json| logical.parse_int96(json))?);
            }
            (Values::Int96(_), _) => return None,
            (Values::Float(all), _) => all.push(digits.trim_matches('"').parse().ok()?),
            (Values::Double(all), _) => all.push(digits.trim_matches('"').parse().ok()?),
            (Values::Fixed(all), _) => {
                let mut value = bytes(Some(length))?;
                // A placeholder is seldom as long as its secret.
                value.resize(length, 0);
                all.push(value.into());
            }
            (Values::Bytes(all), Spelling::Json) => {
                all.push(
                    json.map_or("null", |json| json.0).replace(LINE_END, "\n").into_bytes().into(),
                );
            }
            (Values::Bytes(all), Spelling::Text) => {
                let text =
                    json.map(|json| json.string().unwrap_or(json.0.into())).unwrap_or_default();
                all.push(text.into_owned().into_bytes().into());
            }
            (Values::Bytes(all), _) => all.push(bytes(None)?.into()),
        }
        Some(())
    }
}
