//! The `extract` stage: keeps the sentences and lines that an agent needs in order to go on.
//!
//! The transcript is read as [`passages`], and a [`Material`] cuts those into units and gives each
//! its [`worth`]. The oldest turns are folded until what is worth keeping fits. A [`Selection`]
//! then fills the room greedily: with lines of the outputs that stay, and with lines of the
//! block's [`record`]. The result is trimmed until the recount fits.

mod earlier;
mod essentials;
mod fold;
mod material;
mod passages;
mod paths;
mod queue;
mod record;
mod sections;
mod select;
mod thin;
mod thinning;
pub(crate) mod worth;

use material::Material;
use passages::{Passage, Place};
pub(super) use record::users_words;
use sections::sections;
use select::{Room, Selection};
use thinning::Thinnings;
use worth::Weights;

use super::block::carry;
use super::block::prompts::{self, LONG_PROMPT, Prompt};
use super::work::{Step, steps_of};
use crate::chain::{Context, ContextCompactor, StageError};
use crate::tokens::TokenCounter;
use crate::transcript::block::{Body, Section};
use crate::transcript::{Fold, PartId, Plan, Purpose};

/// Thins tool outputs to their most useful lines, and folds what still does not fit into a record
/// of what was asked, found, done and left open. It uses no model, and every line that it keeps is
/// from the transcript.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct ExtractiveCompactor;

impl ContextCompactor for ExtractiveCompactor {
    fn compact(&self, context: &Context<'_>) -> Result<Plan, StageError> {
        Ok(compact_with(context, Weights::built_in()))
    }
}

/// The stage's plan, with any `weights`.
pub(crate) fn compact_with(context: &Context<'_>, weights: &Weights) -> Plan {
    let (budget, transcript) = (&context.budget, context.transcript());
    let mut base = budget.groundwork.clone();
    let reopens = budget.reopens_blocks && !base.absorbs_blocks;
    let mut least = budget.least;
    if reopens {
        (base.merges, base.absorbs_blocks) = (Vec::new(), true);
        let mut folded = base.clone();
        folded.fold(budget.zones.middle());
        least = least.min(budget.size_of(&budget.tightened(folded)));
    }
    let Some(room) = context.target().checked_sub(least) else { return budget.least_plan().0 };

    let steps = steps_of(transcript);
    let mut passages =
        passages::of(transcript, &steps, |turn| budget.zones.is_middle(turn), context.target());
    earlier::add_to(&mut passages, transcript, reopens);
    let material = worth::appraised(&passages, weights, context.focus(), transcript.counter());
    let thinnings = Thinnings::new(context, &material, room, &mut base);
    let folder = fold::Folder::new(context, &material, &thinnings);
    let stage =
        Stage { context, material: &material, thinnings: &thinnings, steps: &steps, reopens };
    let tried = folder.worth_trying().find_map(|folded| stage.select(base.clone(), folded));
    tried.map_or_else(
        || budget.least_plan().0,
        |(plan, selection)| thin::write(context, plan, selection),
    )
}

/// The lines that are most worth keeping of the records in `bodies`, in about `room` tokens. They
/// are in sections that no prompt of those bodies falls within.
pub(super) fn condense(
    bodies: &[Body],
    room: usize,
    focus: &str,
    counter: &dyn TokenCounter,
) -> Vec<Section> {
    let nowhere = PartId { message: 0, part: 0 };
    let mut passages = Vec::new();
    for body in bodies {
        earlier::read_sections(&mut passages, nowhere, body, counter);
    }
    passages::put_in_order(&mut passages);
    let material = worth::appraised(&passages, Weights::built_in(), Some(focus), counter);
    let place = |it: &Passage<'_>| if it.prompt.is_some() { Place::Stays } else { Place::Recorded };
    let thinnings = Thinnings::default();
    let mut selection = Selection::new(
        &material,
        &thinnings,
        passages.iter().map(place).collect(),
        Purpose::Replay,
    );
    selection.cover_what_stays();
    selection.fill(Room { all: room, record: room });
    sections(&selection)
}

struct Stage<'s> {
    context: &'s Context<'s>,
    material: &'s Material<'s>,
    thinnings: &'s Thinnings,
    steps: &'s [Step],
    /// Earlier blocks are material, and the new one takes their place.
    reopens: bool,
}

