use super::diary::Kind;
use super::{compact, run};
use crate::support::Scratch;

const USUAL: &str = "home/.config/tcompact/config.toml";

#[test]
fn the_switch_is_saved_in_the_usual_config_and_compact_ignores_it() {
    let scratch = Scratch::new();
    assert_eq!(run(&scratch, "auto status").exits(0).stdout, "on\n");
    assert_eq!(run(&scratch, "auto off").exits(0).stdout, "off\n");
    assert_eq!(scratch.read(USUAL), "enabled = false\n");
    assert_eq!(run(&scratch, "auto status").exits(0).stdout, "off\n");

    scratch.write("chat.jsonl", Kind::OpenAi.file(20));
    assert_eq!(compact(&scratch, "chat.jsonl")["trigger"], "forced");
}

#[test]
fn comments_and_other_settings_stay() {
    let scratch = Scratch::new();
    let printed = run(&scratch, "config --target 9k").exits(0).stdout;
    scratch.write("mine.toml", &printed);
    run(&scratch, "auto off --config mine.toml").exits(0);
    run(&scratch, "auto on --config mine.toml").exits(0);
    assert_eq!(scratch.read("mine.toml").replace("\nenabled = true\n", "\n"), printed);
}

#[test]
fn a_broken_file_is_left_as_it_is_and_named() {
    let scratch = Scratch::new();
    scratch.write(USUAL, "enabled = false\ntarget = [");
    for action in ["on", "status"] {
        let refused = run(&scratch, &format!("auto {action}")).exits(2);
        assert!(refused.stdout.is_empty() && refused.stderr.contains("line 2"), "{refused:?}");
    }
    assert_eq!(scratch.read(USUAL), "enabled = false\ntarget = [");
    run(&scratch, "auto on --no-config").exits(2);
}
