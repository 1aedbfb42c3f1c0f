//! A model server on loopback that speaks both wire formats and answers as a test tells it to.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub const SUMMARY: &str = "The lockers were checked in turn.";
pub const QUESTION: &str = "Which locker was jammed?";
pub const ANSWER: &str = "Locker 7 was jammed.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    OpenAi,
    Anthropic,
}

/// Which of the prompts a request carries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Summary,
    Merge,
    Questions,
    Answers,
    Structured,
}

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub index: usize,
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

#[derive(Clone)]
pub enum Reply {
    /// A 200 with this body.
    Json(Value),
    Status {
        code: u16,
        headers: Vec<(&'static str, String)>,
        body: Value,
    },
    /// Closes the connection without a word.
    HangUp,
    /// Says nothing until the client gives up.
    Silence,
}

pub struct Mock {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    pub fn wire(&self) -> Wire {
        if self.path.contains("/messages") { Wire::Anthropic } else { Wire::OpenAi }
    }

    pub fn system(&self) -> &str {
        self.body["system"].as_str().or(self.body["messages"][0]["content"].as_str()).unwrap()
    }

    pub fn user(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }

    pub fn step(&self) -> Step {
        let steps = [
            ("as one JSON object", Step::Structured),
            ("Answer the questions", Step::Answers),
            ("List up to five questions", Step::Questions),
            ("Join them into one text", Step::Merge),
        ];
        let found = steps.into_iter().find(|(phrase, _)| self.user().contains(phrase));
        found.map_or(Step::Summary, |(_, step)| step)
    }

    /// What a model that works would say.
    pub fn good(&self) -> Reply {
        match self.step() {
            Step::Summary | Step::Merge => self.say(SUMMARY),
            Step::Questions => self.say(QUESTION),
            Step::Answers => self.say(ANSWER),
            Step::Structured => self.say(&sections().to_string()),
        }
    }

    pub fn say(&self, text: &str) -> Reply {
        self.stop(text, "stop", "end_turn")
    }

    /// `text` beside some reasoning, ended for the reason that the wire format has a word for.
    pub fn stop(&self, text: &str, openai: &str, anthropic: &str) -> Reply {
        Reply::Json(match self.wire() {
            Wire::OpenAi => json!({
                "choices": [{
                    "message": {"role": "assistant", "content": text, "reasoning_content": "Hm."},
                    "finish_reason": openai,
                }],
                "usage": {"prompt_tokens": 1000, "completion_tokens": 10},
            }),
            Wire::Anthropic => json!({
                "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": text}],
                "stop_reason": anthropic,
                "usage": {"input_tokens": 900, "cache_read_input_tokens": 100, "output_tokens": 10},
            }),
        })
    }
}

pub fn sections() -> Value {
    json!({
        "goal": "Check the lockers.",
        "key_facts": ["Locker 7 is jammed."],
        "decisions": [],
        "files_touched": ["lockers.csv"],
        "pending_tasks": [],
        "open_questions": [],
    })
}

impl Reply {
    /// An error that asks for no wait, so that retries are quick.
    pub fn error(code: u16, kind: &str, message: &str) -> Self {
        let body = json!({"type": "error", "error": {"type": kind, "message": message}});
        Self::Status { code, headers: vec![("retry-after-ms", "0".to_owned())], body }
    }
}

impl Mock {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let (requests, script) = (Arc::new(Mutex::new(Vec::new())), Arc::new(script));
        let log = requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (log, script) = (log.clone(), script.clone());
                std::thread::spawn(move || serve(&stream, &log, &*script));
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(
    mut stream: &TcpStream,
    log: &Mutex<Vec<Request>>,
    script: &dyn Fn(&Request) -> Reply,
) -> Option<()> {
    let mut reader = BufReader::new(stream);
    loop {
        let mut request = read_request(&mut reader)?;
        let mut log = log.lock().unwrap();
        request.index = log.len();
        log.push(request.clone());
        drop(log);
        let (code, headers, body) = match script(&request) {
            Reply::Json(body) => (200, Vec::new(), body),
            Reply::Status { code, headers, body } => (code, headers, body),
            Reply::HangUp => return None,
            Reply::Silence => return reader.read_to_end(&mut Vec::new()).ok().map(drop),
        };
        let headers: String =
            headers.iter().map(|(name, it)| format!("{name}: {it}\r\n")).collect();
        let body = body.to_string();
        let head = format!("HTTP/1.1 {code} X\r\n{headers}content-length: {}\r\n\r\n", body.len());
        stream.write_all((head + &body).as_bytes()).ok()?;
    }
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let header = |line: String| {
        line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: BTreeMap<String, String> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    Some(Request { index: 0, path, headers, body: serde_json::from_slice(&body).ok()? })
}
