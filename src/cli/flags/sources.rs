//! The flags that say what to read, shared by every command that reads transcripts.

use std::io::IsTerminal;
use std::path::PathBuf;

use super::limit::Limit;
use super::session::SessionFlag;
use crate::batch::{Inputs, Options};
use crate::cli::term::print;
use crate::{CompactionConfig, Engine, Format};

#[derive(clap::Args)]
pub(in crate::cli) struct Sources {
    /// Files, folders, or - for standard input, which is also the default in a pipe
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    session: SessionFlag,

    /// Skip what matches GLOB when walking a folder, by its path or its name; may be repeated
    #[arg(long, value_name = "GLOB", help_heading = "Input")]
    pub exclude: Vec<String>,

    #[arg(long, value_name = "NAME", help = format_help(), help_heading = "Input")]
    format: Option<Format>,

    /// Where each row has its messages, as keys between dots: run.log
    #[arg(long, value_name = "PATH", help_heading = "Input")]
    messages_path: Option<String>,

    /// Threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", help_heading = "Input", value_parser = clap::value_parser!(u16).range(..=1024))]
    jobs: Option<u16>,

    #[command(flatten)]
    limit: Limit,
}

impl Sources {
    pub fn paths(&self) -> anyhow::Result<Vec<PathBuf>> {
        if self.session.is_given() {
            return Ok(Vec::from_iter(self.session.or(self.inputs.first())?));
        }
        match self.inputs.as_slice() {
            [] if std::io::stdin().is_terminal() => {
                anyhow::bail!("no input; name a file or a folder, or pipe transcripts in")
            }
            [] => Ok(vec![PathBuf::from("-")]),
            paths => Ok(paths.to_vec()),
        }
    }

    /// The files to read.
    pub fn find(&self, config: &CompactionConfig) -> anyhow::Result<Inputs> {
        self.find_in(&self.paths()?, config)
    }

    pub fn find_in(&self, paths: &[PathBuf], config: &CompactionConfig) -> anyhow::Result<Inputs> {
        let warn = |problem| print::note(&print::skipped(&problem));
        Ok(Inputs::find(paths, &config.excludes_with(&self.exclude), &[], warn)?)
    }

    pub fn options(&self) -> Options {
        Options {
            threads: self.jobs.map_or(0, usize::from),
            has_format: self.format.is_some(),
            format: self.format,
            writes_back: false,
            shows_log_records: false,
            is_raw: false,
            has_path: self.messages_path.is_some(),
            max_bytes: self.limit.max_bytes(),
        }
    }

    pub fn engine(&self, config: CompactionConfig) -> anyhow::Result<Engine> {
        Ok(self.reading_with(Engine::new(config)?))
    }

    fn reading_with(&self, mut engine: Engine) -> Engine {
        if let Some(path) = &self.messages_path {
            engine = engine.with_messages_path(path);
        }
        if let Some(format) = self.format {
            engine = engine.with_format(format);
        }
        engine.with_max_bytes(self.limit.max_bytes())
    }

    /// Engines that share the first config's model, and so one budget and one limit on requests.
    pub fn engines(&self, configs: Vec<CompactionConfig>) -> anyhow::Result<Vec<Engine>> {
        let model = configs.first().map(crate::engine::open_model).transpose()?.flatten();
        let engine = |config: CompactionConfig| {
            let chain = crate::stage::chain_with(&config, model.as_ref())?;
            Ok(self.reading_with(Engine::with_chain(config, chain)?))
        };
        configs.into_iter().map(engine).collect()
    }
}

fn format_help() -> String {
    let names = Vec::from_iter(Format::all().map(Format::name)).join(", ");
    format!("Read as this format, in place of detecting it: {names}")
}
