//! The table for converted rows. A field that was kept from a table keeps its type, and all else
//! gets the one that its values need.

use std::sync::Arc;

use arrow_schema::{DataType, Field as ArrowField, Schema};
use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::{Type, TypePtr};
use rustc_hash::FxHashMap;

use super::Table;
use super::dictionary::Dictionaries;
use super::infer::{Members, Seen};
use super::schema::{Field, Kind, Spelling};
use crate::format::chat_row::{Selection, selection};
use crate::format::json::Json;
use crate::text::escapes;

/// What the rows so far have been.
#[derive(Default)]
pub(super) struct Converted {
    members: Members,
    /// The columns of the current input.
    offered: FxHashMap<String, Typed>,
    /// The type that all values of a field had, or none if they had several.
    kept: FxHashMap<String, Option<Typed>>,
    dictionaries: Dictionaries,
}

#[derive(Clone)]
struct Typed {
    parquet: TypePtr,
    arrow: Option<ArrowField>,
}

impl Converted {
    /// The next rows come from `table`, if from any, with the fields that are `wanted`.
    pub fn start_input(&mut self, table: Option<&Table>, wanted: &[String]) -> Result<()> {
        self.offered.clear();
        let Some(table) = table else { return Ok(()) };
        for column in table.schema.get_fields() {
            let arrow =
                table.arrow.as_ref().and_then(|schema| schema.field_with_name(column.name()).ok());
            let whole = Typed { parquet: column.clone(), arrow: arrow.cloned() };
            let typed = match selection(column.name(), wanted) {
                Selection::Nothing => None,
                Selection::Whole => Some(whole),
                Selection::Paths(paths) => whole.narrowed(&paths)?,
            };
            if let Some(typed) = typed {
                self.offered.insert(column.name().to_owned(), typed.optional()?);
            }
        }
        for (path, dictionary) in &table.dictionaries {
            if path.first().is_some_and(|name| self.offered.contains_key(name)) {
                let own = self.dictionaries.entry(path.clone()).or_default();
                for entry in dictionary.entries() {
                    own.index_of(entry);
                }
            }
        }
        Ok(())
    }

    pub fn add(&mut self, row: Json<'_>) {
        self.members.add(row, 0);
        for (key, value) in row.fields().members() {
            let name = escapes::unescape(key);
            let offered = self.offered.get(&*name);
            if offered.is_none() && value.0 == "null" {
                continue;
            }
            match self.kept.get_mut(&*name) {
                None => {
                    self.kept.insert(name.into_owned(), offered.cloned());
                }
                Some(Some(kept)) if offered.is_some_and(|own| own.is_as(kept)) => {}
                Some(kept) => *kept = None,
            }
        }
    }

    pub fn table(mut self) -> Result<Table> {
        if self.members.all.is_empty() {
            self.members.add(Json(r#"{"id":""}"#), 0);
        }
        let mut columns = Vec::new();
        let mut holds_json = Vec::new();
        let mut has_kept_type = false;
        for member in &mut self.members.all {
            let name = escapes::unescape(&member.key);
            let kept = self.kept.remove(&*name).flatten();
            member.seen.settle();
            has_kept_type |= kept.is_some();
            holds_json.push(kept.is_none() && matches!(member.seen, Seen::Json));
            columns.push(match kept {
                Some(typed) => typed,
                None => {
                    self.dictionaries
                        .retain(|path, _| path.first().is_none_or(|first| *first != name));
                    let arrow = Some(member.seen.arrow_named(&name));
                    Typed { parquet: member.seen.type_named(&name)?, arrow }
                }
            });
        }
        let fields = columns.iter().map(|column| column.parquet.clone()).collect();
        let schema = Arc::new(Type::group_type_builder("schema").with_fields(fields).build()?);
        let mut root = Field::root(&schema).map_err(ParquetError::General)?;
        if let Kind::Object(fields) = &mut root.kind {
            // These rows have such values as themselves, where a table's rows have them as strings.
            for (field, holds_json) in fields.iter_mut().zip(holds_json) {
                if let (Kind::Value(value), true) = (&mut field.kind, holds_json) {
                    value.spelling = Spelling::Json;
                }
            }
        }
        let mut table = Table { dictionaries: self.dictionaries, ..Table::plain(schema, root) };
        let arrow: Option<Vec<_>> = columns.into_iter().map(|column| column.arrow).collect();
        if let Some(fields) = arrow.filter(|_| has_kept_type) {
            table.set_arrow(Schema::new(fields));
        }
        Ok(table)
    }
}

impl Typed {
    fn is_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.parquet, &other.parquet) || self.parquet == other.parquet
    }

