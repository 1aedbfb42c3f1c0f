//! The schema for rows that come from no table: the narrowest that holds all of them.

use std::sync::Arc;

use parquet::basic::{Compression, ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{Type, TypePtr};

use super::Table;
use super::schema::Field;
use crate::format::json::Json;
use crate::text::escapes;

/// What lies deeper than this is kept as JSON.
const MOST_DEPTH: usize = 8;

/// What the values at one place in the rows have been.
#[derive(Default, PartialEq)]
pub(super) enum Seen {
    #[default]
    Nothing,
    Bool,
    Integer,
    Float,
    /// Strings, or values of several types, of which those that are no strings become their JSON.
    Text,
    Json,
    List(Box<Seen>),
    Object(Vec<(String, Seen)>),
}

impl Seen {
    pub fn add(&mut self, json: Json<'_>, depth: usize) {
        let own = match json.0.as_bytes().first() {
            None | Some(b'n') => return,
            Some(b'[' | b'{') if depth > MOST_DEPTH => Self::Json,
            Some(b'[') => Self::List(Box::default()),
            Some(b'{') => Self::Object(Vec::new()),
            Some(b'"') => Self::Text,
            Some(b't' | b'f') => Self::Bool,
            _ if json.0.parse::<i64>().is_ok() => Self::Integer,
            _ => Self::Float,
        };
        match (&*self, own) {
            (Self::Nothing, own) | (Self::Integer, own @ Self::Float) => *self = own,
            (Self::Float, Self::Integer) => {}
            (seen, own) if std::mem::discriminant(seen) == std::mem::discriminant(&own) => {}
            _ => *self = Self::Text,
        }
        match self {
            Self::List(element) => {
                json.elements().into_iter().for_each(|it| element.add(it, depth + 1))
            }
            Self::Object(fields) => {
                for (key, value) in json.fields().members() {
                    let known =
                        fields.iter().position(|(name, _)| name == key).unwrap_or(fields.len());
                    // Each tool has keys of its own, and a struct would give all of them to every tool.
                    let seen = if key == "tools" { Self::Text } else { Self::Nothing };
                    fields.extend((known == fields.len()).then(|| (key.to_owned(), seen)));
                    fields[known]
                        .1
                        .add(value, if key == "arguments" { MOST_DEPTH } else { depth } + 1);
                }
            }
            _ => {}
        }
    }

    pub fn table(&self) -> Result<Table> {
        let fields = match self {
            Self::Object(fields) if !fields.is_empty() => types_of(fields)?,
            _ => vec![Self::Text.type_named("id")?],
        };
        let schema = Arc::new(Type::group_type_builder("schema").with_fields(fields).build()?);
        let root = Arc::new(Field::root(&schema).map_err(ParquetError::General)?);
        Ok(Table { schema, root, metadata: None, compression: Compression::SNAPPY })
    }

    fn type_named(&self, name: &str) -> Result<TypePtr> {
        let group = |name, repetition, fields| {
            Type::group_type_builder(name).with_repetition(repetition).with_fields(fields)
        };
        let value = |physical, meaning| {
            Type::primitive_type_builder(name, physical).with_logical_type(meaning).build()
        };
        Ok(Arc::new(match self {
            Self::Bool => value(Physical::BOOLEAN, None),
            Self::Integer => value(Physical::INT64, None),
            Self::Float => value(Physical::DOUBLE, None),
            Self::Json => value(Physical::BYTE_ARRAY, Some(LogicalType::Json)),
            Self::List(element) => {
                let entry =
                    group("list", Repetition::REPEATED, vec![element.type_named("element")?])
                        .build()?;
                let list = group(name, Repetition::OPTIONAL, vec![Arc::new(entry)]);
                list.with_converted_type(ConvertedType::LIST)
                    .with_logical_type(Some(LogicalType::List))
                    .build()
            }
            Self::Object(fields) if !fields.is_empty() => {
                group(name, Repetition::OPTIONAL, types_of(fields)?).build()
            }
            _ => value(Physical::BYTE_ARRAY, Some(LogicalType::String)),
        }?))
    }
}

fn types_of(fields: &[(String, Seen)]) -> Result<Vec<TypePtr>> {
    fields.iter().map(|(name, seen)| seen.type_named(&escapes::unescape(name))).collect()
}
