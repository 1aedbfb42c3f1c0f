//! Sleeping until there may be something to do.

use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

/// The longest sleep. Idleness and the config are looked at this often.
const TICK: Duration = Duration::from_secs(1);
/// Lets a writer finish a burst, so that one pass takes all of it.
const SETTLE: Duration = Duration::from_millis(50);
/// File events can be lost, and network mounts give none, so the folder is also scanned unasked.
/// The rest between two such scans is this many times what one takes.
const REST_PER_SCAN: u32 = 500;

pub(super) struct Alarm {
    /// None if the system gives no events, as when its limit on watches is reached.
    watcher: Option<RecommendedWatcher>,
    events: Receiver<()>,
    /// Keeps the channel open, so that a wait lasts even with no watcher.
    _sender: SyncSender<()>,
    last_scan: Instant,
}

impl Alarm {
    pub fn on(folder: &Path) -> Self {
        let (sender, events) = mpsc::sync_channel(1);
        let ring = sender.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            // Our own reading is an event too.
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = ring.try_send(());
            }
        });
        let watcher = watcher.ok().and_then(|mut watcher| {
            watcher.watch(folder, RecursiveMode::Recursive).is_ok().then_some(watcher)
        });
        Self { watcher, events, _sender: sender, last_scan: Instant::now() }
    }

    /// Sleeps for a tick at most. Returns whether it is time for a scan, which takes `scan_time`.
    pub fn wait(&mut self, scan_time: Duration) -> bool {
        let has_rung = self.events.recv_timeout(TICK).is_ok();
        if has_rung {
            std::thread::sleep(SETTLE);
            let _ = self.events.try_recv();
        }
        let is_due = has_rung
            || self.watcher.is_none()
            || self.last_scan.elapsed() >= scan_time * REST_PER_SCAN;
        if is_due {
            self.last_scan = Instant::now();
        }
        is_due
    }
}
