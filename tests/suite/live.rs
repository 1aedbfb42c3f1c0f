//! `live`: a request stays under its ceiling, changes its start only at a cut, and depends on
//! nothing but the history.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tcompact::{
    ChainReport, CompactionConfig, EditAction, Engine, Message, Role, Status, Target, TokenCounter,
    Trigger, load_counter,
};

use crate::frameworks::Framework;
use crate::properties::{settings, steps};
use crate::script::{Call, Dialect, Step, agent_run, calling, log, prompt, reply, without_damage};
use crate::support::{Scratch, corpus, fixture, sample};

fn live(toml: &str) -> CompactionConfig {
    CompactionConfig::parse(&format!("live = true\n{toml}")).unwrap()
}

fn engine(toml: &str) -> Engine {
    Engine::new(live(toml)).unwrap()
}

/// The next request for `history`, as its list of messages.
fn request(engine: &Engine, dialect: Dialect, history: &[Value]) -> (Vec<Value>, ChainReport) {
    let row = match dialect {
        Dialect::Responses => json!({"input": history}),
        _ => dialect.row_of(history.to_vec()),
    };
    let outcome = engine.compact(row.to_string().as_bytes()).unwrap();
    let output: Value = serde_json::from_slice(&outcome.output).unwrap();
    let lists = ["messages", "conversations", "input"].map(|key| output[key].as_array());
    (lists.into_iter().flatten().next().unwrap().clone(), outcome.report)
}

fn errors(messages: &[Value]) -> usize {
    let checker = Engine::new(CompactionConfig::default()).unwrap();
    let findings = checker.check(json!(messages).to_string().as_bytes()).unwrap();
    findings.iter().filter(|finding| finding.is_error).count()
}

/// Runs an agent that takes `steps`, in each of the three ways to call, and gives its requests.
fn run_agent(
    config: &CompactionConfig,
    dialect: Dialect,
    steps: &[Step],
) -> Vec<(Vec<Value>, ChainReport)> {
    let new_engine = || Engine::new(config.clone()).unwrap();
    let (for_original, for_kept) = (new_engine(), new_engine());
    let (mut original, mut kept) = (Vec::new(), Vec::new());
    let mut requests: Vec<(Vec<Value>, ChainReport)> = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        if matches!(step, Step::Response { .. }) {
            let (sent, report) = request(&for_original, dialect, &original);
            let (from_kept, of_kept) = request(&for_kept, dialect, &kept);
            assert_eq!(sent, from_kept, "step {index}");
            assert_eq!(report.tokens_after, of_kept.tokens_after);
            let is_cut = report.cuts > requests.last().map_or(0, |(_, last)| last.cuts);
            assert_eq!(sent != kept, is_cut, "step {index}");
            assert_eq!(report.stable_prefix_tokens < report.tokens_after, is_cut);
            let is_over = report.tokens_after > report.target_tokens;
            assert_eq!(is_over, report.status == Status::OverBudget);
            let saved: i64 = report.edits.iter().map(|edit| edit.tokens).sum();
            assert_eq!(saved, report.tokens_before as i64 - report.tokens_after as i64);
            if index + 3 >= steps.len() {
                assert_eq!(sent, request(&new_engine(), dialect, &original).0, "in a new process");
            }
            kept.clone_from(&sent);
            requests.push((sent, report));
        }
        let new = dialect.messages(std::slice::from_ref(step));
        original.extend(new.clone());
        kept.extend(new);
    }
    requests
}

#[test]
fn the_original_and_the_last_result_give_the_same_requests() {
    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 300, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (100, RngSeed::Fixed(1));
    }
    let cases = (steps(), settings(), 200..3_000_usize, select(&Dialect::ALL[..]));
    let outcome = TestRunner::new(config).run(&cases, |(steps, mut config, ceiling, dialect)| {
        config.live = Some(true);
        config.force = false;
        config.target = Some(Target::Tokens(ceiling));
        // The first turn shows the format, as it does in an agent's run.
        let opening = [prompt("Build it."), calling(Call::new(90, "done"))];
        let steps = without_damage(opening.into_iter().chain(steps).collect());
        run_agent(&config, dialect, &steps[1..]);
        Ok(())
    });
    match outcome {
        Err(proptest::test_runner::TestError::Fail(fault, case)) => panic!("{fault}\n{case:?}"),
        other => other.unwrap(),
    }
}

