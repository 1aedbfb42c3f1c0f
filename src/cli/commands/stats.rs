//! `tcompact stats`.

use std::cmp::Reverse;
use std::ops::ControlFlow;

use serde::Serialize;

use crate::Target;
use crate::batch::{self, Row};
use crate::cli::flags::settings::Counting;
use crate::cli::flags::sources::Sources;
use crate::cli::term::print::{self, figure, percent, place, quantity};
use crate::cli::term::progress::Progress;
use crate::cli::term::sheet::{self, Cell, Section};
use crate::cli::term::style::Colour;
use crate::cli::{Verdict, survey};
use crate::config::parse_size;
use crate::engine::{self, Request, Source};
use crate::inspect::{Census, Filling, Kind, Overview, Stats};

const EXAMPLES: &str = "\
Examples:
  tcompact stats --session here          What fills my agent's context?
  tcompact stats runs/                   What is in here, and which target should I pick?
  tcompact stats runs/ --target 24k      How much would this target cut?
  tcompact stats runs/ --json | jq .size.p90";

/// Measure transcripts: their sizes, what their tokens go to, and what a target would cut
///
/// A row that cannot be read is named, and the exit code is then 2.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(in crate::cli) struct Args {
    /// Also say how many transcripts are over this size, and by how much
    #[arg(short, long, value_name = "N", value_parser = parse_size)]
    target: Option<usize>,

    /// How many tools and largest transcripts to list
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    colour: Colour,

    #[command(flatten)]
    sources: Sources,

    #[command(flatten)]
    counting: Counting,
}

#[derive(Serialize)]
struct Sheet {
    version: u32,
    tokenizer: String,
    unreadable: usize,
    skipped_files: usize,
    #[serde(flatten)]
    overview: Overview,
    /// Present if the input is one session.
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<Filling>,
}

pub(in crate::cli) fn run(args: &Args) -> anyhow::Result<Verdict> {
    let config = args.counting.config()?;
    let target = args.target.or(match config.target {
        Some(Target::Tokens(tokens)) => Some(tokens),
        _ => None,
    });
    let engine = args.sources.engine(config)?;
    let mut tokenizers = std::collections::BTreeSet::new();
    let inputs = args.sources.find(engine.config())?;
    let (is_single, top, mut session) = (inputs.is_single, args.top, None);
    let read = move |row: &Row, bytes: &[u8]| {
        let source = Source::new(&engine, bytes, row.shape);
        let opened = engine::open(&engine, &source, &Request::default())?;
        let census = Census::of(&opened.transcript, engine::size_of(&engine, &opened)?);
        let is_one_session = is_single && opened.rules.is_session;
        let filling =
            if is_one_session { Some(Filling::of(&opened.transcript, top)) } else { None };
        Ok((opened.origin, census, filling))
    };
    let mut stats = Stats::new(args.top);
    let progress = Progress::new(inputs.size(), false);
    let options = args.sources.options();
    let survey =
        survey::run(&inputs, options, &progress, read, |place, (origin, census, filling)| {
            tokenizers.insert(origin.tokenizer);
            session = filling;
            stats.add(place, origin.id, origin.format.unwrap_or_default(), census);
            ControlFlow::Continue(())
        })?;
    match (survey.rows, survey.unreadable) {
        (0, 0) => return Err(batch::nothing_in(&args.sources.paths()?).into()),
        (0, _) => return Ok(Verdict::Trouble),
        _ => {}
    }

    let sheet = Sheet {
        version: 1,
        tokenizer: Vec::from_iter(tokenizers).join(", "),
        unreadable: survey.unreadable,
        skipped_files: survey.skipped,
        overview: stats.overview(target),
        session: session.filter(|_| survey.rows == 1),
    };
    print::data(&match args.json {
        true => serde_json::to_string(&sheet)? + "\n",
        false => {
            let tables = sheet::to_terminal(&sheet.sections(args.top), args.colour.palette());
            format!("{}\n{tables}{}", sheet.headline(), sheet.verdict_on_target())
        }
    })?;
    Ok(survey.verdict())
}

impl Sheet {
    fn headline(&self) -> String {
        let Overview { transcripts, tokens, .. } = self.overview;
        let mut line = format!(
            "{}, {} ({})",
            quantity(transcripts, "transcript"),
            quantity(tokens, "token"),
            print::inert_line(&self.tokenizer)
        );
        if self.unreadable > 0 {
            line += &format!("; {} could not be read", figure(self.unreadable));
        }
        if self.skipped_files > 0 {
            line += &format!("; {} skipped", quantity(self.skipped_files, "other file"));
        }
        line + &self.session.as_ref().and_then(meter).unwrap_or_default()
    }

    fn sections(&self, top: usize) -> Vec<Section> {
        let it = &self.overview;
        let mut sections = match &self.session {
            Some(session) => vec![kinds(it), tools(it, top), largest_parts(session)],
            None => vec![
                formats(it),
                Section::percentiles("Size", [("tokens", it.size), ("turns", it.turns)]),
                targets(it),
                kinds(it),
                tools(it, top),
                largest(it),
            ],
        };
        sections.retain(|section| !section.rows.is_empty());
        sections
    }

