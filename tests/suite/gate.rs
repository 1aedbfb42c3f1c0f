//! `tcompact check` as a step in a pipeline: its output formats, its config, and what it skips.

use serde_json::{Value, json};

use crate::support::{Run, Scratch};

const GOOD: &str =
    r#"{"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":"Hi"}]}"#;
const ORPHAN: &str = r#"{"messages":[{"role":"user","content":"Hi"},{"role":"tool","tool_call_id":"a","content":"ok"}]}"#;
const PASSWORD: &str = "postgres://app:Zq81xPw3kLm7@db.internal/app";
const FORMATS: [&str; 6] = ["text", "json", "github", "gitlab", "sarif", "junit"];

/// A repository with one sound dataset, and what repositories have beside one.
fn repository() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("data/good.jsonl", format!("{GOOD}\n"));
    scratch.write("package.json", "{\n  \"name\": \"app\",\n  \"type\": \"module\"\n}\n");
    scratch.write(
        "tsconfig.json",
        "{\n  // Strict.\n  \"compilerOptions\": {\"strict\": true,},\n}\n",
    );
    scratch.write("Cargo.toml", "[package]\nname = \"role\"\n");
    scratch.write("README.md", "[![ci](a)](b)\n\n{\"role\": \"user\", \"content\": \"Hi\"}\n");
    scratch.write("app/page.js", "\"use strict\";\nbar.set(\"role\", content);\n");
    scratch.write("logo.png", b"\x89PNG\r\n\x1a\n\0\0");
    scratch.write("app/__init__.py", "");
    for folder in [".git", "node_modules/x", "env/lib", "conda/lib", "target/debug"] {
        scratch.write(&format!("{folder}/bad.jsonl"), ORPHAN);
    }
    for mark in ["env/pyvenv.cfg", "conda/conda-meta/history", "target/CACHEDIR.TAG"] {
        scratch.write(mark, "");
    }
    scratch
}

fn with_a_fault(format: &str) -> String {
    let scratch = repository();
    scratch.write("data/bad rows.jsonl", format!("{GOOD}\n{ORPHAN}\n{ORPHAN}\n"));
    scratch.run(&["check", ".", "--output-format", format]).exits(1).stdout
}

#[test]
fn github_gets_an_annotation_on_the_line() {
    let start = "::error title=tcompact (orphan-result),file=data/bad rows.jsonl,line=2::\
                 data/bad rows.jsonl:2: orphan-result: message 1 ";
    let output = with_a_fault("github");
    assert!(output.starts_with(start) && output.lines().count() == 2, "{output}");
}

#[test]
fn paths_start_at_the_top_of_the_checkout_wherever_the_job_runs() {
    let scratch = repository();
    scratch.write("data/bad.jsonl", ORPHAN);
    for (format, top) in [("github", "GITHUB_WORKSPACE"), ("gitlab", "CI_PROJECT_DIR")] {
        let mut command = scratch.command(&["check", "../data"]);
        command.current_dir(scratch.path("app")).env("TCOMPACT_OUTPUT_FORMAT", format);
        let top_folder = scratch.path("").canonicalize().unwrap();
        let output = Run::of(command.env(top, top_folder), b"").exits(1).stdout;
        assert!(output.contains("=data/bad.jsonl,") || output.contains(r#":"data/bad.jsonl""#));
    }
}

#[test]
fn gitlab_gets_fingerprints_that_differ_and_outlive_a_new_row() {
    let issues: Value = with_a_fault("gitlab").parse().unwrap();
    assert_eq!(issues[0]["location"]["path"], "data/bad rows.jsonl");
    assert_eq!(issues[1]["location"]["lines"]["begin"], 3);
    assert_eq!(issues[0]["check_name"], "orphan-result");
    assert_ne!(issues[0]["fingerprint"], issues[1]["fingerprint"]);

    let scratch = Scratch::new();
    scratch.write("data/bad rows.jsonl", ORPHAN);
    let run = scratch.run(&["check", "data", "--output-format=gitlab"]);
    assert_eq!(run.stdout.parse::<Value>().unwrap()[0]["fingerprint"], issues[0]["fingerprint"]);
}

#[test]
fn sarif_gets_a_uri_and_a_line() {
    let log: Value = with_a_fault("sarif").parse().unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("orphan-result"), &json!("error")));
    let place =
        json!({"artifactLocation": {"uri": "data/bad%20rows.jsonl"}, "region": {"startLine": 2}});
    assert_eq!(result["locations"][0]["physicalLocation"], place);
}

