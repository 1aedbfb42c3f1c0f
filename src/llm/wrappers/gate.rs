//! What all requests know of the endpoint's health, so that no row has to find it out alone.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::retry::{FIRST_WAIT, LONGEST_WAIT};
use crate::llm::{ModelError, ModelErrorKind, Outcome, lock};

/// This many failures in a row are an outage. It is more than the tries of one bad row.
const OUTAGE_FAILURES: usize = 8;
/// No row waits longer than this for the end of a `Retry-After`.
const LONGEST_PAUSE: Duration = Duration::from_secs(5 * 60);

/// Holds every request during a `Retry-After`, and sends none after a fatal error. In an outage
/// one request at a time probes. The others wait until the patience runs out, since offline
/// stages would finish the whole batch within a short outage; after that they fail at once.
pub(in crate::llm) struct Gate {
    patience: Duration,
    health: Mutex<Health>,
    changed: Condvar,
}

#[derive(Default)]
struct Health {
    has_answered: bool,
    fatal: Option<ModelError>,
    failures: usize,
    paused_until: Option<Instant>,
    outage: Option<Outage>,
    is_probing: bool,
}

struct Outage {
    since: Instant,
    between_probes: Duration,
    next_probe: Instant,
    cause: String,
}

/// The right to probe, which is given back even if the client panics.
struct Probe<'g>(&'g Gate);

impl Gate {
    pub fn new(patience: Duration) -> Self {
        Self { patience, health: Mutex::default(), changed: Condvar::new() }
    }

    pub fn pass(&self, send: impl Fn() -> Outcome) -> Outcome {
        loop {
            let probe = self.admit()?;
            let mut result = send();
            let mut health = lock(&self.health);
            health.observe(result.as_mut().err(), probe.is_some());
            let is_outage = health.outage.is_some();
            drop(health);
            self.changed.notify_all();
            // A failure in an outage says nothing of this request, and uses up none of its tries.
            if !is_outage {
                return result;
            }
        }
    }

    /// Waits until a request may be sent, perhaps as a probe.
    fn admit(&self) -> Result<Option<Probe<'_>>, ModelError> {
        let mut health = lock(&self.health);
        loop {
            if let Some(fatal) = &health.fatal {
                return Err(fatal.clone());
            }
            let now = Instant::now();
            let pause = health.paused_until.map_or(Duration::ZERO, |until| until - now.min(until));
            if pause > LONGEST_PAUSE {
                let cause = "the endpoint asked for a pause of over 5 minutes (Retry-After)";
                return Err(ModelError::new(ModelErrorKind::Failed, cause));
            }
            let wait = match &health.outage {
                None if pause.is_zero() => return Ok(None),
                None => pause,
                Some(outage) => {
                    let to_probe = outage.next_probe.saturating_duration_since(now).max(pause);
                    let patience = self.patience.saturating_sub(now - outage.since);
                    if to_probe.is_zero() && !health.is_probing {
                        health.is_probing = true;
                        return Ok(Some(Probe(self)));
                    } else if patience.is_zero() {
                        let cause = format!("the endpoint is down ({})", outage.cause);
                        return Err(ModelError::new(ModelErrorKind::Failed, cause));
                    }
                    if health.is_probing { patience } else { patience.min(to_probe) }
                }
            };
            (health, _) =
                self.changed.wait_timeout(health, wait).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Health {
    /// Learns from how a request ended, and settles what an unreachable endpoint means.
    fn observe(&mut self, error: Option<&mut ModelError>, was_probe: bool) {
        use ModelErrorKind::{Fatal, Transient, Unreachable};
        match error {
            Some(error) if error.kind == Fatal => self.fatal = Some(error.clone()),
            Some(error) if error.kind == Unreachable && !self.has_answered => {
                error.kind = Fatal;
                error.message += "; check --base-url and the server";
                self.fatal = Some(error.clone());
            }
            Some(error) if matches!(error.kind, Transient | Unreachable) => {
                error.kind = Transient;
                self.fail(error, was_probe);
            }
            _ => {
                self.failures = 0;
                self.outage = None;
            }
        }
        self.has_answered = true;
    }

    fn fail(&mut self, error: &ModelError, was_probe: bool) {
        let now = Instant::now();
        self.paused_until = self.paused_until.max(error.retry_after.map(|wait| now + wait));
        self.failures += 1;
        match &mut self.outage {
            Some(outage) if was_probe => {
                outage.between_probes = (outage.between_probes * 2).min(LONGEST_WAIT);
                outage.next_probe = now + outage.between_probes;
            }
            None if self.failures >= OUTAGE_FAILURES => {
                self.outage = Some(Outage {
                    since: now,
                    between_probes: FIRST_WAIT,
                    next_probe: now + FIRST_WAIT,
                    cause: error.message.clone(),
                });
            }
            _ => {}
        }
    }
}

impl Drop for Probe<'_> {
    fn drop(&mut self) {
        lock(&self.0.health).is_probing = false;
        self.0.changed.notify_all();
    }
}
