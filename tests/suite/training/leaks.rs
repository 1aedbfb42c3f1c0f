//! With `--redact`, nothing that any command prints or writes holds a secret, but for the archive
//! and `restore`.

use std::collections::HashMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parquet::file::reader::FileReader;
use serde_json::json;

use super::secrets::random;
use crate::frameworks::tables::{self, Stored};
use crate::growing::watcher::Watcher;
use crate::script::{Call, Dialect, Step, agent_run, calling, prompt, reply};
use crate::support::{Scratch, fixture};

/// A folder whose inputs are in `in`, and all that the commands run in it have printed.
struct Trial {
    scratch: Scratch,
    /// One with a vendor's form, one that only its name gives away, and one for a pattern.
    secrets: [String; 3],
    printed: String,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let secrets = [
            format!("ghp_{}", random(seed, 36)),
            format!("7x{}", random(seed + 100, 12)),
            format!("ACME-{}", random(seed + 200, 12)),
        ];
        let scratch = Scratch::new();
        scratch.write("plain.toml", "redact = true");
        scratch.write("own.toml", r"redact_patterns = ['ACME-\w+']");
        Self { scratch, secrets, printed: String::new() }
    }

    /// Runs a command line whose words have no spaces, and gives its standard output.
    #[track_caller]
    fn run(&mut self, line: &str, code: i32) -> String {
        let run = self.scratch.run(&Vec::from_iter(line.split(' '))).exits(code);
        self.printed += &format!("$ {line}\n{}{}", run.stdout, run.stderr);
        run.stdout
    }

    /// Runs the command that a block in `file` gives, for all that was removed.
    #[track_caller]
    fn recall_as_told(&mut self, file: &str) -> String {
        let text = self.scratch.read(file);
        let command =
            text.split("run: tcompact ").nth(1).unwrap().split(" --query").next().unwrap();
        self.run(&format!("{command} --turn=1-99 --max-tokens=1m"), 0)
    }

    fn steps(&self, seed: u64) -> Vec<Step> {
        let [token, password, own] = &self.secrets;
        let all = format!("{token} and {password} and {own}");
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut steps = agent_run(30, 90);
        for number in 100..104 {
            let arguments = json!({"command": format!("login {all}"), token: 1}).to_string();
            let call = Call { arguments, tool: token.clone(), ..Call::new(number, &all) };
            let step =
                Step::Response { thought: Some(all.clone()), text: all.clone(), calls: vec![call] };
            steps.insert(rng.usize(1..steps.len()), step);
        }
        steps.insert(9, calling(Call::new(99, format!("DB_PASSWORD={password}"))));
        steps[0] = prompt(all);
        steps
    }

    #[track_caller]
    fn assert_no_leak(&self) {
        let mut all = vec![("what was printed".to_owned(), self.printed.clone().into_bytes())];
        for entry in walkdir::WalkDir::new(self.scratch.path("")) {
            let path = entry.unwrap().into_path();
            let name = path.strip_prefix(self.scratch.path("")).unwrap();
            if !path.is_file() || name.starts_with("in") || name.starts_with("kept/originals") {
                continue;
            }
            let mut bytes = std::fs::read(&path).unwrap();
            if bytes.starts_with(b"PAR1") {
                bytes.extend(
                    tables::read(&path).into_values().flat_map(|column| column.values.concat()),
                );
                bytes.extend(
                    format!("{:?}", tables::arrow_schema(tables::open(&path).metadata())).bytes(),
                );
            }
            all.push((name.display().to_string(), bytes));
        }
        let encoded = regex::Regex::new("[A-Za-z0-9+/]{16,}=*").unwrap();
        for (name, bytes) in all {
            let mut text = String::from_utf8_lossy(&bytes).into_owned();
            let decoded = encoded
                .find_iter(&text)
                .filter_map(|run| BASE64_STANDARD.decode(run.as_str()).ok());
            text += &String::from_utf8_lossy(&Vec::from_iter(decoded).concat());
            for secret in &self.secrets {
                // What is cut short on a screen still gives most of it away.
                let line = text.lines().find(|line| line.contains(&secret[..12]));
                assert_eq!(line, None, "{name}");
            }
        }
    }
}