#[test]
fn a_long_run_is_cut_rarely_and_deeply_and_each_request_is_valid() {
    for dialect in [Dialect::OpenAi, Dialect::Anthropic, Dialect::Responses] {
        let requests = run_agent(&live("target = '6k'"), dialect, &agent_run(60, 25));
        let (last, report) = requests.last().unwrap();
        assert!((3..=5).contains(&report.cuts), "{}", report.cuts);
        assert_eq!((report.status, report.trigger), (Status::Compacted, Some(Trigger::Target)));
        assert!(last[0].to_string().contains("Make the build pass."));
        for (messages, report) in &requests {
            let is_cut = report.stable_prefix_tokens < report.tokens_after;
            assert!(report.tokens_after <= if is_cut { 2_400 } else { 6_000 });
            assert_eq!(errors(messages), 0);
        }
    }
}

#[test]
fn every_format_stays_under_the_ceiling_and_its_result_is_left_alone() {
    let steps = agent_run(30, 25);
    let dialects = Dialect::ALL.map(|dialect| dialect.row(&steps));
    let frameworks = Framework::ALL.map(|framework| framework.row(&steps).to_string());
    let files = [
        "message-per-line.jsonl",
        "sessions/claude-code.jsonl",
        "sessions/codex.jsonl",
        "sessions/pi.jsonl",
    ];
    let files = files.map(|name| std::fs::read_to_string(fixture(name)).unwrap());
    for row in dialects.iter().chain(&frameworks).chain(&files) {
        let first = engine("target = '2k'").compact(row.as_bytes()).unwrap();
        let report = first.report;
        assert_eq!(report.status, Status::Compacted, "{report:?}");
        assert!(report.cuts > 0 && report.tokens_after <= 2_000, "{report:?}");
        let plain = Engine::new(CompactionConfig::default()).unwrap();
        assert_eq!(plain.count(row.as_bytes()).unwrap(), report.tokens_before, "{report:?}");
        assert_eq!(plain.count(&first.output).unwrap(), report.tokens_after);
        assert!(plain.check(&first.output).unwrap().iter().all(|finding| !finding.is_error));
        assert_eq!(engine("target = '2k'").compact(&first.output).unwrap().output, first.output);
    }
}

#[test]
fn the_report_names_the_original_messages() {
    let history = Dialect::OpenAi.messages(&agent_run(60, 25));
    let (sent, report) = request(&engine("target = '6k'"), Dialect::OpenAi, &history);
    for (index, message) in history.iter().enumerate().filter(|(_, it)| it["role"] == "assistant") {
        let mut folds = report.edits.iter().filter(|edit| edit.action == EditAction::Folded);
        let is_folded = folds.any(|edit| (edit.messages[0]..=edit.messages[1]).contains(&index));
        assert_eq!(is_folded, !sent.contains(message), "message {index}");
    }
    assert_eq!(report.last_turn, 61);
}

#[test]
fn the_output_that_crosses_the_ceiling_reaches_the_model_whole() {
    let mut steps = agent_run(14, 25);
    steps.pop();
    steps.push(calling(Call::new(15, log(15, 200))));
    let history = Dialect::OpenAi.messages(&steps);
    let (sent, report) = request(&engine("target = '6k'"), Dialect::OpenAi, &history);
    assert_eq!(report.cuts, 1);
    assert_eq!(sent.last(), history.last());
}

#[test]
fn reasoning_that_was_signed_after_a_cut_stays() {
    let thinking = |turn| Step::Response {
        thought: Some(format!("Thought {turn}.")),
        text: "Next.".to_owned(),
        calls: vec![Call::new(turn, log(turn, 25))],
    };
    let steps = Vec::from_iter([prompt("Build it.")].into_iter().chain((1..=26).map(thinking)));
    let history = Dialect::Anthropic.messages(&steps);
    let (sent, report) = request(&engine("target = '6k'"), Dialect::Anthropic, &history);
    assert_eq!(report.cuts, 1);
    assert_eq!(sent[sent.len() - 8..], history[history.len() - 8..]);
    assert!(report.warnings.iter().all(|warning| !warning.contains("signed reasoning")));
}

