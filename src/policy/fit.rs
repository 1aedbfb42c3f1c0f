//! The one loop that meets a limit which is not in our own count. Stages aim at a number of tokens,
//! but the limit may be on the text that a chat template renders, or on bytes. So the result is
//! measured, and made again for a lower aim while it is too large.

use super::trigger::rescaled;

/// How often the aim is lowered. The last try asks for the least that is possible.
const MOST_RETRIES: usize = 7;

#[derive(Clone, Copy)]
pub(crate) enum Limit {
    Tokens(usize),
    Bytes(usize),
}

/// What was made for one aim.
pub(crate) struct Attempt<T> {
    pub result: T,
    /// Its size in the units of the limit.
    pub size: usize,
    /// The aim from which the next one is lowered. None if a lower aim would not help.
    pub reached: Option<usize>,
}

/// `first` if it is within `limit`, and otherwise the last of what `retry` makes for lower aims.
pub(crate) fn shrink_to_fit<T, E>(
    limit: Limit,
    first: Attempt<T>,
    mut retry: impl FnMut(usize) -> Result<Attempt<T>, E>,
) -> Result<Attempt<T>, E> {
    let (Limit::Tokens(most) | Limit::Bytes(most)) = limit;
    let mut attempt = first;
    for retries in 1..=MOST_RETRIES {
        let Some(reached) = attempt.reached else { break };
        if attempt.size <= most {
            break;
        }
        let aim = match limit {
            _ if retries == MOST_RETRIES => 0,
            // The step doubles, since cuts come in lumps and a small one may change nothing.
            Limit::Tokens(_) => {
                let excess = attempt.size - most;
                let step = rescaled(excess, attempt.size, reached).max(excess);
                reached.saturating_sub(step.saturating_mul(1 << (retries - 1)))
            }
            // The next text may have more bytes to a token, so a twentieth is left spare.
            Limit::Bytes(_) => rescaled(reached, attempt.size, most) * 19 / 20,
        };
        attempt = retry(aim.max(1))?;
    }
    Ok(attempt)
}
