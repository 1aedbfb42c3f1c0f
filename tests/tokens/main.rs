//! Token counters, checked against tiktoken-rs and, for `tokenizer.json`, against known counts.

#[cfg(feature = "hf-tokenizers")]
mod byte_level;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::{env, fs, thread};

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use tcompact::{TokenCounter, TokenizerError, load_counter};
use tiktoken_rs::CoreBPE;

/// Release builds can afford far more cases.
const CASES: u32 = if cfg!(debug_assertions) { 1_000 } else { 100_000 };

/// Fragments on which the split patterns take different paths.
#[rustfmt::skip]
const ASCII_FRAGMENTS: &[&str] = &[
    "a", "s", "e", "x", "the", "ing", "A", "S", "HTTP", "Word", "0", "12", "3456",
    " ", " ", "  ", "        ", "\t", "\x0b", "\x0c", "\n", "\n", "\r", "\r\n", "\x1c", "\0", "\x7f",
    "/", "/", ".", "_", "(", "\"", "==", "'", "'s", "'T", "'re", "'Ve", "'m", "'lL", "'d", "'l",
    "<|endoftext|>",
];
#[rustfmt::skip]
const WIDE_FRAGMENTS: &[&str] = &[
    "é", "É", "ǅ", "ʰ", "中", "文", "ſ", "'ſ", "\u{212a}", "\u{301}", "\u{93e}", "\u{20dd}", "٣", "½", "Ⅷ",
    "\u{85}", "\u{a0}", "\u{2028}", "\u{3000}", "\u{200d}", "\u{feff}", "’", "—", "😀", "\u{10ffff}",
];

struct Checked {
    counter: Arc<dyn TokenCounter>,
    oracle: &'static CoreBPE,
}

impl Checked {
    fn new(encoding: &str, oracle: &'static CoreBPE) -> Self {
        Self { counter: load_counter(encoding).unwrap(), oracle }
    }

    #[track_caller]
    fn assert_agrees(&self, text: &str) {
        let expected = self.oracle.encode_ordinary(text).len();
        assert_eq!(self.counter.count(text), expected, "{} on {text:?}", self.counter.name());
    }
}

fn fast_counters() -> [Checked; 2] {
    [
        Checked::new("o200k_base", tiktoken_rs::o200k_base_singleton()),
        Checked::new("cl100k_base", tiktoken_rs::cl100k_base_singleton()),
    ]
}

#[track_caller]
fn assert_exact(text: &str) {
    for checked in fast_counters() {
        checked.assert_agrees(text);
    }
}

fn joined(fragment: impl Strategy<Value = &'static str>) -> impl Strategy<Value = String> {
    prop::collection::vec(fragment, 0..80).prop_map(|fragments| fragments.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: CASES,
        rng_seed: RngSeed::Fixed(200),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn ascii_fragments_count_exactly(text in joined(select(ASCII_FRAGMENTS))) {
        assert_exact(&text);
    }

    #[test]
    fn mixed_fragments_count_exactly(
        text in joined(prop_oneof![3 => select(ASCII_FRAGMENTS), 1 => select(WIDE_FRAGMENTS)]),
    ) {
        assert_exact(&text);
    }

    #[test]
    fn whitespace_counts_exactly(
        text in joined(select(&[" ", "    ", "\t", "\n", "\r", "\u{a0}", "/", ";", "x"][..])),
    ) {
        assert_exact(&text);
    }

    #[test]
    fn any_characters_count_exactly(characters in prop::collection::vec(any::<char>(), 0..40)) {
        assert_exact(&String::from_iter(characters));
    }

    #[test]
    fn long_pieces_count_exactly(text in "[a-z]{1,150}|[ab]{1,150}|[-=*]{1,150}|[一-丯]{1,50}") {
        assert_exact(&text);
    }
}

#[test]
fn runs_count_exactly_at_every_length() {
    for unit in ["a", "A", "7", " ", "\n", "=", "\0", "中"] {
        for length in (0..140).chain([255, 256, 257, 1_000]) {
            let run = unit.repeat(length);
            assert_exact(&run);
            assert_exact(&format!("x\n{run}y and a few more words"));
        }
    }
}

#[test]
fn threads_that_share_a_counter_count_exactly() {
    // Enough distinct pieces to make each thread's cache grow.
    let text: String = ('\u{4e00}'..'\u{5e00}').flat_map(|character| [' ', character]).collect();
    for checked in fast_counters() {
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| checked.assert_agrees(&text.repeat(2)));
            }
        });
    }
}

#[test]
#[ignore = "slow without --release"]
fn a_cache_that_overflows_still_counts_exactly() {
    let characters = || '\u{4e00}'..'\u{5000}';
    let text: String =
        characters().flat_map(|a| characters().flat_map(move |b| [' ', a, b])).collect();
    assert_exact(&text);
}

#[test]
fn whitespace_that_overflows_the_oracle_is_counted() {
    let text = " ".repeat(1_000_001) + "x";
    assert_eq!(load_counter("r50k_base").unwrap().count(&text), 1_000_001);
}

