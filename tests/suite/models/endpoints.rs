//! What goes over the wire, where the key goes, and which errors stop a run.

use serde_json::json;

use super::mock::{Mock, Reply, Request, Wire};
use super::{Bench, KEY, OFFLINE, QA, STRUCTURED, WIRES, error_of};
use crate::support::Run;

#[test]
fn each_wire_format_has_its_path_key_header_and_output_cap() {
    let sent = |wire| {
        let bench = Bench::new(wire, Request::good);
        bench.report(&["--llm-max-output", "777"]);
        bench.mock.requests().swap_remove(0)
    };
    let keys = |it: &Request| Vec::from_iter(it.body.as_object().unwrap().keys().cloned());
    let openai = sent(Wire::OpenAi);
    assert_eq!(openai.path, "/v1/chat/completions");
    assert_eq!(openai.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(keys(&openai), ["max_completion_tokens", "max_tokens", "messages", "model"]);
    assert_eq!([&openai.body["max_completion_tokens"], &openai.body["max_tokens"]], [777, 777]);

    let anthropic = sent(Wire::Anthropic);
    assert_eq!(anthropic.path, "/v1/messages");
    assert_eq!(anthropic.headers["x-api-key"], KEY);
    assert_eq!(anthropic.headers["anthropic-version"], "2023-06-01");
    assert_eq!(keys(&anthropic), ["max_tokens", "messages", "model", "system"]);
}

#[test]
fn a_server_that_knows_no_new_fields_gets_the_old_ones() {
    let bench = Bench::new(Wire::OpenAi, |request| {
        let new = ["max_completion_tokens", "response_format"];
        match new.into_iter().find(|field| !request.body[field].is_null()) {
            Some(field) => Reply::error(400, "invalid", &format!("Unrecognized argument: {field}")),
            None => request.good(),
        }
    });
    assert_eq!(bench.report(&["--chain", "structured"])["winning_stage"], STRUCTURED);
    assert!(bench.mock.requests()[2].body["max_tokens"].is_u64());
}

#[test]
fn a_fault_that_every_row_would_meet_stops_the_run() {
    let cases = [
        (401, "authentication_error", "", "the key was refused"),
        (403, "permission_error", "", "access was denied"),
        (404, "not_found_error", "", "check --model"),
        (429, "insufficient_quota", "", "no credit left"),
        (400, "invalid_request_error", "Your credit balance is too low.", "no credit left"),
    ];
    for (wire, case) in WIRES.into_iter().flat_map(|wire| cases.map(|case| (wire, case))) {
        let (code, kind, message, advice) = case;
        let script = move |_: &Request| Reply::error(code, kind, &format!("{message} {KEY}"));
        let bench = Bench::new(wire, script).with_rows(20, 16);
        let run = bench.run(&["--llm-concurrency", "2"]).exits(2);
        assert!(run.stderr.contains(&format!("HTTP {code} ({kind})")), "{}", run.stderr);
        assert!(run.stderr.contains(advice) && !run.stderr.contains(KEY), "{}", run.stderr);
        assert!(bench.mock.requests().len() <= 2);
        assert!(!bench.scratch.path("out.jsonl").exists());
    }
}

#[test]
fn a_server_that_is_not_there_stops_the_run() {
    for wire in WIRES {
        let mut bench = Bench::new(wire, Request::good);
        // The near end of a connection holds a port on which nothing listens.
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        bench.mock.url = format!("http://{}/v1", holder.local_addr().unwrap());
        assert!(bench.run(&[]).exits(2).stderr.contains("cannot connect to 127.0.0.1"));
    }
}

#[test]
fn a_redirect_is_not_followed() {
    for wire in WIRES {
        let elsewhere = Mock::start(Request::good);
        let headers = vec![("location", elsewhere.url.clone())];
        let redirect = Reply::Status { code: 307, headers, body: json!({}) };
        let run = Bench::new(wire, move |_| redirect.clone()).run(&[]).exits(2);
        assert!(run.stderr.contains("redirects are not followed"), "{}", run.stderr);
        assert!(elsewhere.requests().is_empty());
    }
}

#[test]
fn a_local_server_is_not_reached_through_a_proxy() {
    let (bench, proxy) = (Bench::new(Wire::OpenAi, Request::good), Mock::start(Request::good));
    Run::of(bench.command(&[]).env("ALL_PROXY", proxy.url.trim_end_matches("/v1")), b"").exits(0);
    assert_eq!(bench.mock.requests().len(), 3);
}

#[test]
fn what_a_server_echoes_reaches_no_report_log_or_cache() {
    let mut messages = super::lockers(0, 30);
    messages[16]["content"] = json!("secret_word: model not found");
    let scripts: [fn(&Request) -> Reply; 3] = [
        |it| Reply::error(400, "secret_word", &format!("{:?} {}", it.headers, it.user())),
        |it| Reply::error(500, KEY, it.user()),
        |it| it.say(&format!("You sent {:?}", it.headers)),
    ];
    for (wire, script) in WIRES.into_iter().flat_map(|wire| scripts.map(|it| (wire, it))) {
        let bench = Bench::new(wire, script).with(&messages);
        let run = bench.run(&["--cache", "replies"]).exits(0);
        assert_eq!(bench.winners(), [OFFLINE]);
        let told = run.stderr + &bench.scratch.read("out.report.ndjson");
        assert!([KEY, "secret_word", "locker"].iter().all(|it| !told.contains(it)), "{told}");
        assert!(!bench.scratch.read("out.jsonl").contains(KEY));
        assert!(!bench.scratch.path("replies").exists());
    }
}

#[test]
fn the_key_comes_from_the_variable_that_is_named() {
    let bench = Bench::new(Wire::OpenAi, Request::good);
    let mut command = bench.command(&["--api-key-env", "GATEWAY_KEY"]);
    assert!(Run::of(&mut command, b"").exits(2).stderr.contains("is not set"));
    let run = Run::of(command.env("GATEWAY_KEY", "made-up\r\nx-extra: 1"), b"").exits(2);
    assert!(run.stderr.contains("no header may hold") && !run.stderr.contains("made-up"));
    assert!(bench.mock.requests().is_empty());

    Run::of(command.env("GATEWAY_KEY", "made-up-too\n"), b"").exits(0);
    assert_eq!(bench.mock.requests()[0].headers["authorization"], "Bearer made-up-too");
}

#[test]
fn only_what_may_pass_is_tried_again() {
    let with_header = |code, value: &str| {
        let headers = vec![("x-should-retry", value.to_owned()), ("retry-after", "0".to_owned())];
        Reply::Status { code, headers, body: json!({}) }
    };
    let cases = [
        (Reply::error(529, "overloaded_error", ""), QA),
        (Reply::error(408, "timeout", ""), QA),
        (Reply::HangUp, QA),
        (Reply::Json(json!({"error": {"code": 502}})), QA),
        (with_header(400, "true"), QA),
        (with_header(500, "false"), STRUCTURED),
        (Reply::error(400, "invalid_request_error", ""), STRUCTURED),
    ];
    for (first, winner) in cases {
        let script = move |it: &Request| if it.index == 0 { first.clone() } else { it.good() };
        assert_eq!(Bench::new(Wire::Anthropic, script).report(&[])["winning_stage"], winner);
    }
}

#[test]
fn a_reply_of_another_shape_fails_the_stage() {
    for wire in WIRES {
        let bench = Bench::new(wire, |_| Reply::Json(json!("<html>")));
        assert!(error_of(&bench.report(&["--llm-retries", "0"]), 0).contains("check --base-url"));
    }
}

#[test]
fn a_config_names_a_model_that_only_compact_contacts() {
    let Bench { scratch, mock, .. } = Bench::new(Wire::OpenAi, Request::good);
    let run =
        |args: &[&str]| Run::of(scratch.command(args).env("OPENAI_API_KEY", KEY), b"").exits(0);
    let unnamed = run(&["compact", "in.jsonl", "--base-url", &mock.url]);
    assert!(unnamed.stderr.contains("give --model too"));
    let config = run(&["config", "--model", "m", "--base-url", &mock.url]).stdout;
    assert!(!config.contains(KEY));
    scratch.write("model.toml", config);
    run(&["check", "in.jsonl", "--config", "model.toml"]);
    assert!(mock.requests().is_empty());

    run(&["compact", "in.jsonl", "--config", "model.toml"]);
    assert_eq!(mock.requests().len(), 3);
}

#[test]
fn settings_that_cannot_work_are_refused_by_name() {
    let Bench { scratch, mock, .. } = Bench::new(Wire::OpenAi, Request::good);
    let with_password = mock.url.replace("//", "//me:made-up@");
    let cases: [(&[&str], &str); 6] = [
        (&["--chain", "qa"], "needs --model"),
        (&["--model", "claude-x"], "--provider"),
        (&["--model", "m", "--base-url", "127.0.0.1/v1"], "must be a URL"),
        (&["--model", "m", "--base-url", &with_password], "no password"),
        (&["--api-key-env", KEY], "not the key"),
        (&["--llm-concurrency", "0"], "llm_concurrency"),
    ];
    for (flags, complaint) in cases {
        let run = scratch.run(&[&["config"], flags].concat()).exits(2);
        assert!(
            run.stderr.contains(complaint) && !run.stderr.contains("made-up"),
            "{}",
            run.stderr
        );
    }
}

#[test]
fn a_server_that_refuses_the_old_cap_gets_only_the_new_one() {
    let bench = Bench::new(Wire::OpenAi, |request| match request.body["max_tokens"].is_null() {
        true => request.good(),
        false => Reply::error(
            400,
            "invalid",
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.",
        ),
    });
    assert_eq!(bench.report(&[])["winning_stage"], QA);
    let requests = bench.mock.requests();
    assert!(requests.len() == 4 && requests[3].body["max_completion_tokens"].is_u64());
}

#[test]
fn a_bearer_token_stands_in_for_anthropics_key() {
    let bench = Bench::new(Wire::Anthropic, Request::good);
    let mut command = bench.command(&[]);
    Run::of(command.env_remove("ANTHROPIC_API_KEY").env("ANTHROPIC_AUTH_TOKEN", KEY), b"").exits(0);
    let headers = bench.mock.requests().swap_remove(0).headers;
    assert!(
        headers["authorization"] == format!("Bearer {KEY}") && !headers.contains_key("x-api-key")
    );
}

#[test]
fn nothing_is_sent_during_a_pause_that_is_too_long_to_wait_for() {
    for wire in WIRES {
        let headers = vec![("retry-after", "3600".to_owned())];
        let reply = Reply::Status { code: 429, headers, body: json!({}) };
        let bench = Bench::new(wire, move |_| reply.clone());
        assert!(error_of(&bench.report(&[]), 0).contains("Retry-After"));
        assert_eq!(bench.mock.requests().len(), 1);
    }
}

fn with_status(code: u16, body: serde_json::Value) -> Reply {
    Reply::Status { code, headers: vec![("retry-after", "0".to_owned())], body }
}

#[test]
fn a_wrong_key_stops_the_run_in_any_vendors_words() {
    let said = |message: &str| json!({"error": {"message": message}});
    let cases = [
        (400, json!([{"error": {"code": 400, "message": "Please pass a valid API key"}}])),
        (400, said("API key not valid. Please pass one.")),
        (400, said("API key expired. Please renew it.")),
        (400, said("Missing or invalid Authorization header.")),
        (400, json!({"error": "Incorrect API key provided: ma***89."})),
        (400, json!({"message": "The security token included in the request is invalid."})),
        (400, json!({"code": "InvalidApiKey"})),
        (422, json!({"detail": "Not authenticated"})),
        (500, said("litellm.AuthenticationError: try again")),
        (200, json!({"success": false, "code": 1000, "msg": "Authentication Failed"})),
        (200, json!({"choices": null, "base_resp": {"status_msg": "invalid api key"}})),
        (200, json!({"choices": [{"error": {"code": "401"}}]})),
    ];
    for (code, body) in cases {
        let reply = with_status(code, body.clone());
        let run = Bench::new(Wire::OpenAi, move |_| reply.clone()).run(&[]);
        assert!(run.code == 2 && run.stderr.contains("the key was refused"), "{body}: {run:?}");
    }
}

#[test]
fn an_echo_of_a_transcript_about_keys_does_not_stop_the_run() {
    let mut messages = super::lockers(0, 30);
    messages[16]["content"] = json!("Unauthorized.\nPlease pass a valid API key");
    let bench = Bench::new(Wire::OpenAi, |request| Reply::error(400, "bad", request.user()));
    assert_eq!(
        bench.with(&messages).report(&["--chain=structured,extract"])["winning_stage"],
        OFFLINE
    );
}

#[test]
fn an_error_inside_a_200_is_tried_again() {
    let half = json!({"content": "It had an invalid API key"});
    let cases = [
        (
            200,
            json!({"choices": [{"error": {"code": 502}, "message": half, "finish_reason": "stop"}]}),
        ),
        (200, json!({"choices": [{"error": {"message": "Provider returned error"}}]})),
        (200, json!({"choices": [{"message": half, "finish_reason": "error"}]})),
        (
            200,
            json!({"choices": [{"message": half, "finish_reason": "insufficient_system_resource"}]}),
        ),
        (200, json!({"object": "error", "code": 503})),
        (200, json!([{"error": {"code": 429}}])),
        (429, json!({"error": {"message": "This API key has no quota; a valid API key has more"}})),
    ];
    for (code, body) in cases {
        let first = with_status(code, body.clone());
        let script = move |request: &Request| {
            if request.index == 0 { first.clone() } else { request.good() }
        };
        let report = Bench::new(Wire::OpenAi, script).report(&[]);
        assert_eq!(
            (&report["winning_stage"], &report["llm"]["calls"]),
            (&json!(QA), &json!(4)),
            "{body}"
        );
    }
}

#[test]
fn a_server_that_cuts_a_request_in_silence_is_sent_smaller_ones() {
    const WINDOW_BYTES: usize = 8_000;
    let bench = Bench::new(Wire::OpenAi, |request| {
        let Reply::Json(mut body) = request.good() else { unreachable!() };
        if request.user().len() > WINDOW_BYTES {
            body["usage"]["prompt_tokens"] = json!(2048);
        }
        Reply::Json(body)
    });
    let bench = bench.with(&super::lockers(0, 100));
    assert_eq!(bench.report(&[])["winning_stage"], QA);
    let requests = bench.mock.requests();
    let read = Vec::from_iter(
        requests.iter().map(Request::user).filter(|text| text.len() <= WINDOW_BYTES),
    );
    for turn in 3..=90 {
        assert!(read.iter().any(|text| text.contains(&format!("Now for <{turn}>"))), "{turn}");
    }
}

#[test]
fn a_resumed_run_does_again_what_fell_back_in_an_outage() {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    let is_down = std::sync::Arc::new(AtomicBool::new(true));
    let seen = is_down.clone();
    let bench = Bench::new(Wire::OpenAi, move |request| {
        if seen.load(SeqCst) { Reply::error(503, "down", "") } else { request.good() }
    });
    assert_eq!(bench.report(&["--resume"])["winning_stage"], OFFLINE);
    is_down.store(false, SeqCst);
    assert_eq!(bench.report(&["--resume"])["winning_stage"], QA);
    assert!(bench.run(&["--resume"]).exits(0).stderr.contains("kept 1 finished file"));
}
