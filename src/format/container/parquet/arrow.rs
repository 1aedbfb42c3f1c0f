//! The Arrow schema that pyarrow and polars leave in a file's metadata. It says what Parquet's own
//! cannot: a time zone, a duration, a list's fixed length, that a dictionary is ordered. Readers
//! believe it, so it must stay true of the data.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

pub(super) const KEY: &str = "ARROW:schema";

/// Where a field is among Parquet's columns.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) struct Place {
    pub first_column: usize,
    /// How many lists it is in.
    pub depth: i16,
}

pub(super) fn decode(text: &str) -> Option<Schema> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    // The crate checks some of what a schema says only with assertions.
    std::panic::catch_unwind(|| arrow_ipc::convert::try_schema_from_ipc_buffer(&bytes).ok()).ok()?
}

pub(super) fn encode(schema: &Schema) -> Option<String> {
    // A stream opens with its schema.
    let stream = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), schema).ok()?;
    Some(BASE64_STANDARD.encode(stream.get_ref()))
}

/// `schema` after `edit` has seen each of its fields, however deep.
pub(super) fn edited(schema: &Schema, edit: &mut dyn FnMut(&mut Field, Place)) -> Schema {
    let mut walk = Walk { edit, next_column: 0 };
    let fields = Vec::from_iter(schema.fields().iter().map(|field| walk.field(field, 0)));
    Schema::new_with_metadata(fields, schema.metadata.clone())
}

struct Walk<'e> {
    edit: &'e mut dyn FnMut(&mut Field, Place),
    next_column: usize,
}

impl Walk<'_> {
    fn field(&mut self, field: &Field, depth: i16) -> FieldRef {
        let place = Place { first_column: self.next_column, depth };
        let mut data_type = field.data_type().clone();
        match &mut data_type {
            DataType::Struct(members) => {
                *members = members.iter().map(|member| self.field(member, depth)).collect();
            }
            DataType::List(element)
            | DataType::LargeList(element)
            | DataType::ListView(element)
            | DataType::LargeListView(element)
            | DataType::FixedSizeList(element, _)
            | DataType::Map(element, _) => *element = self.field(element, depth + 1),
            _ => self.next_column += 1,
        }
        let mut field = field.clone().with_data_type(data_type);
        (self.edit)(&mut field, place);
        Arc::new(field)
    }
}
