//! The settings of a compaction, with `--chain` and `--target` taking several values each.

use clap::{ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::settings::Settings;
use crate::config::spelled;
use crate::{CompactionConfig, Target};

const USUAL_TARGETS: [Target; 3] =
    [Target::Percent(50.0), Target::Percent(25.0), Target::Percent(10.0)];

pub(in crate::cli) struct Sweep {
    settings: Settings,
    chains: Vec<Vec<String>>,
    targets: Vec<Target>,
}

impl Sweep {
    /// A config for each chain at each target.
    pub fn configs(&self) -> anyhow::Result<Vec<CompactionConfig>> {
        let base = self.settings.config()?;
        let mut chains: Vec<_> = self.chains.iter().cloned().map(Some).collect();
        if chains.is_empty() {
            chains.push(base.chain.clone());
        }
        let targets = match (self.targets.as_slice(), &base.target) {
            ([], Some(configured)) => std::slice::from_ref(configured),
            ([], None) => &USUAL_TARGETS,
            (targets, _) => targets,
        };
        let config = |chain: &Option<Vec<String>>, target| CompactionConfig {
            chain: chain.clone(),
            target: Some(target),
            ..base.clone()
        };
        Ok(chains
            .iter()
            .flat_map(|chain| targets.iter().map(|&target| config(chain, target)))
            .collect())
    }
}

impl Args for Sweep {
    fn augment_args(command: Command) -> Command {
        Settings::augment_args(command)
            .mut_arg("target", |target| {
                let usual = spelled(&USUAL_TARGETS);
                let help = format!("A size to compact each past to; may be repeated [default: {usual}]");
                target.action(ArgAction::Append).value_delimiter(',').help(help)
            })
            .mut_arg("chain", |chain| chain.help("A chain to measure; may be repeated [default: the chain that compact would use]"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Sweep {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let chains = matches.get_occurrences::<String>("chain").into_iter().flatten();
        Ok(Self {
            settings: Settings::from_arg_matches(matches)?,
            chains: chains.map(|names| names.cloned().collect()).collect(),
            targets: matches.get_many("target").into_iter().flatten().copied().collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
