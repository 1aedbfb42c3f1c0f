//! The rules that `allow` waives, everywhere or for some files.

use crate::batch::Input;
use crate::batch::input::globs::Globs;
use crate::config::{CompactionConfig, ConfigError};
use crate::engine::Finding;

/// Each rule, with its files if it is not waived for all.
pub(crate) struct Waivers(Vec<(&'static str, Option<Globs>)>);

impl Waivers {
    /// Reads each `RULE` or `RULE:GLOB` of the config.
    pub fn of(config: &CompactionConfig) -> Result<Self, ConfigError> {
        let refusal = |problem: String| ConfigError::value("allow", "--allow", problem);
        let mut waivers = Vec::new();
        for entry in config.allow.iter().flatten() {
            let (names, glob) = match entry.split_once(':') {
                Some((names, glob)) => (names, Some(glob.trim())),
                None => (entry.as_str(), None),
            };
            for name in names.split(',').map(str::trim) {
                let Some(rule) = Finding::rules().find(|&rule| rule == name) else {
                    let rules = Vec::from_iter(Finding::rules()).join(", ");
                    return Err(refusal(format!("has no rule {name:?}; the rules are {rules}")));
                };
                let files = glob.map(|glob| Globs::new(&[glob])).transpose();
                waivers.push((rule, files.map_err(|error| refusal(format!("has an {error}")))?));
            }
        }
        Ok(Self(waivers))
    }

    pub(super) fn waive(&self, rule: &str, input: &Input) -> bool {
        let covers = |files: &Globs| {
            files.cover(&input.path, &input.relative) || files.cover_from_here(&input.path)
        };
        self.0.iter().any(|(waived, files)| *waived == rule && files.as_ref().is_none_or(covers))
    }
}
