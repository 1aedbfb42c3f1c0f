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

fn hook(command: &str) -> Value {
    json!({"type": "command", "command": command})
}

fn with_groups(groups: &[Vec<Value>]) -> Value {
    let groups = groups.iter().map(|hooks| json!({"matcher": "compact", "hooks": hooks}));
    json!({"hooks": {"SessionStart": Vec::from_iter(groups)}})
}

#[test]
fn another_programs_hook_with_our_arguments_is_not_ours() {
    for (agent, file) in &FILES[..2] {
        let programs = ["othertool", "/opt/tcompact/other", "not-tcompact", "other && tcompact"];
        let theirs = programs.map(|program| vec![hook(&format!("{program} hook {agent}"))]);
        let (scratch, original) = (Scratch::new(), format!("{:#}", with_groups(&theirs)));
        scratch.write(file, &original);
        assert!(scratch.run(&["uninstall", agent]).exits(0).stdout.contains("not installed"));
        scratch.run(&["install", agent]).exits(0);
        assert_eq!(scratch.read(file).matches(&format!(" hook {agent}")).count(), 5);
        scratch.run(&["uninstall", agent]).exits(0);
        assert_eq!(scratch.read(file), original);
    }
}

#[cfg(unix)]
#[test]
fn each_hook_of_ours_is_found_in_a_shared_group_and_behind_a_link() {
    for (agent, file) in &FILES[..2] {
        let (scratch, binary) = (Scratch::new(), env!("CARGO_BIN_EXE_tcompact"));
        std::os::unix::fs::symlink(binary, scratch.path("tc")).unwrap();
        let of = |program: &str| hook(&format!("{program} hook {agent}"));
        let read = || serde_json::from_str::<Value>(&scratch.read(file)).unwrap();
        let with_args = json!({"type": "command", "command": binary, "args": ["hook", agent]});
        let mixed = with_groups(&[
            vec![of("'/moved away/tcompact'"), of("othertool"), with_args],
            vec![of(scratch.path("tc").to_str().unwrap()), of("tcompact")],
        ]);

        scratch.write(file, format!("{mixed:#}"));
        scratch.run(&["uninstall", agent]).exits(0);
        assert_eq!(read(), with_groups(&[vec![of("othertool")]]));

        scratch.write(file, mixed.to_string());
        scratch.run(&["install", agent]).exits(0);
        let groups = &read()["hooks"]["SessionStart"];
        assert_eq!(groups[0]["hooks"], json!([of("othertool")]));
        assert!(groups[1]["hooks"][1].is_null() && groups[2].is_null(), "{groups}");

        let shared = with_groups(&[vec![of("othertool"), groups[1]["hooks"][0].clone()]]);
        scratch.write(file, shared.to_string());
        assert!(scratch.run(&["install", agent]).exits(0).stdout.contains("nothing to change"));
    }
}

#[cfg(unix)]
#[test]
fn uninstall_takes_the_hook_out_of_our_own_file_that_was_moved_behind_a_link() {
    let ((agent, file), scratch) = (FILES[0], Scratch::new());
    scratch.run(&["install", agent]).exits(0);
    std::fs::rename(scratch.path(file), scratch.path("dotfile")).unwrap();
    std::os::unix::fs::symlink(scratch.path("dotfile"), scratch.path(file)).unwrap();
    scratch.run(&["uninstall", agent]).exits(0);
    assert!(scratch.path(file).is_symlink());
    assert_eq!(scratch.read("dotfile"), "{}\n");
}

#[test]
fn the_plugin_of_claude_code_goes_with_its_folders_and_leaves_the_users_files() {
    let (scratch, plugin) = (Scratch::new(), "home/.claude/skills/tcompact");
    scratch.run(&["install", "claude-code"]).exits(0);
    for file in [".claude-plugin/plugin.json", "hooks/hooks.json"] {
        serde_json::from_str::<Value>(&scratch.read(&format!("{plugin}/{file}"))).unwrap();
    }
    let script = scratch.read(&format!("{plugin}/hooks/register.js"));
    assert!(!script.contains("__\"") && !script.contains("__;"), "{script}");
    scratch.run(&["uninstall", "claude-code"]).exits(0);
    assert!(!scratch.path(plugin).exists());

    scratch.write(&format!("{plugin}/SKILL.md"), "Mine.");
    scratch.run(&["install", "claude-code"]).exits(0);
    scratch.run(&["uninstall", "claude-code"]).exits(0);
    assert_eq!(scratch.read(&format!("{plugin}/SKILL.md")), "Mine.");
}