#[test]
fn legacy_encodings_count_exactly() {
    let long_runs = format!("a{}b.{}'s", " ".repeat(10_001), "\u{3000}\n".repeat(5_001));
    for checked in [
        Checked::new("r50k_base", tiktoken_rs::r50k_base_singleton()),
        Checked::new("p50k_base", tiktoken_rs::p50k_base_singleton()),
    ] {
        for text in ["", &ASCII_FRAGMENTS.concat(), &WIDE_FRAGMENTS.concat(), &long_runs] {
            checked.assert_agrees(text);
        }
    }
}

#[test]
fn a_counter_is_named_after_its_encoding() {
    for (setting, encoding) in [
        ("o200k_base", "o200k_base"),
        ("p50k_edit", "p50k_edit"),
        ("gpt-4o", "o200k_base"),
        ("gpt-5-mini", "o200k_base"),
        ("gpt-oss-20b", "o200k_harmony"),
        ("gpt-4", "cl100k_base"),
        ("ft:gpt-3.5-turbo:acme::1", "cl100k_base"),
        ("text-davinci-003", "p50k_base"),
        ("gpt2", "gpt2"),
    ] {
        assert_eq!(load_counter(setting).unwrap().name(), encoding);
    }
}

#[test]
fn an_unknown_name_is_an_error() {
    for name in ["", "o300k_base", "gemini"] {
        let error = load_counter(name).err().unwrap();
        assert!(matches!(error, TokenizerError::Unknown(_)), "{error}");
        assert!(error.to_string().contains("o200k_base"), "{error}");
    }
}

#[test]
#[cfg(not(feature = "hf-tokenizers"))]
fn a_file_needs_the_feature() {
    let error = load_counter("tokenizer.json").err().unwrap();
    assert!(error.to_string().contains("hf-tokenizers"), "{error}");
}

#[test]
#[ignore = "slow without --release"]
fn megabyte_runs_are_counted() {
    let legacy = [
        Checked::new("r50k_base", tiktoken_rs::r50k_base_singleton()),
        Checked::new("p50k_base", tiktoken_rs::p50k_base_singleton()),
    ];
    for checked in fast_counters().into_iter().chain(legacy) {
        for unit in ["a", "A", "^", "7", "中", "\u{301}", "a'", "<|endoftext|>"] {
            checked.assert_agrees(&unit.repeat(999_000 / unit.len()));
        }
        // The oracle panics on more whitespace than this, so there the count is only bounded.
        for unit in [" ", "\n"] {
            let shorter = unit.repeat(900_000) + "x";
            checked.assert_agrees(&shorter);
            let tokens = checked.counter.count(&shorter);
            let longer = checked.counter.count(&(unit.repeat(1_800_000) + "x"));
            assert!(longer.abs_diff(2 * tokens) < 10, "{longer} is not twice {tokens}");
        }
    }
}

#[test]
#[ignore = "slow without --release"]
fn every_code_point_counts_exactly() {
    for checked in fast_counters() {
        for c in '\0'..=char::MAX {
            checked.assert_agrees(&format!("{c}the{c}AB{c}Cd {c}{c}'s 12{c}3.{c}\n  {c}x'{c}"));
        }
    }
}

#[test]
#[ignore = "slow without --release"]
fn every_token_counts_exactly() {
    for checked in fast_counters() {
        for bytes in (0..).map_while(|rank| checked.oracle.decode_bytes(&[rank]).ok()) {
            let token = String::from_utf8_lossy(&bytes);
            checked.assert_agrees(&token);
            checked.assert_agrees(&token.repeat(3));
        }
    }
}

#[test]
#[ignore = "needs the folder named by TCOMPACT_CORPUS"]
fn corpus_text_counts_exactly() {
    let texts = corpus_texts();
    let step = if env::var_os("TCOMPACT_EVERY_CASE").is_some() { 1 } else { 3 };
    for (offset, checked) in fast_counters().into_iter().enumerate() {
        texts.iter().skip(offset % step).step_by(step).for_each(|text| checked.assert_agrees(text));
    }
}

fn corpus_texts() -> BTreeSet<String> {
    let corpus = env::var_os("TCOMPACT_CORPUS").expect("set TCOMPACT_CORPUS to the corpus folder");
    let mut texts = BTreeSet::new();
    for entry in walkdir::WalkDir::new(corpus) {
        let entry = entry.unwrap();
        if entry.file_type().is_file() {
            let file = String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned();
            // A file is one document or one a line. Raw lines are counted too, damaged or not.
            for json in file.lines().chain([file.as_str()]) {
                collect_strings(serde_json::from_str(json).unwrap_or_default(), &mut texts);
            }
            texts.extend(file.lines().map(str::to_owned));
        }
    }
    assert!(!texts.is_empty(), "the corpus holds no text");
    texts
}

fn collect_strings(value: Value, texts: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            texts.insert(text);
        }
        Value::Array(items) => items.into_iter().for_each(|item| collect_strings(item, texts)),
        Value::Object(fields) => fields.into_values().for_each(|item| collect_strings(item, texts)),
        _ => {}
    }
}

