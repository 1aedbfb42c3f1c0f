//! `--redact` and `check --secrets`. Each secret is made up here, so that no file holds one.

use serde_json::{Value, json};

use crate::script::{Call, Dialect, Step, agent_run, calling, prompt, reply};
use crate::support::{Scratch, fixture};

pub fn random(seed: u64, length: usize) -> String {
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
        ("github_token", "\x1b[1;32mghp_@\x1b[0m", 36),
        ("github_token", r"key\033[32mghp_@", 36),
        ("github_token", "\x1b[01;31m\x1b[Kghp_\x1b[m\x1b[K@", 36),
        ("password", "\x1b[36mDB_PASSWORD\x1b[0m=\x1b[33m@\x1b[0m", 9),
        ("cookie", "Cookie: theme=dark; session=@", 24),
        ("cookie", "< set-cookie: sid=@; Path=/v1/accounts/all; Max-Age=31536000; HttpOnly", 12),
        ("cookie", "{\"Set-Cookie\": [\"a=1\", \"id=@; Secure\"]}", 20),
        ("cookie", "curl -s -b 'id=@' here", 20),
        ("signed_url", "https://b.s3.amazonaws.com/k?X-Amz-Expires=60&X-Amz-Signature=@", 64),
        ("signed_url", "https://a.blob.core.windows.net/c?sv=2024-05-04&sig=@%3D&sp=r", 43),
        ("url_password", "https://@@github.com/team/app", 40),
        ("url_password", "curl -s -u admin:7@ here", 9),
        ("password", "mysql -u root -p@ app", 9),
        ("password", "mysqldump -p'@ x' app", 9),
        ("password", "sshpass -p @ ssh host", 9),
        ("password", "docker login -u me -p @", 9),
        ("password", "redis-cli -h db -a @ ping", 9),
        ("password", "machine api.host.dev login me password @", 9),
        ("password", "1\tmachine host\n2\t  login me\n3\t  password @\n", 9),
        ("password", "db.internal:5432:app:me:@", 9),
        ("password", "CREATE USER me WITH PASSWORD '@';", 9),
        ("password", "Server=db;Uid=me;Password=@;Encrypt=yes", 9),
        ("password", "<password>@</password>", 9),
        ("password", "<add key=\"ClearTextPassword\" value=\"@\" />", 9),
        ("password", "- name: DB_PASSWORD\n  value: @\n", 9),
        ("password", "[{\"name\": \"DB_PASSWORD\", \"value\": \"@\"}]", 9),
        ("password", "define('DB_PASSWORD', '@');", 9),
        ("password", "ENV DB_PASS @", 9),
        ("password", "password = '$7@!'", 9),
        ("password", "DB_PASSWORD=7(@", 9),
        ("password", "DB_PASSWORD=a&b;@\n", 9),
        ("named_token", "SECRET_KEY_BASE=@", 64),
        ("named_token", "MAILER_KEY=@", 32),
        ("named_token", "{\"SessionToken\": \"@\"}", 900),
        ("named_token", "aws configure set aws_secret_access_key @", 40),
        ("named_token", "send Bearer 7@ with it", 30),
        ("aws_key", "ABSK@==", 120),
        ("azure_key", "abc8Q~@", 34),
        ("bot_token", "https://api.telegram.org/bot123456789:AA@/getMe", 33),
        ("gitlab_token", "gloas-@", 64),
        ("package_token", "rubygems_@", 48),
        ("vendor_key", "hvs.@", 90),
        ("vendor_key", "ATATT3@", 186),
        ("vendor_key", "sntryu_@", 64),
        ("webhook", "https://a.webhook.office.com/webhookb2/@", 60),
        ("private_key", "data: LS0tLS1CRUdJTiBSU0EgUFJJ@", 200),
    ];
    let made = (1..).zip(forms).map(|(seed, (kind, form, length))| {
        let secret = random(seed, length);
        let text = form.replace("KIND", "PRIVATE KEY").replace("@@", "@\0").replace('@', &secret);
        (kind, text.replace('\0', "@"), secret)
    });
    let aws = random(0, 16).to_uppercase();
    let words = [
        ("environment:\n  POSTGRES_PASSWORD: @\n", "swordfish"),
        ("db:\n  password: @\n  port: 1", "tulip"),
        ("docker run -e MYSQL_ROOT_PASSWORD=@ mysql", "my-secret-pw"),
        ("password = \"@\"", "correct horse battery"),
        ("{\"password\": \"@\"}", "open sesame now"),
    ];
    let words = words.map(|(form, word)| ("password", form.replace('@', word), word.to_owned()));
    made.chain(words).chain([("aws_key", format!("AKIA{aws}"), aws)]).collect()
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
        r#"name = input("Password: ") + suffix("x"); labels = {"password": "Enter a password"}"#,
        "class Login:\n    password: SecretStr\n    token: str\n    show_password: false",
        "send({\n  DB_PASSWORD: dbPassword,\n  password: user.password\n})",
        "POSTGRES_PASSWORD: ${{ secrets.DB }}\nPOSTGRES_PASSWORD_FILE: /run/secrets/db",
        "mysql -u root -p app; mysql --port=3306 --protocol=tcp; mkdir -p build; the --password option",
        "find /var/lib/mysql -print; docker run --name mysql -p3306:3306 mysql",
        "Cookie: theme=dark; lang=en\nhttps://host/a?page=2&signature=v4&key=user_profile",
        "CACHE_KEY=9fceb02d0ae598e95dc970b74767f193 FAIL_TO_PASS=test_a1b2 env('DB_PASSWORD', 'DB_HOST')",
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
    let placeholder = "REDACTED_1";
    assert_eq!(
        (output.matches(placeholder).count(), output.matches("ACME-REDACTED_2").count()),
        (4, 2)
    );
}