    fn verdict_on_target(&self) -> String {
        let Overview { transcripts, tokens, target: Some(fit), .. } = &self.overview else {
            return String::new();
        };
        let mut text = format!(
            "\nOver the target of {}: {} of {} ({})",
            figure(fit.tokens),
            figure(fit.over),
            quantity(*transcripts, "transcript"),
            percent(fit.over, *transcripts),
        );
        if fit.over > 0 {
            let share = percent(fit.excess_tokens, *tokens);
            text += &format!(", by {} ({share} of all)", quantity(fit.excess_tokens, "token"));
        }
        if fit.cannot_fit > 0 {
            let count = figure(fit.cannot_fit);
            text += &format!("\n{count} cannot fit: the preamble alone is larger; raise --target");
        }
        text + "\n"
    }
}

fn formats(it: &Overview) -> Section {
    let mut formats: Vec<_> = it.formats.iter().collect();
    formats.sort_by_key(|(_, group)| Reverse(group.transcripts));
    let rows = formats.into_iter().map(|(&name, group)| {
        vec![Cell::Label(name), Cell::count(group.transcripts), Cell::count(group.tokens)]
    });
    Section::new("Formats", &["format", "transcripts", "tokens"], rows)
}

fn targets(it: &Overview) -> Section {
    let longest = it.histogram.iter().map(|step| step.transcripts).max().unwrap_or(0);
    let rows = it.histogram.iter().map(|step| {
        vec![
            Cell::step(step.fit.tokens),
            Cell::count(step.transcripts),
            Cell::bar(step.transcripts, longest),
            Cell::count(step.fit.over),
            Cell::share(step.fit.excess_tokens, it.tokens),
            Cell::count(step.fit.cannot_fit),
        ]
    });
    let header = ["up to", "transcripts", "", "over it", "tokens cut", "cannot fit"];
    let note = "cannot fit: the system prompt, tool schemas and first prompt alone are over it";
    Section {
        note: it.histogram.iter().any(|step| step.fit.cannot_fit > 0).then(|| note.to_owned()),
        ..Section::new("Sizes, and what each would do as a --target", &header, rows)
    }
}

fn kinds(it: &Overview) -> Section {
    let longest = it.kinds.values().copied().max().unwrap_or(0);
    let rows = it.kinds.iter().map(|(kind, &tokens)| {
        let share = Cell::share(tokens, it.tokens);
        vec![Cell::Label(label(*kind)), Cell::count(tokens), share, Cell::bar(tokens, longest)]
    });
    Section::new("Tokens by kind", &["kind", "tokens", "share", ""], rows)
}

fn tools(it: &Overview, top: usize) -> Section {
    let rows = it.tools.iter().take(top).map(|tool| {
        vec![
            Cell::Text(tool.name.clone()),
            Cell::count(tool.used.tokens),
            Cell::share(tool.used.tokens, it.tokens),
            Cell::count(tool.used.outputs),
            Cell::count(tool.used.tokens / tool.used.outputs.max(1)),
        ]
    });
    Section::new("Outputs by tool", &["tool", "tokens", "share", "outputs", "mean"], rows)
        .out_of(it.tools.len(), "raise --top to list them")
}

fn largest(it: &Overview) -> Section {
    let rows = it.largest.iter().filter(|_| it.transcripts > 1).map(|large| {
        let place = Cell::Text(place(&large.source, large.line));
        vec![Cell::count(large.tokens), Cell::count(large.turns), place]
    });
    Section {
        note: Some("read one with: tcompact show FILE:LINE".to_owned()),
        ..Section::new("Largest", &["tokens", "turns", "transcript"], rows)
    }
}

fn label(kind: Kind) -> &'static str {
    match kind {
        Kind::System => "system",
        Kind::ToolSchemas => "tool schemas",
        Kind::Prompts => "prompts",
        Kind::HarnessNotes => "harness notes",
        Kind::Blocks => "blocks",
        Kind::Responses => "responses",
        Kind::Reasoning => "reasoning",
        Kind::Calls => "calls",
        Kind::Outputs => "outputs",
        Kind::Images => "images",
        Kind::Other => "other",
        Kind::Overhead => "message overhead",
    }
}

fn meter(session: &Filling) -> Option<String> {
    let (tokens, fixed) = session.agent_tokens.zip(session.fixed_agent_tokens)?;
    let window = session.window.map(|window| {
        format!(", or {} of its window of {}", percent(tokens, window), figure(window))
    });
    Some(format!(
        "\nThe agent counts {}{}.\nAbout {} of that is its own prompt and tools, which no compaction shrinks.",
        figure(tokens),
        window.unwrap_or_default(),
        figure(fixed)
    ))
}

fn largest_parts(session: &Filling) -> Section {
    let rows = session.largest_parts.iter().map(|part| {
        vec![
            Cell::count(part.tokens),
            Cell::count(part.turn),
            Cell::Label(label(part.kind)),
            Cell::Text(part.what.clone()),
        ]
    });
    Section {
        note: Some(
            "read one with show --turns N, and shrink them with compact --meter 50% --fork"
                .to_owned(),
        ),
        ..Section::new("Largest parts", &["tokens", "turn", "kind", "what"], rows)
    }
}
