//! What the hooks take from the user's config, and what they do not.

use super::plugin::{Talk, compacted};
use super::*;
use crate::sessions::built::opencode_messages;

const CONFIG: &str = "home/.config/tcompact/config.toml";

fn configured(config: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(CONFIG, config);
    scratch
}

/// What Codex and pi are handed for their sample sessions.
fn handovers(scratch: &Scratch) -> [String; 2] {
    scratch.write("s.jsonl", session("codex"));
    let codex = json!({"session_id": "s", "transcript_path": "s.jsonl", "source": "compact"});
    let entries = records(&session("pi"));
    let pi = json!({"header": entries[0], "entries": entries[1..], "firstKeptEntryId": "none", "tokensBefore": 18_000});
    [("codex", codex), ("pi", pi)]
        .map(|(agent, event)| call(scratch, &[agent], &event).exits(0).stdout)
}

#[test]
fn the_target_says_how_deep_to_cut() {
    let event = Talk::new().work(40).event();
    let size_left = |config| -> usize {
        let items = compacted(&configured(config), &event);
        let rows = items
            .iter()
            .map(|item| item.as_u64().map_or(item, |row| &event["messages"][row as usize]));
        rows.map(|row| row.to_string().len()).sum()
    };
    let sizes = ["target = '3k'", "target = '20%'", "", "target = '1m'"].map(size_left);
    assert!(sizes.is_sorted_by(|smaller, larger| smaller < larger), "{sizes:?}");
}

#[test]
fn pins_and_the_focus_hold_in_every_hook() {
    let scratch = configured("pin = ['discounts_30', 'crate 9.40 ']\nfocus_message = 'the levy'");
    for text in handovers(&scratch) {
        assert!(text.contains("[focus] the levy") && text.contains("[pinned turn"), "{text}");
        assert!(text.contains("discounts_29") && text.contains("discounts_31"), "{text}");
    }
    assert!(compacted(&scratch, &Talk::new().work(40).event()).contains(&json!(9 * 3)));
}

#[test]
fn secrets_are_replaced_in_what_is_sent_kept_and_recalled() {
    let scratch = configured("redact_patterns = ['off by a cent', 'shelf 20 from', 'part4_20']");
    for text in handovers(&scratch) {
        assert!(text.contains("REDACTED_") && !text.contains("off by a cent"), "{text}");
    }
    let items = compacted(&scratch, &Talk::new().work(20).event());
    let [.., call_row, result] = &items[..] else { panic!("{items:?}") };
    assert!(call_row["toolUses"][0]["input"].to_string().contains("REDACTED_"), "{call_row}");
    assert_eq!(result["toolResults"][0]["tool_use_id"], call_row["toolUses"][0]["tool_use_id"]);

    let event =
        json!({"messages": opencode_messages(12), "limit": {"context": 14_000, "output": 1000}});
    assert!(!call(&scratch, &["opencode"], &event).exits(0).stdout.contains("off by a cent"));
    assert!(
        !scratch.read("home/.local/state/tcompact/opencode/ses_ledger.json").contains("part4_20")
    );

    scratch.write("pi.jsonl", session("pi"));
    scratch.run(&["compact", "pi.jsonl", "--no-config", "--in-place", "--keep-recent=2"]).exits(0);
    scratch.write(CONFIG, "redact_patterns = ['discounts_30']");
    let event = json!({"transcript_path": "pi.jsonl", "arguments": {"query": "discounts_31"}});
    let found = call(&scratch, &["pi", "--recall"], &event).exits(0).stdout;
    assert!(found.contains("discounts_31") && !found.contains("discounts_30"), "{found}");
}

#[cfg(unix)]
#[test]
fn a_model_is_asked_only_if_the_users_own_file_allows_it_in_hooks() {
    let command = "llm_command = 'cat > asked; echo Summary'\ntarget = '3k'\n";
    let allowed = format!("{command}model_in_hooks = true");
    let event = Talk::new().work(40).event();
    let scratch = configured(command);
    let is_asked = || {
        let files = walkdir::WalkDir::new(scratch.path("")).into_iter().flatten();
        files.into_iter().any(|file| file.file_name() == "asked")
    };
    compacted(&scratch, &event);
    scratch.write("project/tcompact/config.toml", &allowed);
    for (variable, path) in
        [("TCOMPACT_CONFIG", "project/tcompact/config.toml"), ("XDG_CONFIG_HOME", "project")]
    {
        let mut hook = scratch.command(&["hook", "claude-code", "--compact"]);
        Run::of(hook.env(variable, scratch.path(path)), event.to_string().as_bytes()).exits(0);
    }
    assert!(!is_asked());

    scratch.write(CONFIG, allowed);
    compacted(&scratch, &event);
    assert!(
        scratch.path("home/.config/tcompact/asked").exists() && !scratch.path("asked").exists()
    );
}
