//! The settings of a running watch: the config file as it is now, or as it last made sense.

use super::Listener;
use crate::batch::BatchError;
use crate::config::{CompactionConfig, Target, Trigger};
use crate::engine::Engine;
use crate::format::{Format, MaxBytes};

type Load<'s> = Box<dyn Fn() -> Result<CompactionConfig, String> + 's>;

pub(crate) struct Settings<'s> {
    load: Load<'s>,
    pub(super) reading: (Option<Format>, MaxBytes),
    /// What the last load gave, whether or not it could be used.
    loaded: Result<CompactionConfig, String>,
    pub(super) engine: Engine,
    pub(super) is_enabled: bool,
    /// How often they have changed.
    pub(super) revision: u64,
}

impl<'s> Settings<'s> {
    /// The settings that `load` gives, now and whenever they are needed.
    pub fn new(
        load: impl Fn() -> Result<CompactionConfig, String> + 's,
        reading: (Option<Format>, MaxBytes),
    ) -> Result<Self, BatchError> {
        let config = load().map_err(BatchError)?;
        Ok(Self {
            load: Box::new(load),
            reading,
            engine: engine_for(config.clone(), reading).map_err(BatchError)?,
            is_enabled: config.is_enabled(),
            loaded: Ok(without_switch(config)),
            revision: 0,
        })
    }

    /// Loads them again, and tells `listener` of a change or of a fault, once.
    pub(super) fn refresh(&mut self, listener: &mut dyn Listener) {
        let loaded = (self.load)();
        // The switch counts in any file that `auto status` can read, so the two always agree.
        if let Ok(config) = &loaded
            && config.is_enabled() != self.is_enabled
        {
            self.is_enabled = config.is_enabled();
            self.revision += 1;
            listener.note(self.switch());
        }
        // The switch alone leaves the engine as it is, with what it has spent on a model.
        let loaded = loaded.map(without_switch);
        // As text, since a `nan` in the file is not equal to itself.
        if format!("{loaded:?}") == format!("{:?}", self.loaded) {
            return;
        }
        self.loaded.clone_from(&loaded);
        self.revision += 1;
        match loaded.and_then(|config| engine_for(config, self.reading)) {
            Ok(engine) => {
                self.engine = engine;
                listener.note(&format!("the config changed; {}", self.switch()));
            }
            Err(cause) => listener.problem(&BatchError(format!(
                "{cause}\nthe settings stay as they were until that is fixed; {}",
                self.switch()
            ))),
        }
    }

    pub(super) fn switch(&self) -> &'static str {
        if self.is_enabled { "auto is on" } else { "auto is off" }
    }
}

fn without_switch(config: CompactionConfig) -> CompactionConfig {
    CompactionConfig { enabled: None, ..config }
}

/// An engine for `config`, less the triggers that would fire after every turn.
fn engine_for(
    mut config: CompactionConfig,
    (format, max_bytes): (Option<Format>, MaxBytes),
) -> Result<Engine, String> {
    let is_named = |trigger| config.when.as_ref().is_some_and(|when| when.contains(&trigger));
    if config.force || config.when.as_deref() == Some(&[Trigger::Forced]) {
        return Err("a watch cannot be forced, since it would fold after every turn; \
                    use `tcompact compact --force`"
            .to_owned());
    }
    if is_named(Trigger::Target) && matches!(config.target, Some(Target::Percent(_))) {
        return Err("the target trigger would fire after every turn with a percentage; \
                    give --target in tokens, or leave target out of --when"
            .to_owned());
    }
    // Without `live`, a copy at its target would be compacted again after every turn.
    let is_live = config.is_live();
    let when = config.when.get_or_insert_with(|| {
        Trigger::ALL
            .iter()
            .copied()
            .filter(|&trigger| is_live || trigger != Trigger::Target)
            .collect()
    });
    when.retain(|&trigger| trigger != Trigger::Forced);
    let engine = Engine::new(config).map_err(|error| error.to_string())?;
    Ok(format.into_iter().fold(engine, Engine::with_format).with_max_bytes(max_bytes))
}