#[test]
fn a_mark_that_moves_with_the_newest_message_changes_nothing_else() {
    const MARK: &str = r#""cache_control":{"type":"ephemeral"},"#;
    let engine = engine("target = '3k'");
    let history = Dialect::Anthropic.messages(&agent_run(30, 25));
    for end in (3..history.len()).step_by(2) {
        let mut marked = history[..end].to_vec();
        marked[end - 1]["content"][0]["cache_control"] = json!({"type": "ephemeral"});
        let sent = request(&engine, Dialect::Anthropic, &marked).0;
        assert!(sent.last().unwrap().to_string().contains(MARK));
        let plain = request(&engine, Dialect::Anthropic, &history[..end]).0;
        assert_eq!(json!(sent).to_string().replacen(MARK, "", 1), json!(plain).to_string());
    }
}

struct Tally(Arc<dyn TokenCounter>, AtomicUsize);

impl TokenCounter for Tally {
    fn name(&self) -> &str {
        "tally"
    }

    fn count(&self, text: &str) -> usize {
        self.1.fetch_add(text.len(), Ordering::Relaxed);
        self.0.count(text)
    }
}

#[test]
fn a_request_that_crosses_nothing_counts_little_more_than_its_new_turn() {
    let tally = Arc::new(Tally(load_counter("o200k_base").unwrap(), AtomicUsize::new(0)));
    let engine = engine("target = '12k'").with_counter(tally.clone());
    let history = Dialect::OpenAi.messages(&agent_run(100, 50));
    let cuts = request(&engine, Dialect::OpenAi, &history[..191]).1.cuts;
    tally.1.store(0, Ordering::Relaxed);
    assert_eq!(request(&engine, Dialect::OpenAi, &history[..193]).1.cuts, cuts);
    let counted = tally.1.load(Ordering::Relaxed);
    assert!(counted < 3 * log(96, 50).len(), "{counted} bytes");
}

