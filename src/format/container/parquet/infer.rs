//! The type for values that come from no table: the narrowest that holds all of them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField};
use parquet::basic::{ConvertedType, LogicalType, Repetition, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{Type, TypePtr};
use rustc_hash::FxHashMap;

use crate::format::json::Json;
use crate::text::escapes;

/// What lies deeper than this is kept as JSON.
const MOST_DEPTH: usize = 8;
/// Every row pays for every column. So an object whose keys are data is kept as JSON: one with
/// more columns than `MOST_COLUMNS`, or with more than `FEW_COLUMNS` that are mostly empty.
const MOST_COLUMNS: usize = 1_000;
const FEW_COLUMNS: usize = 32;
/// A float holds every integer up to this.
const MOST_EXACT: u64 = 1 << 53;

/// What the values at one place in the rows have been.
#[derive(Default)]
pub(super) enum Seen {
    #[default]
    Nothing,
    Bool,
    /// Among numbers, `false` and `true` are 0 and 1, as they are to a trainer.
    Integer,
    LargeInteger,
    Float,
    Text,
    /// Values of several types, or of one that columns do not suit.
    Json,
    List(Box<Seen>),
    Object(Box<Members>),
}

/// The members that some objects have had, in the order in which they came.
#[derive(Default)]
pub(super) struct Members {
    pub all: Vec<Member>,
    indices: FxHashMap<String, usize>,
    objects: usize,
}

pub(super) struct Member {
    /// As it stands between quotes.
    pub key: String,
    pub seen: Seen,
    count: usize,
}

impl Members {
    pub fn add(&mut self, object: Json<'_>, depth: usize) {
        self.objects += 1;
        for (key, value) in object.fields().members() {
            // One name can be escaped in several ways.
            let name = escapes::unescape(key);
            let index = self.indices.get(&*name).copied().unwrap_or(self.all.len());
            if index == self.all.len() {
                self.all.push(Member {
                    key: escapes::escape(&name),
                    seen: Seen::Nothing,
                    count: 0,
                });
                self.indices.insert(name.into_owned(), index);
            }
            let member = &mut self.all[index];
            member.count += 1;
            match key {
                // Each tool has keys of its own, and a struct would give all of them to every tool.
                "tools" if depth == 0 => member.seen = Seen::Text,
                "arguments" => member.seen.add(value, MOST_DEPTH + 1),
                _ => member.seen.add(value, depth + 1),
            }
        }
    }
}

impl Seen {
    fn add(&mut self, json: Json<'_>, depth: usize) {
        let own = match json.0.as_bytes().first() {
            None | Some(b'n') => return,
            Some(b'[' | b'{') if depth > MOST_DEPTH => Self::Json,
            Some(b'[') => Self::List(Box::default()),
            Some(b'{') => Self::Object(Box::default()),
            Some(b'"') => Self::Text,
            Some(b't' | b'f') => Self::Bool,
            _ => match json.0.parse::<i64>() {
                Ok(integer) if integer.unsigned_abs() <= MOST_EXACT => Self::Integer,
                Ok(_) => Self::LargeInteger,
                Err(_) if json.0.contains(['.', 'e', 'E']) => Self::Float,
                Err(_) => Self::Json,
            },
        };
        match (&*self, own) {
            (Self::Nothing, own)
            | (Self::Bool, own @ Self::Integer)
            | (Self::Bool | Self::Integer, own @ (Self::LargeInteger | Self::Float)) => *self = own,
            (Self::Integer, Self::Bool)
            | (Self::LargeInteger | Self::Float, Self::Bool | Self::Integer) => {}
            (seen, own) if std::mem::discriminant(seen) == std::mem::discriminant(&own) => {}
            _ => *self = Self::Json,
        }
        match self {
            Self::List(element) => {
                json.elements().into_iter().for_each(|value| element.add(value, depth + 1));
            }
            Self::Object(members) => {
                members.add(json, depth);
                if members.all.len() > MOST_COLUMNS {
                    *self = Self::Json;
                }
            }
            _ => {}
        }
    }

    /// Makes JSON of each object that columns do not suit. Returns how many columns are left.
    pub fn settle(&mut self) -> usize {
        match self {
            Self::List(element) => element.settle(),
            Self::Object(members) => {
                let mut columns = 0;
                let mut filled = 0;
                for member in &mut members.all {
                    let own = member.seen.settle();
                    columns += own;
                    filled += own * member.count;
                }
                let is_mostly_empty = filled * 4 < columns * members.objects;
                if columns == 0
                    || columns > MOST_COLUMNS
                    || (columns > FEW_COLUMNS && is_mostly_empty)
                {
                    *self = Self::Json;
                    return 1;
                }
                columns
            }
            _ => 1,
        }
    }

    pub fn type_named(&self, name: &str) -> Result<TypePtr> {
        let group = |name, repetition, fields| {
            Type::group_type_builder(name).with_repetition(repetition).with_fields(fields)
        };
        let value = |physical, meaning| {
            Type::primitive_type_builder(name, physical).with_logical_type(meaning).build()
        };
        Ok(Arc::new(match self {
            Self::Bool => value(Physical::BOOLEAN, None),
            Self::Integer | Self::LargeInteger => value(Physical::INT64, None),
            Self::Float => value(Physical::DOUBLE, None),
            Self::Json => value(Physical::BYTE_ARRAY, Some(LogicalType::Json)),
            Self::Nothing | Self::Text => value(Physical::BYTE_ARRAY, Some(LogicalType::String)),
            Self::List(element) => {
                let entry =
                    group("list", Repetition::REPEATED, vec![element.type_named("element")?])
                        .build()?;
                let list = group(name, Repetition::OPTIONAL, vec![Arc::new(entry)]);
                list.with_converted_type(ConvertedType::LIST)
                    .with_logical_type(Some(LogicalType::List))
                    .build()
            }
            Self::Object(members) => {
                let type_of =
                    |member: &Member| member.seen.type_named(&escapes::unescape(&member.key));
                let fields = members.all.iter().map(type_of).collect::<Result<_>>()?;
                group(name, Repetition::OPTIONAL, fields).build()
            }
        }?))
    }

    /// The same type as Arrow has it.
    pub fn arrow_named(&self, name: &str) -> ArrowField {
        let field = |data_type| ArrowField::new(name, data_type, true);
        match self {
            Self::Bool => field(DataType::Boolean),
            Self::Integer | Self::LargeInteger => field(DataType::Int64),
            Self::Float => field(DataType::Float64),
            Self::Nothing | Self::Text => field(DataType::Utf8),
            Self::Json => {
                let marks =
                    [("ARROW:extension:name", "arrow.json"), ("ARROW:extension:metadata", "")];
                let marks = marks.map(|(key, value)| (key.to_owned(), value.to_owned()));
                field(DataType::Utf8).with_metadata(HashMap::from(marks))
            }
            Self::List(element) => field(DataType::List(Arc::new(element.arrow_named("element")))),
            Self::Object(members) => {
                let field_of =
                    |member: &Member| member.seen.arrow_named(&escapes::unescape(&member.key));
                field(DataType::Struct(members.all.iter().map(field_of).collect()))
            }
        }
    }
}
