//! The `extract` stage: keeps the passages that an agent needs in order to go on.
//!
//! The transcript is read as [`sources`], and a [`Material`] cuts those into passages, each with
//! its [`worth`]. The oldest turns are folded until what is worth keeping fits. A [`Selection`]
//! then fills the room greedily: with passages of the outputs that stay, and with passages for the
//! block's [`record`]. The result is trimmed until the recount fits.

mod earlier;
mod essentials;
mod fold;
mod grounding;
pub(crate) mod material;
mod record;
mod select;
pub(crate) mod sources;
mod terms;
mod thin;
mod thinning;
pub(crate) mod weights;
pub(crate) mod worth;

use grounding::NeededNames;
use material::Material;
pub(super) use record::users_words;
use rustc_hash::FxHashMap;
use select::{Room, Selection};
use sources::{Place, Source, Voice};
use thinning::Thinnings;
use weights::{Setting, Weights};

use super::block::carry;
use super::block::prompts::{self, LONG_PROMPT, Prompt};
use super::work::{Action, State, Step, shared_folder, steps_of};
use crate::chain::{Context, ContextCompactor, StageError};
use crate::text::code;
use crate::text::names::without_line_number;
use crate::tokens::TokenCounter;
use crate::transcript::block::{BlockCounter, Body, FRAME_TOKENS, Section};
use crate::transcript::{Fold, PartId, Plan, Purpose};

/// However small the target, this many tokens of files and listings are rated.
const LEAST_REACH: usize = 7_000;
/// With less room than this, a second block is not worth its frame.
const ROOM_FOR_TWO_BLOCKS: usize = 160;

/// Thins tool outputs to their most useful passages, and folds what still does not fit into a record
/// of what was asked, found, done and left open. It uses no model, and every passage that it keeps
/// is from the transcript.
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
    let mut base = budget.shared_edits().clone();
    let reopens = budget.reopens_blocks() && !base.absorbs_blocks;
    let mut least = budget.least();
    if reopens {
        base.merges.clear();
        base.absorbs_blocks = true;
        let mut folded = base.clone();
        folded.fold(budget.zones().middle());
        least = least.min(budget.size_of(&budget.tightened(folded)));
    }
    // With no room, and no output in the floor that could give any, there is nothing to choose.
    let room = context
        .target()
        .checked_sub(least)
        .filter(|&room| room > 0 || budget.zones().output_cap != Some(0));
    let Some(room) = room else { return budget.least_plan().0 };

    let steps = steps_of(transcript);
    let mut live = sources::of(
        transcript,
        &steps,
        |turn| budget.zones().is_middle(turn),
        context.target(),
        prompts::room_for_pastes(context),
    );
    // A focus, or a name that a kept call needs, may be anywhere.
    if context.focus().is_none() && context.purpose() == Purpose::Replay {
        let reach = context.target() as f32 * weights.setting(Setting::Reach);
        sources::limit_reach(&mut live, (reach as usize).max(LEAST_REACH));
    }
    let sources = sources::merged(live, earlier::of(transcript, reopens));
    // A model that learns from the result must see each path as its calls spell it.
    if context.purpose() == Purpose::Replay {
        base.block.folder = shared_folder(&steps);
    }
    let folder = base.block.folder.clone();
    let mut material = Material::new(
        &sources,
        weights,
        BlockCounter { folder: &folder, counter: transcript.counter() },
    );
    // Where room is short, what was found out comes before the code that the model may copy.
    material.name_worth *=
        (context.target() as f32 * 4.0 / transcript.tokens() as f32).clamp(0.4, 1.0);
    let may_go = |source: &Source<'_>| match transcript.turn_of(source.at.message) {
        _ if source.is_earlier => reopens,
        _ if source.is_out_of_reach => false,
        Some(turn) if source.voice == Voice::Output => context.may_shorten(turn),
        turn => turn.is_some_and(|turn| budget.zones().is_middle(turn)),
    };
    worth::appraise(&mut material, &Vec::from_iter(sources.iter().map(may_go)), context.focus());
    let may_lose_prompt =
        sources.iter().any(|source| source.voice == Voice::User && may_go(source));
    let rules = if may_lose_prompt { essentials::tie_rules(&mut material) } else { Vec::new() };
    let thinnings = Thinnings::new(context, &material, room, &mut base);
    let stage = Stage {
        context,
        material: &material,
        thinnings: &thinnings,
        steps: &steps,
        rules: &rules,
        reopens,
    };
    for folded in &fold::worth_trying(context, &material, &thinnings) {
        if let Some((plan, selection)) = stage.select(base.clone(), folded) {
            return thin::write(context, plan, selection);
        }
    }
    budget.least_plan().0
}

