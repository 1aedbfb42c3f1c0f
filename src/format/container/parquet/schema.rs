//! A Parquet schema as the JSON that its rows make: objects, lists and values.

use std::ops::Range;

use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::schema::types::Type;

use super::logical::Logical;
use crate::text::escapes;

/// Deeper than any dataset, and shallow enough for a thread's stack.
const MOST_DEPTH: usize = 100;

#[derive(Debug)]
pub(super) struct Field {
    /// As it stands between quotes.
    pub name: String,
    pub is_optional: bool,
    pub kind: Kind,
    /// The columns below it. There is at least one.
    pub columns: Range<usize>,
}

#[derive(Debug)]
pub(super) enum Kind {
    Value(Value),
    Object(Vec<Field>),
    List(Box<Field>),
    /// An object whose keys are data.
    Map(Box<[Field; 2]>),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub physical: Physical,
    pub spelling: Spelling,
    /// Its bytes, if every value has as many.
    pub length: usize,
}

/// How a value is written in JSON, where its physical type leaves a choice.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Spelling {
    /// A signed number, or bytes in base64.
    Plain,
    Unsigned,
    Text,
    /// The value is JSON, and stands as itself.
    Json,
    Logical(Logical),
}

impl Field {
    pub fn root(schema: &Type) -> Result<Self, String> {
        Self::of(schema, 0, 0, true)
    }

    /// `first` is the index of its first column. With `is_single`, its repetition has been seen to.
    fn of(node: &Type, first: usize, depth: usize, is_single: bool) -> Result<Self, String> {
        if depth > MOST_DEPTH {
            return Err("its schema is nested too deeply".to_owned());
        }
        let info = node.get_basic_info();
        let repetition = (!is_single && info.has_repetition()).then(|| info.repetition());
        let kind = if repetition == Some(Repetition::REPEATED) {
            Kind::List(Box::new(Self::of(node, first, depth + 1, true)?))
        } else if let Type::PrimitiveType { physical_type: physical, type_length, .. } = *node {
            let length = type_length.try_into().unwrap_or(0);
            Kind::Value(Value { physical, spelling: spelling(node, depth), length })
        } else {
            group(node, first, depth + 1)?
        };
        let end = match &kind {
            Kind::Value(..) => Some(first + 1),
            Kind::Object(fields) => fields.last().map(|last| last.columns.end),
            Kind::List(element) => Some(element.columns.end),
            Kind::Map(entry) => Some(entry[1].columns.end),
        };
        let columns = first..end.ok_or("its schema has a group with no column")?;
        let is_optional = repetition == Some(Repetition::OPTIONAL);
        Ok(Self { name: escapes::escape(node.name()), is_optional, kind, columns })
    }

    pub fn children(&self) -> &[Self] {
        match &self.kind {
            Kind::Value(..) => &[],
            Kind::Object(fields) => fields,
            Kind::List(element) => std::slice::from_ref(element),
            Kind::Map(entry) => &**entry,
        }
    }
}

fn spelling(column: &Type, depth: usize) -> Spelling {
    match column.get_basic_info().converted_type() {
        ConvertedType::UINT_32 | ConvertedType::UINT_64 => Spelling::Unsigned,
        // As a string, a whole column of JSON keeps its layout, and is still read.
        ConvertedType::JSON if depth > 1 => Spelling::Json,
        ConvertedType::UTF8 | ConvertedType::ENUM | ConvertedType::JSON => Spelling::Text,
        _ => Logical::of(column).map_or(Spelling::Plain, Spelling::Logical),
    }
}

fn group(node: &Type, first: usize, depth: usize) -> Result<Kind, String> {
    let fields_of = |node: &Type| {
        let mut fields: Vec<Field> = Vec::new();
        for child in node.get_fields() {
            let next = fields.last().map_or(first, |last| last.columns.end);
            let field = Field::of(child, next, depth, false)?;
            if fields.iter().any(|other| other.name == field.name) {
                return Err(format!("it has two columns named \"{}\"", field.name));
            }
            fields.push(field);
        }
        Ok(fields)
    };
    let entry = match node.get_fields() {
        [only] if only.get_basic_info().has_repetition() => Some(only),
        _ => None,
    };
    let entry = entry.filter(|entry| entry.get_basic_info().repetition() == Repetition::REPEATED);
    let Some(entry) = entry else { return fields_of(node).map(Kind::Object) };
    let inner = if entry.is_group() { entry.get_fields() } else { &[] };
    // Older writers repeat the element itself, which the format tells by these names.
    let is_element = entry.name() == "array" || entry.name().ends_with("_tuple");
    let list = |element| Kind::List(Box::new(element));
    match (node.get_basic_info().converted_type(), inner) {
        (ConvertedType::LIST, [element]) if !is_element => {
            Field::of(element, first, depth, false).map(list)
        }
        (ConvertedType::MAP, [key, _])
            if key.get_basic_info().converted_type() == ConvertedType::UTF8
                && !key.is_optional() =>
        {
            fields_of(entry).map(|pair| pair.try_into().map_or_else(Kind::Object, Kind::Map))
        }
        (ConvertedType::LIST | ConvertedType::MAP, _) => {
            Field::of(entry, first, depth, true).map(list)
        }
        _ => fields_of(node).map(Kind::Object),
    }
}
