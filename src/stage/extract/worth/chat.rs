//! The worth of the sentences of a chat. It has no calls to learn from, and an old fact is needed
//! as much as a new one, so a sentence is rated by how rare its words are.

use crate::stage::extract::material::Material;
use crate::stage::extract::sources::Voice;
use crate::stage::extract::weights::Setting;
use crate::text::prose;

/// A word that one of this many sources before had is an echo.
const ECHO_SOURCES: usize = 2;
/// The English words that mark what someone tells of themselves, and when. Other languages are
/// rated without them.
const FIRST_PERSON: &str = "i my we our mine";
const DATES: &str = "yesterday today tonight tomorrow ago last next recently just week weeks weekend \
    month months year years monday tuesday wednesday thursday friday saturday sunday january \
    february march april june july august september october november december";

/// Sets the worth of each sentence, on a scale where one above the mean is worth its tokens.
pub(super) fn rate(material: &mut Material<'_>) {
    let (weights, terms) = (material.weights, &material.terms);
    let said_by = |is_user: bool| -> usize {
        let own = material.sources.iter().filter(|source| source.voice.is_prose());
        own.filter(|source| (source.voice == Voice::User) == is_user)
            .map(|source| source.text.len())
            .sum()
    };
    // A user who writes much less than the model packs more facts into each sentence.
    let brevity = (said_by(false).max(1) as f32 / said_by(true).max(1) as f32).clamp(1.0, 8.0);
    let users_factor = brevity.powf(weights.setting(Setting::ChatBrevity));
    let (is_first_person, is_date) = (terms.among(FIRST_PERSON), terms.among(DATES));

    let mut last_source = vec![None; terms.all.len()];
    let mut rates = Vec::new();
    let mut bytes = 0;
    for passage in 0..material.passages.len() {
        let (index, source) = (material.passages[passage].source, material.source_of(passage));
        if !source.voice.is_prose() {
            continue;
        }
        let mut rate = 0.0;
        let mut is_personal = false;
        let mut is_dated = false;
        for term in terms.in_passage(passage) {
            let is_echo =
                last_source[term].replace(index).is_some_and(|last| last + ECHO_SOURCES >= index);
            rate += terms.all[term].rarity
                * if is_echo { weights.setting(Setting::ChatEcho) } else { 1.0 };
            is_personal |= is_first_person[term];
            is_dated |= is_date[term];
        }
        let text = material.text(passage);
        let factors = [
            (is_personal, weights.setting(Setting::ChatFirstPerson)),
            (is_dated || prose::has_figure(text), weights.setting(Setting::ChatDate)),
            (prose::is_question(text), weights.setting(Setting::ChatQuestion)),
            (source.voice == Voice::User, users_factor),
        ];
        rate *=
            factors.iter().filter(|(holds, _)| *holds).map(|(_, factor)| factor).product::<f32>();
        rates.push((passage, rate));
        bytes += text.len();
    }
    let total: f32 = rates.iter().map(|(_, rate)| rate).sum();
    let scale = weights.setting(Setting::WorthAToken) * (bytes / 4) as f32 / total.max(1.0);
    for (passage, rate) in rates {
        material.passages[passage].worth = rate * scale;
    }
}