#[test]
fn what_is_remembered_does_not_outlive_the_tools_that_it_was_cut_for() {
    let messages = json!(Dialect::OpenAi.messages(&agent_run(40, 25)));
    let tool =
        json!({"type": "function", "function": {"name": "bash", "description": log(0, 100)}});
    let rows = [json!([]), json!([tool])]
        .map(|tools| format!(r#"{{"messages":{messages},"tools":{tools}}}"#));
    let used = engine("target = '4k'");
    used.compact(rows[0].as_bytes()).unwrap();
    let fresh = engine("target = '4k'").compact(rows[1].as_bytes()).unwrap();
    assert_eq!(used.compact(rows[1].as_bytes()).unwrap().output, fresh.output);
}

#[test]
fn a_window_and_a_pause_cut_too_and_no_clock_is_asked() {
    let mut history = Dialect::OpenAi.messages(&agent_run(20, 25));
    let (_, report) = request(&engine("max_context_tokens = '8k'"), Dialect::OpenAi, &history);
    assert_eq!(report.trigger, Some(Trigger::Threshold));

    let idle = engine("target = '8k'\nidle_compact_after_seconds = 300");
    history.iter_mut().for_each(|message| message["timestamp"] = json!(1_700_000_000));
    for (pause, trigger) in [(299, None), (300, Some(Trigger::Idle))] {
        let next = json!({"role": "user", "content": "Go on.", "timestamp": 1_700_000_000 + pause});
        let (sent, report) = request(&idle, Dialect::OpenAi, &[&history[..], &[next]].concat());
        assert_eq!(report.trigger, trigger);
        assert_eq!(request(&idle, Dialect::OpenAi, &sent).0, sent);
    }
}

#[test]
fn a_preamble_near_the_ceiling_is_warned_of_and_one_over_it_is_over_budget() {
    let steps =
        [vec![Step::System(log(0, 300))], agent_run(12, 25), vec![prompt("More."), reply("No.")]];
    let history = Dialect::OpenAi.messages(&steps.concat());
    let (_, near) = request(&engine("target = 5000"), Dialect::OpenAi, &history);
    assert_eq!(near.status, Status::Compacted);
    assert!(near.warnings.iter().any(|warning| warning.contains("cuts come often")));
    let (_, over) = request(&engine("target = 3000"), Dialect::OpenAi, &history);
    assert_eq!(over.status, Status::OverBudget);
}

#[test]
fn own_messages_are_cut_at_the_same_places() {
    let mut messages = vec![Message::new(Role::User).with_text("Make the build pass.")];
    let engine = engine("target = '3k'");
    let mut kept = messages.clone();
    for turn in 1..=30 {
        let id = format!("c{turn}");
        let new = [
            Message::new(Role::Assistant).with_call(id.clone(), "bash", "{}"),
            Message::new(Role::Tool).with_result(id, log(turn, 25)),
        ];
        messages.extend(new.clone());
        kept = engine.compact_messages([kept, new.to_vec()].concat()).unwrap().output;
    }
    let outcome = engine.compact_messages(messages).unwrap();
    assert!(outcome.report.cuts > 2 && outcome.report.tokens_after <= 3_000);
    let texts = |messages: &[Message<'_>]| {
        Vec::from_iter(
            messages.iter().flat_map(Message::parts).map(|part| part.text().into_owned()),
        )
    };
    assert_eq!(texts(&outcome.output), texts(&kept));
}

#[test]
fn the_command_takes_it_and_refuses_what_cannot_go_with_it() {
    let scratch = Scratch::new();
    let row = Dialect::OpenAi.row(&agent_run(30, 25));
    scratch.write("in.jsonl", &row);
    scratch.write("session.jsonl", std::fs::read(fixture("sessions/pi.jsonl")).unwrap());
    let run = |words: &str| scratch.run(&Vec::from_iter(words.split(' ')));
    let expected = engine("target = '3k'").compact(row.as_bytes()).unwrap();
    assert_eq!(
        run("compact in.jsonl --live -t3k").exits(0).stdout.trim().as_bytes(),
        expected.output
    );
    assert!(
        run("show in.jsonl --live -t3k --full").exits(0).stdout.contains("for a target of 3,000")
    );
    run("compact in.jsonl --live -t3k -o out.jsonl --archive=kept").exits(0);
    assert_eq!(run("restore out.jsonl --archive=kept").exits(0).stdout.trim(), row);
    assert!(
        run("recall out.jsonl --archive=kept --turn=9")
            .exits(0)
            .stdout
            .contains("step 9: compiled unit 12")
    );
    for (words, advice) in [
        ("compact in.jsonl --live -t50%", "in tokens"),
        ("compact in.jsonl --live --force", "leave out --force"),
        ("compact in.jsonl --live -t3k --to=openai", "leave out --to"),
        ("compact session.jsonl --live -t3k --fork", "use -o"),
        ("compact session.jsonl --live -t3k --in-place", "use -o"),
        ("eval in.jsonl --live", "tcompact simulate"),
    ] {
        let stderr = run(words).exits(2).stderr;
        assert!(stderr.contains(advice), "{words}: {stderr}");
    }
    run("compact in.jsonl --live -t50 --in-place").exits(1);
    assert_eq!(scratch.read("in.jsonl"), row);
}

#[test]
#[ignore = "needs the corpus"]
fn each_request_of_the_corpus_s_long_runs_is_valid_and_under_the_ceiling() {
    let (engine, plain) =
        (engine("target = '32k'"), Engine::new(CompactionConfig::default()).unwrap());
    let mut runs = Vec::new();
    for folder in ["openai-chat", "anthropic", "openai-text-tools"] {
        for file in std::fs::read_dir(corpus(folder)).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let long = text.lines().filter(|row| plain.count(row.as_bytes()).unwrap() > 48_000);
            runs.extend(long.map(|row| serde_json::from_str::<Value>(row).unwrap()));
        }
    }
    assert!(runs.len() > 5);
    runs.sort_by_key(|run| run["messages"].as_array().unwrap().len());
    for run in sample(runs, 0) {
        let history = run["messages"].as_array().unwrap();
        let (mut kept, mut taken) = (Vec::new(), 0);
        for end in (1..history.len()).filter(|&end| history[end]["role"] == "assistant") {
            kept.extend_from_slice(&history[taken..end]);
            taken = end;
            let (sent, report) = request(&engine, Dialect::OpenAi, &kept);
            assert!(report.tokens_after <= 32_000);
            if sent != kept {
                assert!(errors(&sent) <= errors(&history[..end]));
                assert!(request(&engine, Dialect::OpenAi, &history[..end]).0 == sent);
            }
            kept = sent;
        }
    }
}
