//! How rare each word is in a transcript's prose. A sentence with rare words says something that
//! the others do not, in any language.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHasher};

use super::super::material::Material;
use super::super::passages::Voice;
use super::Setting;
use super::cues::{Cue, Cues};
use crate::text::prose;

/// A word in more than one of this many passages says nothing.
const COMMON: f32 = 4.0;
/// Words that start with the same this many letters count as one, which joins most inflections.
const STEM_LETTERS: usize = 7;
/// A word that one of this many passages before had is an echo.
const ECHO_PASSAGES: usize = 2;

pub(super) struct Words {
    seen: FxHashMap<u64, Seen>,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    passages: u32,
    last_passage: usize,
    /// From 0 for a common word to 1 for one that a single passage has.
    rarity: f32,
}

/// What the words of one unit show.
#[derive(Default)]
pub(super) struct Wording {
    /// From 0 to 1: the mean rarity, the share of it that no later prose repeats, and the share of
    /// the words that are rare and in the prose at all.
    pub rarity: f32,
    pub last_word: f32,
    pub discussed: f32,
}

impl Words {
    pub fn of(material: &Material<'_>) -> Self {
        let (mut words, mut passages) = (Self { seen: FxHashMap::default() }, 0);
        for (index, passage) in
            material.passages.iter().enumerate().filter(|(_, it)| it.voice.is_prose())
        {
            passages += 1;
            prose::for_each_word(&passage.text, |word| {
                let seen = words.seen.entry(stem(word)).or_default();
                seen.passages += u32::from(seen.passages == 0 || seen.last_passage != index);
                seen.last_passage = index;
            });
        }
        let most = (passages as f32 / COMMON).max(2.0).ln();
        for seen in words.seen.values_mut() {
            seen.rarity = (1.0 - (seen.passages as f32).ln() / most).max(0.0);
        }
        words
    }

    /// The wording of `text`, which is in the passage with this index.
    pub fn wording(&self, text: &str, passage: usize) -> Wording {
        let (mut count, mut rarity, mut last, mut discussed) = (0.0, 0.0, 0.0, 0.0);
        prose::for_each_word(text, |word| {
            count += 1.0;
            let Some(seen) = self.seen.get(&stem(word)) else { return };
            let own = seen.rarity;
            rarity += own;
            last += if seen.last_passage <= passage { own } else { 0.0 };
            discussed += f32::from(own > 0.0 && word.len() > 3);
        });
        let share = |part: f32, whole: f32| if whole > 0.0 { part / whole } else { 0.0 };
        Wording {
            rarity: share(rarity, count),
            last_word: share(last, rarity),
            discussed: share(discussed, count),
        }
    }

    /// Rates the sentences of a chat, where an old fact is needed as much as a new one. The rates
    /// are scaled so that a sentence above the mean is worth its tokens.
    pub fn rate_chat(&self, material: &Material<'_>, facts: &mut [f32]) {
        let setting = |setting| material.weights.setting(setting);
        let said_by = |is_user: bool| -> usize {
            let own = material
                .passages
                .iter()
                .filter(|it| it.voice.is_prose() && (it.voice == Voice::User) == is_user);
            own.map(|passage| passage.text.len()).sum()
        };
        // Who says little chooses what to tell. Who says much is explaining.
        let users_factor = (said_by(false).max(1) as f32 / said_by(true).max(1) as f32)
            .clamp(1.0, 8.0)
            .powf(setting(Setting::ChatBrevity));
        let mut last_seen: FxHashMap<u64, (usize, usize)> = FxHashMap::default();
        let (mut rated, mut worth, mut bytes) = (Vec::new(), 0.0, 0);
        let spoken =
            (0..material.passages.len()).filter(|&it| material.passages[it].voice.is_prose());
        for (number, passage) in spoken.enumerate() {
            for unit in material.units_of(passage) {
                let text = material.units[unit].text;
                let mut rate = 0.0;
                prose::for_each_word(text, |word| {
                    let stem = stem(word);
                    let share = match last_seen.insert(stem, (number, unit)) {
                        Some((_, earlier)) if earlier == unit => 0.0,
                        Some((earlier, _)) if earlier + ECHO_PASSAGES >= number => {
                            setting(Setting::ChatEcho)
                        }
                        _ => 1.0,
                    };
                    rate += share * self.seen.get(&stem).map_or(0.0, |seen| seen.rarity);
                });
                let cues = Cues::of(text);
                let has_figure = prose::list_item(text).unwrap_or(text).contains(char::is_numeric);
                let factors = [
                    (cues.has(Cue::FirstPerson), setting(Setting::ChatFirstPerson)),
                    (cues.has(Cue::Date) || has_figure, setting(Setting::ChatDate)),
                    (prose::is_question(text), setting(Setting::ChatQuestion)),
                    (material.passages[passage].voice == Voice::User, users_factor),
                ];
                facts[unit] =
                    rate * factors.iter().filter(|it| it.0).map(|it| it.1).product::<f32>();
                (worth, bytes) = (worth + facts[unit], bytes + text.len());
                rated.push(unit);
            }
        }
        let scale = setting(Setting::WorthAToken) * (bytes / 4) as f32 / f32::max(worth, 1.0);
        rated.into_iter().for_each(|unit| facts[unit] *= scale);
    }
}

/// The first letters in lower case: packed if they are ASCII, and else hashed.
fn stem(word: &str) -> u64 {
    let start = &word.as_bytes()[..word.len().min(STEM_LETTERS)];
    let packed = start.iter().fold(0, |packed, &byte| packed << 8 | u64::from(byte | 0x20));
    if packed & 0x0080_8080_8080_8080 == 0 {
        return packed;
    }
    let mut hasher = FxHasher::default();
    word.chars()
        .take(STEM_LETTERS)
        .flat_map(char::to_lowercase)
        .for_each(|it| hasher.write_u32(it.into()));
    hasher.finish()
}
