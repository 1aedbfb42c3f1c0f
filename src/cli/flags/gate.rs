//! The flags that say what fails `check`.

use crate::{CompactionConfig, Finding};

#[derive(clap::Args)]
#[command(next_help_heading = "Rules of check")]
pub(in crate::cli) struct GateFlags {
    /// Waive a rule, or waive it for some files, as in secret:tests/**; may be repeated
    #[arg(long, value_name = "RULE[:GLOB]", long_help = allow_help())]
    allow: Vec<String>,

    /// Also fail on a secret, as --redact finds them, in any JSON or Parquet file
    #[arg(long)]
    secrets: bool,
}

impl GateFlags {
    /// Waivers add to those of the config file.
    pub fn overlay(&self, config: &mut CompactionConfig) {
        if !self.allow.is_empty() {
            config.allow.get_or_insert_default().extend_from_slice(&self.allow);
        }
        if self.secrets {
            config.secrets = Some(true);
        }
    }
}

fn allow_help() -> String {
    let rules = Vec::from_iter(Finding::rules()).join(", ");
    format!(
        "Waive a rule, or waive it for some files, as in secret:tests/**; may be repeated\n\n\
         The rules: {rules}"
    )
}
