//! How well the usage that a session has recorded predicts what it records last.

use std::path::Path;

use crate::format::Shape;
use crate::transcript::Meter;
use crate::{CompactionConfig, Engine};

#[test]
#[ignore = "needs the corpus"]
fn on_the_corpus_earlier_responses_predict_the_last_usage() {
    let corpus = std::env::var("TCOMPACT_CORPUS").unwrap();
    let engine = Engine::new(CompactionConfig::default()).unwrap();
    let files = ["claude-code", "codex", "pi"]
        .map(|agent| Path::new(&corpus).join(agent).read_dir().unwrap());
    let readings = files.into_iter().flatten().filter_map(|file| {
        let bytes = std::fs::read(file.unwrap().path()).ok()?;
        Some(engine.transcript(&bytes, Shape::Records).ok()?.readings())
    });
    let sessions = Vec::from_iter(readings.filter(|points| points.len() >= 4));
    let close = |earlier: fn(usize) -> usize| {
        let is_close = |points: &&Vec<(usize, usize)>| {
            let (ours, theirs) = points[points.len() - 1];
            Meter::fit(&points[..earlier(points.len())]).unwrap().shows(ours).abs_diff(theirs) * 20
                <= theirs
        };
        sessions.iter().filter(is_close).count()
    };
    let (from_all, from_half) = (close(|count| count - 1), close(|count| count / 2));
    println!("of {}: {from_all} from all earlier, {from_half} from the first half", sessions.len());
    assert!(sessions.len() >= 30 && from_all * 10 >= sessions.len() * 9);
}
