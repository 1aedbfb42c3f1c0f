//! The settings of a compaction, with `--chain` and `--target` taking several values each.

use clap::{ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::settings::Settings;
use super::size;
use crate::config::spelled;
use crate::{CompactionConfig, Target};

const USUAL_TARGETS: [Target; 3] =
    [Target::Percent(50.0), Target::Percent(25.0), Target::Percent(10.0)];
const USUAL_CEILINGS: [Target; 5] = [
    Target::Tokens(16_000),
    Target::Tokens(32_000),
    Target::Tokens(64_000),
    Target::Tokens(128_000),
    Target::Tokens(256_000),
];

pub(in crate::cli) struct Sweep {
    settings: Settings,
    chains: Vec<Vec<String>>,
    targets: Vec<Target>,
}

impl Sweep {
    /// A config for each chain at each target.
    pub fn configs(&self) -> anyhow::Result<Vec<CompactionConfig>> {
        let base = self.settings.config()?;
        anyhow::ensure!(
            !base.is_live(),
            "eval measures one compaction, not live (--live); use tcompact simulate"
        );
        Ok(self.varied(&base, &USUAL_TARGETS))
    }

    /// The same with `live`, where a window alone is a policy too. There is at least one.
    pub fn live_configs(&self) -> anyhow::Result<Vec<CompactionConfig>> {
        let base = CompactionConfig { live: Some(true), ..self.settings.config()? };
        let usual = if base.max_context_tokens.is_some() { &[][..] } else { &USUAL_CEILINGS };
        Ok(self.varied(&base, usual))
    }

    /// Whether the user has said which sizes to try.
    pub fn names_targets(&self) -> anyhow::Result<bool> {
        Ok(!self.targets.is_empty() || self.settings.config()?.target.is_some())
    }

    pub fn ceilings_help() -> String {
        let usual = USUAL_CEILINGS.map(|ceiling| size(ceiling.of(0))).join(",");
        format!("The ceilings to try; may be repeated [default: those of {usual} that matter]")
    }

    fn varied(&self, base: &CompactionConfig, usual: &[Target]) -> Vec<CompactionConfig> {
        let mut chains: Vec<_> = self.chains.iter().cloned().map(Some).collect();
        if chains.is_empty() {
            chains.push(base.chain.clone());
        }
        let targets = match (self.targets.as_slice(), base.target) {
            ([], None) if !usual.is_empty() => usual.iter().copied().map(Some).collect(),
            ([], configured) => vec![configured],
            (targets, _) => targets.iter().copied().map(Some).collect(),
        };
        let mut configs = Vec::new();
        for chain in chains {
            for &target in &targets {
                configs.push(CompactionConfig { chain: chain.clone(), target, ..base.clone() });
            }
        }
        configs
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
