//! Python's values as JSON. What JSON would refuse or alter, such as a date, an image or a NaN, is
//! held aside, and an object with its index stands for it until the output is read.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};

use super::errors::{contained, value_error};

/// The one key of an object that stands for a held value.
pub(super) const HELD: &str = "tcompact:held";
/// Well within the stack, and within what Python's `json` will read back.
const MOST_DEPTH: usize = 200;

type Value<'py> = Bound<'py, PyAny>;

/// `value` as JSON, and the values that were held aside.
#[pyfunction]
pub(super) fn to_json<'py>(value: &Value<'py>) -> PyResult<(Vec<u8>, Vec<Value<'py>>)> {
    let mut writer = Writer::default();
    contained(|| writer.value(value))?;
    Ok((writer.json, writer.held))
}

#[derive(Default)]
struct Writer<'py> {
    json: Vec<u8>,
    held: Vec<Value<'py>>,
    ancestors: Vec<Value<'py>>,
}

impl<'py> Writer<'py> {
    fn value(&mut self, value: &Value<'py>) -> PyResult<()> {
        if let Ok(text) = value.cast::<PyString>() {
            self.string(text)
        } else if value.is_none() {
            self.scalar(&())
        } else if let Ok(flag) = value.cast::<PyBool>() {
            self.scalar(&flag.is_true())
        } else if value.is_exact_instance_of::<PyInt>() {
            match value.extract::<i64>() {
                Ok(number) => self.scalar(&number),
                Err(_) => self.hold(value),
            }
        } else if let Ok(number) = value.cast_exact::<PyFloat>()
            && number.value().is_finite()
        {
            self.scalar(&number.value())
        } else if self.ancestors.len() < MOST_DEPTH
            && !self.ancestors.iter().any(|outer| outer.is(value))
        {
            self.ancestors.push(value.clone());
            self.collection(value)?;
            self.ancestors.pop();
            Ok(())
        } else {
            self.hold(value)
        }
    }

    fn collection(&mut self, value: &Value<'py>) -> PyResult<()> {
        // The user's own object with that key is held too, so that it is not taken for one of ours.
        let is_plain = |fields: &Vec<(Bound<'py, PyString>, _)>| !matches!(&fields[..], [(key, _)] if key == HELD);
        if let Some(fields) = fields_of(value).filter(is_plain) {
            self.json.push(b'{');
            for (index, (key, field)) in fields.iter().enumerate() {
                if index > 0 {
                    self.json.push(b',');
                }
                self.string(key)?;
                self.json.push(b':');
                self.value(field)?;
            }
            self.json.push(b'}');
        } else if let Some(elements) = elements_of(value) {
            self.json.push(b'[');
            for (index, element) in elements.iter().enumerate() {
                if index > 0 {
                    self.json.push(b',');
                }
                self.value(element)?;
            }
            self.json.push(b']');
        } else {
            self.hold(value)?;
        }
        Ok(())
    }

    fn string(&mut self, text: &Bound<'py, PyString>) -> PyResult<()> {
        if let Ok(text) = text.to_str() {
            return self.scalar(&text);
        }
        // It has a lone surrogate, which only an escape can spell.
        let escaped = text.py().import("json")?.call_method1("dumps", (text,))?;
        self.json.extend(escaped.extract::<&str>()?.as_bytes());
        Ok(())
    }

    fn scalar(&mut self, value: &impl serde::Serialize) -> PyResult<()> {
        serde_json::to_writer(&mut self.json, value).map_err(value_error)
    }

    fn hold(&mut self, value: &Value<'py>) -> PyResult<()> {
        self.scalar(&serde_json::json!({ HELD: self.held.len() }))?;
        self.held.push(value.clone());
        Ok(())
    }
}

/// The fields of a mapping whose keys are all strings.
fn fields_of<'py>(value: &Value<'py>) -> Option<Vec<(Bound<'py, PyString>, Value<'py>)>> {
    let named = |(key, field): (Value<'py>, Value<'py>)| Some((key.cast_into().ok()?, field));
    if let Ok(dict) = value.cast_exact::<PyDict>() {
        return dict.iter().map(named).collect();
    } else if value.is_instance_of::<PyList>() {
        return None;
    }
    let items = value.cast::<PyMapping>().ok()?.items().ok()?;
    items.iter().map(|item| named(item.extract().ok()?)).collect()
}

/// The elements of a list, or of what may be a list of messages in other clothes: a tuple of dicts,
/// or a NumPy array of objects, as pandas makes of every list in a Parquet file.
fn elements_of<'py>(value: &Value<'py>) -> Option<Vec<Value<'py>>> {
    let is_list = if let Ok(tuple) = value.cast::<PyTuple>() {
        tuple.get_item(0).is_ok_and(|first| first.is_instance_of::<PyDict>())
    } else {
        value.is_instance_of::<PyList>()
            || value
                .getattr(intern!(value.py(), "dtype"))
                .and_then(|dtype| dtype.eq("object"))
                .ok()?
    };
    if is_list { value.try_iter().ok()?.collect::<PyResult<_>>().ok() } else { None }
}
