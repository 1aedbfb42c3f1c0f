//! From a row of JSON to columns.

use super::assemble::Levels;
use super::column::Column;
use super::schema::{Field, Kind};
use crate::format::json::Json;

/// Adds `row`, which is valid JSON, to `columns`. After an error they are of no use.
pub(super) fn shred(root: &Field, row: &[u8], columns: &mut [Column]) -> Result<(), String> {
    let row = str::from_utf8(row).map_err(|error| error.to_string())?;
    put(root, Some(Json(row.trim())), Levels::default(), 0, columns)
}

/// A field that must have a value, and that a new message does not have, gets an empty one.
fn put(
    field: &Field,
    json: Option<Json<'_>>,
    mut levels: Levels,
    repetition: i16,
    columns: &mut [Column],
) -> Result<(), String> {
    let json = json.filter(|json| json.0 != "null");
    let mark = |columns: &mut [Column], levels: Levels| {
        for column in &mut columns[field.columns.clone()] {
            column.definitions.push(levels.definition);
            column.repetitions.push(repetition);
        }
    };
    if field.is_optional && json.is_none() {
        mark(columns, levels);
        return Ok(());
    }
    levels.definition += i16::from(field.is_optional);
    let misfit = || format!("the column \"{}\" has another type", field.name);
    let opened = |bracket: char| match json {
        Some(json) if !json.0.starts_with(bracket) => Err(misfit()),
        _ => Ok(json.unwrap_or(Json(""))),
    };
    let entries: Vec<[Json<'_>; 2]> = match &field.kind {
        Kind::Value(..) => {
            mark(columns, levels);
            return columns[field.columns.start].push(json).ok_or_else(misfit);
        }
        Kind::Object(fields) => {
            let object = opened('{')?.fields();
            let is_unknown = |(key, _): &(&str, _)| fields.iter().all(|field| field.name != *key);
            if let Some((key, _)) = object.members().find(is_unknown) {
                return Err(format!("the column \"{}\" has no field \"{key}\"", field.name));
            }
            let value_of =
                |name: &str| object.members().rfind(|(key, _)| *key == name).map(|(_, it)| it);
            return fields
                .iter()
                .try_for_each(|it| put(it, value_of(&it.name), levels, repetition, columns));
        }
        Kind::List(_) => opened('[')?.elements().into_iter().map(|element| [element; 2]).collect(),
        Kind::Map(_) => opened('{')?.entries(),
    };
    if entries.is_empty() {
        mark(columns, levels);
    }
    let inside = levels.inside_list();
    for (nth, entry) in entries.into_iter().enumerate() {
        for (child, json) in field.children().iter().zip(entry) {
            put(
                child,
                Some(json),
                inside,
                if nth == 0 { repetition } else { inside.depth },
                columns,
            )?;
        }
    }
    Ok(())
}
