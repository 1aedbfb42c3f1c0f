//! The frameworks' own formats, and the other places and files that messages are kept in.

mod answers;
mod data;
mod dialects;
mod locations;
mod parquet;
mod parquet_values;
mod spell;
pub mod tables;
mod view;

use serde_json::Value;
use tcompact::{CompactionConfig, Engine, Status};

use crate::checker::Original;
use crate::script::compacted_twice_by;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Framework {
    Atif,
    Bedrock,
    Gemini,
    Inspect,
    LangChain,
    /// The Vercel AI SDK's `ModelMessage`.
    Model,
    MsSwift,
    /// OpenAI's messages as a string of JSON, in a batch request.
    Quoted,
    SweAgent,
    Ui4,
    Ui5,
}

impl Framework {
    pub const ALL: [Self; 11] = {
        use Framework::*;
        [Atif, Bedrock, Gemini, Inspect, LangChain, Model, MsSwift, Quoted, SweAgent, Ui4, Ui5]
    };

    /// Compacts `row` twice, and gives the first output if it meets the guarantees.
    pub fn compacted_twice(self, row: &str, config: &CompactionConfig) -> Result<String, String> {
        compacted_twice_by(row, config, |output, report| {
            let before = self.view(row);
            Original::new(&before).alternating(self.alternates(row)).judge(
                &self.view(output),
                config,
                report,
            )
        })
    }
}

/// `row` compacted to `target` tokens. The result must read again at the reported size.
#[track_caller]
fn compacted(row: &Value, target: usize) -> Value {
    let engine =
        Engine::new(CompactionConfig::parse(&format!("target = {target}")).unwrap()).unwrap();
    let outcome = engine.compact(row.to_string().as_bytes()).unwrap();
    assert_eq!(outcome.report.status, Status::Compacted, "{:?}", outcome.report);
    assert_eq!(engine.count(&outcome.output).unwrap(), outcome.report.tokens_after);
    serde_json::from_slice(&outcome.output).unwrap()
}

fn size(row: &Value) -> usize {
    Engine::new(CompactionConfig::default()).unwrap().count(row.to_string().as_bytes()).unwrap()
}
