//! The measurements. Each prints one table in Markdown.

use std::fs;
use std::path::Path;

use tcompact::ChainReport;

use crate::Result;
use crate::data::{Data, megabytes};
use crate::program::{Program, median, race};

const MEGABYTE: usize = 1_000_000;
const OUTPUT: &str = "out.jsonl";

pub fn start(data: &Data) -> Result<()> {
    heading("A small file", "Input | kB | Start to exit");
    for name in ["openai.jsonl", "anthropic.jsonl", "text-tools.jsonl"] {
        let input = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name);
        let [seconds] = race(41, [&Program::compact(data, &input, OUTPUT)])?;
        let kilobytes = megabytes(&input)? * 1e3;
        println!("| `fixtures/{name}` | {kilobytes:.0} | {:.1} ms |", seconds * 1e3);
    }
    Ok(())
}

pub fn strings(data: &Data) -> Result<()> {
    heading("A tool output of 1 MB", "Made of | Start to exit");
    let mut random = fastrand::Rng::with_seed(1);
    let mut drawn_from = |alphabet: Vec<char>| -> String {
        let length = MEGABYTE / alphabet[0].len_utf8();
        (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
    };
    let base64 = ('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']);
    for (label, text) in [
        ("spaces", " ".repeat(MEGABYTE)),
        ("one letter", "a".repeat(MEGABYTE)),
        ("base64", drawn_from(base64.collect())),
        ("CJK", drawn_from(('\u{4e00}'..='\u{9fff}').collect())),
    ] {
        let [seconds] = race(3, [&Program::compact(data, &data.with_output(&text)?, OUTPUT)])?;
        println!("| {label} | {seconds:.2} s |");
    }
    Ok(())
}

pub fn langchain(data: &Data) -> Result<()> {
    let peer = Program::langchain(data)?;
    let ours = Program::compact(data, &data.dataset, OUTPUT).with(&["--chain", "truncate"]);
    heading("Against LangChain", "Cores | `--chain truncate` | `trim_messages` | Ratio");
    against(data, &ours, &peer, 3)
}

pub fn naive(data: &Data) -> Result<()> {
    let input = data.standard()?;
    let peer = Program::new(&[&std::env::current_exe()?, &crate::naive::FLAG, &input]);
    let title = format!("Against counting alone, on {:.1} MB", megabytes(&input)?);
    heading(&title, "Cores | The default chain | Counting alone | Ratio");
    against(data, &Program::compact(data, &input, OUTPUT), &peer, 11)
}

pub fn tokenizers(data: &Data) -> Result<()> {
    let folders = std::env::var_os("TCOMPACT_MODELS")
        .ok_or("set TCOMPACT_MODELS to the folders of saved models, joined as in PATH")?;
    // Templates refuse a content that is null or a list.
    let (binary, input) = (env!("CARGO_BIN_EXE_tcompact"), data.path("converted.jsonl"));
    let flags = ["--to", "openai", "--target", "100m", "--no-config"];
    Program::new(&[&binary, &"compact", &data.standard()?, &"-o", &input]).with(&flags).run()?;
    let built_in = Program::compact(data, &input, OUTPUT);
    let columns = "Model | Cores | Built in | Its tokenizer | Ratio | And its template | Ratio to the tokenizer | Peak memory";
    heading("A model's own tokenizer", columns);
    for (folder, cores) in std::env::split_paths(&folders).flat_map(|it| [(it.clone(), 1), (it, 2)])
    {
        let with =
            |path: &Path| built_in.on_cores(cores).with(&["--tokenizer", &path.to_string_lossy()]);
        let (tokenizer, template) = (with(&folder.join("tokenizer.json")), with(&folder));
        let peak = template.run_with_peak()?.1;
        let [plain, counted, rendered] =
            race(15, [&built_in.on_cores(cores), &tokenizer, &template])?;
        println!(
            "| {} | {cores} | {plain:.2} s | {counted:.2} s | {:.2} | {rendered:.2} s | {:.2} | {peak:.0} MB |",
            folder.file_name().unwrap_or_default().display(),
            counted / plain,
            rendered / counted
        );
    }
    Ok(())
}

/// Compares on one core and on two. The `peer` prints the tokens that it counted.
fn against(data: &Data, ours: &Program, peer: &Program, rounds: usize) -> Result<()> {
    let counted: usize = peer.run()?.1.trim().parse()?;
    for cores in [1, 2] {
        let [ours, peer] = race(rounds, [&ours.on_cores(cores), &peer.on_cores(cores)])?;
        println!("| {cores} | {ours:.3} s | {peer:.2} s | {:.3} |", ours / peer);
    }
    let report = fs::read_to_string(data.path("report.ndjson"))?;
    let reports = report.lines().map(serde_json::from_str::<ChainReport>);
    let tokens = reports.map(|report| Ok(report?.tokens_before)).sum::<Result<usize>>()?;
    println!("\ntcompact counted {tokens} tokens, and the peer {counted}.");
    Ok(())
}

