//! `tcompact eval`: the answer key, the table, and the figures on the corpus.

use serde_json::{Value, json};

use crate::script::{Call, Dialect, Step, calling, log, prompt};
use crate::support::{Scratch, corpus};

const LINE: &str = "threshold = settings.late_fee_days + grace";

/// 24 turns, so that only the cut after 18 has enough. Turn 4 shows four names and a line, and
/// turn 19 types them, but for one that a result has shown again by then, and one of its own.
fn run() -> String {
    let mut messages = vec![json!({ "role": "user", "content": "Why are the fees wrong?" })];
    for turn in 1..=24 {
        let command = match turn {
            20 => format!("grep fee_table rates_2024 conf/fees.toml shown_again brand_new\n{LINE}"),
            _ => "make check".to_owned(),
        };
        let noise = |half| {
            (0..55)
                .map(|line| format!("step {line} of pass {turn} {half} went as it should\n"))
                .collect::<String>()
        };
        let news = match turn {
            4 => format!("fee_table rates_2024 conf/fees.toml shown_again\n  12\t{LINE}\n"),
            19 => "shown_again\n".to_owned(),
            _ => String::new(),
        };
        if turn == 6 || turn == 18 {
            messages.push(
                json!({ "role": "user", "content": format!("Leave ledger {turn} as it is.") }),
            );
        }
        let function =
            json!({ "name": "bash", "arguments": json!({ "command": command }).to_string() });
        messages.push(
            json!({ "role": "assistant", "tool_calls": [{ "id": "c", "function": function }] }),
        );
        messages.push(json!({ "role": "tool", "tool_call_id": "c", "content": noise("a") + &news + &noise("b") }));
    }
    json!({ "messages": messages }).to_string()
}