#[cfg(feature = "hf-tokenizers")]
mod tokenizer_json {
    use serde_json::json;

    use super::*;

    /// A tokenizer that knows the letters `a` and `b`, and merges `ab`.
    fn tiny_tokenizer() -> Value {
        json!({
            "version": "1.0",
            "added_tokens": [{
                "id": 5, "content": "<s>", "special": true,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            }],
            "pre_tokenizer": {"type": "WhitespaceSplit"},
            "post_processor": {"type": "BertProcessing", "cls": ["<s>", 5], "sep": ["<s>", 5]},
            "model": {
                "type": "BPE",
                "unk_token": "?",
                "vocab": {"?": 0, "a": 1, "b": 2, "ab": 3, " ": 4},
                "merges": [["a", "b"]],
            },
        })
    }

    fn load_text(file_text: &str) -> Result<Arc<dyn TokenCounter>, TokenizerError> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("tokenizer.json");
        fs::write(&path, file_text).unwrap();
        load_counter(path.to_str().unwrap())
    }

    fn load(tokenizer: &Value) -> Arc<dyn TokenCounter> {
        load_text(&tokenizer.to_string()).unwrap()
    }

    #[test]
    fn no_special_tokens_are_added_or_recognised() {
        let counter = load(&tiny_tokenizer());
        assert!(counter.name().ends_with("tokenizer.json"));
        assert_eq!(["", "ab ba", "<s>"].map(|text| counter.count(text)), [0, 3, 3]);
    }

    #[test]
    fn padding_truncation_and_dropout_change_no_count() {
        let mut tokenizer = tiny_tokenizer();
        tokenizer["truncation"] = json!({"max_length": 2, "strategy": "LongestFirst", "stride": 0});
        tokenizer["padding"] = json!({
            "strategy": {"Fixed": 16}, "direction": "Right",
            "pad_id": 0, "pad_type_id": 0, "pad_token": "?",
        });
        tokenizer["model"]["dropout"] = json!(1.0);
        let counter = load(&tokenizer);
        assert_eq!(["", "ab", "ab ab ab ab"].map(|text| counter.count(text)), [0, 1, 4]);
    }

    #[test]
    fn text_that_cannot_be_encoded_counts_a_token_a_byte() {
        let mut tokenizer = tiny_tokenizer();
        tokenizer["model"]["unk_token"] = json!("not in the vocabulary");
        assert_eq!(load(&tokenizer).count("ab é"), 5);
    }

    #[test]
    #[ignore = "slow without --release"]
    fn whitespace_that_overflows_the_regex_engine_is_counted() {
        let mut tokenizer = tiny_tokenizer();
        tokenizer["pre_tokenizer"] = json!({
            "type": "Split", "pattern": {"Regex": r"\S+|\s+(?!\S)|\s+"},
            "behavior": "Removed", "invert": true,
        });
        assert_eq!(load(&tokenizer).count(&(" ".repeat(1_100_000) + "ab")), 1_100_001);
    }

    #[test]
    fn a_missing_file_is_never_taken_for_a_model() {
        for path in ["gpt-oss-20b/tokenizer", "gpt-4o-tokenizer.json"] {
            let error = load_counter(path).err().unwrap();
            assert!(matches!(error, TokenizerError::Unreadable { .. }), "{error}");
            assert!(error.to_string().contains(path), "{error}");
        }
    }

    #[test]
    fn a_file_that_holds_no_tokenizer_is_an_error() {
        let mut damaged = tiny_tokenizer();
        damaged["normalizer"] = json!({"type": "Precompiled", "precompiled_charsmap": "!"});
        for file_text in ["", "{", "[]", r#"{"model_max_length": 512}"#, &damaged.to_string()] {
            let error = load_text(file_text).err().unwrap();
            assert!(error.to_string().contains("tokenizer.json is not a usable"), "{error}");
        }
    }

    #[derive(serde::Deserialize)]
    struct PythonCounts {
        texts: Vec<String>,
        /// For the path of each tokenizer, a count for each text.
        counts: std::collections::BTreeMap<String, Vec<usize>>,
    }

    #[test]
    #[ignore = "run by `.ci/real tokenizer`, which sets TCOMPACT_PYTHON_COUNTS"]
    fn real_tokenizers_count_as_in_python() {
        let Some(file) = env::var_os("TCOMPACT_PYTHON_COUNTS") else {
            eprintln!("skipped: TCOMPACT_PYTHON_COUNTS is not set");
            return;
        };
        let PythonCounts { texts, counts } =
            serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        assert!(!texts.is_empty() && !counts.is_empty());
        for (path, expected) in counts {
            assert_eq!(expected.len(), texts.len());
            let counter = load_counter(&path).unwrap();
            for (text, &expected) in texts.iter().zip(&expected) {
                assert_eq!(counter.count(text), expected, "{path} on {text:?}");
            }
            let tokens: usize = expected.iter().sum();
            println!("{path}: {} texts and {tokens} tokens agree", texts.len());
        }
    }
}
