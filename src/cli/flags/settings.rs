//! Flags and the config file, made into one [`CompactionConfig`].

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Context as _;
use etcetera::BaseStrategy;

use super::model::ModelFlags;
use super::{overlay, size};
use crate::config::{DEFAULTS, parse_share, parse_size, spelled};
use crate::text::time::{parse_seconds, parse_time};
use crate::{CompactionConfig, Purpose, Scope, Target, Trigger};

const COUNTING: &str = "Counting";
const WHEN: &str = "When to compact";
const KEEP: &str = "What to keep";

/// Which config file to read.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Config")]
pub(in crate::cli) struct ConfigFile {
    /// A TOML or JSON config [default: $TCOMPACT_CONFIG, else tcompact/config.toml in your config folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Read no config file
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

/// The settings of every command that measures transcripts.
#[derive(clap::Args)]
pub(in crate::cli) struct Counting {
    #[arg(help = format!("What the transcripts are for: replay (a provider) or training [default: {}]", spelled(&DEFAULTS.purpose)))]
    #[arg(long = "for", value_name = "PURPOSE", value_parser = parse_purpose, help_heading = COUNTING)]
    purpose: Option<Purpose>,

    #[arg(help = format!("An encoding, an OpenAI or Claude model, a tokenizer.json, or a saved model's folder with its chat template [default: {}, the transcript's own model]", DEFAULTS.tokenizer))]
    #[arg(long, value_name = "NAME|PATH", help_heading = COUNTING)]
    tokenizer: Option<String>,

    #[arg(help = format!("Tokens that the chat template adds to each message [default: {}]", DEFAULTS.message_overhead))]
    #[arg(long, value_name = "N", help_heading = COUNTING)]
    message_overhead: Option<usize>,

    /// Count each transcript as this template renders it: a .jinja or a tokenizer_config.json
    #[arg(long, value_name = "FILE", help_heading = COUNTING)]
    chat_template: Option<PathBuf>,

    /// Tool schemas, as JSON, for the transcripts that have none
    #[arg(long, value_name = "FILE", help_heading = COUNTING)]
    tools: Option<PathBuf>,

    #[command(flatten)]
    file: ConfigFile,
}

/// The settings that say when to compact.
#[derive(clap::Args)]
#[command(next_help_heading = WHEN)]
pub(in crate::cli) struct When {
    /// The size to land at or under: 16000, 16k, or 25% of each transcript
    ///
    /// Without it, the whole middle is folded, whatever its size. If --window, --idle-after or
    /// another flag says when to compact, the size to land at is at most half the window.
    #[arg(short, long, value_name = "N|P%")]
    target: Option<Target>,

    /// The same for a coding agent's session, by the agent's own figure: 60k, or 40% of what it shows now
    #[arg(long, value_name = "N|P%", conflicts_with = "target")]
    meter: Option<Target>,

    /// Give a running agent's next request: the target is a ceiling, and the cache holds between cuts
    #[arg(long)]
    live: bool,

    /// Fold the whole middle, whatever the size. Implied when nothing else says when
    #[arg(long)]
    force: bool,

    #[arg(help = format!("The model's context window [default: the session's own, or {}]", size(DEFAULTS.max_context_tokens)))]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    window: Option<usize>,

    #[arg(help = format!("Room assumed for the system prompt and tools, in judging how full the window is [default: {}]", size(DEFAULTS.system_prompt_tokens)))]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    reserve: Option<usize>,

    #[arg(help = format!("The share of the window at which to have compacted [default: {:.2}]", DEFAULTS.compact_at_pct))]
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    compact_at: Option<f64>,

    #[arg(help = format!("How far below that share to start [default: {}]", DEFAULTS.compact_budget_threshold_pct))]
    #[arg(long, value_name = "SHARE", value_parser = parse_share)]
    headroom: Option<f64>,

