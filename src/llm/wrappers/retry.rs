//! Trying a request again, on the schedule of the providers' own SDKs.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use crate::llm::{ModelErrorKind, Outcome};

pub(in crate::llm) const FIRST_WAIT: Duration = Duration::from_millis(500);
pub(in crate::llm) const LONGEST_WAIT: Duration = Duration::from_secs(8);

pub(in crate::llm) fn with_retries(retries: usize, send: impl Fn() -> Outcome) -> Outcome {
    let waits = ExponentialBuilder::new().with_min_delay(FIRST_WAIT);
    let mut waits = waits.with_max_delay(LONGEST_WAIT).with_max_times(retries).build();
    loop {
        let mut error = match send() {
            Err(error) if error.kind == ModelErrorKind::Transient => error,
            result => return result,
        };
        let Some(wait) = waits.next() else {
            if retries > 0 {
                error.message += &format!(" after {} tries", retries + 1);
            }
            return Err(error);
        };
        // The gate holds every request for as long as the endpoint asked.
        if error.retry_after.is_none() {
            std::thread::sleep(wait.mul_f64(1.0 - fastrand::f64() / 4.0));
        }
    }
}