/// The passages that are most worth keeping of the records in `bodies`, in about `room` tokens. They
/// are in sections that no prompt of those bodies falls within.
pub(super) fn condense(
    bodies: &[Body],
    room: usize,
    focus: &str,
    counter: BlockCounter<'_>,
) -> Vec<Section> {
    let nowhere = PartId { message: 0, part: 0 };
    let mut earlier = Vec::new();
    for body in bodies {
        earlier::read_sections(&mut earlier, nowhere, body, counter.counter);
    }
    let sources = sources::merged(Vec::new(), earlier);
    let mut material = Material::new(&sources, Weights::built_in(), counter);
    worth::appraise(&mut material, &vec![true; sources.len()], Some(focus));
    let rules = essentials::tie_rules(&mut material);
    let place =
        |source: &Source<'_>| if source.prompt.is_some() { Place::Stays } else { Place::Recorded };
    let thinnings = Thinnings::default();
    let mut selection = Selection::new(&material, &thinnings, sources.iter().map(place).collect());
    let essentials = essentials::of(&material, &selection.places, &rules);
    selection.fill(Room { all: room, record: room }, essentials);
    thin::sections(&selection)
}

/// How much of a block's `room` its list of ids may take: a sixteenth, and about 50 tokens more, so
/// that a small block still has room for a few.
fn room_for_ids(room: usize) -> usize {
    room / 16 + room.min(160) / 3
}

struct Stage<'s> {
    context: &'s Context<'s>,
    material: &'s Material<'s>,
    thinnings: &'s Thinnings,
    steps: &'s [Step],
    /// Each standing instruction with its revisions.
    rules: &'s [Vec<usize>],
    /// Earlier blocks are material, and the new one takes their place.
    reopens: bool,
}

impl<'s> Stage<'s> {
    /// `plan` with `folded` gone and every output blank, and the best use of the room that it leaves.
    fn select(&self, mut plan: Plan, folded: &[usize]) -> Option<(Plan, Selection<'s>)> {
        let Self { context, material, thinnings, .. } = *self;
        let (budget, transcript) = (&context.budget, context.transcript());
        plan.fold(folded.iter().copied());
        let fold = Fold::of(transcript, &plan, budget.rules());
        let reserved = thinnings.blank_all(context, material, &fold, &mut plan);
        let room = context.target().checked_sub(budget.size_of(&plan))?;
        let spare = room.saturating_sub(reserved);
        let mut places: Vec<Place> =
            (0..material.sources.len()).map(|source| self.place(source, &fold)).collect();
        let has_block = !fold.turns.is_empty() || self.reopens;

        let mut for_prompts = carry::room_for_prompts(context, spare);
        let reminder = prompts::reminder(transcript, &fold, self.reopens);
        plan.divides_block =
            reminder.is_some() && budget.block_limit().is_none() && spare >= ROOM_FOR_TWO_BLOCKS;
        let reminder =
            reminder.filter(|reminder| plan.divides_block || reminder.tokens <= for_prompts / 2);
        let mut quoted = match &reminder {
            Some(_) if plan.divides_block => FRAME_TOKENS / 2 + record::PREFACE_TOKENS,
            Some(reminder) => reminder.tokens,
            None => 0,
        };
        for_prompts = for_prompts.saturating_sub(quoted);
        quoted += self.quote_prompts(&mut places, for_prompts);

        let mut selection = Selection::new(material, thinnings, places);
        selection.reminder = reminder;
        if context.purpose() == Purpose::Training {
            let record_at = if has_block {
                fold.place_of_block(transcript, &plan, budget.rules())
            } else {
                usize::MAX
            };
            selection.needed =
                NeededNames::of(transcript, material, &selection.places, &fold, record_at);
        }
        let mut for_block = 0;
        let mut carried = 0;
        if has_block {
            for_block = spare.saturating_sub(quoted).min(self.block_limit(&fold));
            carried = self.carry(&mut plan, &mut selection, &fold, for_block);
        }
        let room = Room {
            all: room.saturating_sub(quoted + carried),
            record: for_block.saturating_sub(carried),
        };
        selection.fill(room, essentials::of(material, &selection.places, self.rules));
        Some((plan, selection))
    }

    fn place(&self, index: usize, fold: &Fold) -> Place {
        let (transcript, zones) = (self.context.transcript(), self.context.budget.zones());
        let source = &self.material.sources[index];
        if source.is_earlier {
            if self.reopens { Place::Recorded } else { Place::Stays }
        } else if !fold.removes(source.at.message) {
            if self.thinnings.of(index).is_some() { Place::Thinned } else { Place::Stays }
        } else if transcript.turn_of(source.at.message) >= Some(zones.in_scope) {
            Place::Recorded
        } else {
            Place::Gone
        }
    }

