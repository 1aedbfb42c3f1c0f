//! `stats`, `show`, `report` and `completions`.

use serde_json::{Value, json};

use crate::checker::{Original, count};
use crate::script::{Call, Dialect, Step, agent_run, calling, chat, log, prompt, reply};
use crate::support::{Run, Scratch, fixture};

const HOSTILE: &str = "\u{1b}]0;title\u{7}\u{202e}</script><img src=x onerror=alert(1)>|`@all";

fn with_runs() -> Scratch {
    let scratch = Scratch::new();
    let rows = [
        agent_run(30, 20),
        chat(2),
        vec![Step::System(log(1, 500)), prompt("Well?"), reply("Yes.")],
    ];
    scratch.write("runs/a.jsonl", rows.map(|steps| Dialect::OpenAi.row(&steps) + "\n").concat());
    scratch.write("runs/b.jsonl", Dialect::Anthropic.row(&agent_run(10, 20)));
    scratch
}

#[test]
fn stats_accounts_for_every_token() {
    let scratch = with_runs();
    let rows = scratch.read("runs/a.jsonl") + &scratch.read("runs/b.jsonl");
    let mut sizes = Vec::from_iter(rows.lines().map(|row| Original::new(row).tokens()));
    sizes.sort_unstable();
    let run = scratch.run(&["stats", "runs", "--json", "--target=4k"]).exits(0);
    let stats: Value = serde_json::from_str(&run.stdout).unwrap();

    let kinds = stats["kinds"].as_object().unwrap().values().map(|it| it.as_u64().unwrap());
    assert_eq!(kinds.sum::<u64>() as usize, sizes.iter().sum::<usize>());
    assert_eq!([&stats["size"]["min"], &stats["size"]["max"]], [sizes[0], sizes[3]]);
    assert_eq!(stats["formats"]["anthropic"]["transcripts"], 1);
    let outputs: usize = (1..=30).chain(1..=10).map(|turn| count(&log(turn, 20))).sum();
    assert_eq!(stats["tools"], json!([{"name": "bash", "outputs": 40, "tokens": outputs}]));
    assert_eq!([&stats["target"]["over"], &stats["target"]["cannot_fit"]], [2, 1]);
    assert_eq!(stats["largest"][0]["source"], "runs/a.jsonl");

    let text = scratch.run(&["stats", "runs", "--target=4k"]).exits(0).stdout;
    assert!(text.contains("Over the target of 4,000: 2 of 4 transcripts (50%)"), "{text}");
}

#[test]
fn a_bad_row_is_named_and_the_rest_is_looked_at() {
    let scratch = with_runs();
    scratch.write("runs/b.jsonl", scratch.read("runs/b.jsonl") + "\n{\"messages\":[\n");
    for (command, expected) in [("stats", "4 transcripts"), ("show", "runs/b.jsonl:1")] {
        let run = scratch.run(&[command, "runs"]).exits(2);
        assert!(run.stderr.contains("runs/b.jsonl:2: ") && run.stdout.contains(expected));
    }
}

#[test]
fn show_marks_what_compact_would_cut() {
    let scratch = Scratch::new();
    scratch.run(&["compact", &fixture(""), "-t2k", "--dry-run", "--report=r"]).exits(0);
    for report in scratch.json_lines("r") {
        let row = format!("{}:{}", report["source"].as_str().unwrap(), report["line"]);
        let has_mark = |text: &str| text.lines().any(|line| line.starts_with(['-', '+']));
        let plain = scratch.run(&["show", &row]).exits(0).stdout;
        assert!(plain.contains("\nturn 1 ") && !has_mark(&plain), "{row}");
        let cut = scratch.run(&["show", &row, "-t2k"]).exits(0).stdout.replace(',', "");
        let sizes = format!("compacted: {} -> {}", report["tokens_before"], report["tokens_after"]);
        assert!(has_mark(&cut) && cut.contains(&sizes), "{row}: {cut}");
    }
}

