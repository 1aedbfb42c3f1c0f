//! `install` and `uninstall`.

use super::*;

const FILES: [(&str, &str); 4] = [
    ("claude-code", "home/.claude/settings.json"),
    ("codex", "home/.codex/hooks.json"),
    ("pi", "home/.pi/agent/extensions/tcompact.js"),
    ("opencode", "home/.config/opencode/plugins/tcompact.js"),
];

#[test]
fn install_names_its_file_can_be_run_twice_and_is_undone() {
    for (agent, file) in FILES {
        let scratch = Scratch::new();
        assert!(scratch.run(&["install", agent, "--dry-run"]).exits(0).stdout.contains(file));
        assert!(!scratch.path("home").exists());
        scratch.run(&["install", agent]).exits(0);
        let installed = scratch.read(file);
        assert!(installed.contains(env!("CARGO_BIN_EXE_tcompact")), "{installed}");
        assert!(scratch.run(&["install", agent]).exits(0).stdout.contains("nothing to change"));
        scratch.run(&["uninstall", agent, "--dry-run"]).exits(0);
        assert_eq!(scratch.read(file), installed);
        scratch.run(&["uninstall", agent]).exits(0);
        assert!(!scratch.path(file).exists());
        assert!(scratch.run(&["uninstall", agent]).exits(0).stdout.contains("not installed"));
    }
}

#[test]
fn uninstall_gives_back_the_bytes_of_the_users_settings() {
    let theirs = json!({"hooks": [{"type": "command", "command": "echo hello"}]});
    let values = [
        json!({}),
        json!({"model": "a"}),
        json!({"hooks": {}}),
        json!({"hooks": {"Stop": [theirs]}, "zeal": 1}),
        json!({"hooks": {"SessionStart": []}}),
        json!({"hooks": {"SessionStart": [theirs]}}),
    ];
    let spellings =
        |it: &Value| [it.to_string(), format!("{it:#}\n"), format!("{it:#}").replace('\n', "\r\n")];
    let ((agent, file), scratch) = (FILES[0], Scratch::new());
    for original in values.iter().flat_map(spellings).chain([String::new(), "{\n}\n".into()]) {
        scratch.write(file, &original);
        scratch.run(&["install", agent]).exits(0);
        let installed: Value = serde_json::from_str(&scratch.read(file)).unwrap();
        let ours = installed["hooks"]["SessionStart"].as_array().unwrap().last().unwrap();
        assert_eq!(ours["matcher"], "compact");
        assert!(ours["hooks"][0]["command"].as_str().unwrap().ends_with(" hook claude-code"));
        scratch.run(&["uninstall", agent]).exits(0);
        assert_eq!(scratch.read(file), original);
    }
}

#[test]
fn a_hook_that_the_user_added_later_outlasts_ours() {
    let ((agent, file), scratch) = (FILES[1], Scratch::new());
    scratch.run(&["install", agent]).exits(0);
    let mut settings: Value = serde_json::from_str(&scratch.read(file)).unwrap();
    let theirs = json!({"hooks": [{"type": "command", "command": "echo hello"}]});
    settings["hooks"]["SessionStart"].as_array_mut().unwrap().push(theirs.clone());
    scratch.write(file, format!("{settings:#}"));
    scratch.run(&["uninstall", agent]).exits(0);
    assert_eq!(
        serde_json::from_str::<Value>(&scratch.read(file)).unwrap(),
        json!({"hooks": {"SessionStart": [theirs]}})
    );
}

#[test]
fn a_file_that_is_broken_or_not_ours_is_left_alone() {
    for (agent, file) in FILES {
        for text in ["{\"model\": \"a\",}", "[]", "{\"hooks\": {\"SessionStart\": 1}}"] {
            let scratch = Scratch::new();
            scratch.write(file, text);
            for command in ["install", "uninstall"] {
                assert!(scratch.run(&[command, agent]).exits(2).stderr.contains("left as it is"));
                assert_eq!(scratch.read(file), text);
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn settings_behind_a_link_stay_behind_it() {
    let ((agent, file), scratch) = (FILES[0], Scratch::new());
    scratch.write("dotfiles/settings.json", "{}");
    std::fs::create_dir_all(scratch.path("home/.claude")).unwrap();
    std::os::unix::fs::symlink(scratch.path("dotfiles/settings.json"), scratch.path(file)).unwrap();
    scratch.run(&["install", agent]).exits(0);
    assert!(
        scratch.path(file).is_symlink()
            && scratch.read("dotfiles/settings.json").contains("SessionStart")
    );
}