    /// With only the members that `paths` lead to. None if they lead into anything but structs and
    /// maps, since what is kept of a list or of a string has another shape.
    fn narrowed(&self, paths: &[&str]) -> Result<Option<Self>> {
        let info = self.parquet.get_basic_info();
        if info.converted_type() == ConvertedType::MAP {
            let entry = self.parquet.get_fields().first().filter(|entry| entry.is_group());
            let key = entry.and_then(|entry| entry.get_fields().first());
            let has_names =
                key.is_some_and(|key| key.get_basic_info().converted_type() == ConvertedType::UTF8);
            return Ok(
                (has_names && !paths.iter().any(|path| path.contains('.'))).then(|| self.clone())
            );
        } else if self.parquet.is_primitive()
            || info.converted_type() != ConvertedType::NONE
            || info.repetition() == Repetition::REPEATED
        {
            return Ok(None);
        }
        let mut members = Vec::new();
        for field in self.parquet.get_fields() {
            let arrow = match self.arrow.as_ref().map(ArrowField::data_type) {
                Some(DataType::Struct(all)) => {
                    all.find(field.name()).map(|(_, own)| (**own).clone())
                }
                _ => None,
            };
            let member = Self { parquet: field.clone(), arrow };
            match Selection::of(field.name(), paths) {
                Selection::Nothing => {}
                Selection::Whole => members.push(member),
                Selection::Paths(below) => match member.narrowed(&below)? {
                    Some(member) => members.push(member),
                    None => return Ok(None),
                },
            }
        }
        if members.is_empty() {
            return Ok(None);
        }
        let fields = members.iter().map(|member| member.parquet.clone()).collect();
        let group = Type::group_type_builder(info.name()).with_fields(fields);
        let parquet = Arc::new(group.with_repetition(Repetition::OPTIONAL).build()?);
        let arrow: Option<Vec<_>> = members.into_iter().map(|member| member.arrow).collect();
        let arrow = arrow.map(|fields| ArrowField::new_struct(info.name(), fields, true));
        Ok(Some(Self { parquet, arrow }))
    }

    /// The rows of another input may not have it.
    fn optional(self) -> Result<Self> {
        let info = self.parquet.get_basic_info();
        if info.repetition() != Repetition::REQUIRED {
            return Ok(self);
        }
        let (converted, logical) = (info.converted_type(), info.logical_type_ref().cloned());
        let parquet = match &*self.parquet {
            Type::PrimitiveType { physical_type, type_length, scale, precision, .. } => {
                Type::primitive_type_builder(info.name(), *physical_type)
                    .with_converted_type(converted)
                    .with_logical_type(logical)
                    .with_length(*type_length)
                    .with_scale(*scale)
                    .with_precision(*precision)
                    .build()
            }
            Type::GroupType { fields, .. } => Type::group_type_builder(info.name())
                .with_repetition(Repetition::OPTIONAL)
                .with_converted_type(converted)
                .with_logical_type(logical)
                .with_fields(fields.clone())
                .build(),
        };
        let arrow = self.arrow.map(|field| field.with_nullable(true));
        Ok(Self { parquet: Arc::new(parquet?), arrow })
    }
}
