//! `--session`, in scratch homes.

use std::time::{Duration, SystemTime};

use super::*;

const CLAUDE: &str = "projects/-work-ledger/11111111-1111-4111-8111-111111111111.jsonl";
const CODEX: &str =
    "sessions/2026/03/02/rollout-2026-03-02T10-00-00-22222222-2222-4222-8222-222222222222.jsonl";
const PI: &str =
    "sessions/--work-ledger--/2026-03-02T09-00-00-000Z_22223333-3333-4333-8333-333333333333.jsonl";

/// The three sessions under `folders`, each newer than the one before.
fn home_with(folders: [&str; 3]) -> Scratch {
    let scratch = Scratch::new();
    for (age, ((agent, folder), file)) in
        (1..).zip(AGENTS.iter().zip(folders).zip([CLAUDE, CODEX, PI]))
    {
        let name = format!("{folder}/{file}");
        scratch.write(&name, session(agent));
        let file = std::fs::File::options().write(true).open(scratch.path(&name)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age)).unwrap();
    }
    scratch
}

fn usual_home() -> Scratch {
    home_with(["home/.claude", "home/.codex", "home/.pi/agent"])
}

fn found(scratch: &Scratch, id: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = scratch.command(&["compact", "--session", id, "--target", "1m"]);
    Run::of(command.envs(variables.iter().copied()), b"")
}

#[test]
fn a_session_is_found_by_its_id_or_the_start_of_it() {
    let scratch = usual_home();
    let ids = ["11111111-1111-4111-8111-111111111111", "22222222", "22223"];
    for (agent, id) in AGENTS.into_iter().zip(ids) {
        assert_eq!(found(&scratch, id, &[]).exits(0).stdout, session(agent));
    }
    assert!(found(&scratch, "2222", &[]).exits(2).stderr.contains("2 sessions match"));
    assert!(found(&scratch, "9999", &[]).exits(2).stderr.contains(".codex/sessions"));
}

#[test]
fn the_agents_variables_are_honoured() {
    let scratch = home_with(["a", "b", "c"]);
    let variables = [("CLAUDE_CONFIG_DIR", "a"), ("CODEX_HOME", "b"), ("PI_CODING_AGENT_DIR", "c")];
    for (agent, variable) in AGENTS.into_iter().zip(variables) {
        assert_eq!(found(&scratch, "last", &[variable]).exits(0).stdout, session(agent));
    }
    assert!(found(&scratch, "last", &[]).exits(2).stderr.contains("found no session"));
}

#[test]
fn the_last_session_is_the_newest_that_is_no_sub_agents() {
    let scratch = usual_home();
    scratch.write("home/.claude/projects/-work-ledger/agent-a1b2c3.jsonl", "{}");
    scratch.write("home/.claude/projects/-work-ledger/1111/subagents/journal.jsonl", "{}");
    assert_eq!(found(&scratch, "last", &[]).exits(0).stdout, session("pi"));
}

#[test]
fn a_fork_is_found_by_the_id_in_its_command() {
    let scratch = usual_home();
    let args = ["compact", "--session", "22222222", "--target", "30%", "--fork"];
    let run = scratch.run(&args).exits(0);
    let id = run.stdout.trim().strip_prefix("codex resume ").unwrap();
    let name = CODEX.replace("22222222-2222-4222-8222-222222222222", id);
    assert_eq!(
        found(&scratch, id, &[]).exits(0).stdout,
        scratch.read(&format!("home/.codex/{name}"))
    );
}

#[test]
fn a_reverted_thread_is_found_in_its_newest_file_and_a_compressed_one_is_appended_to() {
    let scratch = usual_home();
    let live = CODEX.replace(".jsonl", "_01990000-0000-7000-8000-000000000000.jsonl.zst");
    let live = format!("home/.codex/{live}");
    let reverted = session("codex").replace(LATEST_PROMPT, "Revert that.");
    scratch.write(&live, zstd::encode_all(reverted.as_bytes(), 0).unwrap());
    for id in ["22222222", "last"] {
        assert!(found(&scratch, id, &[]).exits(0).stdout == reverted);
    }
    scratch.run(&["compact", "--session=last", "--in-place"]).exits(0);
    let now = found(&scratch, "last", &[]).exits(0).stdout;
    assert!(now.strip_prefix(&reverted).unwrap().contains(r#""type":"compacted""#));
}

#[test]
fn pis_setting_for_its_sessions_is_obeyed_wherever_it_is_made() {
    let (users, projects) = ("home/.pi/agent/settings.json", ".pi/settings.json");
    let name = PI.rsplit('/').next().unwrap();
    for (settings, setting, folder) in [
        (users, "~/chats", "home/chats"),
        (users, "chats", "chats"),
        (projects, ".pi/chats", ".pi/chats"),
        (projects, "~/.pi/agent/sessions/mine", "home/.pi/agent/sessions/mine"),
    ] {
        let scratch = Scratch::new();
        scratch.write(settings, format!("\u{feff}{{\"sessionDir\": \"{setting}\"}}"));
        scratch.write(&format!("{folder}/{name}"), session("pi"));
        scratch.write(&format!("{folder}/train_data.jsonl"), "{}");
        for id in ["22223333", "last"] {
            assert_eq!(found(&scratch, id, &[]).exits(0).stdout, session("pi"));
        }
        found(&scratch, "last", &[("PI_CODING_AGENT_SESSION_DIR", "elsewhere")]).exits(2);

        scratch.write(".git/HEAD", "");
        scratch.write("src/main.rs", "");
        let mut below = scratch.command(&["stats", "--session", "22223333"]);
        Run::of(below.current_dir(scratch.path("src")), b"").exits(0);
    }
}