#[test]
fn show_picks_rows_and_turns() {
    let scratch = with_runs();
    let text = scratch.run(&["show", "runs/a.jsonl", "--line=1", "--turns=7", "--full"]).stdout;
    assert_eq!(text.lines().filter(|line| line.contains("compiled unit")).count(), 20);
    assert!(text.contains("step 7:") && !text.contains("Question"), "{text}");
    let stderr = scratch.run(&["show", "runs/a.jsonl:9"]).exits(2).stderr;
    assert!(stderr.contains("no transcript is on line 9"), "{stderr}");
}

#[test]
#[cfg_attr(windows, ignore = "Windows allows no such file name")]
fn no_text_reaches_the_terminal_as_an_escape() {
    let scratch = Scratch::new();
    let call = Call { tool: HOSTILE.to_owned(), ..Call::new(1, HOSTILE) };
    let mut row =
        Dialect::OpenAi.row_of(Dialect::OpenAi.messages(&[prompt(HOSTILE), calling(call)]));
    row["id"] = HOSTILE.into();
    scratch.write("runs/\u{1b}[2J.jsonl", format!("{row}\n{row}\n"));
    scratch.run(&["compact", "runs", "-o", "small", "-t1"]).exits(1);
    for command in
        ["show runs", "show runs --brief", "show runs -t1 --full", "stats runs", "report small"]
    {
        let text = scratch.run(&Vec::from_iter(command.split(' '))).exits(0).stdout;
        assert!(
            text.contains("\\u{1b}") && !text.contains(['\u{1b}', '\u{7}', '\u{202e}']),
            "{text}"
        );
    }
}

#[test]
fn no_color_turns_colour_off() {
    let scratch = with_runs();
    let has_colour = |variables: &[&str], flags: &[&str]| {
        let mut command = scratch.command(&[&["show", "runs"], flags].concat());
        command.envs(variables.iter().map(|name| (name, "1")));
        Run::of(&mut command, b"").exits(0).stdout.contains('\u{1b}')
    };
    assert!(has_colour(&["CLICOLOR_FORCE"], &[]) && has_colour(&["NO_COLOR"], &["--color=always"]));
    assert!(!has_colour(&[], &[]) && !has_colour(&["CLICOLOR_FORCE", "NO_COLOR"], &[]));
}

#[test]
fn the_reports_of_shards_add_up_to_that_of_one_run() {
    let scratch = with_runs();
    let whole = scratch.run(&["compact", "runs", "-o", "whole", "-t2k"]).exits(1).stderr;
    let headline = |text: String| text.lines().next().unwrap().to_owned();
    let summary = scratch.run(&["report", "whole.report.ndjson"]).exits(0).stdout;
    assert!(summary.contains("Needs a look") && summary.contains("runs/a.jsonl:3"), "{summary}");
    let sizes = whole.lines().find_map(|line| line.strip_prefix("tokens: ")).unwrap();
    assert!(summary.starts_with(&format!("4 transcripts, {}", sizes.replace(" (", " tokens ("))));

    scratch.run(&["compact", "runs", "-o", "small", "-t2k", "--shard=0/2"]);
    assert!(
        scratch.run(&["report", "small.shard-0-of-2.report.ndjson"]).stdout.contains("only 1 of")
    );
    scratch.run(&["compact", "runs", "-o", "small", "-t2k", "--shard=1/2"]);
    assert_eq!(headline(scratch.run(&["report", "small"]).exits(0).stdout), headline(summary));
}

#[test]
fn names_and_errors_stay_text_in_markdown_and_in_the_page() {
    let scratch = Scratch::new();
    let line = json!({"version": 1, "status": "failed", "source": HOSTILE, "id": "{data}",
        "error": HOSTILE, "stages": [{"name": HOSTILE, "error": HOSTILE}]});
    scratch.write("r", format!("{line}\n"));
    let markdown = scratch.run(&["report", "r", "--markdown", "--html=page.html"]).exits(0).stdout;
    assert!(markdown.contains("<img src=x onerror=alert(1)>\\|`@all `` |"), "{markdown}");
    let page = scratch.read("page.html");
    assert!(!page.contains("<img") && page.contains("\\u003cimg"));
    assert_eq!(page.matches("</script>").count(), 2);
    assert!(!page.contains("://"), "the page must need nothing else");
}

