//! Many rows, and an endpoint that is slow, flaky or down.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::mock::{Reply, Request, Step, Wire};
use super::{Bench, OFFLINE, QA, STRUCTURED, error_of};

/// A count that a reply can wait for. The limit on the wait only keeps a failure from hanging.
#[derive(Default)]
struct Count(Mutex<usize>, Condvar);

impl Count {
    fn add(&self) {
        *self.0.lock().unwrap() += 1;
        self.1.notify_all();
    }

    fn reaches(&self, goal: usize) -> bool {
        let (count, limit) = (self.0.lock().unwrap(), Duration::from_secs(60));
        !self.1.wait_timeout_while(count, limit, |count| *count < goal).unwrap().1.timed_out()
    }
}

#[test]
fn a_thousand_rows_survive_three_bad_replies_in_ten() {
    let dice = Mutex::new(fastrand::Rng::with_seed(7));
    let bench = Bench::new(Wire::OpenAi, move |request| match dice.lock().unwrap().u8(..20) {
        0 => Reply::error(429, "rate_limit_error", ""),
        1 => Reply::error(500, "server_error", ""),
        2 => request.say(""),
        3 => request.stop("Half a", "length", "max_tokens"),
        4 => request.say("I'm sorry, I can't."),
        5 => request.say(&"word ".repeat(300)),
        _ => request.good(),
    });
    let bench = bench.with_rows(1_000, 10);
    bench.run(&["--target", "500", "--no-cache"]).exits(0);

    bench.scratch.run(&["check", "out.jsonl", "--target", "500"]).exits(0);
    let (rows, reports) = (bench.scratch.json_lines("out.jsonl"), bench.reports());
    assert_eq!((rows.len(), reports.len()), (1_000, 1_000));
    for (id, (row, report)) in rows.iter().zip(&reports).enumerate() {
        assert!(row["id"] == id.to_string().as_str() && report["id"] == row["id"]);
        assert_eq!(report["status"], "compacted");
    }
    let winners = BTreeSet::from_iter(bench.winners());
    assert!([QA, STRUCTURED, OFFLINE].iter().all(|&it| winners.contains(it)), "{winners:?}");
    let calls: u64 = reports.iter().map(|it| it["llm"]["calls"].as_u64().unwrap()).sum();
    assert_eq!(calls as usize, bench.mock.requests().len());
}

#[test]
fn concurrency_is_reached_on_one_job_and_never_passed() {
    let (arrived, in_flight) = (Count::default(), AtomicUsize::new(0));
    let most = Arc::new(AtomicUsize::new(0));
    let seen = most.clone();
    let bench = Bench::new(Wire::OpenAi, move |request| {
        seen.fetch_max(in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        arrived.add();
        arrived.reaches(12);
        in_flight.fetch_sub(1, SeqCst);
        request.good()
    });
    bench.with_rows(40, 16).run(&["--llm-concurrency", "12", "-j", "1"]).exits(0);
    assert_eq!(most.load(SeqCst), 12);
}

#[test]
fn one_slow_row_does_not_stall_the_others() {
    let finished = Count::default();
    let bench = Bench::new(Wire::OpenAi, move |request| {
        if request.user().contains("Check gym 0.") && !finished.reaches(59) {
            return Reply::error(401, "stalled", "");
        } else if request.step() == Step::Answers {
            finished.add();
        }
        request.good()
    });
    let bench = bench.with_rows(60, 16);
    bench.run(&["--llm-concurrency", "2"]).exits(0);
    assert_eq!(bench.winners(), [QA; 60]);
}

#[test]
fn a_short_outage_is_waited_out() {
    let bench = Bench::new(Wire::Anthropic, |request| match request.index {
        10..19 => Reply::error(503, "api_error", ""),
        _ => request.good(),
    });
    let bench = bench.with_rows(30, 16);
    bench.run(&["--llm-concurrency", "1", "-j", "1"]).exits(0);
    // Only the requests that showed it to be an outage have used up their tries.
    assert!(bench.winners().iter().filter(|&winner| winner == QA).count() >= 28);
}

#[test]
fn a_long_outage_is_probed_and_not_retried_for_each_row() {
    let bench = Bench::new(Wire::OpenAi, |request| match request.index {
        ..6 => request.good(),
        _ => Reply::error(503, "api_error", ""),
    });
    let bench = bench.with_rows(100, 16);
    bench.run(&["--llm-outage-wait", "0"]).exits(0);
    assert!(bench.mock.requests().len() < 40, "600 would be every try of every row");
    let last = bench.reports().pop().unwrap();
    assert_eq!(error_of(&last, 0), "the endpoint is down (HTTP 503 (api_error))");
    assert_eq!(last["winning_stage"], OFFLINE);
}

#[test]
fn retry_after_is_waited_for() {
    let refused = Mutex::new(None);
    let bench = Bench::new(Wire::OpenAi, move |request: &Request| {
        let refused = *refused.lock().unwrap().get_or_insert_with(std::time::Instant::now);
        if refused.elapsed() >= Duration::from_millis(700) && request.index > 0 {
            return request.good();
        }
        let headers = vec![("retry-after-ms", "700".to_owned())];
        Reply::Status { code: 429, headers, body: serde_json::Value::Null }
    });
    assert_eq!(bench.report(&[])["llm"]["calls"], 4);
}
