//! Any text counts as it does in tiktoken-rs.
#![no_main]

use std::sync::{Arc, LazyLock};

use tcompact::{TokenCounter, load_counter};
use tiktoken_rs::{CoreBPE, cl100k_base, o200k_base};

static PAIRS: LazyLock<[(Arc<dyn TokenCounter>, CoreBPE); 2]> = LazyLock::new(|| {
    [("o200k_base", o200k_base()), ("cl100k_base", cl100k_base())]
        .map(|(name, oracle)| (load_counter(name).unwrap(), oracle.unwrap()))
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for (ours, oracle) in &*PAIRS {
        assert_eq!(ours.count(&text), oracle.encode_ordinary(&text).len(), "{text:?}");
    }
});
