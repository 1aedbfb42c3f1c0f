//! `doctor`, and an install whose program has moved.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use super::*;

const AGENTS: [&str; 4] = ["claude-code", "codex", "pi", "opencode"];

/// Runs a command with only the scratch folder `bin` on the PATH.
fn run(scratch: &Scratch, bin: &str, words: &[&str]) -> Run {
    Run::of(scratch.command(words).env("PATH", scratch.path(bin)), b"")
}

fn installed(agent: &str) -> Scratch {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("it's old")).unwrap();
    symlink(env!("CARGO_BIN_EXE_tcompact"), scratch.path("it's old/tcompact")).unwrap();
    run(&scratch, "it's old", &["install", agent]).exits(0);
    scratch
}

#[test]
fn a_program_that_moved_is_found_on_the_path_or_else_reported() {
    assert_eq!(Scratch::new().run(&["doctor"]).exits(0).stdout.matches("not installed").count(), 4);
    for agent in AGENTS {
        let scratch = installed(agent);
        let said = run(&scratch, "none", &["doctor"]).exits(0).stdout;
        assert!(said.contains(&format!("{agent}: installed")) && !said.contains("note:"), "{said}");
        std::fs::rename(scratch.path("it's old"), scratch.path("new")).unwrap();
        assert!(
            run(&scratch, "new", &["doctor"]).exits(0).stdout.contains("on the PATH runs instead")
        );
        assert!(run(&scratch, "none", &["doctor", agent]).exits(1).stdout.contains("is gone"));
    }
}

#[test]
fn the_hook_in_the_settings_runs_before_and_after_a_move() {
    let scratch = installed("codex");
    let settings: Value = serde_json::from_str(&scratch.read("home/.codex/hooks.json")).unwrap();
    let line = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"].as_str().unwrap();
    let shell = |bin: &str| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).env_clear().env("PATH", scratch.path(bin));
        shell.env("HOME", scratch.path("home"));
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Run::of(&mut shell, br#"{"session_id": "a", "source": "startup"}"#)
    };
    shell("none").exits(0);
    std::fs::rename(scratch.path("it's old"), scratch.path("new")).unwrap();
    shell("new").exits(0);
}

#[test]
fn what_keeps_an_install_from_working_is_named() {
    let fault = |scratch: &Scratch| run(scratch, "none", &["doctor"]).exits(1).stdout;
    let scratch = installed("pi");
    scratch.write("home/.config/tcompact/config.toml", "pin = ['(']");
    assert!(fault(&scratch).contains("is not a regular expression"));

    let program = scratch.path("it's old/tcompact");
    std::fs::remove_file(&program).unwrap();
    std::fs::write(&program, "#!/bin/sh\necho 'no such library' >&2; exit 127\n").unwrap();
    assert!(fault(&scratch).contains("does not run"));
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    assert!(fault(&scratch).contains("no such library"));

    let scratch = installed("claude-code");
    let settings = scratch.read("home/.claude/settings.json");
    scratch.write(
        "home/.claude/settings.json",
        settings.replacen('{', r#"{"disableAllHooks": true,"#, 1),
    );
    std::fs::remove_file(scratch.path("home/.claude/skills/tcompact/hooks/hooks.json")).unwrap();
    let said = fault(&scratch);
    assert!(said.contains("disableAllHooks") && said.contains("hooks.json is missing"), "{said}");
}

#[test]
fn the_last_run_and_the_last_failure_are_told() {
    let scratch = installed("codex");
    scratch.write("s.jsonl", session("codex"));
    let event = |file| json!({"session_id": "a", "transcript_path": file, "source": "compact"});
    call(&scratch, &["codex"], &event("lost.jsonl")).exits(1);
    call(&scratch, &["codex"], &event("s.jsonl")).exits(0);
    let said = scratch.run(&["doctor", "codex"]).exits(0).stdout;
    assert!(said.contains("last ran 0m ago: added a record"), "{said}");
    assert!(said.contains("last failed 0m ago: lost.jsonl"), "{said}");
}

#[test]
fn an_earlier_install_is_told_to_install_again() {
    let scratch = Scratch::new();
    let hook = json!({"command": format!("{} hook claude-code", env!("CARGO_BIN_EXE_tcompact"))});
    let settings = json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}});
    scratch.write("home/.claude/settings.json", settings.to_string());
    assert!(scratch.run(&["doctor"]).exits(0).stdout.contains("run tcompact install claude-code"));
    scratch.run(&["install", "claude-code"]).exits(0);
    assert!(!scratch.run(&["doctor"]).exits(0).stdout.contains("note:"));
}
