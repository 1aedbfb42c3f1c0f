//! The flags that make a training set: `--to`, `--split` and `--rejects`.

use std::path::{Path, PathBuf};

use anyhow::bail;

use crate::batch::{BatchError, Destination, Inputs, Rejects, Shard};
use crate::engine::RowStyle;
use crate::{CompactionConfig, Purpose, Target, fs};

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
    pub fn style(&self) -> RowStyle {
        RowStyle { splits: self.split, quotes_tools: self.tools_as_string }
    }

    pub fn validate(&self, config: &CompactionConfig) -> anyhow::Result<()> {
        if self.split && config.purpose != Some(Purpose::Training) {
            bail!("--split makes rows that are only for training; add --for training");
        }
        if self.split && matches!(config.target, Some(Target::Percent(_))) {
            bail!("--split needs the size of a row; give --target in tokens, such as 16k");
        }
        if self.rejects.as_deref() == Some(Path::new("-")) {
            bail!("--rejects cannot go to stdout; give it a file");
        }
        Ok(())
    }

    /// Converted rows of any inputs go to one file, if `output` has an extension and is no folder.
    pub fn shared_file(&self, output: &Path) -> Option<Destination> {
        let is_folder =
            output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
        let is_file = !is_folder && (output.exists() || output.extension().is_some());
        (self.to.is_some() && is_file).then(|| Destination::File(output.to_owned()))
    }

    /// Converted rows are JSON lines, and loaders go by a file's name.
    pub fn name_outputs(&self, inputs: &mut Inputs) {
        for input in inputs.files.iter_mut().filter(|_| self.to.is_some()) {
            let mut name = fs::plain_name(&input.relative).with_extension("jsonl").into_os_string();
            if let Some(ending) = fs::compression_ending(&input.relative) {
                name.push(format!(".{ending}"));
            }
            input.relative = name.into();
        }
    }

    /// The file for the rejects. Each shard has one of its own.
    pub fn rejects_path(&self, shard: Option<Shard>) -> Option<PathBuf> {
        let path = self.rejects.as_deref()?;
        Some(shard.filter(|_| !fs::is_stream(path)).map_or(path.to_owned(), |it| it.file(path)))
    }

    /// As [`Destination::check`], with the rejects, and with inputs that may share an output.
    pub fn check(
        &self,
        destination: &Destination,
        inputs: &Inputs,
        journals: &[&Path],
        shard: Option<Shard>,
    ) -> anyhow::Result<()> {
        let rejects = self.rejects_path(shard);
        let mut others = journals.to_vec();
        others.extend(rejects.as_deref());
        match (self.to, destination) {
            (Some(_), Destination::File(path)) if shard.is_some() && !fs::is_stream(path) => bail!(
                "each shard would replace {}; give -o DIR, or send each shard's stdout to a file",
                path.display()
            ),
            (Some(_), Destination::File(path)) => others.push(path),
            (Some(_), Destination::Stdout) => Destination::check_stream(Path::new("-"), inputs)?,
            _ => return Ok(destination.check(inputs, &others)?),
        }
        Ok(Destination::Nowhere.check(inputs, &others)?)
    }

    pub fn start_rejects(
        &self,
        inputs: &Inputs,
        shard: Option<Shard>,
        is_dry_run: bool,
    ) -> Result<Rejects, BatchError> {
        let create = |path: PathBuf| Rejects::create(&path, &inputs.files, is_dry_run);
        self.rejects_path(shard).map_or_else(|| Ok(Rejects::default()), create)
    }
}
