//! `--to openai`, its repairs, `--split` and `--rejects`.

mod fidelity;
mod grounding;
mod leaks;
mod lessons;
mod secrets;
mod templates;

use serde_json::{Value, json};

use crate::script::{Call, Dialect, Step, agent_run, calling, chat, log, prompt, reply};
use crate::support::{Scratch, corpus, fixture};

const SPLIT: &str = "--for=training --split";

/// Converts `input`, and gives the rows and the reports. Rows for training must pass `check`.
#[track_caller]
fn convert(scratch: &Scratch, input: &str, flags: &str, code: i32) -> (Vec<Value>, Vec<Value>) {
    let mut args = vec!["compact", input, "-o", "sft.jsonl", "--to=openai"];
    args.extend(flags.split_whitespace());
    scratch.run(&args).exits(code);
    let rows = scratch.json_lines("sft.jsonl");
    if flags.contains("training") && !rows.is_empty() && code == 0 {
        let mut check = vec!["check", "sft.jsonl", "--for=training"];
        check.extend(args.iter().filter(|flag| flag.starts_with("-t")));
        assert_eq!(scratch.run(&check).exits(0).stdout, "");
    }
    (rows, scratch.json_lines("sft.report.ndjson"))
}

#[track_caller]
fn convert_row(row: impl ToString, flags: &str, code: i32) -> (Vec<Value>, Value) {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", row.to_string());
    let (rows, mut reports) = convert(&scratch, "in.jsonl", flags, code);
    (rows, reports.remove(0))
}

fn messages(row: &Value) -> &[Value] {
    row["messages"].as_array().unwrap()
}

fn roles(row: &Value) -> String {
    messages(row).iter().map(|message| &message["role"].as_str().unwrap()[..1]).collect()
}

fn responses(rows: &[Value]) -> Vec<&Value> {
    rows.iter().flat_map(messages).filter(|message| message["role"] == "assistant").collect()
}

fn opening(row: &Value) -> &str {
    messages(row).iter().find(|it| it["role"] == "user").unwrap()["content"].as_str().unwrap()
}

#[test]
fn every_format_with_native_calls_gives_the_same_row() {
    let steps = agent_run(2, 2);
    let expected = &convert_row(Dialect::OpenAi.row(&steps), "-t1m", 0).0[0];
    assert_eq!(roles(expected), "uatata");
    for dialect in [Dialect::Anthropic, Dialect::Responses] {
        let row = &convert_row(dialect.row(&steps), "-t1m", 0).0[0];
        assert!(messages(row).ends_with(messages(expected)), "{dialect:?}: {row}");
    }
    let row = &convert_row(Dialect::LlamaFactory.row(&steps), "-t1m", 0).0[0];
    let [_, call, result, ..] = messages(row) else { panic!("{row}") };
    assert_eq!(
        call["tool_calls"][0]["function"],
        messages(expected)[1]["tool_calls"][0]["function"]
    );
    assert_eq!(call["tool_calls"][0]["id"], result["tool_call_id"]);
}

#[test]
fn tools_and_reasoning_are_kept_and_the_rest_is_counted() {
    let thinking =
        Step::Response { thought: Some("Hm.".into()), text: "A cat.".into(), calls: vec![] };
    let steps = [Step::Picture("What is it?".into()), thinking];
    let mut row = Dialect::Anthropic.row_of(Dialect::Anthropic.messages(&steps));
    row["tools"] = json!([{"name": "zoom", "input_schema": {"type": "object"}}]);
    row["reward"] = 1.into();

    let (rows, report) = convert_row(&row, "-t1m", 0);
    let quoted = |row: String| convert_row(row, "-t1m --tools-as-string", 0).0[0]["tools"].clone();
    let tools: Value = serde_json::from_str(quoted(row.to_string()).as_str().unwrap()).unwrap();
    assert_eq!(
        [tools, quoted(Dialect::OpenAi.row(&chat(1)))],
        [rows[0]["tools"].clone(), "[]".into()]
    );
    let function = json!({"name": "zoom", "parameters": {"type": "object"}});
    assert_eq!(rows[0]["tools"], json!([{"type": "function", "function": function}]));
    assert_eq!(messages(&rows[0])[2]["reasoning_content"], "Hm.");
    let dropped = json!({"image": 1, "reasoning_signature": 1, "row_field": 1});
    assert_eq!(report["conversion"]["dropped"], dropped);
}

