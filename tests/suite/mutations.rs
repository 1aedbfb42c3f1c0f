//! Whole files with random damage, through the binary. It covers the cutting of a file into rows,
//! which the targets in `tests/fuzz` cannot reach. `MUTATIONS` asks for a longer search.

use crate::support::{Scratch, fixture};

const FIXTURES: [&str; 5] =
    ["openai", "sharegpt", "responses", "message-per-line", "sessions/claude-code"];
const INSERTS: [&[u8]; 10] =
    [b"\n", b"\r", b"[", b"]", b"{", b"}", b"\"", b"\\", b",", b"\xff\x00"];

fn mutated(random: &mut fastrand::Rng) -> Vec<u8> {
    let name = FIXTURES[random.usize(..FIXTURES.len())];
    let text = std::fs::read_to_string(fixture(&format!("{name}.jsonl"))).unwrap();
    let mut bytes = match random.u8(..4) {
        0 => format!("[\n{}\n]", text.trim_end().replace('\n', ",\n")).into_bytes(),
        1 => text.replace("{\"", "{\n\"").into_bytes(),
        _ => text.into_bytes(),
    };
    for _ in 0..random.usize(1..4) {
        let at = random.usize(1..=bytes.len());
        let most = [0, 1, 50, bytes.len()][random.usize(..4)];
        let end = (at + most).min(bytes.len());
        bytes.splice(at..end, INSERTS[random.usize(..INSERTS.len())].iter().copied());
    }
    bytes
}

#[test]
fn a_damaged_file_loses_no_byte_and_no_row() {
    let files = std::env::var("MUTATIONS").map_or(150, |count| count.parse().unwrap());
    let (scratch, mut random) = (Scratch::new(), fastrand::Rng::with_seed(files));
    (0..files).for_each(|file| scratch.write(&format!("in/{file}.jsonl"), mutated(&mut random)));
    let compact = |input: &str, output: &str, target: &str| {
        assert!(scratch.run(&["compact", input, "-o", output, target]).code <= 2);
        scratch.json_lines(&format!("{output}.report.ndjson"))
    };
    let reports = compact("in", "same", "-t100m");
    for file in 0..files {
        let [input, output] = ["in", "same"].map(|it| scratch.path(&format!("{it}/{file}.jsonl")));
        let own = reports.iter().rfind(|it| it["source"] == format!("in/{file}.jsonl")).unwrap();
        match std::fs::read(output) {
            Ok(bytes) => assert!(bytes == std::fs::read(input).unwrap(), "file {file} changed"),
            Err(_) => assert_eq!(own["status"], "invalid"),
        }
    }
    let sizes = |reports: Vec<serde_json::Value>, key: &str| {
        let read = reports.into_iter().filter(|it| it["status"] != "invalid");
        Vec::from_iter(read.map(|it| it[key].as_u64().unwrap()))
    };
    let written = sizes(compact("in", "small", "-t2k"), "tokens_after");
    assert_eq!(written, sizes(compact("small", "again", "-t100m"), "tokens_before"));
}