    /// Compact what is over the target and has had no response for this long, as in 30m [default: off]
    #[arg(long, value_name = "DURATION", value_parser = parse_seconds)]
    idle_after: Option<u64>,

    /// Judge idleness as of this time, as in 2026-01-31T09:00:00Z [default: the clock]
    #[arg(long, value_name = "TIME", value_parser = parse_now)]
    now: Option<SystemTime>,

    /// The triggers that may fire: forced, overflow, target, threshold, idle, pressure [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    when: Option<Vec<Trigger>>,
}

/// The settings that say what a compaction keeps.
#[derive(clap::Args)]
#[command(next_help_heading = KEEP)]
pub(in crate::cli) struct Keep {
    #[arg(help = format!("Turns kept verbatim from the start [default: {}]", DEFAULTS.keep_first_turns))]
    #[arg(long, value_name = "N")]
    keep_first: Option<usize>,

    #[arg(help = format!("Turns kept from the end [default: {}]", DEFAULTS.keep_recent_turns))]
    #[arg(long, value_name = "N")]
    keep_recent: Option<usize>,

    #[arg(help = format!("The floor: newest messages, widened to whole turns, that survive every stage [default: {}]", DEFAULTS.terminal_min_recent))]
    #[arg(long, value_name = "N")]
    min_recent: Option<usize>,

    #[arg(help = format!("Most lines in a tool output after the first turns; 0 is no limit [default: {}, as needed]", DEFAULTS.tool_output_max_lines))]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    tool_lines: Option<usize>,

    #[arg(help = format!("Most tokens in such an output; 0 is no limit [default: {}, as needed]", DEFAULTS.tool_output_max_tokens))]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    tool_tokens: Option<usize>,

    #[arg(help = format!("The budget for a whole block, quoted prompts aside [default: {}; under a target, extract takes what keeps most]", DEFAULTS.max_summary_tokens))]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    summary_tokens: Option<usize>,

    /// Opens the block, and steers what is kept
    #[arg(long, value_name = "TEXT")]
    focus: Option<String>,

    #[arg(help = format!("all; or keep the latest loop, fold N before it (or token-budget) and drop the rest [default: {}]", spelled(&DEFAULTS.compaction_scope)))]
    #[arg(long, value_name = "SCOPE")]
    scope: Option<Scope>,

    /// Keep verbatim each turn with a message that matches; may be repeated
    #[arg(long, value_name = "REGEX")]
    pin: Option<Vec<String>>,

    /// Keep verbatim each turn that calls this tool; may be repeated
    #[arg(long, value_name = "NAME")]
    pin_tool: Option<Vec<String>>,
}

/// All the settings of a compaction.
#[derive(clap::Args)]
pub(in crate::cli) struct Settings {
    #[command(flatten)]
    when: When,

    #[arg(help = format!("The stages to try, best first: qa, structured, extract, outline, mask, truncate [default: {}, after qa,structured with a model]", spelled(&DEFAULTS.chain)))]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = KEEP)]
    chain: Option<Vec<String>>,

    #[command(flatten)]
    keep: Keep,

    /// Replace keys, tokens and passwords in all that is written, or sent to a model
    #[arg(long, help_heading = "Secrets")]
    redact: bool,

    /// Also replace what matches, or its first group; may be repeated. Implies --redact
    #[arg(long, value_name = "REGEX", help_heading = "Secrets")]
    redact_pattern: Option<Vec<String>>,

    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    counting: Counting,
}

impl ConfigFile {
    /// The file to read, and whether it must exist. None is ever taken from the working folder,
    /// since a checkout could then choose settings for whoever runs in it.
    pub fn path(&self) -> Option<(PathBuf, bool)> {
        if self.no_config {
            return None;
        }
        let variable = std::env::var_os("TCOMPACT_CONFIG").filter(|path| !path.is_empty());
        if let Some(named) = self.config.clone().or(variable.map(PathBuf::from)) {
            return Some((named, true));
        }
        let folder = etcetera::choose_base_strategy().ok()?.config_dir();
        Some((folder.join("tcompact/config.toml"), false))
    }

