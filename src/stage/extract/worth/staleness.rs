//! What later turns have made worth less: a line that comes again, a read that was repeated, a
//! written line that an edit replaced. Also what an output's lines are worth where they stand,
//! and which of them tells why it failed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::material::{Material, Unit};
use super::super::passages::Voice;
use super::Setting;
use crate::stage::work::Action;
use crate::text::{failure, ids};

/// No more ids of running work than this are looked for in one output.
const MOST_IDS: usize = 8;
/// Nor more causes of failures, from the last.
const MOST_CAUSES: usize = 3;

/// What the passages after the one in hand have shown.
#[derive(Default)]
struct Later<'m> {
    lines: Vec<bool>,
    outputs: FxHashSet<&'m str>,
    reads: FxHashSet<&'m str>,
    replaced: FxHashSet<&'m str>,
    ids: FxHashMap<&'m str, usize>,
}

/// From the newest, so that of several copies the one that stays is the current one.
pub(super) fn discount(material: &mut Material<'_>, recencies: &[f32]) {
    let mut later = Later { lines: vec![false; material.index.items.len()], ..Later::default() };
    let token = material.weights.setting(Setting::Token);
    for (index, passage) in material.passages.iter().enumerate().rev() {
        let units = material.units_of(index);
        match passage.voice {
            Voice::Opaque => {
                material.units[units.start].in_place =
                    token * recencies[index] * passage.tokens as f32
            }
            Voice::Output => later.read_output(material, index, recencies[index]),
            Voice::Call if passage.action == Action::Changed => {
                for unit in material.units[units].iter_mut().skip(1) {
                    unit.is_quotable &= !later.replaced.contains(unit.text.trim());
                }
                // A patch can move a line.
                let written: FxHashSet<&str> =
                    passage.text[..passage.quotable].lines().map(str::trim).collect();
                let old = passage.replaced.lines().map(str::trim);
                later.replaced.extend(old.filter(|line| !written.contains(line)));
            }
            _ => {}
        }
    }
}

impl<'m> Later<'m> {
    fn read_output(&mut self, material: &mut Material<'m>, index: usize, recency: f32) {
        let (passages, weights) = (material.passages, material.weights);
        let token_worth = weights.setting(Setting::Token) * recency;
        let passage = &passages[index];
        let call = material.call_of(index).map(|call| &*passages[call].text);
        let is_reread =
            passage.action == Action::Read && call.is_some_and(|it| !self.reads.insert(it));
        let is_replaced = !self.outputs.insert(&passage.text) | is_reread;
        let mut is_repeat = false;
        for at in material.units_of(index) {
            // A short line, such as a closing bracket, goes the way of the line before it.
            if let Some(line) = material.index.line_of(at) {
                is_repeat = std::mem::replace(&mut self.lines[line], true);
            }
            let unit = &mut material.units[at];
            let is_noise = is_progress_bar(unit.text);
            unit.currency = match () {
                () if is_noise => 0.0,
                () if is_replaced => weights.setting(Setting::Replaced),
                () if is_passed_test(unit.text) => weights.setting(Setting::PassedTest),
                () => 1.0,
            };
            unit.says_something &= !is_noise && !is_replaced;
            unit.is_quotable &= !is_noise;
            let is_spare = is_replaced || is_repeat || is_noise;
            let share = if is_spare { weights.setting(Setting::Repeated) } else { 1.0 };
            unit.in_place = token_worth * share * (1 + unit.text.len() / 4) as f32;
        }
        let units = material.units_of(index);
        let units = &mut material.units[units];
        let unit_at = |units: &[Unit<'_>], text: &str| {
            units.partition_point(|unit| unit.text.as_ptr() <= text.as_ptr()).saturating_sub(1)
        };
        let has_run = passage.action != Action::Read && !is_replaced;
        let causes: Vec<usize> =
            failure::causes(if has_run { &passage.text } else { "" }).collect();
        for (rank, &at) in causes.iter().rev().take(MOST_CAUSES).enumerate() {
            let unit = &mut units[unit_at(units, &passage.text[at..])];
            if !failure::is_source_code(unit.text) {
                unit.fact += weights.setting(Setting::Cause) * recency / (1 + rank) as f32;
            }
        }
        for id in ids::find(&passage.text).filter(|id| id.is_work && !is_replaced).take(MOST_IDS) {
            let mentions = self.ids.entry(id.value).or_default();
            *mentions += 1;
            units[unit_at(units, id.value)].in_place +=
                weights.setting(Setting::WorkId) / (*mentions * *mentions) as f32;
        }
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
        || line.starts_with("=== RUN")
        || ((line.ends_with("%]") || line.ends_with("PASSED")) && line.contains(" PASSED"))
}
