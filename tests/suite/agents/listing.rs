//! `sessions`, `--session here`, and the commands that take a session.

use std::time::{Duration, SystemTime};

use super::*;

const FILES: [(&str, &str); 3] = [
    ("claude-code", "home/.claude/projects/p/11111111-1111-4111-8111-111111111111.jsonl"),
    (
        "codex",
        "home/.codex/sessions/2026/03/02/rollout-2026-03-02T10-00-00-22222222-2222-4222-8222-222222222222.jsonl",
    ),
    (
        "pi",
        "home/.pi/agent/sessions/p/2026-03-02T09-00-00-000Z_33333333-3333-4333-8333-333333333333.jsonl",
    ),
];

/// Each session is newer than the one before. The first `own` are of the scratch folder's project.
fn home(own: usize) -> Scratch {
    let scratch = Scratch::new();
    for (nth, (agent, name)) in FILES.into_iter().enumerate() {
        let project = if nth < own { json!(scratch.path("")) } else { json!("/repo/other") };
        scratch.write(name, session(agent).replace("\"/repo/ledger\"", &project.to_string()));
        let file = std::fs::File::options().write(true).open(scratch.path(name)).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(nth as u64)).unwrap();
    }
    scratch
}

fn listed(scratch: &Scratch, flags: &[&str]) -> Vec<Value> {
    records(&scratch.run(&[&["sessions", "--json"], flags].concat()).exits(0).stdout)
}

#[test]
fn this_projects_sessions_are_listed_newest_first() {
    let scratch = home(2);
    let agents =
        |flags| Vec::from_iter(listed(&scratch, flags).iter().map(|it| it["agent"].clone()));
    assert_eq!(agents(&[]), ["codex", "claude-code"]);
    assert_eq!(agents(&["--all"]), ["pi", "codex", "claude-code"]);
    for session in listed(&scratch, &["--all"]) {
        assert_eq!(session["tokens"], 18_000, "{session}");
        assert_ne!(session["title"], "");
    }
    assert!(scratch.run(&["sessions"]).exits(0).stdout.contains("~9"));
    assert!(home(0).run(&["sessions"]).exits(0).stderr.contains("--all"));
}

#[test]
fn the_window_of_a_pi_session_is_that_of_its_model() {
    let scratch = home(3);
    let window = || {
        let session = listed(&scratch, &[]).remove(0);
        (session["window"].as_u64().unwrap(), session["is_window_assumed"] == true)
    };
    assert_eq!(window(), (128_000, true));
    let provider = json!({"anthropic": {"models": [{"id": "model-a", "contextWindow": 36_000}]}});
    scratch.write("home/.pi/agent/models-store.json", provider.to_string());
    assert_eq!(window(), (36_000, false));
    let own = json!({"anthropic": {"modelOverrides": {"model-a": {"contextWindow": 20_000}}}});
    scratch.write("home/.pi/agent/models.json", json!({"providers": own}).to_string());
    assert!(scratch.run(&["sessions"]).exits(0).stdout.contains(" 90%"));
}

#[test]
fn a_fork_says_that_it_is_one_and_here_passes_over_it_until_it_is_used() {
    for (nth, (agent, name)) in FILES.into_iter().enumerate() {
        let scratch = home(nth + 1);
        scratch.run(&["compact", "--session=here", "--fork", "-t30%"]).exits(0);
        let fork = listed(&scratch, &[]).remove(0);
        assert_eq!((&fork["agent"], &fork["is_unused_fork"]), (&json!(agent), &json!(true)));
        assert!(fork["title"].as_str().unwrap().to_lowercase().contains("fork"), "{fork}");
        let tokens = fork["tokens"].as_u64().unwrap();
        assert!((4_000..12_000).contains(&tokens), "{fork}");
        let here = || scratch.run(&["compact", "--session=here", "-t1m"]).exits(0).stdout;
        assert!(here() == scratch.read(name));

        let path = fork["path"].as_str().unwrap();
        let used = scratch.read(path)
            + &crate::sessions::triggers::overflowed(agent)[session(agent).len()..];
        scratch.write(path, &used);
        assert_eq!(listed(&scratch, &[])[0]["is_unused_fork"], false, "{agent}");
    }
}

#[test]
fn recall_needs_no_archive_after_an_append_or_in_a_fork() {
    for (id, way) in
        ["1111", "2222", "3333"].into_iter().flat_map(|id| [(id, "--fork"), (id, "--in-place")])
    {
        let scratch = home(3);
        scratch.run(&["compact", "--session", id, way, "--force", "--keep-recent=2"]).exits(0);
        let newest = listed(&scratch, &[]).remove(0);
        let fork = newest["id"].as_str().unwrap();
        let id = if way == "--fork" { fork } else { id };
        let block = scratch.run(&["blocks", "list", "--session", id]).exits(0).stdout;
        assert!(block.contains("b1"), "{block}");
        let text = scratch.read(newest["path"].as_str().unwrap());
        assert_eq!(
            text.contains(&format!("tcompact recall --session {}", &fork[..8])),
            way == "--fork"
        );
        let found =
            scratch.run(&["recall", "--session", id, "--query=discounts_30"]).exits(0).stdout;
        assert!(found.contains("discounts_30"), "{id} {way}: {found}");
    }
}

#[test]
fn every_command_that_takes_a_transcript_takes_a_session() {
    let scratch = home(3);
    for command in
        [&["stats"][..], &["show"], &["check"], &["blocks", "list"], &["eval"], &["simulate"]]
    {
        scratch.run(&[command, &["--session", "here"]].concat()).exits(0);
    }
    let stats = scratch.run(&["stats", "--session", "1111"]).exits(0).stdout;
    assert!(stats.contains("18,000") && stats.contains("cat src/discounts.rs"), "{stats}");
}