    pub fn load(&self) -> anyhow::Result<CompactionConfig> {
        let Some((path, _)) = self.path().filter(|(path, is_named)| *is_named || path.exists())
        else {
            return Ok(CompactionConfig::default());
        };
        let text = crate::fs::read_text(&path).with_context(|| {
            format!(
                "{}: cannot read the config; check the path, or use --no-config",
                path.display()
            )
        })?;
        CompactionConfig::parse(&text).with_context(|| path.display().to_string())
    }
}

impl Counting {
    /// The config file, overlaid with these flags.
    pub fn config(&self) -> anyhow::Result<CompactionConfig> {
        let mut config = self.file.load()?;
        overlay(&mut config.purpose, &self.purpose);
        overlay(&mut config.tokenizer, &self.tokenizer);
        overlay(&mut config.chat_template, &self.chat_template);
        overlay(&mut config.tools, &self.tools);
        overlay(&mut config.message_overhead, &self.message_overhead);
        Ok(config)
    }
}

impl When {
    pub fn overlay(&self, config: &mut CompactionConfig) {
        config.force = self.force;
        if self.live {
            config.live = Some(true);
        }
        if self.target.or(self.meter).is_some() {
            config.target = self.target;
            config.meter = self.meter;
        }
        overlay(&mut config.max_context_tokens, &self.window);
        overlay(&mut config.system_prompt_tokens, &self.reserve);
        overlay(&mut config.compact_at_pct, &self.compact_at);
        overlay(&mut config.compact_budget_threshold_pct, &self.headroom);
        overlay(&mut config.idle_compact_after_seconds, &self.idle_after);
        overlay(&mut config.now, &self.now);
        overlay(&mut config.when, &self.when);
    }
}

impl Keep {
    pub fn overlay(&self, config: &mut CompactionConfig) {
        overlay(&mut config.keep_first_turns, &self.keep_first);
        overlay(&mut config.keep_recent_turns, &self.keep_recent);
        overlay(&mut config.terminal_min_recent, &self.min_recent);
        overlay(&mut config.tool_output_max_lines, &self.tool_lines);
        overlay(&mut config.tool_output_max_tokens, &self.tool_tokens);
        overlay(&mut config.max_summary_tokens, &self.summary_tokens);
        overlay(&mut config.focus_message, &self.focus);
        overlay(&mut config.compaction_scope, &self.scope);
        overlay(&mut config.pin, &self.pin);
        overlay(&mut config.pin_tools, &self.pin_tool);
    }
}

impl Settings {
    /// The config file, overlaid with every flag.
    pub fn config(&self) -> anyhow::Result<CompactionConfig> {
        let mut config = self.counting.config()?;
        self.overlay(&mut config);
        if self.redact {
            config.redact = Some(true);
        }
        overlay(&mut config.redact_patterns, &self.redact_pattern);
        Ok(config)
    }

    /// Whether any flag says when or how to compact, as opposed to how to count.
    pub fn has_compaction_flags(&self) -> bool {
        let mut config = CompactionConfig::default();
        self.overlay(&mut config);
        config != CompactionConfig::default()
    }

    fn overlay(&self, config: &mut CompactionConfig) {
        self.when.overlay(config);
        self.keep.overlay(config);
        self.model.overlay(config);
        overlay(&mut config.chain, &self.chain);
    }
}

fn parse_now(time: &str) -> Result<SystemTime, &'static str> {
    parse_time(time)
        .and_then(|time| time.try_into().ok())
        .ok_or("write it as 2026-01-31T09:00:00Z, or as Unix seconds")
}

fn parse_purpose(name: &str) -> Result<Purpose, &'static str> {
    match name {
        "replay" => Ok(Purpose::Replay),
        "training" => Ok(Purpose::Training),
        _ => Err("use replay or training"),
    }
}
