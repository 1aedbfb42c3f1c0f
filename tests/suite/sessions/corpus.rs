//! Every session of the corpus, written each way.

use tcompact::load_counter;

use super::resume::Piece;
use super::*;
use crate::support::{corpus, sample};

const TOKENIZER: &str = "o200k_base";
const MOST_IMAGE_TOKENS: usize = 1_600;

fn holds_for_all_sessions_of(agent: &str) {
    let counter = load_counter(TOKENIZER).unwrap();
    let mut compacted = 0;
    for (index, file) in std::fs::read_dir(corpus(agent)).unwrap().enumerate() {
        let path = file.unwrap().path();
        let original = std::fs::read_to_string(&path).unwrap();
        let faults_before = faults(&original);
        let is_pi_v1 = agent == "pi" && resume::records(&original)[0]["version"].is_null();
        let cases = WAYS.into_iter().flat_map(|way| ["50%", "25%", "10%"].map(|it| (it, way)));
        for (target, way) in sample(cases, index) {
            println!("{} at {target}, {way:?}", path.display());
            let written = compact(&original, way, &["--target", target]);
            let is_refused = is_pi_v1 && way == Way::InPlace;
            assert_eq!(written.run.code, if is_refused { 2 } else { 0 }, "{}", written.run.stderr);
            if is_refused || written.report["status"] == "unchanged" {
                assert!(written.text == original);
                continue;
            }
            let context = written.resumes_like(&original);
            assert!(way != Way::InPlace || written.text.starts_with(&original));
            assert!(faults(&written.text).iter().all(|rule| faults_before.contains(rule)));

            // This reader knows neither where messages end nor how large an image is.
            let images = context.0.iter().filter(|piece| **piece == Piece::Image).count();
            let texts: usize = context.texts().map(|text| counter.count(text)).sum();
            let size = match written.report["tokenizer"].as_str() {
                Some(TOKENIZER) => number(&written.report["tokens_after"]),
                _ => size_in_plain_tokens(&written.text),
            };
            let slack = 4 * context.0.len() + size / 100;
            let most = texts + images * MOST_IMAGE_TOKENS + slack;
            assert!((texts.saturating_sub(slack)..=most).contains(&size), "{texts} and {size}");
            compacted += 1;
        }
    }
    assert!(compacted > 0);
}

/// The size of a session whose own model has another tokenizer.
fn size_in_plain_tokens(session: &str) -> usize {
    let flags = ["--target", "100%", "--when", "target", "--tokenizer", TOKENIZER];
    number(&compact(session, Way::Copy, &flags).report["tokens_before"])
}

/// The rules that `check` finds broken.
fn faults(session: &str) -> Vec<Value> {
    let scratch = Scratch::new();
    let run = Run::of(&mut scratch.command(&["check", "--json"]), session.as_bytes());
    resume::records(&run.stdout).into_iter().map(|finding| finding["rule"].clone()).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn claude_code() {
    holds_for_all_sessions_of("claude-code");
}

#[test]
#[ignore = "needs the corpus"]
fn codex() {
    holds_for_all_sessions_of("codex");
}

#[test]
#[ignore = "needs the corpus"]
fn pi() {
    holds_for_all_sessions_of("pi");
}

#[test]
#[ignore = "needs the corpus"]
fn a_factory_droid_session_is_refused() {
    let run = Scratch::new().run(&["compact", &corpus("foreign/teich__droid-session.jsonl")]);
    assert!(run.exits(2).stderr.contains("not a supported transcript format"));
}
