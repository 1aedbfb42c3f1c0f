use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::row;
use crate::support::{Run, Scratch};

/// Only so that a filter which holds a row back fails the test and does not hang it.
const PATIENCE: Duration = Duration::from_secs(120);

fn lines_of(pipe: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let lines = BufReader::new(pipe).lines();
    std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
    receiver
}

#[test]
fn each_row_and_its_report_come_back_before_the_next_row_is_sent() {
    let scratch = Scratch::new();
    let long = row(1, 20);
    let bad = "not JSON\n";
    for rows in [[&long, bad, &row(2, 1)], [bad, &long, "{}\n"], ["{}\n", &long, bad]] {
        let at_once = Run::of(&mut scratch.command(&["compact"]), rows.concat().as_bytes());
        let flags = ["compact", "--quiet", "--report", "/dev/stderr"];
        let mut child = scratch.command(&flags).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let stdout = lines_of(child.stdout.take().unwrap());
        let stderr = lines_of(child.stderr.take().unwrap());

        assert_eq!(at_once.stdout.lines().count(), rows.len());
        for (index, (row, expected)) in rows.iter().zip(at_once.stdout.lines()).enumerate() {
            stdin.write_all(row.as_bytes()).unwrap();
            assert_eq!(stdout.recv_timeout(PATIENCE).unwrap(), expected);
            let mut notes = std::iter::repeat_with(|| stderr.recv_timeout(PATIENCE).unwrap());
            let report = notes.find(|line| line.starts_with('{')).unwrap();
            assert!(report.contains(&format!(r#""line":{},"#, index + 1)), "{report}");
        }
        drop(stdin);
        assert_eq!(child.wait().unwrap().code(), Some(2));
    }
}