#[test]
fn junit_gets_a_case_for_each_finding_and_each_other_file() {
    let output = with_a_fault("junit");
    assert!(output.contains(r#"tests="5" failures="2" errors="0" skipped="2""#), "{output}");
    assert_eq!(output.matches("<testcase ").count(), 5);
}

#[test]
fn json_is_what_the_flag_of_that_name_prints() {
    let scratch = Scratch::new();
    scratch.write("bad.jsonl", ORPHAN);
    let by_flag = scratch.run(&["check", "bad.jsonl", "--json"]).exits(1).stdout;
    assert_eq!(scratch.run(&["check", "bad.jsonl", "--output-format=json"]).stdout, by_flag);
}

#[test]
fn a_pass_still_writes_a_document_and_a_missing_file_is_in_it() {
    let scratch = repository();
    assert_eq!(scratch.run(&["check", ".", "--output-format=gitlab"]).exits(0).stdout, "[]\n");
    for format in &FORMATS[2..] {
        let run = scratch.run(&["check", "data", "gone.jsonl", "--output-format", format]).exits(2);
        assert!(run.stdout.contains("gone.jsonl"), "{}", run.stdout);
    }
}

#[cfg(unix)]
#[test]
fn users_text_stays_text_in_every_format() {
    let hostile =
        "x\n::stop-commands::y\r\u{1b}[2J\u{9b}\u{7f}\u{202e}%0A<a&\"]]>\u{ffff}##[error]";
    let scratch = Scratch::new();
    let messages = json!([{"role": "user", "content": "Hi"}]);
    let row = json!({"id": hostile, "messages": messages, hostile: PASSWORD});
    scratch.write(&format!("in/{hostile}.jsonl"), row.to_string());
    scratch.write(&format!("in/{hostile}.json"), "{}");
    for format in FORMATS {
        let run = scratch.run(&["check", "in", "--secrets", "--output-format", format]).exits(1);
        let all = format!("{}{}", run.stdout, run.stderr);
        let acts = |letter: char| letter == '\u{202e}' || (letter.is_control() && letter != '\n');
        assert!(!all.contains(acts) && !all.contains("\n::stop"), "{format}: {all:?}");
        assert!(!all.contains("Zq81xPw3kLm7"));
        match format {
            "text" => assert_eq!(run.stdout.lines().count(), 1),
            "github" => assert!(!run.stderr.contains("##[") && run.stdout.contains("%250A")),
            "junit" => assert!(!run.stdout.contains("<a&") && !run.stdout.contains('\u{ffff}')),
            "json" => assert_eq!(run.stdout.parse::<Value>().unwrap()["id"], hostile),
            _ => drop(run.stdout.parse::<Value>().unwrap()),
        }
    }
}

#[test]
fn a_walk_stays_out_of_tools_folders_and_names_what_it_skips() {
    let scratch = repository();
    let told = scratch.run(&["check", "."]).exits(0).stderr;
    for name in [".git", "node_modules", "env", "conda", "target", "package.json", "logo.png"] {
        assert!(told.contains(name), "{name} is not in {told}");
    }
    scratch.run(&["check", "node_modules"]).exits(1);
    scratch.run(&["compact", ".", "--dry-run"]).exits(0);
}

#[cfg(unix)]
#[test]
fn a_link_that_leads_nowhere_fails_only_if_it_could_have_been_a_transcript() {
    let scratch = repository();
    std::os::unix::fs::symlink("gone", scratch.path("notes.md")).unwrap();
    std::os::unix::fs::symlink("..", scratch.path("app/top")).unwrap();
    scratch.run(&["check", "."]).exits(0);
    std::os::unix::fs::symlink("gone", scratch.path("data/more.jsonl")).unwrap();
    scratch.run(&["check", "."]).exits(2);
    scratch.run(&["check", ".", "--exclude=more.jsonl"]).exits(0);
}

#[test]
fn any_list_of_changed_files_can_be_checked() {
    let scratch = repository();
    let others = [
        "package.json",
        "tsconfig.json",
        "Cargo.toml",
        "README.md",
        "logo.png",
        "app/__init__.py",
        "app/page.js",
    ];
    for name in others {
        assert!(scratch.run(&["check", name, "--secrets"]).exits(0).stderr.contains(name));
    }
    // A transcript is one under any name, and so is what is left of one.
    for (name, text, code) in
        [("a.txt", ORPHAN, 1), ("a.json", ORPHAN, 1), ("b.json", &ORPHAN[..13], 2)]
    {
        scratch.write(name, text);
        scratch.run(&[&["check", name], &others[..]].concat()).exits(code);
    }
    scratch.run(&["check", "app"]).exits(2);

    scratch.write("vocab.json", r#"{"request":0,"response":1,"call_type":2,"role":3,"content":4}"#);
    scratch.run(&["check", "vocab.json", "--secrets"]).exits(0);
    scratch.write("api.json", r#"{"properties": {"role": {}, "content": {}}}"#);
    let run = scratch.run(&["check", "api.json", "package.json"]).exits(0);
    assert!(run.stderr.contains("warning: skipped api.json"));
    scratch.write("nested.json", format!(r#"{{"run": {{"log": {GOOD}}}}}"#));
    scratch.run(&["check", "nested.json", "package.json"]).exits(2);
}

#[test]
fn a_secret_is_found_in_a_file_that_is_no_transcript() {
    let settings = format!("{{\n  \"name\": \"app\",\n  \"database\": \"{PASSWORD}\"\n}}\n");
    let trace = json!({"steps": [{"who": {"role": "user", "content": PASSWORD}}]}).to_string();
    let header = json!({
        "eval": {"task": "t", "model_args": {"url": PASSWORD}},
        "samples": [GOOD.parse::<Value>().unwrap()],
    });
    for (name, text, line) in [
        ("settings.json", settings, 3),
        ("trace.json", trace.clone(), 1),
        ("trace.log", trace, 1),
        ("list.json", format!("[\n\"a\",\n\"{PASSWORD}\"\n]"), 3),
        ("torn.json", format!("{{\n\"a\": 1,\n\"url\": \"{PASSWORD}\","), 3),
        ("images.json", json!({"call_type": "image", "response": PASSWORD}).to_string(), 1),
        ("evaluation.json", header.to_string(), 1),
    ] {
        let scratch = repository();
        scratch.write(&format!("data/{name}"), text);
        scratch.run(&["check", "data"]).exits(0);
        let found = scratch.run(&["check", "data", "--secrets"]).exits(1).stdout;
        assert!(found.contains(&format!("{name}:{line}: secret: ")), "{name}: {found}");
        assert_eq!(found.lines().count(), 1, "{found}");
    }
}

#[test]
fn a_secret_is_found_in_what_cannot_be_read() {
    let scratch = Scratch::new();
    scratch.write("in/events.jsonl", format!("{{}}\n{}\n", json!({"url": PASSWORD})));
    scratch.write("in/torn.jsonl", format!("{GOOD}\n{{\"url\": \"{PASSWORD}\", \"mess\n"));
    let found = scratch.run(&["check", "in", "--secrets"]).exits(2).stdout;
    assert!(found.contains("events.jsonl:2: secret") && found.contains("torn.jsonl:2: secret"));
    assert_eq!(found.matches(": invalid: ").count(), 2, "{found}");
}

#[test]
fn the_config_has_the_gates_settings_and_flags_add_to_them() {
    let scratch = repository();
    scratch.write("old/bad.jsonl", ORPHAN);
    scratch.write("tests/data/bad.jsonl", ORPHAN);
    let flags = ["config", "--secrets", "--exclude=old", "--allow=orphan-result:tests/**"];
    scratch.write("ci.toml", scratch.run(&flags).exits(0).stdout);
    let check = |more: &[&str]| scratch.run(&[&["check", "--config=ci.toml"], more].concat());
    let absolute = scratch.path("tests").canonicalize().unwrap();
    check(&["."]).exits(0);
    check(&["./tests/data", absolute.to_str().unwrap()]).exits(0);
    check(&["old/bad.jsonl", "tests/data/bad.jsonl"]).exits(0);

    scratch.write("data/bad.jsonl", ORPHAN);
    check(&["."]).exits(1);
    check(&[".", "--allow=same-role,orphan-result:data"]).exits(0);
    scratch.write("tests/keys.json", json!({"url": PASSWORD}).to_string());
    assert!(check(&[".", "--exclude=data"]).exits(1).stdout.contains("keys.json:1: secret"));

    let stats = scratch.run(&["stats", ".", "--config=ci.toml", "--json"]).exits(0).stdout;
    assert_eq!(stats.parse::<Value>().unwrap()["transcripts"], 3);
    let told = scratch.run(&["compact", ".", "--config=ci.toml", "--dry-run"]).stderr;
    assert!(told.contains("3 transcripts"), "{told}");
    assert!(check(&[".", "--allow=secret:a["]).exits(2).stderr.contains("glob"));
}
