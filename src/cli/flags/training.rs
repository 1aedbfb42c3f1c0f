//! The flags that make a training set: `--to`, `--split` and `--rejects`.

use std::path::PathBuf;

use crate::RowOptions;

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

    /// Move the originals of over_budget, failed and invalid rows here; they set no exit code
    #[arg(long, value_name = "FILE", help_heading = "Training sets")]
    #[arg(conflicts_with_all = ["in_place", "fork", "resume"])]
    pub rejects: Option<PathBuf>,
}

impl TrainingFlags {
    pub fn rows(&self) -> Option<RowOptions> {
        self.to.map(|_| RowOptions { split: self.split, tools_as_string: self.tools_as_string })
    }
}
