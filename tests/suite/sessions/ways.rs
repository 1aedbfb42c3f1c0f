//! Copies, forks and appends, for every agent.

use super::*;

#[test]
fn every_way_keeps_the_task_the_first_turns_the_pins_and_the_latest_prompt() {
    for (agent, way) in AGENTS.into_iter().flat_map(|agent| WAYS.map(|way| (agent, way))) {
        let original = session(agent);
        let flags = ["--force", "--keep-recent", "2", "--pin", "refunds_05"];
        let written = compact(&original, way, &flags);
        let context = written.resumes_like(&original);
        assert_eq!(written.report["format"], agent);
        for kept in [TASK, "rounding_30", "refunds_30", "[tcompact:v1 block b1", LATEST_PROMPT] {
            assert!(context.says(kept), "{agent}, {way:?}: {kept}");
        }
        assert!(!context.says("discounts_30"), "{agent}, {way:?}");
        assert_eq!(written.text, compact(&original, way, &flags).text);
        assert_eq!(written.text, compact(&written.text, way, &flags).text);
    }
}

#[test]
fn every_way_has_the_reported_size_at_any_target_and_again_after_that() {
    for (agent, way) in AGENTS.into_iter().flat_map(|agent| WAYS.map(|way| (agent, way))) {
        let mut text = session(agent);
        for target in ["90%", "60%", "50%", "1%"] {
            let written = compact(&text, way, &["--target", target]);
            assert!(written.resumes_like(&text).says(TASK), "{agent}, {way:?}, {target}");
            text = written.text;
        }
    }
}

#[test]
fn a_session_for_training_has_the_reported_size() {
    for (agent, way) in AGENTS.into_iter().flat_map(|agent| WAYS.map(|way| (agent, way))) {
        let written = compact(&session(agent), way, &["--target", "30%", "--for", "training"]);
        assert_eq!(measure(&written.text)["tokens_before"], written.report["tokens_after"]);
    }
}

#[test]
fn a_healthy_session_passes_the_check_and_is_copied_byte_for_byte() {
    for agent in AGENTS {
        let run = Scratch::new().run(&["check", &fixture(&format!("sessions/{agent}.jsonl"))]);
        assert!(run.exits(0).stderr.contains("0 errors, 0 warnings"), "{agent}");
        for way in WAYS {
            let written = compact(&session(agent), way, &["--target", "1m"]);
            assert_eq!((written.text, written.run.stdout), (session(agent), String::new()));
        }
    }
}

#[test]
fn a_copy_has_no_second_copy_of_removed_output_and_keeps_unknown_records() {
    for agent in AGENTS {
        let original = session(agent);
        let unknown = original.lines().find(|line| line.contains("weather-report")).unwrap();
        assert!(original.matches("discounts_30").count() > 1);
        for flags in [["--force", "--keep-recent", "2"], ["--target", "99%", "--tool-lines=6"]] {
            let written = compact(&original, Way::Copy, &flags);
            written.resumes_like(&original);
            assert!(!written.text.contains("discounts_30"), "{agent}, {flags:?}");
            assert!(written.text.contains(&unknown[unknown.find("\"outlook\"").unwrap()..]));
        }
    }
}

#[test]
fn an_append_starts_on_a_new_line_and_keeps_the_line_ends() {
    for agent in AGENTS {
        let original = session(agent).trim_end().replace('\n', "\r\n");
        let written = compact(&original, Way::InPlace, &["--target", "30%"]);
        written.resumes_like(&original);
        let added = written.text.strip_prefix(&original).unwrap();
        assert!(added.starts_with("\r\n{") && added.ends_with("}\r\n"));
        assert_eq!(resume::records(&written.text).len(), written.text.lines().count());
        assert!(written.run.stderr.contains("next resume"));
    }
}

#[test]
fn a_session_that_cannot_fit_is_not_appended_to() {
    for agent in AGENTS {
        let written = compact(&session(agent), Way::InPlace, &["--target", "10"]);
        assert_eq!((written.run.code, written.text), (1, session(agent)));
    }
}

#[test]
fn a_fork_has_a_new_id_the_name_that_its_agent_expects_and_a_command() {
    let expected = [
        ("", "claude --resume "),
        ("rollout-2026-03-02T09-00-00-", "codex resume "),
        ("2026-03-02T09-00-00-000Z_", "pi --session "),
    ];
    for (agent, (opening, command)) in AGENTS.into_iter().zip(expected) {
        let written = compact(&session(agent), Way::Fork, &["--target", "30%"]);
        let id = measure(&written.text)["id"].as_str().unwrap().to_owned();
        assert_eq!(written.report["fork"], format!("{opening}{id}.jsonl"));
        assert!(!written.text.contains(written.report["id"].as_str().unwrap()), "{agent}");
        assert!(written.run.stdout.starts_with(command) && written.run.stdout.contains(&id));
    }
}

#[test]
fn a_second_fork_leaves_the_first_alone() {
    let scratch = Scratch::new();
    scratch.write("it's here/in.jsonl", session("pi"));
    let fork = || {
        let args = ["compact", "it's here/in.jsonl", "--target", "30%", "--fork"];
        let command = scratch.run(&args).exits(0).stdout;
        let report = scratch.json_lines("it's here/in.report.ndjson").remove(0);
        let path = report["fork"].as_str().unwrap().to_owned();
        let words = shlex::split(&command).unwrap();
        assert!(words.len() == 3 && words[2].ends_with(&path), "{command}");
        path
    };
    let first = fork();
    scratch.write(&first, "worked on since");
    assert_ne!(fork(), first);
    assert_eq!(scratch.read(&first), "worked on since");
}

#[test]
fn only_a_session_file_can_be_forked() {
    let dataset = compact(r#"{"messages":[{"role":"user","content":"Hi"}]}"#, Way::Fork, &[]);
    assert!(dataset.run.exits(2).stderr.contains("can be forked; use -o"));
    let scratch = Scratch::new();
    let piped = Run::of(&mut scratch.command(&["compact", "--fork"]), session("pi").as_bytes());
    assert!(piped.exits(2).stderr.contains("not a file"));
}

#[test]
fn a_utf16_session_is_not_appended_to() {
    let scratch = Scratch::new();
    let text = format!("\u{feff}{}", session("pi"));
    let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    scratch.write("in.jsonl", &bytes);
    let run = scratch.run(&["compact", "in.jsonl", "--in-place", "--target", "30%"]).exits(2);
    assert!(run.stderr.contains("not UTF-8"));
    assert_eq!(std::fs::read(scratch.path("in.jsonl")).unwrap(), bytes);
}

#[test]
fn the_last_activity_is_the_last_response_and_not_a_later_prompt() {
    for agent in AGENTS {
        let records = resume::records(&session(agent));
        let is_answer = |record: &&Value| record.to_string().contains("The changelog is updated");
        let answer = records.iter().rfind(|it| is_answer(it) && it["type"] != "event_msg").unwrap();
        let time = answer["timestamp"].as_str().unwrap().replace(".000Z", "Z");
        assert_eq!(measure(&super::triggers::overflowed(agent))["last_activity"], time);
    }
}