#[test]
fn all_the_fixtures_go_to_one_file() {
    let scratch = Scratch::new();
    let (rows, reports) = convert(&scratch, &fixture(""), &format!("{SPLIT} -t3k"), 0);
    let made = reports.iter().flat_map(|it| it["conversion"]["rows"].as_array().unwrap());
    assert!(made.map(|row| &row["id"]).eq(rows.iter().map(|row| &row["id"])));
    assert!(reports.iter().any(|report| report["format"] == "codex") && rows.len() > reports.len());
}

#[test]
fn what_trainers_refuse_is_repaired_and_listed() {
    let said = |role: &str, content: &str| json!({"role": role, "content": content});
    let row = json!([
        said("system", "One."),
        said("system", "Two."),
        said("assistant", "Hello!"),
        said("user", "First."),
        said("user", "Second."),
        said("assistant", "Yes."),
        said("system", "Hurry."),
        said("critic", "It is wrong."),
        said("assistant", "No."),
        said("user", "Unanswered."),
        said("exit", "Submitted."),
    ]);
    let (rows, report) = convert_row(&row, "--for=training -t1m", 0);
    let expected = [
        said("system", "One.\n\nTwo."),
        said("user", "First.\n\nSecond."),
        said("assistant", "Yes."),
        said("user", "Hurry.\n\nIt is wrong."),
        said("assistant", "No."),
    ];
    assert_eq!(messages(&rows[0]), expected);
    let repairs = json!({"system_joined": 1, "greeting_dropped": 1, "same_role_joined": 2,
        "late_system_as_user": 1, "unknown_role_as_user": 1, "trailing_message_dropped": 1});
    assert_eq!(report["conversion"]["repairs"], repairs);
    assert_eq!(report["conversion"]["dropped"], json!({"exit_message": 1}));

    assert_eq!(roles(&convert_row(&row, "-t1m", 0).0[0]), "ssauuasuau");
}

#[test]
fn no_response_is_invented() {
    let (rows, report) = convert_row(Dialect::OpenAi.row(&[prompt("Hello?")]), "--for=training", 2);
    assert!(rows.is_empty() && report["error"].as_str().unwrap().contains("no response"));
}

#[test]
fn an_interruption_starts_a_new_row_or_is_invalid() {
    let steps = [prompt("Go."), calling(Call::new(1, "built")), prompt("Stop!"), reply("Stopped.")];
    let row = Dialect::OpenAi.row(&steps);
    let (rows, report) = convert_row(&row, "--for=training -t9k", 2);
    let error = report["error"].as_str().unwrap();
    assert!(rows.is_empty() && error.contains("directly after a tool result"), "{error}");
    assert!(error.contains("--split"));

    let (rows, _) = convert_row(&row, &format!("{SPLIT} -t9k"), 0);
    assert_eq!(rows.iter().map(roles).collect::<Vec<_>>(), ["ua", "ua"]);
    assert!(opening(&rows[1]).ends_with("built\n[end of block b1]\n\nStop!"), "{}", rows[1]);
}

#[test]
fn a_split_has_every_response_once_in_every_format() {
    for (dialect, steps) in
        Dialect::ALL.into_iter().flat_map(|it| [(it, agent_run(30, 20)), (it, chat(30))])
    {
        let (whole, _) = convert_row(dialect.row(&steps), "--for=training -t1m", 0);
        let (rows, _) = convert_row(dialect.row(&steps), &format!("{SPLIT} -t1500"), 0);
        assert!(rows.len() > 2 && responses(&rows) == responses(&whole), "{dialect:?}");
        for (number, row) in (1..).zip(&rows) {
            assert_eq!(row["id"], format!("{}#{number}", whole[0]["id"].as_str().unwrap()));
            assert!(opening(row).starts_with(opening(&whole[0])) && roles(row).ends_with('a'));
            assert_eq!(opening(row).contains("[tcompact:v1 block b1: turn"), number > 1);
        }
    }
}

#[test]
fn a_block_closes_with_the_last_results_and_knows_no_later_ones() {
    let mut steps = agent_run(60, 20);
    steps[2] = calling(Call::new(2, log(2, 20) + "wrote /srv/out_9731/data.bin\n" + &log(2, 20)));
    let arguments = json!({"command": "rm /srv/out_9731/data.bin"}).to_string();
    steps[58] = calling(Call { arguments, ..Call::new(58, log(58, 20)) });
    let flags = format!("{SPLIT} -t2k --summary-tokens=400");
    let (rows, report) = convert_row(Dialect::OpenAi.row(&steps), &flags, 0);

    let mut before = 0;
    for row in &rows {
        let block = opening(row);
        assert!(before == 0 || block.contains(&(log(before, 20) + "\n[end of block")), "{block}");
        assert!((before + 1..=60).all(|later| !block.contains(&format!("step {later}:"))));
        assert!(!block.contains("no output"), "{block}");
        before += responses(std::slice::from_ref(row)).len();
    }
    let user = rows.iter().find(|row| row.to_string().contains("rm /srv")).unwrap();
    assert!(opening(user).contains("/srv/out_9731/data.bin") && report["ungrounded"] == 0);
}