#[test]
fn report_says_what_it_cannot_read() {
    let scratch = with_runs();
    assert!(scratch.run(&["report", "runs/a.jsonl"]).exits(2).stderr.contains("not a report line"));
    assert!(scratch.run(&["report", "runs"]).exits(2).stderr.contains("found no *.report.ndjson"));
    scratch.write("r", "{\"version\":2,\"status\":\"deferred\"}\n{\"version\":1,\"sta");
    let run = scratch.run(&["report", "r"]).exits(2);
    assert!(run.stderr.contains("r:2: the line is cut short"), "{}", run.stderr);
    assert!(run.stdout.contains("deferred") && run.stdout.contains("a later tcompact"));
    scratch.run(&["report", "r", "--html=r"]).exits(2);
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Scratch::new().run(&["completions", shell]).exits(0).stdout;
        assert!(script.contains("recall") && script.contains("keep-recent"), "{shell}");
    }
}

#[test]
fn show_says_so_when_the_turn_is_not_there() {
    let run = Scratch::new().run(&["show", &fixture("message-per-line.jsonl"), "--turns", "99"]);
    assert!(run.exits(0).stdout.contains("no such turn"));
}

#[test]
fn a_summary_opens_with_a_command_that_gives_the_same_results() {
    let scratch = Scratch::new();
    scratch.write("my runs.jsonl", std::fs::read(fixture("openai.jsonl")).unwrap());
    let flags =
        ["-t2k", "--keep-recent=1", "--chain=mask,truncate", "--pin-tool=a", "--pin-tool=b"];
    scratch.run(&[&["compact", "my runs.jsonl", "-o", "out.jsonl"], &flags[..]].concat()).exits(0);
    let page =
        scratch.run(&["report", "out.report.ndjson", "--markdown", "--html=page.html"]).stdout;
    let command = "tcompact compact 'my runs.jsonl' --chain mask,truncate --keep-recent 1 \
                   --pin-tool a --pin-tool b --target 2k";
    assert_eq!(page.lines().nth(2).unwrap(), format!("`{command}`"));
    assert!(page.contains("`target = 2k`, `tokenizer = o200k_base`"), "{page}");
    assert!(page.contains("| `mask` |") && !page.contains("Compactor"), "{page}");
    let html = scratch.read("page.html");
    assert!(html.contains(command) && !html.contains("Compactor"));

    let words = shlex::split(command).unwrap();
    let again = scratch.run(&Vec::from_iter(words[1..].iter().map(String::as_str)));
    assert_eq!(again.stdout, scratch.read("out.jsonl"));
}

#[test]
fn a_report_holds_no_setting_that_may_be_private() {
    let scratch = Scratch::new();
    let flags = ["--focus=PRIVATE", "--pin=PRIVATE", "--redact-pattern=PRIVATE"];
    let run = ["compact", &fixture("openai.jsonl"), "-oout.jsonl", "--llm-command=false PRIVATE"];
    scratch.run(&[&run[..], &flags].concat());
    let report = scratch.read("out.report.ndjson");
    assert!(report.contains(r#""llm_command":"...""#) && !report.contains("PRIVATE"), "{report}");
}

#[test]
fn lost_prompts_need_a_look_and_are_one_kind_of_warning() {
    let scratch = Scratch::new();
    let mut rows = String::new();
    for exchanges in [8, 9, 14, 30] {
        let exchange = |number| {
            let question = json!({"role": "user", "content": format!("Question {number}?")});
            [question, json!({"role": "assistant", "content": "word ".repeat(100)})]
        };
        rows += &format!(
            "{}\n",
            json!({"messages": Vec::from_iter((0..exchanges).flat_map(exchange))})
        );
    }
    scratch.write("in.jsonl", rows);
    scratch.run(&["compact", "in.jsonl", "-oout.jsonl", "-t850", "--chain=truncate"]).exits(0);
    let page = scratch.run(&["report", "out.report.ndjson", "--markdown"]).stdout;
    let (warnings, troubled) = page.split_once("### Needs a look").unwrap();
    assert!(warnings.contains("| 4 | `lost all or part of "), "{page}");
    assert_eq!(troubled.matches("| `compacted` |").count(), 4, "{page}");
}
