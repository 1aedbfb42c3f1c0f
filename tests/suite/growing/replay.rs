use tcompact::{CompactionConfig, Engine, Status};

use super::diary::{Kind, TASK, lines};

const TURNS: usize = 2_000;
const WINDOW: usize = 5_000;
const RESERVE: usize = 200;

#[test]
fn two_thousand_turns_stay_in_the_window_and_rarely_break_the_cache() {
    let settings = format!(
        "max_context_tokens = {WINDOW}\nsystem_prompt_tokens = {RESERVE}\nmax_summary_tokens = 300"
    );
    let engine = Engine::new(CompactionConfig::parse(&settings).unwrap()).unwrap();
    let mut transcript = String::new();
    let (mut breaks, mut merges, mut largest) = (0, 0, 0);
    for turn in 1..=TURNS {
        transcript += &lines(&Kind::Lines.turn(turn));
        let outcome = engine.compact(transcript.as_bytes()).unwrap();
        let (output, report) = (String::from_utf8(outcome.output).unwrap(), outcome.report);
        largest = largest.max(report.tokens_before + RESERVE);
        assert_eq!(output == transcript, report.stable_prefix_tokens == report.tokens_before);
        if output != transcript {
            assert_eq!(report.status, Status::Compacted, "turn {turn}");
            assert_blocks_do_not_nest(&output);
            assert!(output.contains(TASK), "turn {turn}: {output}");
            assert!(output.contains("\"c1\""), "turn {turn} took the first turn: {output}");
            breaks += 1;
            let count = |text: &str| text.matches("[end of block").count();
            merges += usize::from(count(&output) <= count(&transcript));
        }
        transcript = output;
    }
    println!(
        "{breaks} of {TURNS} turns broke the cache, {merges} merged; at most {largest} tokens"
    );
    assert!(largest <= WINDOW && merges > 0 && breaks * 20 <= TURNS);
}

fn assert_blocks_do_not_nest(transcript: &str) {
    let starts = transcript.match_indices("[tcompact:v1 block b").map(|(at, _)| at);
    let ends = transcript.match_indices("[end of block b").map(|(at, _)| at);
    assert_eq!(starts.clone().count(), ends.clone().count());
    let edges: Vec<usize> = starts.zip(ends).flat_map(|(start, end)| [start, end]).collect();
    assert!(edges.is_sorted(), "{transcript}");
}
