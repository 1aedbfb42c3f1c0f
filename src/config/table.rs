//! Each setting, once: its help, its key, its type and how that is read, whether it can change an
//! output, and its default or else an example. The struct, the printed file, the schema, the hash
//! and the defaults in the help of flags all come from this table.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::units::{seconds, share, size};
use super::{Arguments, Scope, Target, Trigger};
use crate::llm::Provider;
use crate::tokens::AUTO;
use crate::transcript::Purpose;

pub(crate) struct Setting {
    pub key: &'static str,
    /// Its lines, each of which starts with a space.
    pub help: &'static [&'static str],
    /// As TOML. It is empty for a setting that has a default.
    pub example: &'static str,
    pub effect: Effect,
    /// Its flag, unless that is its key with hyphens. It is `none` if there is no flag.
    pub other_flag: &'static str,
}

#[derive(Eq, PartialEq)]
pub(crate) enum Effect {
    Output,
    /// It changes how a run goes and not what comes of it, so it is in no hash.
    Plumbing,
}

macro_rules! settings {
    ($(
        $(#[doc = $help:literal])+
        $key:ident: $kind:ty $(as $reader:literal)?, $effect:ident
            $(, default = $default:expr)? $(, example = $example:literal)?
            $(, flag = $flag:literal)?;
    )+) => {
        pub(crate) const SETTINGS: &[Setting] = &[$(Setting {
            key: stringify!($key),
            help: &[$($help),+],
            example: concat!($($example)?),
            effect: Effect::$effect,
            other_flag: concat!($($flag)?),
        }),+];

        /// The settings that have one fixed default.
        #[derive(Serialize)]
        pub(crate) struct Defaults {
            $($(#[doc = stringify!($default)] pub $key: $kind,)?)+
        }

        pub(crate) static DEFAULTS: LazyLock<Defaults> =
            LazyLock::new(|| Defaults { $($($key: $default,)?)+ });

        /// Every setting of a compaction. `None` stands for the default.
        ///
        /// ```
        /// use tcompact::{CompactionConfig, Target};
        ///
        /// let mut config = CompactionConfig::default();
        /// config.target = Some(Target::Tokens(16_000));
        /// assert_eq!(config, CompactionConfig::parse("target = \"16k\"")?);
        /// # Ok::<(), tcompact::ConfigError>(())
        /// ```
        #[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct CompactionConfig {
            /// The version of the file format. Only 1 exists, and it may be left out.
            pub version: Option<u32>,
            $(
                $(#[doc = $help])+
                $(#[doc = concat!(" Default: `", stringify!($default), "`.")])?
                $(#[serde(deserialize_with = $reader)])?
                pub $key: Option<$kind>,
            )+
            /// The model is sent nothing and its replies are filler, so the output must not be written.
            #[serde(skip)]
            pub(crate) is_dry_run: bool,
            /// The window of the session in hand.
            #[serde(skip)]
            pub(crate) recorded_window: Option<usize>,
            /// Folds the whole middle whatever the size, as `--force` does. It is not a key of the file.
            #[serde(skip)]
            pub force: bool,
            /// Fixes the clock by which idleness is judged, as `--now` does. It is not a key of the file.
            #[serde(skip)]
            pub now: Option<SystemTime>,
        }
    };
}

settings! {
    /// The size to land at or under. With none, `compact` folds the whole middle; if a trigger such
    /// as `threshold` is set, it is half the window, and at most two thirds of what fires that.
    target: Target, Output, example = r#""50k""#;
    /// The same by the figure that a coding agent shows, of which a percentage is also taken.
    meter: Target, Output, example = r#""60k""#;
    /// Whether the input is a running agent's history, and the output its next request. The target is
    /// then a ceiling, and the start of the request changes only when that is crossed.
    live: bool, Output, default = false;
    /// The model's context window. A session's own comes before the default.
    max_context_tokens: usize as "size", Output, default = 100_000, flag = "--window";
    /// The room assumed for the system prompt and tools when judging how full the window is.
    system_prompt_tokens: usize as "size", Output, default = 4_000, flag = "--reserve";
    /// The share of the window at which to have compacted.
    compact_at_pct: f64 as "share", Output, default = 0.90, flag = "--compact-at";
    /// How far below that share the `threshold` trigger fires.
    compact_budget_threshold_pct: f64 as "share", Output, default = 0.05, flag = "--headroom";
    /// How old the last response or tool result must be for `idle` to fire; 0 is off.
    idle_compact_after_seconds: u64 as "seconds", Output, default = 0, flag = "--idle-after";
    /// The share of the window from which the report has a nudge.
    nudge_at_pct: f64 as "share", Output, default = 0.60, flag = "none";
    /// The share from which marked blocks are merged.
    merge_marked_at_pct: f64 as "share", Output, default = 0.75, flag = "none";
    /// The share from which all blocks but the newest are merged.
    merge_all_at_pct: f64 as "share", Output, default = 0.90, flag = "none";
    /// The share from which the oldest blocks shrink to their ids.
    shrink_at_pct: f64 as "share", Output, default = 1.0, flag = "none";
    /// Whether `tcompact watch` fires any trigger. An explicit compaction ignores it.
    enabled: bool, Plumbing, default = true, flag = "none";
    /// The triggers that may fire. Default: all.
    when: Vec<Trigger>, Output, example = r#"["forced", "overflow", "target", "threshold", "idle", "pressure"]"#;
    /// Turns kept verbatim from the start.
    keep_first_turns: usize, Output, default = 2, flag = "--keep-first";
    /// Turns kept from the end.
    keep_recent_turns: usize, Output, default = 10, flag = "--keep-recent";
    /// The most lines in a tool output after the first turns; 0 is no limit.
    tool_output_max_lines: usize as "size", Output, default = 50, flag = "--tool-lines";
    /// The most tokens in such an output; 0 is no limit.
    tool_output_max_tokens: usize as "size", Output, default = 4_000, flag = "--tool-tokens";
    /// The budget for a whole block, quoted prompts aside. If it is not set, `extract` under a
    /// target gives the block whatever share keeps most.
    max_summary_tokens: usize as "size", Output, default = 2_000, flag = "--summary-tokens";
    /// Opens the block, and steers what stages keep.
    focus_message: String, Output, example = r#""""#, flag = "--focus";
    /// Which loops the zones span.
    compaction_scope: Scope, Output, default = Scope::default(), flag = "--scope";
    /// The newest messages, widened to whole turns, that survive every stage.
    terminal_min_recent: usize, Output, default = 4, flag = "--min-recent";
    /// The names of the stages, best first. With a model, `qa` and `structured` come before those
    /// of the default.
    chain: Vec<String>, Output, default = vec!["extract".into(), "truncate".into()];
    /// Regular expressions. A turn with a message that matches one survives verbatim.
    pin: Vec<String>, Output, example = r#"["(?i)never"]"#;
    /// A turn that calls one of these tools survives verbatim.
    pin_tools: Vec<String>, Output, example = r#"["todo_write"]"#, flag = "--pin-tool";
    /// What the result is for.
    purpose: Purpose, Output, default = Purpose::default(), flag = "--for";
    /// An encoding, the name of an OpenAI or a Claude model, a `tokenizer.json`, or a saved model's
    /// folder, which also gives the chat template. `auto` counts for the model that a transcript
    /// names, and otherwise or for training with `o200k_base`.
    tokenizer: String, Output, default = AUTO.into();
    /// The tokens that the chat template adds to each message.
    message_overhead: usize, Output, default = 3;
    /// A `.jinja` file or a `tokenizer_config.json`. A size is then that of the rendered text.
    chat_template: PathBuf, Output, example = r#""chat_template.jinja""#;
    /// A JSON file of tool schemas, for transcripts that have none.
    tools: PathBuf, Output, example = r#""tools.json""#;
    /// How converted rows hold the arguments of a call. Default: as the chat template wants them,
    /// and with none as a string of JSON.
    arguments: Arguments, Output, example = r#""string""#;
    /// The other fields that converted rows keep, or `all`.
    keep_fields: Vec<String>, Output, example = "[]", flag = "--keep-field";
    /// Whether secrets are replaced in all that is written or sent to a model.
    redact: bool, Output, default = false;
    /// Regular expressions for more secrets. Setting one turns `redact` on.
    redact_patterns: Vec<String>, Output, example = "[]", flag = "--redact-pattern";
    /// The model that summarises. Nothing leaves the machine unless this or a command is set.
    model: String, Output, example = r#""gpt-5-mini""#;
    /// Whether the hooks that `install` sets up may ask that model or command.
    model_in_hooks: bool, Plumbing, default = false, flag = "none";
    /// The wire format of its endpoint.
    provider: Provider, Output, default = Provider::default();
    /// The endpoint. Default: `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, else the provider's own.
    base_url: String, Output, example = r#""http://127.0.0.1:8080/v1""#;
    /// The variable that holds the key. Default: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`.
    api_key_env: String, Plumbing, example = r#""OPENAI_API_KEY""#;
    /// A shell command in place of an endpoint. It gets the prompt on stdin and answers on stdout.
    llm_command: String, Output, example = r#""./ask.sh""#;
    /// The window of the model that summarises.
    model_window: usize as "size", Output, default = 100_000;
    /// The cap on one reply, reasoning included. Default: twice the text asked for, plus 4,096.
    llm_max_output_tokens: usize as "size", Output, example = "8000", flag = "--llm-max-output";
    /// The most requests in flight.
    llm_concurrency: usize, Plumbing, default = 8;
    /// How long one request may take.
    llm_timeout_seconds: f64, Output, default = 300.0, flag = "--llm-timeout";
    /// How often a transient failure is tried again.
    llm_retries: usize, Output, default = 2;
    /// How long to wait for an outage to end.
    llm_outage_wait_seconds: f64, Output, default = 30.0, flag = "--llm-outage-wait";
    /// The tokens, in and out, that one engine may spend. Default: no limit.
    llm_budget: usize as "size", Output, example = r#""5m""#;
    /// Whether replies are kept on disk.
    cache: bool, Plumbing, default = true, flag = "none";
    /// Where they are kept. Default: `tcompact/replies` in the user's cache folder.
    cache_dir: PathBuf, Plumbing, example = r#""replies""#, flag = "--cache";
    /// Globs for what to skip in a folder. `check` also skips a named file that one covers.
    /// `--exclude` adds to them.
    exclude: Vec<String>, Plumbing, example = r#"["drafts", "*.raw.jsonl"]"#;
    /// The rules that `check` waives, each as RULE, or as RULE:GLOB for some files. `--allow` adds
    /// to them.
    allow: Vec<String>, Plumbing, example = r#"["open-call", "secret:tests/**"]"#;
    /// Whether `check` fails on a secret.
    secrets: bool, Plumbing, default = false;
}

impl Setting {
    pub fn flag(&self) -> Option<String> {
        flag_of(self.key)
    }

    /// Its default, or else its example, as TOML.
    pub fn sample(&self) -> String {
        self.default().map_or(self.example.to_owned(), |default| default.to_string())
    }

    pub fn default(&self) -> Option<toml::Value> {
        toml::Table::try_from(&*DEFAULTS).ok()?.remove(self.key)
    }
}

/// The flag that sets `key`, if there is one.
pub(crate) fn flag_of(key: &str) -> Option<String> {
    let setting = SETTINGS.iter().find(|setting| setting.key == key);
    match setting.map_or("", |setting| setting.other_flag) {
        "none" => None,
        "" => Some(format!("--{}", key.replace('_', "-"))),
        flag => Some(flag.to_owned()),
    }
}