fn rows(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_key_is_what_later_calls_took_from_the_past_alone() {
    let scratch = Scratch::new();
    scratch.write("run.jsonl", run());
    let args = [
        "eval",
        "run.jsonl",
        "--target",
        "10%",
        "--chain",
        "truncate",
        "--chain",
        "extract,truncate",
        "--show-lost",
        "--json",
    ];
    let [truncate, extract] = rows(&scratch.run(&args).exits(0).stdout).try_into().unwrap();

    let lost: Vec<_> = truncate["lost"]
        .as_array()
        .unwrap()
        .iter()
        .map(|loss| loss["text"].as_str().unwrap())
        .collect();
    let names = ["conf/fees.toml", "fee_table", "rates_2024", "settings.late_fee_days"];
    assert_eq!(lost, [&names[..], &[LINE, "Leave ledger 6 as it is."]].concat());
    let figures = |row: &Value| {
        ["cases", "names", "lines", "prompts", "fit"].map(|key| row[key].as_f64().unwrap())
    };
    assert_eq!(figures(&truncate), [1.0, 0.0, 0.0, 0.5, 1.0]);
    assert_eq!(extract["chain"], "extract,truncate");
    assert_eq!(extract["prompts"], 1.0);
}

#[test]
fn an_output_over_its_budget_scores_nothing_and_fails_the_gate() {
    let scratch = Scratch::new();
    scratch.write("run.jsonl", run());
    let run = scratch.run(&[
        "eval",
        "run.jsonl",
        "--target",
        "1k,50%",
        "--keep-first",
        "9",
        "--min-recall",
        "90%",
    ]);
    let table: Vec<Vec<&str>> =
        run.stdout.lines().map(|row| row.split_whitespace().take(8).collect()).collect();
    assert_eq!(table[0], ["chain", "target", "facts", "reach", "names", "lines", "prompts", "fit"]);
    assert_eq!(table[1], ["extract,truncate", "1000", "-", "-", "0.0%", "0.0%", "0.0%", "0.0%"]);
    assert!(run.exits(1).stderr.contains("at 1000 is below --min-recall"));
}

#[test]
fn a_fact_survives_if_any_of_its_quotes_does_whatever_its_spacing() {
    let mut row: Value = serde_json::from_str(&run()).unwrap();
    let probe =
        |question: &str, evidence: &[&str]| json!({ "question": question, "evidence": evidence });
    row["probes"] = json!([
        probe("What was asked?", &["nowhere at all", "are  the\nfees wrong"]),
        probe("Which ledger is left alone?", &["Leave ledger 6"]),
    ]);
    let scratch = Scratch::new();
    scratch.write("run.jsonl", row.to_string());
    let eval = |flags: &[&str]| {
        scratch.run(&[&["eval", "run.jsonl", "--target=10%"], flags].concat()).exits(0).stdout
    };
    assert_eq!(rows(&eval(&["--json"]))[0]["facts"], 1.0);
    let table = eval(&["--chain=truncate", "--show-lost"]);
    assert!(table.contains("lost the fact: Which ledger is left alone?\n"), "{table}");
    assert_eq!(table.lines().last().unwrap().split_whitespace().nth(2), Some("50.0%"));

    let reach = |tokens| rows(&eval(&["--chain=truncate", "--json", tokens]))[0]["reach"].clone();
    assert_eq!([reach("--recall-tokens=100"), reach("--recall-tokens=3")], [1.0, 0.5]);
}

#[test]
fn a_case_in_which_no_trigger_fires_has_lost_nothing() {
    let scratch = Scratch::new();
    scratch.write("run.jsonl", run());
    let args = ["eval", "run.jsonl", "--target=10%", "--when=threshold", "--window=1m", "--json"];
    let row = &rows(&scratch.run(&args).exits(0).stdout)[0];
    assert_eq!(["names", "lines", "prompts", "fit"].map(|key| row[key].as_f64()), [Some(1.0); 4]);
}

#[test]
fn a_short_run_under_a_long_system_prompt_is_scored() {
    let mut steps = vec![Step::System(log(0, 300)), prompt("Where is my parcel?")];
    for turn in 1..=8 {
        let output = if turn == 2 { "order_7731 is late".to_owned() } else { log(turn, 5) };
        let arguments = json!({"order": if turn == 8 { "order_7731" } else { "" }}).to_string();
        steps.push(calling(Call { arguments, ..Call::new(turn, output) }));
    }
    let scratch = Scratch::new();
    scratch.write("run.jsonl", Dialect::OpenAi.row(&steps));
    let args = ["eval", "run.jsonl", "--target=100%,10%", "--chain=truncate", "--json"];
    let [whole, least] = rows(&scratch.run(&args).exits(0).stdout).try_into().unwrap();
    assert_eq!(
        (&whole["cases"], &whole["names"], &least["names"]),
        (&json!(2), &json!(1.0), &json!(0.0))
    );

    scratch.write("chat.jsonl", r#"{"messages":[{"role":"user","content":"Hello"}]}"#);
    assert!(scratch.run(&["eval", "chat.jsonl"]).exits(2).stderr.contains("a run needs probes"));
}

fn on_the_corpus(flags: &[&str]) -> Vec<Value> {
    let folders = ["openai-chat", "anthropic", "claude-code", "codex", "pi"].map(corpus);
    let args: Vec<&str> = ["eval", "--json"]
        .into_iter()
        .chain(folders.iter().map(String::as_str))
        .chain(flags.iter().copied())
        .collect();
    rows(&Scratch::new().run(&args).exits(0).stdout)
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_recall_meets_its_goals() {
    let goals = [[0.93, 1.0, 1.0], [0.80, 0.99, 1.0], [0.50, 0.95, 0.96]];
    let rows = on_the_corpus(&[]);
    assert_eq!(rows.len(), goals.len());
    for (row, goals) in rows.iter().zip(goals) {
        for (key, goal) in ["names", "prompts", "fit"].into_iter().zip(goals) {
            assert!(row[key].as_f64().unwrap() >= goal, "{key} is below {goal}: {row}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_calls_stay_grounded_for_training() {
    let rows = on_the_corpus(&["--target", "25%", "--for", "training"]);
    assert!(rows[0]["ungrounded"].as_f64().unwrap() <= 0.02, "{}", rows[0]);
}

#[test]
#[ignore = "needs the corpus"]
fn corpus_chats_keep_the_messages_that_answer_a_later_question() {
    let (scratch, chats) = (Scratch::new(), corpus("long-chat/reme__longmemeval.jsonl"));
    let messages = |row: &str| serde_json::from_str::<Value>(row).unwrap()["messages"].take();
    let small = scratch.run(&["compact", &chats, "--target=25%"]).exits(0).stdout;
    let mut answers = 0;
    for (before, after) in std::fs::read_to_string(&chats).unwrap().lines().zip(small.lines()) {
        let (before, after) = (messages(before), messages(after).to_string());
        for answer in before.as_array().unwrap().iter().filter(|it| it["has_answer"] == true) {
            assert!(after.contains(answer["content"].to_string().trim_matches('"')), "{answer}");
            answers += 1;
        }
    }
    assert_eq!(answers, 5);
}
