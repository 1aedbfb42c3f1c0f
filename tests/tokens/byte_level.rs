//! Byte-level `tokenizer.json` files, checked against the `tokenizers` crate.

use serde_json::json;
use tokenizers::Tokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;

use super::*;

const LLAMA_3: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const ADDED_FRAGMENTS: &[&str] = &["<call>", "<mask>", "<|end|>", "<|end", "e\u{301}!", "é!"];

struct Compared {
    counter: Arc<dyn TokenCounter>,
    /// For plain text, and for rendered.
    oracles: [Tokenizer; 2],
}

impl Compared {
    fn new(file: &Value) -> Self {
        let (folder, json) = (tempfile::tempdir().unwrap(), file.to_string());
        fs::write(folder.path().join("tokenizer.json"), &json).unwrap();
        let oracles = [true, false].map(|is_plain| {
            let mut oracle = Tokenizer::from_bytes(&json).unwrap();
            oracle.set_encode_special_tokens(is_plain);
            oracle
        });
        Self { counter: load_counter(folder.path().to_str().unwrap()).unwrap(), oracles }
    }

    #[track_caller]
    fn assert_agrees(&self, text: &str) {
        let expected = self.oracles.each_ref().map(|it| it.encode_fast(text, false).unwrap().len());
        assert_eq!(
            [self.counter.count(text), self.counter.count_rendered(text)],
            expected,
            "{text:?}"
        );
    }
}

/// `model` as GPT-2, SmolLM2, Llama 3, Qwen and gpt-oss set theirs up, with added tokens of each kind.
fn with_each_pattern(model: &Value) -> [Value; 5] {
    let bytes = |use_regex| json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": use_regex});
    let split = |regex: &str| json!([{"type": "Split", "pattern": {"Regex": regex}, "behavior": "Isolated", "invert": false}, bytes(false)]);
    let added = |content, flags: &str| {
        json!({"id": 0, "content": content, "single_word": false, "special": flags.contains('s'),
        "normalized": flags.contains('n'), "lstrip": flags.contains('l'), "rstrip": flags.contains('r')})
    };
    let added = [
        added("<|endoftext|>", "sn"),
        added("<call>", ""),
        added("<mask>", "sl"),
        added("<|end|>", "sr"),
        added("e\u{301}!", "n"),
    ];
    let set_ups = [
        (json!([bytes(true)]), Value::Null, false),
        (json!([{"type": "Digits", "individual_digits": true}, bytes(true)]), Value::Null, false),
        (split(LLAMA_3), Value::Null, true),
        (split(&LLAMA_3.replace("{1,3}", "")), json!({"type": "NFC"}), false),
        (split(tiktoken_rs::O200K_BASE_PAT_STR), Value::Null, true),
    ];
    set_ups.map(|(steps, normalizer, ignores_merges)| {
        let mut model = model.clone();
        model["ignore_merges"] = json!(ignores_merges);
        json!({"version": "1.0", "added_tokens": added, "normalizer": normalizer,
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}, "model": model})
    })
}

/// Any two bytes merge, so a wrong boundary changes the count. One byte has no token.
fn made_up_model(random: &mut fastrand::Rng) -> Value {
    let mut letters =
        Vec::from_iter(ByteLevel::alphabet().into_iter().filter(|it| *it != 'Ĝ').map(String::from));
    letters.sort();
    let common = Vec::from_iter("aesxthingAS0123456ĠĉĊč/._(=\"'rlmdÃ©".chars().map(String::from));
    let mut merges = Vec::from_iter(
        common.iter().flat_map(|a| common.iter().map(move |b| [a.clone(), b.clone()])),
    );
    for _ in 0..3_000 {
        let mut halves = [
            merges[random.usize(..merges.len())].concat(),
            random.choice(&common).unwrap().clone(),
        ];
        random.shuffle(&mut halves);
        merges.push(halves);
    }
    random.shuffle(&mut merges);
    let tokens = BTreeSet::from_iter(
        letters.into_iter().chain(merges.iter().map(|it| it.concat())).chain(["HTTP".into()]),
    );
    let vocab = serde_json::Map::from_iter(tokens.into_iter().zip((0..).map(Value::from)));
    json!({"type": "BPE", "vocab": vocab, "merges": merges})
}

fn random_text(random: &mut fastrand::Rng) -> String {
    let pools =
        [ASCII_FRAGMENTS, ASCII_FRAGMENTS, ASCII_FRAGMENTS, ADDED_FRAGMENTS, WIDE_FRAGMENTS];
    let pools = &pools[..random.usize(1..=pools.len())];
    let mut text = String::from_iter((0..random.usize(..60)).map(|_| {
        let pool = random.choice(pools).unwrap();
        pool[random.usize(..pool.len())]
    }));
    text.extend(random.bool().then(|| random.char(..)));
    text
}

#[test]
fn random_text_counts_as_in_the_crate() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut files = Vec::from(with_each_pattern(&made_up_model(&mut random)));
    // These two are left to the crate.
    let (mut lower_case, mut with_unknown) = (files[0].clone(), files[0].clone());
    lower_case["normalizer"] = json!({"type": "Lowercase"});
    with_unknown["model"]["unk_token"] = json!("?");
    files.extend([lower_case, with_unknown]);
    for compared in files.iter().map(Compared::new) {
        (0..CASES / 4).for_each(|_| compared.assert_agrees(&random_text(&mut random)));
    }
}

#[test]
#[ignore = "run by `.ci/real tokenizer`, which sets TCOMPACT_TOKENIZER_FILES"]
fn real_files_count_as_in_the_crate() {
    let paths = env::var_os("TCOMPACT_TOKENIZER_FILES").expect("set TCOMPACT_TOKENIZER_FILES");
    let read = |path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let mut files = Vec::from_iter(env::split_paths(&paths).map(read));
    files.extend(with_each_pattern(&files[0]["model"]).into_iter().skip(2));
    // Raw lines repeat the strings, and the crate's counts of very long runs are wrong.
    let is_wanted = |text: &String| text.len() < 100_000 && !text.starts_with("{\"");
    let mut texts = Vec::from_iter(corpus_texts().into_iter().filter(is_wanted));
    let mut random = fastrand::Rng::with_seed(7);
    texts.extend((0..10_000).map(|_| random_text(&mut random)));
    thread::scope(|scope| {
        for file in &files {
            scope.spawn(|| {
                let compared = Compared::new(file);
                texts.iter().for_each(|text| compared.assert_agrees(text));
            });
        }
    });
    println!("{} files agree on {} texts", files.len(), texts.len());
}
