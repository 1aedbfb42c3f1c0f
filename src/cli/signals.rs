//! What a signal does: it ends the commands that the run started, removes its unfinished files,
//! and exits. Where no handler can be set, a signal leaves only a hidden temporary file.

fn stop() {
    crate::llm::end_commands();
    crate::fs::abandon_outputs_and_exit(130)
}

#[cfg(not(unix))]
pub(super) fn handle() {
    let _ = ctrlc::set_handler(stop);
}

#[cfg(unix)]
pub(super) fn handle() {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    // Once it is caught, a write past the limit on a file's size is an error like a full disk.
    let mut wanted = vec![SIGINT, SIGTERM, SIGXFSZ];
    if is_heeded(SIGHUP) {
        wanted.push(SIGHUP);
    }
    let Ok(mut signals) = signal_hook::iterator::Signals::new(wanted) else { return };
    let wait = move || signals.forever().filter(|&signal| signal != SIGXFSZ).for_each(|_| stop());
    let _ = std::thread::Builder::new().spawn(wait);
}

/// Whether `signal` is known not to be ignored, as `nohup` makes a hang-up.
#[cfg(unix)]
fn is_heeded(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|mask| mask >> (signal - 1) & 1 == 0)
}
