use std::io::{Read, Write};

use super::{row, tree};
use crate::support::Scratch;

const ENDINGS: [&str; 2] = ["gz", "zst"];

fn pack(ending: &str, text: &str) -> Vec<u8> {
    if ending == "zst" {
        return zstd::encode_all(text.as_bytes(), 1).unwrap();
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn unpack(scratch: &Scratch, name: &str) -> String {
    let file = std::fs::File::open(scratch.path(name)).unwrap();
    let decoder: Box<dyn Read> = match name.ends_with(".zst") {
        true => Box::new(zstd::Decoder::new(file).unwrap()),
        false => Box::new(flate2::read::GzDecoder::new(file)),
    };
    std::io::read_to_string(decoder).unwrap()
}

/// What becomes of `text` in a plain file.
fn compacted(scratch: &Scratch, text: &str) -> String {
    scratch.write("plain.jsonl", text);
    let output = scratch.run(&["compact", "plain.jsonl"]).exits(0).stdout;
    assert!(output.len() < text.len());
    output
}

#[test]
fn every_member_is_read_and_the_name_of_the_output_chooses_its_compression() {
    let scratch = Scratch::new();
    let text = row(1, 20) + &row(2, 20) + &row(3, 20);
    let expected = compacted(&scratch, &text);
    let (head, tail) = text.split_at(text.len() / 2);
    for (from, to) in [("gz", "zst"), ("zst", "gz")] {
        let (input, output) = (format!("in.jsonl.{from}"), format!("out.jsonl.{to}"));
        scratch.write(&input, [head, "", tail].map(|member| pack(from, member)).concat());

        scratch.run(&["compact", &input, "-o", &output]).exits(0);
        assert_eq!(unpack(&scratch, &output), expected);
        assert_eq!(scratch.json_lines("out.report.ndjson").len(), 3);
        assert_eq!(scratch.run(&["compact", &input]).exits(0).stdout, expected);
    }
}

#[test]
fn a_folder_keeps_its_compression_in_a_copy_and_in_place() {
    let scratch = Scratch::new();
    let expected = compacted(&scratch, &row(1, 20));
    for ending in ENDINGS {
        scratch.write(&format!("in/a.jsonl.{ending}"), pack(ending, &row(1, 20)));
        scratch.write(&format!("in/old.report.ndjson.{ending}"), pack(ending, "{}\n"));
        scratch.write(&format!("in/backup.tar.{ending}"), pack(ending, "no transcript"));
    }

    scratch.run(&["compact", "in", "-o", "out"]).exits(0);
    scratch.run(&["compact", "in", "--in-place"]).exits(0);
    assert_eq!(tree(&scratch, "out").len(), 2);
    for name in ["out/a.jsonl.gz", "out/a.jsonl.zst", "in/a.jsonl.gz", "in/a.jsonl.zst"] {
        assert_eq!(unpack(&scratch, name), expected, "{name}");
    }
}

#[test]
fn a_file_cut_short_anywhere_is_an_error_and_has_no_output() {
    for ending in ENDINGS {
        let scratch = Scratch::new();
        let first = pack(ending, &row(1, 1));
        let whole = [first.clone(), pack(ending, &row(2, 1))].concat();
        // What ends between two members is a whole file.
        let lengths: Vec<_> = (0..whole.len()).filter(|&length| length != first.len()).collect();
        for &length in &lengths {
            scratch.write(&format!("in/{length}.jsonl.{ending}"), &whole[..length]);
        }
        scratch.write(&format!("in/whole.jsonl.{ending}"), &whole);

        let run = scratch.run(&["compact", "in", "-o", "out"]).exits(2);
        assert!(run.stderr.contains(&format!("in/0.jsonl.{ending}: cannot decompress")));
        assert_eq!(
            Vec::from_iter(tree(&scratch, "out").into_keys()),
            [format!("whole.jsonl.{ending}")]
        );
        let reports = scratch.json_lines("out.report.ndjson");
        let refused = reports.iter().filter(|report| report["status"] == "invalid");
        assert_eq!(refused.count(), lengths.len());
    }
}

#[test]
fn a_damaged_file_is_not_replaced() {
    for ending in ENDINGS {
        let (scratch, name) = (Scratch::new(), format!("a.jsonl.{ending}"));
        let damaged = [pack(ending, &row(1, 20)), row(2, 20).into_bytes()].concat();
        scratch.write(&name, &damaged);

        scratch.run(&["compact", &name, "--in-place"]).exits(2);
        assert_eq!(std::fs::read(scratch.path(&name)).unwrap(), damaged);
    }
}
