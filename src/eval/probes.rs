//! The facts that a row says are needed to go on from its end.

use serde::Deserialize;
use serde_json::Value;

use crate::format::ReadError;
use crate::text::single_spaced;

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Probe {
    pub question: String,
    /// Quotes from the run. The fact survives if any one of them does.
    pub evidence: Vec<String>,
}

#[derive(Deserialize)]
struct Row {
    #[serde(default)]
    probes: Value,
}

impl Probe {
    /// The `probes` of a row. A field of that name which holds no questions is someone else's.
    pub fn all_of(row: &[u8]) -> Result<Vec<Self>, ReadError> {
        let has_field = memchr::memmem::find(row, b"\"probes\"").is_some();
        let row = has_field.then(|| serde_json::from_slice::<Row>(row).ok()).flatten();
        let Some(Row { probes: Value::Array(probes) }) = row else { return Ok(Vec::new()) };
        if !probes.iter().any(|probe| probe.get("question").or(probe.get("evidence")).is_some()) {
            return Ok(Vec::new());
        }
        let read = |(index, probe)| {
            let refusal = |cause: &dyn std::fmt::Display| {
                ReadError::new(format!(
                    "probe {index}: {cause}; give it a question, and a list of quotes as its evidence"
                ))
            };
            let mut probe: Self = serde_json::from_value(probe).map_err(|error| refusal(&error))?;
            probe.evidence = probe.evidence.iter().map(|quote| single_spaced(quote)).collect();
            probe.evidence.retain(|quote| !quote.is_empty());
            if probe.evidence.is_empty() { Err(refusal(&"it has no quote")) } else { Ok(probe) }
        };
        probes.into_iter().enumerate().map(read).collect()
    }

    /// Whether `text`, which is single-spaced, holds the fact.
    pub fn is_in(&self, text: &str) -> bool {
        self.evidence.iter().any(|quote| text.contains(quote))
    }
}