#[test]
fn no_command_lets_a_secret_of_a_row_out() {
    for (seed, dialect) in (1..).zip(Dialect::ALL) {
        let mut trial = Trial::new(seed);
        let [token, password, _] = trial.secrets.clone();
        let mut row = dialect.row_of(dialect.messages(&trial.steps(seed)));
        row["id"] = json!(token);
        row["note"] = json!({"file": BASE64_STANDARD.encode(format!("The key is {token}"))});
        row["probes"] = json!([{"question": format!("Is it {token}?"), "evidence": ["unit 7 of"]}]);
        let torn =
            format!("{{\"messages\":[{{\"role\":\"user\",\"content\":\"password='{password}'\n");
        let tools =
            json!([{"name": "bash", "description": format!("Runs as {token}"), "parameters": {}}]);
        trial.scratch.write("in/tools.json", tools.to_string());
        trial.scratch.write("in/good.jsonl", format!("{row}\n"));
        trial.scratch.write("in/torn.jsonl", format!("{row}\n{torn}"));
        trial.scratch.write("place.jsonl", format!("{row}\n"));
        let commands = [
            ("compact in/good.jsonl -t3k", 0),
            (
                "compact in/good.jsonl --force --keep-recent=2 -o out.jsonl --archive=kept --events=events",
                0,
            ),
            (
                "compact in/good.jsonl -t3k -o model.jsonl --chain=structured,truncate --llm-command=cat",
                0,
            ),
            ("compact in/torn.jsonl -t3k -o torn.jsonl", 2),
            ("compact in/torn.jsonl -t9 -o none.jsonl --rejects=rejects.jsonl", 0),
            (
                "compact in/torn.jsonl -t1m -o rows.jsonl --to=openai --keep-field=all --tools=in/tools.json --rejects=more.jsonl",
                0,
            ),
            ("compact place.jsonl -t9 --in-place", 1),
            ("show in/good.jsonl --full -t3k --tools=in/tools.json", 0),
            ("show in/torn.jsonl --brief", 2),
            ("stats in/good.jsonl", 0),
            ("stats in/good.jsonl --json", 0),
            ("blocks list out.jsonl", 0),
            ("check in/torn.jsonl --secrets --json", 2),
            ("eval in/good.jsonl -t3k --show-lost", 0),
            ("compact in/good.jsonl -t3k --live -o live.jsonl", 0),
            ("simulate in/good.jsonl -t3k --html=cost.html", 0),
        ];
        for (command, code) in commands {
            trial.run(&format!("{command} --config=own.toml"), code);
        }
        trial.run("check out.jsonl place.jsonl rows.jsonl --secrets --config=own.toml --json --allow=over-target", 0);
        trial.run("report out.report.ndjson torn.report.ndjson --html=page.html", 0);
        assert!(trial.recall_as_told("out.jsonl").contains("DB_PASSWORD=REDACTED_"));
        // A later compaction that is not asked to redact opens no way back.
        trial.run("compact out.jsonl -t50% -o again.jsonl --archive=kept", 0);
        trial.run("recall again.jsonl --archive=kept --turn=1-99 --max-tokens=1m", 0);
        trial.assert_no_leak();
        let restored = trial.scratch.run(&["restore", "again.jsonl", "--archive=kept"]).exits(0);
        assert_eq!(restored.stdout, trial.scratch.read("in/good.jsonl"));
    }
}