fn redacted(row: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", row);
    serde_json::from_str(&scratch.run(&["compact", "in.jsonl", "-t1m", "--redact"]).exits(0).stdout)
        .unwrap()
}

#[test]
fn a_placeholder_says_nothing_of_its_value_and_takes_no_number_that_is_in_use() {
    let with = |seed| {
        let [first, second] = [seed, seed + 1].map(|seed| random(seed, 9));
        let text = format!("REDACTED_1 A_PASSWORD={first} B_PASSWORD={second} C_PASSWORD={first}");
        Dialect::OpenAi.row_of(Dialect::OpenAi.messages(&[prompt(text), reply("Yes.")]))["messages"]
            .to_string()
    };
    let wanted = "REDACTED_1 A_PASSWORD=REDACTED_2 B_PASSWORD=REDACTED_3 C_PASSWORD=REDACTED_2";
    assert_eq!(redacted(&with(1))[0]["content"], wanted);
    let [one, other] = [1, 5].map(|seed| {
        let scratch = Scratch::new();
        scratch.write("in.jsonl", format!("{{\"messages\":{}}}", with(seed)));
        scratch.run(&["compact", "in.jsonl", "-t1m", "--redact", "--to=openai"]).exits(0).stdout
    });
    assert_eq!(one, other);
}

#[test]
fn signed_reasoning_goes_from_the_first_secret_on() {
    let thinking = |thought: &str| Step::Response {
        thought: Some(thought.to_owned()),
        text: "Yes.".to_owned(),
        calls: Vec::new(),
    };
    let secret = format!("ghp_{}", random(1, 36));
    let steps = ["Before.", &secret, "After."].map(|thought| [prompt("Well?"), thinking(thought)]);
    let (scratch, row) = (Scratch::new(), Dialect::Anthropic.row(&steps.concat()));
    let thoughts = |row: &str| row.matches(r#""signature""#).count();
    let output = redacted(&row).to_string();
    assert!(thoughts(&output) == 1 && output.contains("Before."), "{output}");

    scratch.write("in.jsonl", &row);
    let for_training = scratch.run(&["compact", "in.jsonl", "-t1m", "--redact", "--for=training"]);
    assert_eq!(for_training.exits(0).stdout, row.replace(&secret, "REDACTED_1"));
    scratch.run(&["compact", "in.jsonl", "-t1", "--redact", "--in-place"]).exits(1);
    assert_eq!(thoughts(&scratch.read("in.jsonl")), 1);
}

#[test]
fn a_look_alike_in_a_signature_or_an_image_stays() {
    let alike = format!("Eq0B+AKIA{}/Zg==", random(0, 16).to_uppercase());
    let image = json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": alike}});
    let text = json!({"type": "text", "text": format!("See ![](data:image/png;base64,{alike})")});
    let thinking = json!({"type": "thinking", "thinking": "Hm.", "signature": alike});
    let row = json!({"messages": [
        {"role": "user", "content": [image, text]},
        {"role": "assistant", "content": [thinking, {"type": "text", "text": "A cat."}]},
    ]});
    assert_eq!(redacted(&row.to_string()), row);
}

#[test]
fn a_finding_names_the_message_and_the_field_once() {
    let (scratch, [secret, other]) =
        (Scratch::new(), [1, 2].map(|seed| format!("ghp_{}", random(seed, 36))));
    let output = format!("GITHUB_TOKEN={secret}\npassword: 7{}\n{secret}", random(3, 9));
    let messages =
        Dialect::OpenAi.messages(&[prompt("Go."), calling(Call::new(1, output)), reply("Done.")]);
    let row = json!({"copy": secret, "messages": messages, "run": {"notes": ["", other]}});
    scratch.write("in.jsonl", row.to_string());
    scratch.write("in.json", format!("{row:#}"));
    let found = scratch.run(&["check", "in.jsonl", "--secrets"]).exits(1).stdout;
    let wanted = [
        "it has a secret of the kind github_token in copy",
        "message 2 has a secret of the kind github_token in messages.2.content",
        "message 2 has a secret of the kind password in messages.2.content",
        "it has a secret of the kind github_token in run.notes.1",
    ];
    let wanted =
        wanted.map(|text| format!("in.jsonl:1: secret: {text}; compact it with --redact\n"));
    assert_eq!(found, wanted.concat());

    let found = scratch.run(&["check", "in.json", "--secrets", "--json"]).exits(1).stdout;
    let first: Value = serde_json::from_str(found.lines().nth(1).unwrap()).unwrap();
    let line =
        scratch.read("in.json").lines().position(|line| line.contains("GITHUB_TOKEN")).unwrap() + 1;
    assert_eq!([&first["message"], &first["line"]], [2, line]);
}

#[test]
#[cfg_attr(windows, ignore = "the command needs a Unix shell")]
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
