//! The picked units of folded turns as the sections of a block: oldest first, each prompt before
//! what came of it, and each line labelled with whose words it holds.

use rustc_hash::FxHashMap;

use super::material::Material;
use super::passages::{Place, Voice};
use super::record::{
    DID, GAP, NAMES, NOTICE, PASSED, RETURNED, SAID, SUMMARY, USER, section_numbers,
};
use super::select::Selection;
use crate::transcript::block::{Label, Section};

/// The sections for what `selection` has picked, and its state.
pub(super) fn sections(selection: &Selection<'_>) -> Vec<Section> {
    let Selection { material, places, .. } = selection;
    let numbers = section_numbers(material, places);
    let picked =
        selection.picks.iter().map(|&(unit, _)| (material.units[unit].passage, Some(unit)));
    let picked = picked.filter(|(passage, _)| places[*passage] == Place::Recorded);
    let mut names: FxHashMap<usize, Vec<&str>> = FxHashMap::default();
    for &(name, _) in selection.picks.iter().filter(|(unit, _)| material.names().contains(unit)) {
        names.entry(material.units[name].passage).or_default().push(material.units[name].text);
    }
    let picked = picked.filter(|(_, unit)| unit.is_some_and(|it| !material.names().contains(&it)));
    let reminded = |it: usize| {
        selection.reminder.as_ref().filter(|at| {
            material.passages[it].prompt.as_ref().is_some_and(|own| own.at == at.at)
                && places[it] == Place::Stays
        })
    };
    let quoted =
        (0..places.len()).filter(|&it| places[it] == Place::Quoted || reminded(it).is_some());
    let mut entries: Vec<(usize, Option<usize>)> =
        picked.chain(quoted.map(|it| (it, None))).collect();
    // The output of one of several calls goes under its own.
    let leader = |passage: usize| material.call_of(passage).unwrap_or(passage);
    entries.sort_unstable_by_key(|&(passage, unit)| (leader(passage), passage, unit));

    let mut sections: Vec<Section> = Vec::new();
    let (mut open, mut previous, mut last_heading) = (None, None, "");
    for (index, unit) in entries {
        let passage = &material.passages[index];
        let Some(unit) = unit else {
            let prompt = reminded(index).or(passage.prompt.as_ref());
            sections.extend(
                prompt.map(|it| Section { label: Label::Prompt(it.turn), text: it.text.clone() }),
            );
            open = None;
            continue;
        };
        if open.replace(numbers[leader(index)]) != Some(numbers[leader(index)]) {
            sections.push(Section {
                label: Label::Turns(passage.turns.0, passage.turns.1),
                text: String::new(),
            });
            last_heading = "";
        }
        let Some(Section { label: Label::Turns(_, last), text }) = sections.last_mut() else {
            continue;
        };
        *last = passage.turns.1.max(*last);
        let quoted = material.quoted(unit);
        let is_heading = material.heading_of(unit) == Some(unit);
        let names = names.get(&index).filter(|_| is_heading);
        let is_repeat = is_heading && quoted == last_heading && names.is_none();
        if is_heading || material.heading_of(unit).is_none() {
            last_heading = if is_heading { quoted } else { "" };
        }
        match previous.replace(unit).and_then(|previous| joint(material, previous, unit)) {
            _ if is_repeat => continue,
            Some(joint) if !text.is_empty() => text.push_str(joint),
            _ => text.extend([
                if text.is_empty() { "" } else { "\n" },
                label(passage.voice, is_heading),
                &passage.text[..passage.speaker_bytes],
            ]),
        }
        text.push_str(quoted);
        text.extend(names.map(|names| format!("{NAMES}{})", names.join(", "))));
    }
    sections.extend(selection.state.clone());
    sections
}

fn label(voice: Voice, is_heading: bool) -> &'static str {
    match voice {
        Voice::User => USER,
        Voice::Assistant => SAID,
        Voice::Call if is_heading => DID,
        Voice::Call => PASSED,
        Voice::Output | Voice::Opaque => RETURNED,
        Voice::Harness => NOTICE,
        Voice::Summary => SUMMARY,
    }
}

/// What stands between two units that share a line: the sentences of one passage, or the pieces
/// of one long line.
fn joint(material: &Material<'_>, previous: usize, unit: usize) -> Option<&'static str> {
    let (before, passage) = (&material.units[previous], material.passage_of(unit));
    if before.passage != material.units[unit].passage {
        return None;
    }
    let between = &passage.text[material.range_of(previous).end..material.range_of(unit).start];
    let has_space =
        before.text.ends_with(char::is_whitespace) || material.units[unit].text.starts_with(' ');
    if between.is_empty() && !before.text.ends_with('\n') {
        Some(if has_space { " " } else { "" })
    } else {
        passage.voice.is_prose().then_some(if between.trim().is_empty() { " " } else { GAP })
    }
}
