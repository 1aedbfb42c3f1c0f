//! From a row of JSON to columns.

use super::arrow::Place;
use super::assemble::Levels;
use super::column::{Column, LINE_END};
use super::schema::{Field, Kind, Spelling};
use crate::format::Span;
use crate::format::json::Json;
use crate::text::escapes;
use crate::text::secrets::PLACEHOLDER;

/// A list that Arrow's schema gives one length.
pub(super) struct FixedList {
    pub place: Place,
    pub length: usize,
    /// A row has had another length there.
    pub has_varied: bool,
}

struct Shredder<'s> {
    row: &'s str,
    columns: &'s mut [Column],
    fixed_lists: &'s mut [FixedList],
}

/// Adds `row`, which is valid JSON, to `columns`. After an error they are of no use.
pub(super) fn shred(
    root: &Field,
    row: &[u8],
    columns: &mut [Column],
    fixed_lists: &mut [FixedList],
) -> Result<(), String> {
    let row = str::from_utf8(row).map_err(|error| error.to_string())?;
    Shredder { row, columns, fixed_lists }.put(root, Some(Json(row.trim())), Levels::default(), 0)
}

impl Shredder<'_> {
    /// A field that must have a value, and that a new message does not have, gets an empty one.
    fn put(
        &mut self,
        field: &Field,
        json: Option<Json<'_>>,
        mut levels: Levels,
        repetition: i16,
    ) -> Result<(), String> {
        let json = json.filter(|json| json.0 != "null" || self.is_json_null(field, *json));
        if field.is_optional && json.is_none() {
            self.mark(field, levels, repetition);
            return Ok(());
        }
        let outside = levels;
        levels.definition += i16::from(field.is_optional);
        let misfit = || format!("the column \"{}\" has another type", field.name);
        let opened = |bracket: char| match json {
            Some(json) if !json.0.starts_with(bracket) => Err(misfit()),
            _ => Ok(json.unwrap_or(Json(""))),
        };
        let entries: Vec<[Json<'_>; 2]> = match &field.kind {
            Kind::Value(_) => {
                if self.columns[field.columns.start].push(json).is_some() {
                    self.mark(field, levels, repetition);
                    return Ok(());
                }
                // Where no placeholder fits, as in a UUID, a secret leaves nothing.
                let was_secret = json.is_some_and(|json| json.0.contains(PLACEHOLDER));
                return if was_secret {
                    self.put(field, None, outside, repetition)
                } else {
                    Err(misfit())
                };
            }
            Kind::Object(members) => {
                let values = values_of(members, opened('{')?).map_err(|key| {
                    format!("the column \"{}\" has no field \"{key}\"", field.name)
                })?;
                let mut pairs = members.iter().zip(values);
                return pairs
                    .try_for_each(|(member, value)| self.put(member, value, levels, repetition));
            }
            Kind::List(_) => {
                opened('[')?.elements().into_iter().map(|element| [element; 2]).collect()
            }
            Kind::Map(_) => opened('{')?.entries(),
        };
        let place = Place { first_column: field.columns.start, depth: levels.depth };
        for list in self.fixed_lists.iter_mut().filter(|list| list.place == place) {
            list.has_varied |= list.length != entries.len();
        }
        if entries.is_empty() {
            self.mark(field, levels, repetition);
        }
        let inside = levels.inside_list();
        for (nth, entry) in entries.into_iter().enumerate() {
            for (child, json) in field.children().iter().zip(entry) {
                self.put(
                    child,
                    Some(json),
                    inside,
                    if nth == 0 { repetition } else { inside.depth },
                )?;
            }
        }
        Ok(())
    }

    fn mark(&mut self, field: &Field, levels: Levels, repetition: i16) {
        for column in &mut self.columns[field.columns.clone()] {
            column.definitions.push(levels.definition);
            column.repetitions.push(repetition);
        }
    }

    /// Whether `null` is a value of a column of JSON, and not the lack of one.
    fn is_json_null(&self, field: &Field, null: Json<'_>) -> bool {
        matches!(field.kind, Kind::Value(value) if value.spelling == Spelling::Json)
            && self.row[..Span::of(null.0, self.row).start].ends_with(LINE_END)
    }
}

/// The value that `object` has for each of `members`, or a key that is none of them.
fn values_of<'j>(members: &[Field], object: Json<'j>) -> Result<Vec<Option<Json<'j>>>, String> {
    let mut values = vec![None; members.len()];
    let mut next = 0;
    for (key, value) in object.fields().members() {
        let respelled = key.contains('\\').then(|| escapes::escape(&escapes::unescape(key)));
        let name = respelled.as_deref().unwrap_or(key);
        // They mostly come in order.
        let mut indices = (next..members.len()).chain(0..next);
        let index = indices.find(|&index| members[index].name == name).ok_or(key)?;
        values[index] = Some(value);
        next = index + 1;
    }
    Ok(values)
}
