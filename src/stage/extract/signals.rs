//! What a piece is worth for what it says, apart from its names: errors, results and the focus
//! are worth most; repeats and progress bars, least.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::Index;
use super::material::{Kind, Piece, Source};
use super::steps::{self, Action, Step};
use crate::stage::gist;
use crate::text::focus::Focus;
use crate::text::ids;

/// What an ordinary token of the latest turn is worth. It only orders what nothing else does.
pub(super) const TOKEN_WORTH: f32 = 0.000_1;
/// The share of its worth that is left to a piece that a later output has too.
const REPEAT: f32 = 0.02;
/// The same for the names and lines of a read that a later one replaced.
const REPLACED: f32 = 0.1;
/// The same for the name of a test that passed, which nobody has to look into.
const PASSED: f32 = 0.3;
const FOCUS: f32 = 1.0;
const WORK_ID: f32 = 0.5;
const FAILURE: f32 = 0.12;
const FIRST_OR_LAST: f32 = 0.02;

const FAILURE_WORDS: [&str; 17] = [
    "Error",
    "error:",
    "error[",
    "ERROR",
    "FAIL",
    "failed",
    "Traceback",
    "Exception",
    "panicked",
    "fatal:",
    "FATAL",
    "not found",
    "错误",
    "失败",
    "异常",
    "エラー",
    "失敗",
];

/// The offsets of the words in `text` that tell of a failure.
pub(super) fn failures(text: &str) -> impl Iterator<Item = usize> {
    static WORDS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        AhoCorasick::builder()
            .match_kind(aho_corasick::MatchKind::LeftmostFirst)
            .build(FAILURE_WORDS)
            .ok()
    });
    let found =
        WORDS.iter().flat_map(move |words| words.find_iter(text)).map(|found| found.start());
    found.filter(|&at| !text[..at].ends_with(" 0 "))
}

