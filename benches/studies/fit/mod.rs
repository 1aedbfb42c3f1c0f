//! The program that fits the weights of `extract`, and writes its table:
//!
//! ```sh
//! TCOMPACT_PROBES=folder REGENERATE=1 cargo test --features studies --lib fit:: -- --ignored --nocapture
//! ```
//!
//! The folder has the files of [`FLOORS`]. It scores each run with weights fitted on the others,
//! and prints the facts kept. Without `REGENERATE` it only checks that the table is the one which
//! those probes give.

mod examples;
mod logistic;

use std::sync::Arc;

use examples::Example;
use rayon::prelude::*;

use crate::engine::Source;
use crate::eval::{Average, Case, Score};
use crate::format::Shape;
use crate::stage::extract::compact_with;
use crate::stage::extract::weights::{Feature, Setting, Weights};
use crate::transcript::Plan;
use crate::{
    ChainBuilder, CompactionConfig, Context, ContextCompactor, Engine, StageError,
    TruncatingCompactor,
};

const TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/stage/extract/weights.tsv");
const TARGETS: [&str; 3] = ["50%", "25%", "10%"];
/// Each file of probes, and the least share of its facts that must survive each target out of sample.
const FLOORS: [(&str, [f64; 3]); 2] =
    [("handover.jsonl", [0.97, 0.94, 0.78]), ("hindsight.jsonl", [0.92, 0.84, 0.63])];

/// The text of the table.
impl std::fmt::Display for Weights {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (setting, value) in Setting::ALL.iter().zip(&self.set) {
            writeln!(formatter, "set\t{setting:?}\t{value}")?;
        }
        for (feature, value) in Feature::ALL.iter().zip(&self.fitted) {
            writeln!(formatter, "fitted\t{feature:?}\t{value:.2}")?;
        }
        Ok(())
    }
}

struct Weighted(Weights);

impl ContextCompactor for Weighted {
    fn compact(&self, context: &Context<'_>) -> Result<Plan, StageError> {
        Ok(compact_with(context, &self.0))
    }
}

struct Run<'r> {
    file: &'static str,
    row: &'r [u8],
    /// Rows that are cuts of one run, with ids such as `run@40`, are left out together.
    source: String,
    examples: Vec<Example>,
}

fn engine(target: &str, weights: &Weights) -> Engine {
    let chain = ChainBuilder::new()
        .stage("ExtractiveCompactor", Arc::new(Weighted(weights.clone())))
        .terminal(&TruncatingCompactor::default());
    let config = CompactionConfig::parse(&format!("target = '{target}'")).unwrap();
    Engine::with_chain(config, chain.build()).unwrap()
}

/// `start` with the weights that `runs` give.
fn fitted<'r>(start: &Weights, runs: impl Iterator<Item = &'r Run<'r>>) -> Weights {
    let examples: Vec<&Example> = runs.flat_map(|run| &run.examples).collect();
    let unrounded = Weights { fitted: logistic::fit(&examples), ..start.clone() };
    Weights::parse(&unrounded.to_string())
}

fn score(run: &Run<'_>, target: &str, weights: &Weights) -> Score {
    let engine = engine(target, weights);
    let source = Source::new(&engine, run.row, Shape::Row);
    Score::of(&engine, &Case::all_in(&engine, &source, false).unwrap()[0], 0).unwrap()
}

#[test]
#[ignore = "needs TCOMPACT_PROBES"]
fn the_table_is_fitted_on_the_probes_and_holds_out_of_sample() {
    let folder =
        std::env::var("TCOMPACT_PROBES").expect("set TCOMPACT_PROBES to a folder of probes");
    let texts =
        FLOORS.map(|(file, _)| std::fs::read_to_string(format!("{folder}/{file}")).unwrap());
    let table = Weights::parse(&std::fs::read_to_string(TABLE).unwrap());
    let reader = engine("50%", &table);
    let mut runs = Vec::new();
    for ((file, _), text) in FLOORS.into_iter().zip(&texts) {
        for row in text.lines() {
            let id = serde_json::from_str::<serde_json::Value>(row).unwrap()["id"].to_string();
            let source = id.split('@').next().unwrap().to_owned();
            let examples = examples::of(&reader, row.as_bytes(), &table);
            runs.push(Run { file, row: row.as_bytes(), source, examples });
        }
    }

    let on_all = fitted(&table, runs.iter());
    if std::env::var_os("REGENERATE").is_some() {
        std::fs::write(TABLE, on_all.to_string()).unwrap();
    } else {
        assert_eq!(on_all.to_string(), table.to_string(), "run this with REGENERATE=1");
    }
    let scores: Vec<_> = runs
        .par_iter()
        .map(|run| {
            let on_others = fitted(&on_all, runs.iter().filter(|other| other.source != run.source));
            TARGETS.map(|target| [&on_others, &on_all].map(|weights| score(run, target, weights)))
        })
        .collect();
    let mut is_met = true;
    for (file, floors) in FLOORS {
        for (at, (target, floor)) in TARGETS.into_iter().zip(floors).enumerate() {
            let [outside, inside] = [0, 1].map(|sample| {
                let mut average = Average::default();
                let own = runs.iter().zip(&scores).filter(|(run, _)| run.file == file);
                own.for_each(|(_, scores)| average.add(&scores[at][sample]));
                average.facts.value().unwrap() * 100.0
            });
            println!(
                "{file} at {target}: {outside:.1}% of facts out of sample, {inside:.1}% in sample"
            );
            is_met &= outside >= floor * 100.0;
        }
    }
    assert!(is_met, "the floors are {FLOORS:?}");
}
