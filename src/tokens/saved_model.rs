//! A model's folder, read as `transformers` 5 reads it. For most classes of tokenizer it takes only
//! the vocabulary from `tokenizer.json`, and splits text in the class's own way.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::fs::read_setting;

const QWEN_2: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN_3_5: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// A model whose `model_type` starts with one of these has its file used as it is, whatever its class.
const AS_SAVED: &str = "arctic aria chatlm ernie4_5 flex_olmo fuyu glm gpt_bigcode granite h2ovl hyperclovax internlm \
    iquestcoder jamba kimi llava mimo minicpm minimax_m2 ministral mistral mixtral molmo olmo2 olmo3 olmo_hybrid \
    persimmon phi3 phimoe pixtral smolvlm stablelm step3 voxtral";

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// The `tokenizer.json` of `folder` as it is once loaded, if that differs from its `saved` bytes.
pub(super) fn rebuilt(folder: &Path, saved: &[u8]) -> Option<Vec<u8>> {
    let settings =
        |name: &str| serde_json::from_str::<Value>(&read_setting(&folder.join(name)).ok()?).ok();
    let (config, model) =
        (settings("tokenizer_config.json")?, settings("config.json").unwrap_or_default());
    let mut file: Members<'_> = serde_json::from_slice(saved).ok()?;
    let mut changes = vec![("added_tokens", added_tokens(&file, &config)?)];
    let is_byte_level =
        file.get("pre_tokenizer").is_some_and(|step| step.get().contains("ByteLevel"));
    let steps = class_of(&config, &model).and_then(|class| steps_of(class, &config, is_byte_level));
    let mut vocabulary: Members<'_> = serde_json::from_str(file.get("model")?.get()).ok()?;
    if let Some([normalizer, pre_tokenizer]) = steps {
        changes.extend([("normalizer", normalizer), ("pre_tokenizer", pre_tokenizer)]);
        vocabulary.remove("ignore_merges");
    }
    let mut replacements = vec![("model", to_raw_value(&vocabulary).ok()?)];
    for (key, value) in changes {
        replacements.push((key, to_raw_value(&value).ok()?));
    }
    file.extend(replacements.iter().map(|(key, value)| ((*key).to_owned(), &**value)));
    serde_json::to_vec(&file).ok()
}

/// The class that is loaded. None stands for one that takes the file as it is.
fn class_of<'c>(config: &'c Value, model: &'c Value) -> Option<&'c str> {
    match model["model_type"].as_str().unwrap_or_default() {
        "qwen2" => Some("Qwen2Tokenizer"),
        kind if kind.starts_with("qwen3_5") || kind.starts_with("qwen4") => {
            Some("Qwen3_5Tokenizer")
        }
        "nemotron" => None,
        kind if AS_SAVED.split_whitespace().any(|start| kind.starts_with(start)) => None,
        _ if config.get("auto_map").is_some() => None,
        _ => {
            let class = config["tokenizer_class"].as_str().or(model["tokenizer_class"].as_str())?;
            Some(class.trim_end_matches("Fast"))
        }
    }
}

/// The normalizer and the pre-tokenizer that `class` has of its own.
fn steps_of(class: &str, config: &Value, is_byte_level: bool) -> Option<[Value; 2]> {
    let adds_space = config["add_prefix_space"].as_bool();
    let bytes = |splits: bool| json!({"type": "ByteLevel", "add_prefix_space": adds_space == Some(true), "trim_offsets": true, "use_regex": splits});
    let sequence =
        |first: Value, second: Value| json!({"type": "Sequence", "pretokenizers": [first, second]});
    let split = |pattern: Value, behavior: &str| json!({"type": "Split", "pattern": pattern, "behavior": behavior, "invert": false});
    let nfc = json!({"type": "NFC"});
    Some(match class {
        "GPT2Tokenizer" | "CodeGenTokenizer" | "RobertaTokenizer" => [Value::Null, bytes(true)],
        "GPTNeoXTokenizer" => [nfc, bytes(true)],
        "CohereTokenizer" => {
            [nfc, sequence(json!({"type": "Digits", "individual_digits": true}), bytes(true))]
        }
        "Qwen2Tokenizer" => {
            [nfc, sequence(split(json!({"Regex": QWEN_2}), "Isolated"), bytes(false))]
        }
        "Qwen3_5Tokenizer" => {
            [nfc, sequence(split(json!({"Regex": QWEN_3_5}), "Isolated"), bytes(false))]
        }
        "GemmaTokenizer" => [
            json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"}),
            split(json!({"String": " "}), "MergedWithPrevious"),
        ],
        "LlamaTokenizer" if !is_byte_level => {
            let scheme = match (adds_space, config["legacy"].as_bool()) {
                (Some(false), _) => "never",
                (_, Some(true)) => "always",
                _ => "first",
            };
            [
                Value::Null,
                json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": false}),
            ]
        }
        _ => return None,
    })
}

/// The added tokens of the `file`, and those that only its `config` lists.
fn added_tokens(file: &Members<'_>, config: &Value) -> Option<Value> {
    let mut tokens: Vec<Value> =
        serde_json::from_str(file.get("added_tokens").map_or("[]", |list| list.get())).ok()?;
    let known: HashSet<String> = tokens.iter().map(|token| token["content"].to_string()).collect();
    for (id, listed) in config["added_tokens_decoder"].as_object().into_iter().flatten() {
        if !known.contains(&listed["content"].to_string()) {
            let flag = |key: &str| listed[key] == true;
            tokens.push(json!({
                "id": id.parse::<u32>().ok()?, "content": listed["content"], "single_word": flag("single_word"),
                "lstrip": flag("lstrip"), "rstrip": flag("rstrip"), "normalized": flag("normalized"), "special": flag("special"),
            }));
        }
    }
    Some(tokens.into())
}