/// Sets the worth and the story of every piece.
pub(super) fn appraise(
    sources: &[Source<'_>],
    pieces: &mut [Piece<'_>],
    index: &Index<'_>,
    steps: &[Step],
    focus: Option<&str>,
) {
    let focus = Focus::new(focus.unwrap_or(""));
    // From the newest, so that of several copies the one that stays is the current one.
    let mut later = Later { lines: vec![false; index.items.len()], ..Later::default() };
    for source in sources.iter().rev() {
        let own = &mut pieces[source.pieces.clone()];
        let step = source.step.map(|step| &steps[step]);
        match source.kind {
            Kind::Opaque => own.iter_mut().for_each(|piece| {
                piece.worth = TOKEN_WORTH * source.recency * source.tokens as f32
            }),
            Kind::Output => later.appraise_output(source, own, index, step),
            Kind::Prose if source.is_response => appraise_response(source, own),
            Kind::Prose | Kind::Call => {}
        }
        let in_focus =
            own.iter_mut().filter(|piece| !focus.is_empty() && focus.matches(piece.text));
        for (earlier, piece) in in_focus.enumerate() {
            // A focus that matches everything must not crowd out everything.
            let worth = FOCUS / (1.0 + earlier as f32 / 4.0);
            (piece.worth, piece.story) = (piece.worth + worth, piece.story + 4.0 * worth);
        }
    }
}

/// What the outputs after the one in hand have shown.
#[derive(Default)]
struct Later<'m> {
    lines: Vec<bool>,
    outputs: FxHashSet<&'m str>,
    /// The files that were read, and with which arguments.
    reads: FxHashSet<u64>,
    ids: FxHashMap<&'m str, usize>,
}

impl<'m> Later<'m> {
    fn appraise_output(
        &mut self,
        source: &Source<'m>,
        pieces: &mut [Piece<'_>],
        index: &Index<'_>,
        step: Option<&Step>,
    ) {
        let read = step.filter(|step| step.action == Action::Read);
        let is_replaced = !self.outputs.insert(source.text)
            | read.is_some_and(|read| !self.reads.insert(read.fingerprint));
        let mut is_repeat = vec![is_replaced; pieces.len()];
        let mut follows_repeat = false;
        for (at, piece) in pieces.iter_mut().enumerate() {
            // A short line, such as a closing bracket, goes the way of the line before it.
            if let Some(line) = index.line_of(source.pieces.start + at) {
                follows_repeat = std::mem::replace(&mut self.lines[line], true);
            }
            let is_noise = is_progress_bar(piece.text);
            is_repeat[at] |= follows_repeat || is_noise;
            piece.currency = if is_noise {
                0.0
            } else if is_replaced {
                REPLACED
            } else if is_passed_test(piece.text) {
                PASSED
            } else {
                1.0
            };
            let share = if is_repeat[at] { REPEAT } else { 1.0 };
            piece.worth = TOKEN_WORTH * source.recency * share * (1 + piece.text.len() / 4) as f32;
        }
        if is_replaced {
            return;
        }

        let start = source.text.as_ptr().addr();
        let piece_at = |pieces: &[Piece<'_>], offset: usize| {
            pieces
                .partition_point(|piece| piece.text.as_ptr().addr() - start <= offset)
                .saturating_sub(1)
        };
        let age = source.recency.sqrt();
        let mut flagged: Vec<usize> = failures(if read.is_some() { "" } else { source.text })
            .map(|at| piece_at(pieces, at))
            .collect();
        flagged.dedup();
        flagged.retain(|&at| !is_repeat[at] && !is_source_code(pieces[at].text));
        for (rank, &at) in flagged.iter().enumerate() {
            // Of many failures, the first and the last say most.
            let worth = FAILURE * age / (1.0 + rank.min(flagged.len() - 1 - rank) as f32 / 2.0);
            let gives_cause =
                ["rror: ", "xception: "].iter().any(|it| pieces[at].text.contains(it));
            let worth = if gives_cause { 2.0 * worth } else { worth };
            (pieces[at].worth, pieces[at].story) = (pieces[at].worth + worth, worth);
        }
        for id in ids::find(source.text).filter(|id| id.is_work).take(8) {
            let mentions = self.ids.entry(id.value).or_default();
            *mentions += 1;
            let at = piece_at(pieces, id.value.as_ptr().addr() - start);
            pieces[at].worth += WORK_ID / (*mentions * *mentions) as f32;
        }

        if let Some((at, _)) = steps::exit_code(source.text).filter(|(_, code)| *code != 0) {
            pieces[piece_at(pieces, at)].worth += FAILURE * age / 2.0;
        }

        // The ends say what an output is, and how it ended.
        let worth = FIRST_OR_LAST * if read.is_some() { source.recency / 2.0 } else { age };
        let is_telling = |piece: &&mut Piece<'_>| !gist::is_wrapping(piece.text.trim());
        for (piece, share) in pieces.iter_mut().filter(is_telling).zip([0.5, 0.15]) {
            piece.worth += worth * share;
        }
        for (piece, share) in pieces.iter_mut().rev().filter(is_telling).zip([1.0, 0.3]) {
            piece.worth += worth * share;
        }
    }
}

/// A response tells most in its opening, where it states a finding, and when it ends a loop.
/// It tells least when it announces the call that follows.
fn appraise_response(source: &Source<'_>, pieces: &mut [Piece<'_>]) {
    let weight =
        if source.is_final_answer { 0.5 * source.recency.sqrt() } else { 0.2 * source.recency };
    let is_sentence = |piece: &&mut Piece<'_>| {
        let text = piece.text.trim();
        text.len() >= 40 && !text.starts_with(['`', '|', '<', '#']) && !text.ends_with("**")
    };
    for (rank, piece) in pieces.iter_mut().filter(is_sentence).enumerate() {
        let text = piece.text.trim();
        let announces = text.ends_with([':', '：'])
            || ["Let me", "Let's", "Now let", "I'll", "I’ll", "Now I'"]
                .iter()
                .any(|opening| text.starts_with(opening));
        let explains =
            [" because", "issue is", "problem is", "cause", "The fix", " found", "instead"]
                .iter()
                .any(|cue| text.contains(cue));
        let form = if announces { 0.15 } else { 1.0 } * if explains { 3.0 } else { 1.0 };
        // By the token, or the shortest sentences would always win.
        piece.story =
            weight * form * (text.len().min(160) as f32 / 100.0) / (1.0 + rank as f32 / 2.0);
    }
}

fn is_progress_bar(line: &str) -> bool {
    let bytes = line.as_bytes();
    (memchr::memchr(b'%', bytes).is_some()
        && ["%|", "##", "==", "it/s", "B/s"].iter().any(|bar| line.contains(bar)))
        || (!line.is_ascii() && ["██", "━━"].iter().any(|bar| line.contains(bar)))
}

/// As pytest, unittest, cargo and go list one.
fn is_passed_test(line: &str) -> bool {
    let line = line.trim_ascii();
    line.ends_with("... ok")
        || line.starts_with("--- PASS")
        || ((line.ends_with("%]") || line.ends_with("PASSED")) && line.contains(" PASSED"))
}

/// Code that handles errors is not an error.
pub(super) fn is_source_code(line: &str) -> bool {
    let code = crate::text::names::without_line_number(line);
    let openings = [
        "raise ", "except ", "return ", "class ", "def ", "if ", "from ", "import ", "throw ",
        "with ", "self.", "t.", "//", "#", "}", "+", "fn ", "func ",
    ];
    let is_listed =
        code.len() < line.len() && code.starts_with([' ', '\t']) && !code.contains("error");
    is_listed || openings.iter().any(|opening| code.trim_start().starts_with(opening))
}