pub fn growth(data: &Data) -> Result<()> {
    heading("Ten times the input", "Input | MB | Time | Ten times as much (repeated) | Ratio");
    for (label, small, large) in [
        ("The dataset", data.dataset.clone(), data.repeated(10)?),
        ("One long transcript (repeated)", data.long_transcript(3)?, data.long_transcript(30)?),
    ] {
        let size = megabytes(&small)?;
        let [small, large] =
            [small, large].map(|it| Program::compact(data, &it, OUTPUT).on_cores(1));
        let [small, large] = race(3, [&small, &large])?;
        println!("| {label} | {size:.1} | {small:.3} s | {large:.2} s | {:.1} |", large / small);
    }
    Ok(())
}

pub fn threads(data: &Data) -> Result<()> {
    heading(
        "Two threads against one",
        "Input (repeated) | MB | One core | Two cores | Ratio | `--jobs 1` on two cores | Ratio",
    );
    for (label, input, output) in [
        ("One large file", data.repeated(10)?, OUTPUT),
        ("10,000 small files", data.small_files(10_000)?, "out"),
    ] {
        let program = Program::compact(data, &input, output);
        let one_worker = program.on_cores(2).with(&["--jobs", "1"]);
        let [one, two, free] = race(3, [&program.on_cores(1), &program.on_cores(2), &one_worker])?;
        let size = megabytes(&input)?;
        println!(
            "| {label} | {size:.0} | {one:.2} s | {two:.2} s | {:.2} | {free:.2} s | {:.2} |",
            one / two,
            free / two
        );
    }
    Ok(())
}

pub fn memory(data: &Data) -> Result<()> {
    heading("Memory", "Input (repeated) | Time on two cores | Peak memory | Runs");
    let times = (200 * MEGABYTE).div_ceil(data.bytes());
    for (times, runs) in [(times, 5), (times * 10, 1)] {
        let input = data.repeated(times)?;
        let program = Program::compact(data, &input, OUTPUT).on_cores(2);
        let measured = (0..runs).map(|_| program.run_with_peak());
        let (seconds, peaks): (Vec<_>, Vec<_>) = measured.collect::<Result<_>>()?;
        let least = peaks.iter().copied().fold(f64::MAX, f64::min);
        let most = peaks.iter().copied().fold(0.0, f64::max);
        let peak =
            if runs == 1 { format!("{most:.0}") } else { format!("{least:.0} to {most:.0}") };
        println!(
            "| {:.0} MB | {:.1} s | {peak} MB | {runs} |",
            megabytes(&input)?,
            median(seconds)
        );
        fs::remove_file(input)?;
    }
    Ok(())
}

pub fn terabyte(data: &Data) -> Result<()> {
    heading("A terabyte", "Chain | MB/s on one core | Core-hours");
    for chain in ["extract,truncate", "outline,truncate", "mask,truncate", "truncate"] {
        let program = Program::compact(data, &data.dataset, OUTPUT).with(&["--chain", chain]);
        print_rate(data, &format!("`{chain}`"), &program)?;
    }
    Ok(())
}

pub fn compressed(data: &Data) -> Result<()> {
    heading("Compressed files", "In and out | MB/s of JSON on one core | Core-hours a terabyte");
    for ending in [".zst", ".gz"] {
        // With nothing to cut, a run only compresses.
        let input = data.path(&format!("dataset.jsonl{ending}"));
        let flags = ["--target", "100%", "--no-config"];
        let binary = env!("CARGO_BIN_EXE_tcompact");
        Program::new(&[&binary, &"compact", &data.dataset, &"-o", &input]).with(&flags).run()?;
        let program = Program::compact(data, &input, &format!("{OUTPUT}{ending}"));
        print_rate(data, &format!("`{ending}`"), &program)?;
    }
    Ok(())
}

fn print_rate(data: &Data, label: &str, program: &Program) -> Result<()> {
    let [seconds] = race(5, [&program.on_cores(1)])?;
    let rate = megabytes(&data.dataset)? / seconds;
    println!("| {label} | {rate:.0} | {:.1} |", 1e6 / rate / 3600.0);
    Ok(())
}

fn heading(title: &str, columns: &str) {
    println!("\n### {title}\n\n| {columns} |\n|{}", "---|".repeat(columns.split('|').count()));
}
