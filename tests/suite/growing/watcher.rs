//! A real `tcompact watch` on the folder `in`, with its copies in `live`.

use std::fs::{self, File};
use std::io::Write;
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::Scratch;

/// Only a hung test ever waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Watcher<'s> {
    scratch: &'s Scratch,
    child: Child,
    reports_seen: usize,
}

impl<'s> Watcher<'s> {
    pub fn start(scratch: &'s Scratch, arguments: &str) -> Self {
        fs::create_dir_all(scratch.path("in")).unwrap();
        let line = format!("watch in -o live {arguments}");
        let mut command = scratch.command(&line.split_whitespace().collect::<Vec<_>>());
        command.stderr(File::create(scratch.path("watch.log")).unwrap());
        let reports_seen = whole_lines(scratch, "live.report.ndjson").len();
        let watcher = Self { scratch, child: command.spawn().unwrap(), reports_seen };
        watcher.says("watching in");
        watcher
    }

    /// Adds `text` to a file of the watched folder.
    pub fn append(&self, name: &str, text: &str) {
        let path = self.scratch.path("in").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
    }

    /// The next line of the report. The copy that it tells of has been written.
    #[track_caller]
    pub fn next_report(&mut self) -> Value {
        let line = self.wait_for("a report", || {
            whole_lines(self.scratch, "live.report.ndjson").into_iter().nth(self.reports_seen)
        });
        self.reports_seen += 1;
        serde_json::from_str(&line).unwrap()
    }

    /// Waits until the watch has seen all that was written so far, and checks that it had nothing
    /// to report. It takes files in the order of their names.
    #[track_caller]
    pub fn stays_quiet(&mut self) {
        for _ in 0..2 {
            self.append(
                "zz-probe.jsonl",
                "{\"messages\":[{\"role\":\"user\",\"content\":\"Hm?\"}]}\n",
            );
            let report = self.next_report();
            assert_eq!(report["source"], "in/zz-probe.jsonl", "{report}");
        }
    }

    #[track_caller]
    pub fn says(&self, words: &str) {
        self.wait_for(words, || self.scratch.read("watch.log").contains(words).then_some(()));
    }

    #[track_caller]
    fn wait_for<T>(&self, what: &str, found: impl Fn() -> Option<T>) -> T {
        let started = Instant::now();
        loop {
            if let Some(found) = found() {
                return found;
            }
            assert!(started.elapsed() < PATIENCE, "no {what}: {}", self.scratch.read("watch.log"));
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn whole_lines(scratch: &Scratch, name: &str) -> Vec<String> {
    let text = fs::read_to_string(scratch.path(name)).unwrap_or_default();
    text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(str::to_owned).collect()
}
