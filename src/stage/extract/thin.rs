//! From a selection to a plan: each output with its picked lines and a marker in each gap, and
//! the digest in the block. The last picks are given up until the exact sizes fit.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use super::material::{Kind, Material, Source};
use super::select::{Pick, Selection};
use crate::chain::Context;
use crate::stage::summarizer::PREFACE_TOKENS;
use crate::stage::{carry, gist};
use crate::text::{cut, gaps};
use crate::transcript::{Fold, Plan, Replacement};

/// A gap with no more bytes than this, spaces aside, is no dearer to keep than to mark.
const SMALL_GAP: usize = 12;

pub(super) fn write(context: &Context<'_>, mut plan: Plan, mut selection: Selection<'_>) -> Plan {
    let layout = &context.layout;
    let material = selection.material;
    let mut folded = Fold::of(layout.transcript, &plan, layout.rules).turns;
    folded.retain(|&turn| turn >= layout.zones.in_scope);
    let for_ids = selection.digest_budget / 8 + selection.digest_budget.min(160) / 3;
    selection.digest_budget -= carry::carry_ids(context, &mut plan, &folded, for_ids, false);

    let mut picked: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for (pick, _) in &selection.picks {
        if let Pick::Piece(piece) = *pick {
            picked.entry(material.pieces[piece].source).or_default().insert(piece);
        }
    }
    let mut stale: BTreeSet<usize> = picked.keys().copied().collect();
    let mut has_stale_digest = true;
    for round in 0.. {
        for source in std::mem::take(&mut stale) {
            let at = material.sources[source].at;
            plan.replaced.remove(&at);
            plan.replaced.extend(
                thinned(context, material, source, &picked[&source]).map(|text| (at, text)),
            );
        }
        if std::mem::take(&mut has_stale_digest) {
            plan.summarize(fitted_digest(&mut selection));
        }
        let excess = layout.size_of(&plan).saturating_sub(context.target());
        if excess == 0 || selection.picks.is_empty() {
            break;
        }
        // Costs are estimates, so each round gives up more than the last.
        let mut owed = excess.saturating_mul(1 << (round / 2).min(20));
        while let Some((pick, cost)) = selection.picks.pop_if(|_| owed > 0) {
            owed = owed.saturating_sub(cost);
            match pick {
                Pick::Piece(piece) => {
                    let source = material.pieces[piece].source;
                    picked.entry(source).or_default().remove(&piece);
                    stale.insert(source);
                }
                Pick::Entry(_) => has_stale_digest = true,
            }
        }
    }
    carry::trim_block(context, &mut plan);
    plan
}

/// The text of a source with only `picked` of its pieces, unless that is all of it.
fn thinned(
    context: &Context<'_>,
    material: &Material<'_>,
    source: usize,
    picked: &BTreeSet<usize>,
) -> Option<Arc<Replacement>> {
    let source = &material.sources[source];
    let thinning = source.thinning.as_ref()?;
    let part = context.transcript().part(source.at)?;
    let is_whole = picked.len() == source.pieces.len();
    if picked.is_empty() {
        return Some(thinning.blank.clone());
    } else if source.kind == Kind::Opaque {
        let output = context.layout.outputs.find(source.at)?;
        return context.layout.exact_cut(output);
    }

    let kept = kept_ranges(material, source, picked, thinning.limits == cut::Limits::NONE);
    let mut text = gaps::keep_ranges(source.text, &kept, source.turn);
    if text.trim().is_empty() {
        return Some(thinning.blank.clone());
    } else if (is_whole || kept.len() == 1)
        && text == part.text()
        && thinning.limits.allow(&text, source.tokens)
        && !thinning.blank.drops_attachments
    {
        return None;
    }
    if thinning.blank.drops_attachments {
        text = format!("{} {}", text.trim_end(), gaps::attachment_marker(source.turn));
    }
    let mut tokens = material.counter.count(&text);
    let limits = thinning.limits.capped(thinning.limits.tokens.saturating_sub(
        if thinning.blank.drops_attachments { 0 } else { part.attachment_tokens() },
    ));
    if !limits.allow(&text, tokens) {
        (text, tokens) = cut::head_and_tail(&text, tokens, limits, source.turn, material.counter);
    }
    Some(match limits.allow(&text, tokens) {
        true => Replacement::counted(text, tokens, thinning.blank.drops_attachments),
        false => thinning.blank.clone(),
    })
}

/// The bytes of the `picked` pieces. With `may_add`, so are gaps too small to mark, and the
/// harness's wrapping at both ends if either is reached, so that its tags stay matched.
fn kept_ranges(
    material: &Material<'_>,
    source: &Source<'_>,
    picked: &BTreeSet<usize>,
    may_add: bool,
) -> Vec<Range<usize>> {
    let Range { start, end } = source.pieces;
    let is_tag = |piece: &usize| {
        let line = material.pieces[*piece].text.trim();
        line.len() < 32 && !line.contains(' ') && gist::is_wrapping(line)
    };
    let head = start..start + (start..end).take(3).take_while(is_tag).count();
    let tail = end - (start..end).rev().take(3).take_while(is_tag).count()..end;
    let reaches_an_end = picked.first().is_some_and(|&first| first <= head.end)
        || picked.last().is_some_and(|&last| last + 1 >= tail.start);
    let mut picked = picked.clone();
    picked.extend(head.chain(tail).filter(|_| may_add && reaches_an_end));

    let ranges = picked.into_iter().map(|piece| {
        let text = material.pieces[piece].text;
        let start = text.as_ptr().addr() - source.text.as_ptr().addr();
        start..start + text.len()
    });
    let is_small = |gap: &str| {
        gap.len() <= 5 * SMALL_GAP && gap.bytes().filter(|&byte| byte != b' ').count() <= SMALL_GAP
    };
    let mut kept: Vec<Range<usize>> = Vec::new();
    for range in std::iter::once(0..0)
        .chain(ranges)
        .chain(std::iter::once(source.text.len()..source.text.len()))
    {
        match kept.last_mut() {
            Some(last)
                if last.end == range.start
                    || (may_add && is_small(&source.text[last.end..range.start])) =>
            {
                last.end = range.end
            }
            _ => kept.push(range),
        }
    }
    kept
}

/// The digest's text, after giving up the last entries until it is within its budget.
fn fitted_digest(selection: &mut Selection<'_>) -> String {
    loop {
        let entries = selection.picks.iter().filter_map(|(pick, _)| match pick {
            Pick::Entry(entry) => Some(*entry),
            Pick::Piece(_) => None,
        });
        let text = selection.digest.render(entries, selection.digest_budget >= 6 * PREFACE_TOKENS);
        let mut owed =
            selection.material.counter.count(&text).saturating_sub(selection.digest_budget);
        if owed == 0 {
            return text;
        }
        while owed > 0 {
            let Some(last) =
                selection.picks.iter().rposition(|(pick, _)| matches!(pick, Pick::Entry(_)))
            else {
                break;
            };
            owed = owed.saturating_sub(selection.picks.remove(last).1);
        }
    }
}
