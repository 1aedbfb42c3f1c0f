//! Each setting, once: its help, its key, its type and how that is written, its default or an
//! example, and whether it can change an output. The struct, the printed file, the schema and the
//! hash all come from this table.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::units::{seconds, share, size};
use super::{Arguments, Scope, Target, Trigger};
use crate::llm::Provider;
use crate::transcript::Purpose;

pub(super) struct Setting {
    pub key: &'static str,
    /// Its lines, each of which starts with a space.
    pub help: &'static [&'static str],
    /// As TOML.
    pub example: &'static str,
    pub effect: Effect,
}

#[derive(Eq, PartialEq)]
pub(super) enum Effect {
    Output,
    /// It changes how a run goes and not what comes of it, so it is in no hash.
    Plumbing,
}

macro_rules! settings {
    ($($(#[doc = $help:literal])+ $key:ident: $kind:ty $(as $reader:literal)? = $example:literal, $effect:ident;)+) => {
        pub(super) const SETTINGS: &[Setting] = &[$(Setting {
            key: stringify!($key),
            help: &[$($help),+],
            example: $example,
            effect: Effect::$effect,
        }),+];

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
        #[cfg_attr(all(test, feature = "cli"), derive(schemars::JsonSchema))]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct CompactionConfig {
            /// The version of the file format. Only 1 exists, and it may be left out.
            pub version: Option<u32>,
            $(
                $(#[doc = $help])+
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
    target: Target = "\"50k\"", Output;
    /// The same by the figure that a coding agent shows, of which a percentage is also taken.
    meter: Target = "\"60k\"", Output;
    /// The model's context window. Default: the one that a session records, or else 100,000.
    max_context_tokens: usize as "size" = "100000", Output;
    /// The room assumed for the system prompt and tools when judging how full the window is.
    /// Default: 4,000.
    system_prompt_tokens: usize as "size" = "4000", Output;
    /// The share of the window at which to have compacted. Default: 0.90.
    compact_at_pct: f64 as "share" = "0.90", Output;
    /// How far below that share the `threshold` trigger fires. Default: 0.05.
    compact_budget_threshold_pct: f64 as "share" = "0.05", Output;
    /// How old the last response or tool result must be for `idle` to fire. Default: 0, which is off.
    idle_compact_after_seconds: u64 as "seconds" = "0", Output;
    /// The share of the window from which the report has a nudge. Default: 0.60.
    nudge_at_pct: f64 as "share" = "0.60", Output;
    /// The share from which marked blocks are merged. Default: 0.75.
    merge_marked_at_pct: f64 as "share" = "0.75", Output;
    /// The share from which all blocks but the newest are merged. Default: 0.90.
    merge_all_at_pct: f64 as "share" = "0.90", Output;
    /// The share from which the oldest blocks shrink to their ids. Default: 1.0.
    shrink_at_pct: f64 as "share" = "1.0", Output;
    /// Whether `tcompact watch` fires any trigger. An explicit compaction ignores it. Default: true.
    enabled: bool = "true", Plumbing;
    /// The triggers that may fire. Default: all.
    when: Vec<Trigger> = "[\"forced\", \"overflow\", \"target\", \"threshold\", \"idle\", \"pressure\"]", Output;
    /// Turns kept verbatim from the start. Default: 2.
    keep_first_turns: usize = "2", Output;
    /// Turns kept from the end. Default: 10.
    keep_recent_turns: usize = "10", Output;
    /// The most lines in a tool output after the first turns; 0 is no limit. Default: 50.
    tool_output_max_lines: usize as "size" = "50", Output;
    /// The most tokens in such an output; 0 is no limit. Default: 4,000.
    tool_output_max_tokens: usize as "size" = "4000", Output;
    /// The budget for a whole block, quoted prompts aside. Default: 2,000, but under a target
    /// `extract` gives the block whatever share keeps most.
    max_summary_tokens: usize as "size" = "2000", Output;
    /// Opens the block, and steers what stages keep.
    focus_message: String = "\"\"", Output;
    /// Which loops the zones span. Default: all.
    compaction_scope: Scope = "\"all\"", Output;
    /// The newest messages, widened to whole turns, that survive every stage. Default: 4.
    terminal_min_recent: usize = "4", Output;
    /// The names of the stages, best first.
    chain: Vec<String> = "[\"extract\", \"truncate\"]", Output;
    /// Regular expressions. A turn with a message that matches one survives verbatim.
    pin: Vec<String> = "[]", Output;
    /// A turn that calls one of these tools survives verbatim.
    pin_tools: Vec<String> = "[]", Output;
    /// What the result is for. Default: replay.
    purpose: Purpose = "\"replay\"", Output;
    /// An encoding, the name of an OpenAI or a Claude model, a `tokenizer.json`, or a saved model's
    /// folder, which also gives the chat template. Default: `auto`, which counts for the model that
    /// a transcript names, and otherwise or for training with `o200k_base`.
    tokenizer: String = "\"auto\"", Output;
    /// The tokens that the chat template adds to each message. Default: 3.
    message_overhead: usize = "3", Output;
    /// A `.jinja` file or a `tokenizer_config.json`. A size is then that of the rendered text.
    chat_template: PathBuf = "\"chat_template.jinja\"", Output;
    /// A JSON file of tool schemas, for transcripts that have none.
    tools: PathBuf = "\"tools.json\"", Output;
    /// How converted rows hold the arguments of a call. Default: as the chat template wants them,
    /// and with none as a string of JSON.
    arguments: Arguments = "\"string\"", Output;
    /// The other fields that converted rows keep, or `all`.
    keep_fields: Vec<String> = "[]", Output;
    /// Whether secrets are replaced in all that is written or sent to a model. Default: false.
    redact: bool = "false", Output;
    /// Regular expressions for more secrets. Setting one turns `redact` on.
    redact_patterns: Vec<String> = "[]", Output;
    /// The model that summarises. Nothing leaves the machine unless this or a command is set.
    model: String = "\"gpt-5-mini\"", Output;
    /// The wire format of its endpoint. Default: OpenAI's.
    provider: Provider = "\"openai\"", Output;
    /// The endpoint. Default: `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, else the provider's own.
    base_url: String = "\"http://127.0.0.1:8080/v1\"", Output;
    /// The variable that holds the key. Default: `OPENAI_API_KEY` or `ANTHROPIC_API_KEY`.
    api_key_env: String = "\"OPENAI_API_KEY\"", Plumbing;
    /// A shell command in place of an endpoint. It gets the prompt on stdin and answers on stdout.
    llm_command: String = "\"./ask.sh\"", Output;
    /// The window of the model that summarises. Default: 100,000.
    model_window: usize as "size" = "100000", Output;
    /// The cap on one reply, reasoning included. Default: twice the text asked for, plus 4,096.
    llm_max_output_tokens: usize as "size" = "8000", Output;
    /// The most requests in flight. Default: 8.
    llm_concurrency: usize = "8", Plumbing;
    /// How long one request may take. Default: 300.
    llm_timeout_seconds: f64 = "300", Output;
    /// How often a transient failure is tried again. Default: 2.
    llm_retries: usize = "2", Output;
    /// How long to wait for an outage to end. Default: 30.
    llm_outage_wait_seconds: f64 = "30", Output;
    /// The tokens, in and out, that one engine may spend. Default: no limit.
    llm_budget: usize as "size" = "\"5m\"", Output;
    /// Whether replies are kept on disk. Default: true.
    cache: bool = "true", Plumbing;
    /// Where they are kept. Default: `tcompact/replies` in the user's cache folder.
    cache_dir: PathBuf = "\"replies\"", Plumbing;
}