#[test]
fn a_huge_output_is_thinned_and_a_huge_response_is_left_out() {
    let mut steps = agent_run(6, 3);
    steps[2] = calling(Call::new(2, log(2, 2_000)));
    steps[4] =
        calling(Call { arguments: json!({"a": log(4, 900)}).to_string(), ..Call::new(4, "") });
    let (rows, report) = convert_row(Dialect::OpenAi.row(&steps), &format!("{SPLIT} -t2k"), 0);
    assert_eq!(responses(&rows).len(), 6);
    assert!(opening(&rows[1]).contains("lines cut]"));
    assert_eq!(report["conversion"]["left_out_turns"], json!([4]));
    assert!(report["warnings"][0].as_str().unwrap().starts_with("1 response left out"));
}

#[test]
fn every_row_is_in_the_output_or_among_the_rejects() {
    let [good, large] = [chat(2), vec![prompt("Well?"), reply(log(1, 500))]];
    let [good, large] = [good, large].map(|steps| Dialect::OpenAi.row(&steps));
    let scratch = Scratch::new();
    scratch.write("in.jsonl", format!("{large}\n{good}\n{{\"messages\":[\n{good}\n{large}"));
    scratch.write("in.json", format!("[{large},\n{good}, {large}, {good},{large}]\n"));
    let compact = |args: &[&str]| scratch.run(&[&["compact", "-t1k"], args].concat());
    compact(&["in.jsonl"]).exits(2);

    let run = compact(&["in.jsonl", "--rejects=bad.jsonl", "--report=r"]).exits(0);
    assert_eq!(run.stdout, format!("{good}\n{good}\n"));
    assert_eq!(scratch.read("bad.jsonl"), format!("{large}\n{{\"messages\":[\n{large}\n"));
    let is_rejected = scratch.json_lines("r").into_iter().map(|it| it["rejected"] == true);
    assert!(is_rejected.eq([true, false, true, false, true]));

    let array = compact(&["in.json", "--rejects=bad.jsonl"]).exits(0).stdout;
    assert_eq!(serde_json::from_str::<Vec<Value>>(&array).unwrap().len(), 2, "{array}");
    let (rows, _) = convert(&scratch, "in.jsonl", "-t1k --rejects=bad.jsonl", 0);
    assert_eq!((rows.len(), scratch.read("bad.jsonl").lines().count()), (2, 3));
}

#[test]
fn flags_that_would_lose_rows_are_refused() {
    let scratch = Scratch::new();
    let row = Dialect::OpenAi.row(&chat(2));
    scratch.write("in.jsonl", &row);
    for (flags, message) in [
        ("--in-place --to=openai", "cannot be used with"),
        ("--in-place --rejects=bad.jsonl", "cannot be used with"),
        ("--to=openai --split", "add --for training"),
        ("--to=openai --split --for=training -t50%", "in tokens"),
        ("--to=openai -o in.jsonl", "would replace the input"),
        ("--rejects=in.jsonl", "would replace the input"),
        ("-o out.jsonl --rejects=out.jsonl", "a path of its own"),
    ] {
        let args = Vec::from_iter(["compact", "in.jsonl"].into_iter().chain(flags.split(' ')));
        assert!(scratch.run(&args).exits(2).stderr.contains(message), "{flags}");
    }
    assert_eq!(scratch.read("in.jsonl"), row);
}

#[test]
#[ignore = "needs the folder named by TCOMPACT_CORPUS"]
fn the_corpus_splits_with_its_responses() {
    let scratch = Scratch::new();
    let run = |target| {
        let flags = format!("{SPLIT} {target} --exclude=foreign --rejects=rejects.jsonl");
        convert(&scratch, &corpus(""), &flags, 0)
    };
    let (whole, _) = run("-t100m");
    for target in ["-t16k", "-t32k"] {
        let (rows, reports) = run(target);
        for report in reports.iter().filter(|report| report["rejected"] == true) {
            assert!(report["error"].as_str().unwrap().contains("no response"), "{report}");
        }
        let (all, kept) = (responses(&whole), responses(&rows));
        let mut rest = all.iter();
        assert!(kept.iter().all(|it| rest.any(|original| original == it)), "one is new or twice");
        println!("{target}: {} rows, {} of {} responses", rows.len(), kept.len(), all.len());
        assert!(kept.len() * 100 >= all.len() * 97);
    }
}
