//! The flags that name a model and limit what it costs.

use std::path::PathBuf;

use super::{overlay, size};
use crate::config::{DEFAULTS, parse_size, spelled};
use crate::{CompactionConfig, Provider};

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub(in crate::cli) struct ModelFlags {
    /// Send folded turns to this model, to be summarised [default: none; nothing leaves the machine]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,

    #[arg(help = format!("The wire format: openai (also vLLM, Ollama, llama.cpp, gateways) or anthropic [default: {}]", spelled(&DEFAULTS.provider)))]
    #[arg(long, value_name = "NAME")]
    provider: Option<Provider>,

    /// The endpoint [default: $OPENAI_BASE_URL or $ANTHROPIC_BASE_URL, else the provider's own]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,

    /// The variable that holds the key [default: OPENAI_API_KEY or ANTHROPIC_API_KEY]
    #[arg(long, value_name = "NAME")]
    api_key_env: Option<String>,

    /// A shell command to use as the model: it gets the prompt on stdin and answers on stdout
    #[arg(long, value_name = "CMD", conflicts_with_all = ["provider", "base_url", "api_key_env"])]
    llm_command: Option<String>,

    #[arg(help = format!("The window of the model that summarises; more than fits is read in chunks [default: {}]", size(DEFAULTS.model_window)))]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    model_window: Option<usize>,

    /// The cap on one reply, reasoning included [default: twice the text asked for, plus 4096]
    #[arg(long, value_name = "N", value_parser = parse_size)]
    llm_max_output: Option<usize>,

    #[arg(help = format!("The most requests in flight, whatever the number of cores [default: {}]", DEFAULTS.llm_concurrency))]
    #[arg(long, value_name = "N")]
    llm_concurrency: Option<usize>,

    #[arg(help = format!("How long one request may take, as in 90, 90s or 2m [default: {}]", time(DEFAULTS.llm_timeout_seconds)))]
    #[arg(long, value_name = "TIME", value_parser = parse_seconds)]
    llm_timeout: Option<f64>,

    #[arg(help = format!("How often to try again after a rate limit, a time-out or a server's fault [default: {}]", DEFAULTS.llm_retries))]
    #[arg(long, value_name = "N")]
    llm_retries: Option<usize>,

    #[arg(help = format!("How long to wait for an outage to end before rows fall to the offline stages [default: {}]", time(DEFAULTS.llm_outage_wait_seconds)))]
    #[arg(long, value_name = "TIME", value_parser = parse_seconds)]
    llm_outage_wait: Option<f64>,

    /// Tokens to spend, in and out, after which rows fall to the offline stages [default: no limit]
    #[arg(long, value_name = "TOKENS", value_parser = parse_size)]
    llm_budget: Option<usize>,

    /// Where to keep replies, so that no request is paid twice [default: tcompact/replies in your cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,

    /// Neither read nor write cached replies
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
}

impl ModelFlags {
    pub fn overlay(&self, config: &mut CompactionConfig) {
        if self.provider.is_some() || self.base_url.is_some() {
            config.llm_command = None;
        }
        if self.no_cache || self.cache.is_some() {
            config.cache = Some(!self.no_cache);
        }
        overlay(&mut config.model, &self.model);
        overlay(&mut config.provider, &self.provider);
        overlay(&mut config.base_url, &self.base_url);
        overlay(&mut config.api_key_env, &self.api_key_env);
        overlay(&mut config.llm_command, &self.llm_command);
        overlay(&mut config.model_window, &self.model_window);
        overlay(&mut config.llm_max_output_tokens, &self.llm_max_output);
        overlay(&mut config.llm_concurrency, &self.llm_concurrency);
        overlay(&mut config.llm_timeout_seconds, &self.llm_timeout);
        overlay(&mut config.llm_retries, &self.llm_retries);
        overlay(&mut config.llm_outage_wait_seconds, &self.llm_outage_wait);
        overlay(&mut config.llm_budget, &self.llm_budget);
        overlay(&mut config.cache_dir, &self.cache);
    }
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let with_unit = || text.parse().ok().map(|time: jiff::SignedDuration| time.as_secs_f64());
    text.parse().ok().or_else(with_unit).ok_or("write it as 90, 90s or 2m")
}

/// `seconds` as a flag takes them: `5m`.
fn time(seconds: f64) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs_f64(seconds))
}
