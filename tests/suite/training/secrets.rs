//! `--redact` and `check --secrets`. Each secret is made up here, so that no file holds one.

use serde_json::json;

use crate::script::{Call, Dialect, agent_run, calling, prompt, reply};
use crate::support::{Scratch, fixture};

fn random(seed: u64, length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| random.alphanumeric()).collect()
}

/// The kind, a text with a secret of that kind, and the part of it that must go.
fn cases() -> Vec<(&'static str, String, String)> {
    let forms = [
        ("anthropic_key", "sk-ant-api03-@", 90),
        ("openai_key", "key: sk-proj-@.", 60),
        ("github_token", "ghp_@", 36),
        ("gitlab_token", "glpat-@", 20),
        ("google_key", "?key=AIza@&q=1", 35),
        ("huggingface_token", "hf_@", 34),
        ("slack_token", "xoxb-1234-@", 24),
        ("stripe_key", "sk_live_@", 24),
        ("package_token", "npm_@", 36),
        ("vendor_key", "gsk_@", 52),
        ("webhook", "https://hooks.slack.com/services/T1/B1/@", 24),
        ("jwt", "eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.@", 43),
        (
            "private_key",
            "  1\t-----BEGIN RSA KIND-----\n  2\t@\n  3\t@\n  4\tAb==\n  5\t-----END RSA KIND-----",
            64,
        ),
        ("private_key", r#"key = "-----BEGIN KIND-----\n@\n@"#, 64),
        ("url_password", "postgres://admin:7@@db.internal/app", 9),
        ("password", "export DB_PASSWORD=@\nnext", 9),
        ("password", "connect(password=\"@\")", 9),
        ("password", "  password: 7@\n", 9),
        ("password", "mysql --password 7@ app", 9),
        ("named_token", "{\"client_secret\": \"@\"}", 24),
        ("named_token", "curl -H 'Authorization: Bearer @' here", 30),
        ("named_token", "aws_secret_access_key = @", 40),
    ];
    let made = (1..).zip(forms).map(|(seed, (kind, form, length))| {
        let secret = random(seed, length);
        let text = form.replace("KIND", "PRIVATE KEY").replace("@@", "@\0").replace('@', &secret);
        (kind, text.replace('\0', "@"), secret)
    });
    let aws = random(0, 16).to_uppercase();
    made.chain([("aws_key", format!("AKIA{aws}"), aws)]).collect()
}

#[test]
fn each_kind_goes_from_text_arguments_and_strings_of_json() {
    let (scratch, cases) = (Scratch::new(), cases());
    let rows = cases.iter().map(|(_, text, _)| {
        let call = Call {
            arguments: json!({"command": format!("é\n{text}")}).to_string(),
            ..Call::new(1, text)
        };
        let messages = Dialect::OpenAi.messages(&[prompt(text), calling(call), reply("Done.")]);
        json!({"messages": json!(messages).to_string(), "note": text}).to_string() + "\n"
    });
    scratch.write("in.jsonl", String::from_iter(rows));
    let found = scratch.run(&["check", "in.jsonl", "--secrets"]).exits(1).stdout;
    for flags in [&[][..], &["--to=openai", "--keep-field=note"]] {
        let run = scratch
            .run(&[&["compact", "in.jsonl", "-o", "out.jsonl", "-t9k", "--redact"], flags].concat())
            .exits(0);
        let said = [
            found.clone(),
            run.stderr,
            scratch.read("out.jsonl"),
            scratch.read("out.report.ndjson"),
        ]
        .concat();
        for ((kind, text, secret), report) in
            cases.iter().zip(scratch.json_lines("out.report.ndjson"))
        {
            assert!(!said.contains(secret) && found.contains(kind), "{text}");
            assert_eq!(report["redacted"], json!({*kind: 4}), "{text}");
        }
        scratch.run(&["check", "out.jsonl", "--secrets"]).exits(0);
    }
}

#[test]
fn code_hashes_and_ids_stay() {
    let texts = [
        "password = getpass(); token = self.next_token; api_key=os.environ['OPENAI_API_KEY']",
        "password: string; secret: Option<String>; let token = tokens[0]; password=password",
        "PASSWORD=$DB_PASSWORD API_KEY=your-key-here https://user:${PASS}@host postgres://user:password@localhost",
        "--- PASS: TestShadowBranch/7chars (0.00s)",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 550e8400-e29b-41d4-a716-446655440000",
        "max_tokens: 1234567 key: 'user_profile_2024' password_field = \"new_password\" PWD=/home/app2",
        "task-0123456789abcdef0123456789abcdef0123 -----BEGIN PRIVATE KEY----- is how one starts",
    ];
    let (scratch, row) =
        (Scratch::new(), Dialect::OpenAi.row(&[prompt(texts.join("\n")), reply("Yes.")]));
    scratch.write("in.jsonl", &row);
    assert_eq!(scratch.run(&["compact", "in.jsonl", "-t9k", "--redact"]).exits(0).stdout, row);
}

#[test]
fn one_secret_has_one_placeholder_wherever_it_is_written() {
    let (scratch, secret) = (Scratch::new(), format!("7{}", random(1, 11)));
    let row = Dialect::OpenAi.row(&[
        prompt(format!("PASSWORD={secret} for ACME-41")),
        reply(format!("I typed {secret}.")),
    ]);
    scratch.write("in.jsonl", format!("{row}\n{}", &row[..row.len() - 3]));
    scratch
        .run(&["compact", "in.jsonl", "--in-place", "-t1", r"--redact-pattern=ACME-(\d+)"])
        .exits(2);
    let output = scratch.read("in.jsonl");
    let placeholder = &output[output.find("REDACTED_").unwrap()..][..15];
    assert_eq!(
        (output.matches(placeholder).count(), output.matches("ACME-REDACTED_").count()),
        (4, 2)
    );
}

#[test]
fn no_model_sees_a_secret_and_the_archive_has_it() {
    let (scratch, secret, mut steps) =
        (Scratch::new(), format!("ghp_{}", random(1, 36)), agent_run(30, 30));
    steps.insert(9, calling(Call::new(99, &secret)));
    scratch.write("in.jsonl", Dialect::OpenAi.row(&steps));
    let model = [
        "--redact",
        "-t3k",
        "--chain=structured,truncate",
        "--llm-command=cat >> seen; echo Done.",
        "--no-cache",
    ];
    scratch
        .run(&[&["compact", "in.jsonl", "-o", "out.jsonl", "--archive=kept"][..], &model].concat())
        .exits(0);
    scratch.run(&[&["show", "in.jsonl"][..], &model].concat()).exits(0);
    assert!(scratch.read("seen").contains("REDACTED_") && !scratch.read("seen").contains(&secret));
    assert_eq!(
        scratch.run(&["restore", "out.jsonl", "--archive=kept"]).exits(0).stdout,
        scratch.read("in.jsonl")
    );
}

#[test]
fn a_session_is_forked_for_its_secrets_and_never_appended_to() {
    let (scratch, session) =
        (Scratch::new(), std::fs::read_to_string(fixture("sessions/pi.jsonl")).unwrap());
    let secret = format!("ghp_{}", random(1, 36));
    scratch.write("s.jsonl", session.replace(r#""text":""#, &format!(r#""text":"{secret} "#)));
    let before = scratch.read("s.jsonl");
    assert!(
        scratch
            .run(&["compact", "s.jsonl", "--in-place", "--redact"])
            .exits(2)
            .stderr
            .contains("secrets would stay")
    );
    assert_eq!(scratch.read("s.jsonl"), before);
    scratch.run(&["compact", "s.jsonl", "--fork", "--redact", "-t1m", "--report=r"]).exits(0);
    let fork = scratch.read(scratch.json_lines("r")[0]["fork"].as_str().unwrap());
    assert!(fork.contains("REDACTED_") && !fork.contains(&secret));
}