#[test]
fn a_fork_does_not_lead_back_to_a_secret() {
    for agent in ["claude-code", "codex", "pi"] {
        let mut trial = Trial::new(1);
        let [token, password, own] = trial.secrets.clone();
        let session = std::fs::read_to_string(fixture(&format!("sessions/{agent}.jsonl"))).unwrap();
        for (config, text) in [("plain", format!("{token} PASSWORD={password}")), ("own", own)] {
            let session = session.replace(r#""text":""#, &format!(r#""text":"{text} "#));
            let session = session.replace("let rounding_", &format!("{text} let rounding_"));
            trial.scratch.write(&format!("in/{config}.jsonl"), session);
            trial.run(&format!("compact in/{config}.jsonl --fork -t30% --config={config}.toml --report={config}"), 0);
            let fork = trial.scratch.json_lines(config)[0]["fork"].as_str().unwrap().to_owned();
            trial.printed += &trial.scratch.read(&fork);
            let recalled = trial.run(&format!("recall {fork} --turn=0-99 --max-tokens=1m"), 0);
            assert!(config == "own" || recalled.contains("REDACTED_2 let rounding_"), "{agent}");
        }
        trial.assert_no_leak();
    }
}

#[test]
fn a_watch_knows_a_password_that_its_copy_no_longer_shows() {
    let trial = Trial::new(1);
    let [token, password, _] = &trial.secrets;
    let mut watcher = Watcher::start(&trial.scratch, "--redact");
    for text in [format!("PASSWORD={password}"), format!("{token} then {password}")] {
        let messages = Dialect::OpenAi.messages(&[prompt(text), reply("Noted.")]);
        watcher.append(
            "chat.jsonl",
            &String::from_iter(messages.iter().map(|message| format!("{message}\n"))),
        );
        watcher.next_report();
    }
    drop(watcher);
    assert!(trial.scratch.read("live/chat.jsonl").contains("REDACTED_2 then REDACTED_1"));
    trial.assert_no_leak();
}

#[test]
fn no_column_and_no_footer_of_a_table_keeps_a_secret() {
    use arrow_schema::{DataType, Field, Schema};

    let mut trial = Trial::new(1);
    let [token, password, _] = trial.secrets.clone();
    let marks = HashMap::from([("password".to_owned(), password.clone())]);
    let schema = Schema::new(vec![
        Field::new("blob", DataType::Binary, false).with_metadata(marks.clone()),
        Field::new("fixed", DataType::FixedSizeBinary(40), false),
        Field::new("api_key", DataType::FixedSizeBinary(16), false),
        Field::new_dictionary("level", DataType::Int8, DataType::Utf8, false)
            .with_dict_is_ordered(true),
        Field::new("messages", DataType::Utf8, false),
    ]);
    let fields = "required binary blob; required fixed_len_byte_array(40) fixed;
        required fixed_len_byte_array(16) api_key (UUID); required binary level (STRING);
        required binary messages (STRING);";
    let columns = vec![
        Stored::of([[b"\xff\0", token.as_bytes(), b"\0\xfe"].concat()]),
        Stored::of([&token]),
        Stored::of([random(5, 8).bytes().flat_map(|byte| [byte, 0xa1]).collect::<Vec<_>>()]),
        Stored::of([&token]),
        Stored::of([json!(Dialect::OpenAi.messages(&trial.steps(1))).to_string()]),
    ];
    let settings =
        tables::with_arrow(&schema.with_metadata(marks), &[("licence", "MIT"), ("run", &token)]);
    trial.scratch.write("in/table.parquet", "");
    tables::write(&trial.scratch.path("in/table.parquet"), fields, &[columns], settings);
    std::fs::copy(trial.scratch.path("in/table.parquet"), trial.scratch.path("place.parquet"))
        .unwrap();

    let found = trial.run("check in/table.parquet --secrets", 1);
    assert!(found.contains("metadata has a secret") && found.contains(" in blob;"), "{found}");
    for command in [
        "compact in/table.parquet --force -o out.parquet --archive=kept",
        "compact in/table.parquet -t9 -o none.parquet --rejects=rejects.jsonl",
        "compact in/table.parquet -t3k -o rows.parquet --to=openai --keep-field=all",
        "compact in/table.parquet -t3k --to=openai --keep-field=all",
        "compact place.parquet -t1m --in-place",
    ] {
        trial.run(&format!("{command} --config=own.toml"), 0);
    }
    trial.run("check out.parquet rows.parquet place.parquet --secrets", 0);
    trial.run("recall out.parquet --archive=kept --turn=1-99 --max-tokens=1m", 0);
    trial.assert_no_leak();
    let out = trial.scratch.path("out.parquet");
    assert_eq!(tables::read(&out)["blob"].values, [b"\xff\0REDACTED_1\0\xfe"]);
    assert!(format!("{:?}", tables::open(&out).metadata().file_metadata()).contains("MIT"));
}