    /// Quotes prompts whole while they fit in two thirds of the stage's room, and in `room`. If
    /// even the short ones of a chat do not, none is, and all compete by sentence.
    fn quote_prompts(&self, places: &mut [Place], room: usize) -> usize {
        let sources = self.material.sources.iter().enumerate();
        let recorded = sources.filter(|(index, _)| places[*index] == Place::Recorded);
        let (indices, all): (Vec<usize>, Vec<&Prompt>) =
            recorded.filter_map(|(index, source)| Some((index, source.prompt.as_deref()?))).unzip();
        let most = room.min((self.thinnings.room * 2 / 3).max(LONG_PROMPT));
        let distinct = prompts::choose(&all, usize::MAX).into_iter().map(|at| all[at].tokens);
        let short: usize = distinct.filter(|&tokens| tokens <= LONG_PROMPT).sum();
        let mut spent = 0;
        if short <= most || !self.material.is_chat {
            for at in prompts::choose(&all, most) {
                places[indices[at]] = Place::Quoted;
                spent += all[at].tokens;
            }
        }
        spent
    }

    /// Gives the block what stands around its record, within `room`. Returns what that costs.
    fn carry(
        &self,
        plan: &mut Plan,
        selection: &mut Selection<'_>,
        fold: &Fold,
        room: usize,
    ) -> usize {
        let (context, counter) = (self.context, self.material.counter);
        let mut spent = carry::open_with_focus(context, plan, room);
        // Names that no passage introduces are listed in the end.
        let listed: usize = selection.needed.to_list().map(|name| counter.count(name) + 1).sum();
        let left = |spent: usize| room.saturating_sub(spent + listed);
        let mut turns = fold.turns.clone();
        turns.retain(|&turn| turn >= context.budget.zones().in_scope);
        if !turns.is_empty() || self.reopens {
            let definitions = self.definitions();
            let of_step = |step: &Step| definitions.get(&step.at).cloned().unwrap_or_default();
            let state = State::after(context, self.steps, fold, &of_step);
            if let Some((section, tokens)) =
                state.section(left(spent) * 2 / 3, left(spent), &counter)
            {
                selection.tell(section);
                spent += tokens;
            }
        }
        let for_ids = room_for_ids(room).min(left(spent));
        let state = selection.state.as_ref().map_or("", |state| &state.text);
        spent += carry::carry_work_ids(context, plan, self.steps, &turns, state, for_ids);
        spent += record::open(&mut plan.block, left(spent));
        if !counter.folder.is_empty() {
            spent += counter.counter.count(counter.folder) + 6;
        }
        spent + listed.min(room / 2)
    }

    /// By call: the definitions that it wrote, or that it read and that were discussed.
    fn definitions(&self) -> FxHashMap<PartId, Vec<String>> {
        let terms = &self.material.terms;
        let mut found = FxHashMap::default();
        // By name: the last edit that took its definition out, if only to write it anew.
        let mut removed_at: FxHashMap<&str, PartId> = FxHashMap::default();
        for source in self.material.sources.iter().rev() {
            let Some(step) = source.step() else { continue };
            if source.voice == Voice::Removed {
                for name in
                    source.text.lines().filter_map(|line| code::defined_name(line.trim_ascii()))
                {
                    removed_at.entry(name).or_insert(step.at);
                }
            }
            let is_read = source.voice == Voice::Output && step.effect.action == Action::Read;
            let is_written = source.voice == Voice::Written && !step.effect.is_shell;
            if !(is_read || is_written) || !step.has_one_file() {
                continue;
            }
            let is_discussed = |name: &&str| {
                terms.find(name).is_some_and(|term| {
                    terms.all[term].is_identifier && terms.all[term].said_until > 0
                })
            };
            // Code inside a string, as tests have it, defines nothing.
            let code = source.text.split('`').step_by(if is_written { 2 } else { 1 });
            let lines =
                code.flat_map(str::lines).map(|line| without_line_number(line).trim_ascii());
            let names = lines
                .filter_map(code::defined_name)
                .filter(|name| is_written || is_discussed(name));
            let names = names.filter(|name| removed_at.get(name).is_none_or(|&at| at <= step.at));
            let mut names: Vec<String> = names.take(16).map(str::to_owned).collect();
            names.dedup();
            found.insert(step.at, names);
        }
        found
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
