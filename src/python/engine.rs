//! An [`Engine`] for Python: JSON in, and JSON out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use serde_json::{Map, Value, json};

use super::errors::{contained, value_error};
use super::summarizer::{self, PythonSummarizer};
use super::workers::{Outcome, Pending, Workers};
use crate::batch::Options;
use crate::{CompactionConfig, CompactionOutcome, Engine, FatalError, RowOptions, SummaryStage};

/// The settings of the config file at `path`, overlaid with `settings`. Both are JSON, and equal
/// configs give equal text.
#[pyfunction]
pub(super) fn resolve_settings(path: Option<PathBuf>, settings: &str) -> PyResult<String> {
    contained(|| {
        let file = match path {
            Some(path) => load(&path).map_err(|error| value_error(format!("config: {error}")))?,
            None => CompactionConfig::default(),
        };
        let config = overlaid(file, serde_json::from_str(settings).map_err(value_error)?)?;
        serde_json::to_string(&config).map_err(value_error)
    })
}

fn load(path: &Path) -> Result<CompactionConfig, String> {
    CompactionConfig::parse(&crate::fs::read_setting(path)?)
        .map_err(|error| format!("{}: {error}", path.display()))
}

/// `config` with `settings`, which have the keys of the file, in place of its own.
fn overlaid(
    mut config: CompactionConfig,
    settings: Map<String, Value>,
) -> PyResult<CompactionConfig> {
    if settings.contains_key("target") || settings.contains_key("meter") {
        config.target = None;
        config.meter = None;
    }
    let mut all = serde_json::to_value(config).map_err(value_error)?;
    for (key, value) in settings {
        all[key] = value;
    }
    serde_path_to_error::deserialize(all).map_err(value_error)
}

#[pyclass(frozen, name = "Engine", module = "tcompact._native")]
pub(super) struct NativeEngine(Arc<Engine>);

#[pymethods]
impl NativeEngine {
    #[new]
    fn new(
        py: Python<'_>,
        settings: &str,
        force: bool,
        format: Option<&str>,
        messages_path: Option<&str>,
        summarizer: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let build = || {
            let mut config = CompactionConfig::parse(settings).map_err(value_error)?;
            config.force = force;
            let mut engine = Engine::new(config).map_err(value_error)?;
            if let Some(path) = messages_path {
                engine = engine.with_messages_path(path);
            }
            if let Some(name) = format {
                engine = engine.with_format(name.parse().map_err(value_error)?);
            }
            if let Some(function) = summarizer {
                let stage = SummaryStage::new(PythonSummarizer(function));
                engine = engine.with_first_stage("PythonSummarizer", Arc::new(stage));
            }
            Ok(Self(Arc::new(engine)))
        };
        py.detach(|| contained(build))
    }

    fn config_hash(&self) -> String {
        self.0.config_hash.clone()
    }

    fn compact(&self, py: Python<'_>, row: PyBackedBytes) -> PyResult<Outcome> {
        self.run(py, self.compaction(row))
    }

    /// `jobs` threads, or one for each core if it is 0, and more if they will wait for a model.
    fn workers(&self, jobs: usize) -> PyResult<Workers> {
        let requests = self.0.config().model_concurrency();
        let threads = Options::of(&self.0, jobs).with_waiting(requests).threads;
        Workers::new(threads)
    }

    fn submit(&self, workers: &Workers, row: PyBackedBytes) -> Pending {
        workers.submit(self.compaction(row))
    }

    fn to_rows(
        &self,
        py: Python<'_>,
        row: PyBackedBytes,
        split: bool,
        tools_as_string: bool,
    ) -> PyResult<Outcome> {
        let (engine, options) = (self.0.clone(), RowOptions { split, tools_as_string });
        if engine.config().is_live() {
            return Err(value_error("to_rows makes a dataset, and needs a Compactor without live"));
        }
        options.validate(engine.config()).map_err(|_| {
            value_error("split needs purpose=\"training\", and a target in tokens such as \"16k\"")
        })?;
        self.run(py, move || outcome(engine.to_rows(&row, options), |rows| Some(rows.into_bytes())))
    }

    fn count(&self, py: Python<'_>, row: &[u8]) -> PyResult<usize> {
        py.detach(|| contained(|| self.0.count(row).map_err(value_error)))
    }

    /// The findings, as JSON.
    fn check(&self, py: Python<'_>, row: &[u8]) -> PyResult<String> {
        let findings = py.detach(|| contained(|| self.0.check(row).map_err(value_error)))?;
        let findings = findings.into_iter().map(|finding| {
            json!({
                "rule": finding.rule, "is_error": finding.is_error, "problem": finding.problem,
                "message": finding.message, "line": finding.line, "id": finding.id,
            })
        });
        Ok(serde_json::Value::from_iter(findings).to_string())
    }
}

impl NativeEngine {
    fn compaction(&self, row: PyBackedBytes) -> impl FnOnce() -> PyResult<Outcome> + Send + use<> {
        let engine = self.0.clone();
        move || outcome(engine.compact(&row), |output| (output != *row).then_some(output))
    }

    fn run(
        &self,
        py: Python<'_>,
        work: impl FnOnce() -> PyResult<Outcome> + Send + 'static,
    ) -> PyResult<Outcome> {
        if self.0.config().model_name().is_none() {
            return py.detach(|| contained(work));
        }
        // A model may take minutes, and this thread must stay free to see Ctrl-C.
        let workers = Workers::new(1)?;
        workers.submit(work).wait(py)
    }
}

fn outcome<T>(
    result: Result<CompactionOutcome<T>, FatalError>,
    bytes_of: impl FnOnce(T) -> Option<Vec<u8>>,
) -> PyResult<Outcome> {
    let CompactionOutcome { output, report } = result.map_err(|error| {
        summarizer::take_interruption()
            .unwrap_or_else(|| PyRuntimeError::new_err(error.to_string()))
    })?;
    Ok((bytes_of(output), serde_json::to_string(&report).map_err(value_error)?))
}
