//! The flags that make a training set: `--to`, and what goes with it.

use std::path::PathBuf;

use super::overlay;
use crate::{Arguments, CompactionConfig, RowOptions};

#[derive(Clone, Copy, clap::ValueEnum)]
pub(in crate::cli) enum RowFormat {
    /// A chat row a line, with its tools and reasoning
    Openai,
}

#[derive(clap::Args)]
pub(in crate::cli) struct TrainingFlags {
    /// Write every transcript in this format. Several inputs may then share one -o FILE
    #[arg(long, value_name = "FORMAT", help_heading = "Training sets")]
    #[arg(conflicts_with_all = ["in_place", "fork", "resume", "archive"])]
    pub to: Option<RowFormat>,

    /// Cut a long transcript into rows within the target, with every response in one of them
    #[arg(long, requires = "to", help_heading = "Training sets")]
    #[arg(conflicts_with_all = ["in_place", "fork", "resume", "archive"])]
    pub split: bool,

    /// Give every row its tools as a string of JSON, which loaders that infer types can read
    #[arg(long, requires = "to", help_heading = "Training sets")]
    tools_as_string: bool,

    /// Write the arguments of calls as a string of JSON or as an object [default: as the chat template wants, else string]
    #[arg(long, value_name = "object|string", value_parser = parse_arguments, requires = "to", help_heading = "Training sets")]
    arguments: Option<Arguments>,

    /// Carry this field of each row, such as reward or info.reward, into its converted rows, or all of them; may be repeated
    #[arg(long, value_name = "NAME|all", requires = "to", help_heading = "Training sets")]
    keep_field: Option<Vec<String>>,

    /// Write each response once, where forked or resumed sessions share a history
    #[arg(long, requires = "to", help_heading = "Training sets")]
    pub dedupe: bool,

    /// Move the originals of over_budget, failed and invalid rows here; they set no exit code
    #[arg(long, value_name = "FILE", help_heading = "Training sets")]
    #[arg(conflicts_with_all = ["in_place", "fork", "resume"])]
    pub rejects: Option<PathBuf>,
}

fn parse_arguments(name: &str) -> Result<Arguments, &'static str> {
    match name {
        "object" => Ok(Arguments::Object),
        "string" => Ok(Arguments::String),
        _ => Err("use object or string"),
    }
}

impl TrainingFlags {
    pub fn overlay(&self, config: &mut CompactionConfig) {
        overlay(&mut config.arguments, &self.arguments);
        overlay(&mut config.keep_fields, &self.keep_field);
    }

    pub fn rows(&self) -> Option<RowOptions> {
        self.to.map(|_| RowOptions { split: self.split, tools_as_string: self.tools_as_string })
    }
}
