//! A size is the named model's size.

use std::io::Write;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tcompact::{ChainReport, CompactionConfig, Engine, load_counter};

use crate::support::{Scratch, fixture};

fn log(lines: usize) -> String {
    (0..lines).map(|line| format!("Valve::check({line}) holds {} bar\n", line * 7 % 13)).collect()
}

fn report(row: &Value, settings: &str) -> ChainReport {
    let engine = Engine::new(CompactionConfig::parse(settings).unwrap()).unwrap();
    engine.compact(row.to_string().as_bytes()).unwrap().report
}

fn chat(turns: usize) -> Value {
    let turn = |nth| {
        [
            json!({"role": "user", "content": format!("Gauge {nth}?")}),
            json!({"role": "assistant", "content": log(12)}),
        ]
    };
    Value::from_iter((0..turns).flat_map(turn))
}

/// The size of `part` alone, in a row that names `model`.
fn size_of(part: &Value, model: Option<&str>) -> usize {
    let key = if part.get("inlineData").is_some() { "parts" } else { "content" };
    let row = json!({"model": model, "messages": [{"role": "user", key: [part]}]});
    report(&row, "target = '100m'\nmessage_overhead = 0").tokens_before
}

fn png(width: u32, height: u32) -> String {
    let header = [
        &b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..],
        &width.to_be_bytes(),
        &height.to_be_bytes(),
        &[8, 2, 0, 0, 0],
    ];
    STANDARD.encode(header.concat())
}

#[test]
fn auto_counts_for_the_model_that_a_row_names_wherever_it_does() {
    let tokenizer =
        |row: &Value, settings: &str| report(row, &format!("target = '1m'\n{settings}")).tokenizer;
    let mut in_message = chat(1);
    in_message[1]["response_metadata"] = json!({"model_name": "claude-sonnet-4-5"});
    let cases = [
        (json!({"messages": chat(1)}), "o200k_base"),
        (json!({"messages": chat(1), "model": "qwen3"}), "o200k_base"),
        (json!({"messages": chat(1), "model": "openai/gpt-4-turbo"}), "cl100k_base"),
        (
            json!({"messages": chat(1), "modelId": "us.anthropic.claude-opus-4-6-v1:0"}),
            "claude-4.6-estimate",
        ),
        (
            json!({"params": {"messages": chat(1), "model": "claude-lyric-9"}}),
            "claude-4.7-estimate",
        ),
        (json!({"messages": in_message}), "claude-4.6-estimate"),
    ];
    for (row, expected) in cases {
        assert_eq!(tokenizer(&row, ""), expected, "{row}");
        assert_eq!(tokenizer(&row, "purpose = 'training'"), "o200k_base");
        assert_eq!(tokenizer(&row, "tokenizer = 'o200k_base'"), "o200k_base");
        assert_eq!(
            tokenizer(&row, "tokenizer = 'anthropic/claude-opus-4.8'"),
            "claude-4.7-estimate"
        );
        assert_eq!(tokenizer(&row, &format!("tokenizer = '{expected}'")), expected);
    }
}

#[test]
fn a_row_for_claude_fits_by_claudes_count() {
    let ratio = |name: &str| {
        let [own, base] =
            [name, "o200k_base"].map(|name| load_counter(name).unwrap().count(&log(99)));
        own as f64 / base as f64
    };
    assert!(
        (1.05..1.3).contains(&ratio("claude-opus-4-5"))
            && (1.35..1.75).contains(&ratio("claude-opus-4-7"))
    );

    let engine = Engine::new(CompactionConfig::parse("target = 2000").unwrap()).unwrap();
    let row = json!({"model": "claude-opus-4-7", "messages": chat(40)});
    let output: Value =
        serde_json::from_slice(&engine.compact(row.to_string().as_bytes()).unwrap().output)
            .unwrap();
    assert!((1_700..=2_000).contains(&report(&output, "target = '1m'").tokens_before));
    assert!(report(&output, "target = '1m'\ntokenizer = 'o200k_base'").tokens_before < 1_500);
}

#[test]
fn a_session_is_counted_for_its_model_by_every_command() {
    for agent in ["claude-code", "pi"] {
        let scratch = Scratch::new();
        let session = std::fs::read_to_string(fixture(&format!("sessions/{agent}.jsonl"))).unwrap();
        scratch.write("in.jsonl", session.replace("model-a", "claude-opus-4-7"));
        scratch.run(&["compact", "in.jsonl", "-t", "3k", "-o", "out.jsonl"]).exits(0);
        let report = &scratch.json_lines("out.report.ndjson")[0];
        let stats: Value =
            serde_json::from_str(&scratch.run(&["stats", "out.jsonl", "--json"]).stdout).unwrap();
        assert_eq!([&report["tokenizer"], &stats["tokenizer"]], ["claude-4.7-estimate"; 2]);
        assert_eq!(stats["tokens"], report["tokens_after"]);
        assert_eq!(
            stats["kinds"].as_object().unwrap().values().filter_map(Value::as_u64).sum::<u64>(),
            stats["tokens"]
        );
    }
}

