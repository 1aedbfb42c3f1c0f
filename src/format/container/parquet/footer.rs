//! Replacing the secrets that a file has outside its rows.

use std::collections::BTreeMap;

use arrow_schema::Metadata;
use parquet::basic::Type as Physical;
use parquet::file::metadata::KeyValue;
use parquet::schema::types::SchemaDescriptor;

use super::dictionary::Dictionary;
use super::{Table, arrow};

/// Gives JSON without its secrets, if it has any.
type Redact<'r> = &'r dyn Fn(&[u8]) -> Option<Vec<u8>>;

impl Table {
    /// Makes this the table of redacted rows. Returns whether it had a secret of its own.
    pub fn redact(&mut self, redact: Redact<'_>) -> bool {
        let mut had_secret = false;
        let has_arrow = self.arrow.is_some();
        self.metadata.retain_mut(|entry| {
            let is_arrow = entry.key == arrow::KEY;
            let value = entry.value.as_deref().filter(|_| !(is_arrow && has_arrow));
            let Some((key, value)) = redacted_pair(&entry.key, value, redact) else { return true };
            had_secret = true;
            *entry = KeyValue { key, value };
            // A schema that could not be read cannot be edited either, and readers do without it.
            !is_arrow
        });

        // Arrow keeps a second copy of the metadata, and more for each field.
        if let Some(schema) = self.arrow.clone() {
            let mut clean = arrow::edited(&schema, &mut |field, _| {
                redact_metadata(field.metadata_mut(), redact);
            });
            redact_metadata(&mut clean.metadata, redact);
            if clean != schema {
                had_secret = true;
                self.set_arrow(clean);
            }
        }

        // A dictionary may have entries that no row uses.
        for (path, dictionary) in &mut self.dictionaries {
            let name = path.last().map_or("", String::as_str);
            let mut clean = Dictionary::default();
            for entry in dictionary.entries() {
                if redacted_pair(name, Some(&String::from_utf8_lossy(entry)), redact).is_some() {
                    had_secret = true;
                } else {
                    clean.index_of(entry);
                }
            }
            *dictionary = clean;
        }

        // A placeholder does not sort where its secret did.
        let columns = SchemaDescriptor::new(self.schema.clone());
        let is_text = |index: i32| {
            let column = columns.columns().get(index as usize);
            column.is_none_or(|column| {
                matches!(
                    column.physical_type(),
                    Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY
                )
            })
        };
        let kept = self.sorting.iter().take_while(|column| !is_text(column.column_idx)).count();
        self.sorting.truncate(kept);
        had_secret
    }
}

fn redact_metadata(metadata: &mut Metadata, redact: Redact<'_>) {
    for (key, value) in metadata.clone().iter() {
        if let Some((clean_key, clean_value)) = redacted_pair(key, Some(value), redact) {
            metadata.remove(key);
            metadata.insert(clean_key, clean_value.unwrap_or_default());
        }
    }
}

/// They are searched together, since the key may be what gives the value away.
fn redacted_pair(
    key: &str,
    value: Option<&str>,
    redact: Redact<'_>,
) -> Option<(String, Option<String>)> {
    let clean = redact(&serde_json::to_vec(&BTreeMap::from([(key, value)])).ok()?)?;
    let mut pair: BTreeMap<_, _> = serde_json::from_slice(&clean).unwrap_or_default();
    Some(pair.pop_first().unwrap_or_default())
}