impl<'s> Stage<'s> {
    /// `plan` with `folded` gone and every output blank, and the best use of the room that it leaves.
    fn select(&self, mut plan: Plan, folded: &[usize]) -> Option<(Plan, Selection<'s>)> {
        let Self { context, material, thinnings, .. } = *self;
        let budget = &context.budget;
        plan.fold(folded.iter().copied());
        let fold = Fold::of(budget.transcript, &plan, budget.rules);
        let assured = thinnings.blank_all(context, material, &fold, &mut plan);
        let mut room = context.target().checked_sub(budget.size_of(&plan))?;
        let places =
            material.passages.iter().enumerate().map(|(index, it)| self.place(index, it, &fold));
        let mut selection =
            Selection::new(material, thinnings, places.collect(), context.purpose());
        if fold.turns.is_empty() && !self.reopens {
            selection.cover_what_stays();
            selection.fill(Room { all: room, record: 0 });
            return Some((plan, selection));
        }

        let spare = room.saturating_sub(assured);
        let quoted =
            self.quote_prompts(&mut selection, &fold, carry::room_for_prompts(context, spare));
        selection.record_at = fold.place_of_block(budget.transcript, &plan, budget.rules);
        selection.cover_what_stays();
        let mut for_block = (spare - quoted).min(self.block_limit(&fold));
        let mut turns = fold.turns.clone();
        turns.retain(|&turn| turn >= budget.zones.in_scope);
        let mut carried = carry::open_with_focus(context, &mut plan, for_block);
        let unclaimed = for_block.saturating_sub(selection.ungrounded_tokens());
        let state_room = unclaimed.saturating_sub(carried) * 2 / 3;
        let has_state = !turns.is_empty() || self.reopens;
        if let Some((state, tokens)) =
            has_state.then(|| carry::state_after(context, self.steps, &fold, state_room)).flatten()
        {
            selection.tell(state);
            carried += tokens;
        }
        let for_ids =
            (for_block / 16 + for_block.min(160) / 3).min(unclaimed.saturating_sub(carried));
        carried += carry::carry_ids(context, &mut plan, &turns, for_ids, false);
        carried +=
            record::open(&mut plan.block, unclaimed.saturating_sub(carried), material.has_calls);
        (room, for_block) =
            (room.saturating_sub(quoted + carried), for_block.saturating_sub(carried));
        selection.fill(Room { all: room, record: for_block });
        Some((plan, selection))
    }

    fn place(&self, index: usize, passage: &Passage<'_>, fold: &Fold) -> Place {
        let (transcript, zones) = (self.context.transcript(), &self.context.budget.zones);
        if passage.is_earlier {
            if self.reopens { Place::Recorded } else { Place::Stays }
        } else if !fold.removes(passage.at.message) {
            if self.thinnings.of(index).is_some() { Place::Thinned } else { Place::Stays }
        } else if transcript.turn_of(passage.at.message) >= Some(zones.in_scope) {
            Place::Recorded
        } else {
            Place::Gone
        }
    }

    /// Quotes prompts whole while they fit in two thirds of the stage's room, and in `room`. If
    /// even the short ones of a chat do not, none is, and all compete by sentence.
    fn quote_prompts(&self, selection: &mut Selection<'_>, fold: &Fold, room: usize) -> usize {
        let passages = self.material.passages.iter().enumerate();
        let recorded = passages.filter(|(index, _)| selection.places[*index] == Place::Recorded);
        let (indices, all): (Vec<usize>, Vec<&Prompt>) =
            recorded.filter_map(|(index, passage)| Some((index, passage.prompt.as_ref()?))).unzip();
        let reminder = prompts::reminder(self.context.transcript(), fold, self.reopens)
            .filter(|it| it.tokens <= room / 2);
        let mut spent = reminder.as_ref().map_or(0, |reminder| reminder.tokens);
        let most = (room - spent).min((self.thinnings.room * 2 / 3).max(room.min(LONG_PROMPT)));
        let distinct = prompts::choose(&all, usize::MAX).into_iter().map(|at| all[at].tokens);
        let short: usize = distinct.filter(|&tokens| tokens <= LONG_PROMPT).sum();
        if short <= most || !self.material.is_chat {
            for at in prompts::choose(&all, most) {
                selection.places[indices[at]] = Place::Quoted;
                spent += all[at].tokens;
            }
        }
        selection.reminder = reminder;
        spent
    }

    /// The most that the block may take beside its prompts. One of a fixed size is also far
    /// smaller than what it stands for.
    fn block_limit(&self, fold: &Fold) -> usize {
        let context = self.context;
        let tokens: usize =
            fold.turns.iter().map(|&turn| context.transcript().turns()[turn].tokens()).sum();
        let in_proportion = tokens / 3 + 120 + context.focus().map_or(0, str::len);
        match context.budget.block_limit() {
            None => usize::MAX,
            Some(_) if self.reopens => carry::body_budget(context),
            Some(_) => carry::body_budget(context).min(in_proportion),
        }
    }
}