#[test]
fn an_image_goes_by_its_vendors_formula() {
    let anthropic = |width, height| json!({"type": "image", "source": {"type": "base64", "data": png(width, height)}});
    let openai = |url: String, detail: &str| json!({"type": "image_url", "image_url": {"url": url, "detail": detail}});
    let url = |width, height| format!("data:image/png;base64,{}", png(width, height));
    let gemini = |width, height| json!({"inlineData": {"mimeType": "image/png", "data": png(width, height)}});
    let cases = [
        (anthropic(200, 200), None, 64),
        (anthropic(4_000, 3_000), Some("claude-sonnet-4-5"), 1_568),
        (anthropic(4_000, 3_000), Some("claude-opus-4-7"), 4_784),
        (openai("a.png".into(), "low"), None, 85),
        (openai("a.png".into(), "high"), None, 1_600),
        (openai(url(1_024, 1_024), "high"), Some("gpt-4o"), 765),
        (openai(url(2_048, 4_096), "auto"), Some("gpt-4.1"), 1_105),
        (openai(url(1_024, 1_024), "high"), Some("gpt-4.1-mini"), 1_659),
        (openai(url(3_200, 1_600), "original"), Some("gpt-5.4"), 6_000),
        (openai(url(280, 280), "low"), Some("claude-haiku-4-5"), 100),
        (gemini(300, 300), None, 258),
        (gemini(1_500, 700), Some("gemini-2.5-pro"), 516),
        (gemini(1_500, 700), Some("gemini-3.1-pro"), 1_120),
    ];
    for (part, model, tokens) in cases {
        assert_eq!(size_of(&part, model), tokens, "{part} {model:?}");
    }
}

#[test]
fn a_document_counts_by_its_pages_or_its_text() {
    let pages = "<< /Type /Page /Parent 2 0 R >>\n".repeat(100);
    let plain = format!("%PDF-1.4\n<< /Type /Pages /Count 100 >>\n{pages}").into_bytes();
    let mut packed = flate2::write::ZlibEncoder::new(
        b"%PDF-1.5\n<</Type/ObjStm/N 100>>\nstream\r\n".to_vec(),
        Default::default(),
    );
    packed.write_all(pages.replace(' ', "").as_bytes()).unwrap();
    let spellings = |bytes: &[u8], mime: &str| {
        let data = STANDARD.encode(bytes);
        let url = format!("data:{mime};base64,{data}");
        [
            json!({"type": "document", "source": {"type": "base64", "media_type": mime, "data": data}}),
            json!({"type": "file", "file": {"file_data": url}}),
            json!({"type": "input_file", "file_data": url}),
            json!({"type": "file", "mediaType": mime, "data": data}),
            json!({"document": {"name": "n", "source": {"bytes": data}}}),
            json!({"inlineData": {"mimeType": mime, "data": data}}),
        ]
    };
    for pdf in [plain, packed.finish().unwrap()] {
        let sizes = spellings(&pdf, "application/pdf").map(|part| size_of(&part, None));
        assert_eq!(sizes, [235_000, 235_000, 235_000, 235_000, 235_000, 25_800]);
    }
    let tokens = load_counter("o200k_base").unwrap().count(&log(900));
    assert_eq!(
        spellings(log(900).as_bytes(), "text/plain").map(|part| size_of(&part, None)),
        [tokens; 6]
    );
}

#[test]
fn the_default_target_leaves_room_below_the_threshold_of_a_small_window() {
    let row = json!({"messages": chat(700)});
    for (window, target) in [(4_000, 1_132), (8_000, 1_866), (32_000, 15_466), (100_000, 50_000)] {
        let report = report(&row, &format!("max_context_tokens = {window}"));
        assert!(
            report.target_tokens == target && report.tokens_after <= target,
            "{window}: {report:?}"
        );
    }
}

#[test]
fn the_hash_of_the_settings_follows_a_tokenizers_file() {
    let scratch = Scratch::new();
    let hash = |vocabulary: Value| {
        let model = json!({"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"});
        scratch.write("tokenizer.json", json!({"version": "1.0", "model": model}).to_string());
        let settings = format!("target = '1m'\ntokenizer = {:?}", scratch.path("tokenizer.json"));
        report(&json!({"messages": chat(1)}), &settings).config_hash
    };
    assert_ne!(hash(json!({"?": 0})), hash(json!({"?": 0, "valve": 1})));
}
