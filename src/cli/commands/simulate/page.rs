//! The comparison as one HTML file with no script. Every text goes through [`escaped`].

use std::fmt::Write;

use super::comparison::{Comparison, Policy, rough};
use crate::cli::term::print::inert;
use crate::simulate::{Loss, Totals};

const FRAME: &str = include_str!("page.html");
const STYLE: &str = include_str!("../report/page.css");
const COLOURS: [&str; 7] =
    ["#8a93a0", "#2f7fd6", "#e08a00", "#1f9d6b", "#d1495b", "#8e63ce", "#14a3b8"];
/// The left, top, right and bottom of a plot's area, in a picture of 560 by 280.
const AREA: [f64; 4] = [56.0, 12.0, 540.0, 236.0];
const GRID_LINES: usize = 4;
const MOST_POINTS: usize = 1_000;

struct Plot {
    title: String,
    x_title: &'static str,
    /// Each at its place from 0 to 1.
    x_labels: Vec<(f64, String)>,
    y_label: fn(f64) -> String,
    lines: Vec<Line>,
    has_dots: bool,
}

struct Line {
    name: String,
    /// The x of each is from 0 to 1.
    points: Vec<(f64, f64)>,
}

pub(super) fn html(comparison: &Comparison) -> String {
    let mut body = format!(
        "<p id=\"verdict\">{}. {}</p>\n<div id=\"sections\">\n",
        comparison.subject(),
        escaped(&comparison.verdict())
    );
    body += &table(comparison);
    for plot in [costs(comparison), losses(comparison), sizes(comparison)] {
        body += &plot.html();
    }
    body += "</div>\n";
    for note in comparison.notes() {
        let _ = writeln!(body, "<p class=\"legend\">Note: {}.</p>", escaped(&note));
    }
    FRAME.replacen("{style}", STYLE, 1).replacen("{body}", &body, 1)
}

fn table(comparison: &Comparison) -> String {
    let table = comparison.table();
    let class = |column: usize| if table.is_numeric(column) { " class=\"number\"" } else { "" };
    let mut html = "<section class=\"wide scroll\"><table><tr>".to_owned();
    for (column, title) in table.header.iter().enumerate() {
        let _ = write!(html, "<th{}>{title}</th>", class(column));
    }
    for row in &table.rows {
        html += "</tr>\n<tr>";
        for (column, cell) in row.iter().enumerate() {
            let _ = write!(html, "<td{}>{}</td>", class(column), escaped(&cell.plain()));
        }
    }
    html + "</tr></table></section>\n"
}

fn costs(comparison: &Comparison) -> Plot {
    let mut plot = by_ceiling("Cost, as a share of no compaction", comparison);
    plot.lines = lines_by_chain(comparison, "cost", |policy| comparison.share(policy));
    plot
}

fn losses(comparison: &Comparison) -> Plot {
    type Kind = (&'static str, fn(&Totals) -> Loss);
    let kinds: [Kind; 3] = [
        ("prompts", |totals| totals.prompts),
        ("later-used names", |totals| totals.names),
        ("facts", |totals| totals.facts),
    ];
    let mut plot = by_ceiling("What is lost", comparison);
    for (name, loss_in) in kinds {
        if loss_in(&comparison.policies[0].totals).of > 0 {
            plot.lines.extend(lines_by_chain(comparison, name, |policy| {
                let Loss { lost, of } = loss_in(&policy.totals);
                lost as f64 / of.max(1) as f64
            }));
        }
    }
    plot
}

/// The ceilings in order, and then no ceiling.
fn ceilings(comparison: &Comparison) -> Vec<Option<usize>> {
    let mut ceilings = Vec::from_iter(comparison.policies.iter().map(|policy| policy.ceiling));
    ceilings.sort_by_key(|ceiling| ceiling.unwrap_or(usize::MAX));
    ceilings.dedup();
    ceilings
}

fn place_of(index: usize, count: usize) -> f64 {
    index as f64 / count.saturating_sub(1).max(1) as f64
}

fn by_ceiling(title: &str, comparison: &Comparison) -> Plot {
    let ceilings = ceilings(comparison);
    let label = |(index, ceiling): (usize, &Option<usize>)| {
        (place_of(index, ceilings.len()), ceiling.map_or("none".to_owned(), rough))
    };
    Plot {
        title: title.to_owned(),
        x_title: "ceiling",
        x_labels: ceilings.iter().enumerate().map(label).collect(),
        y_label: |share| format!("{}%", (share * 1_000.0).round() / 10.0),
        lines: Vec::new(),
        has_dots: true,
    }
}

/// A line for each chain, of the `value` at each ceiling.
fn lines_by_chain(
    comparison: &Comparison,
    name: &str,
    value: impl Fn(&Policy) -> f64,
) -> Vec<Line> {
    let ceilings = ceilings(comparison);
    let mut chains = Vec::from_iter(comparison.policies[1..].iter().map(|policy| &policy.chain));
    chains.dedup();
    let mut lines = Vec::new();
    for chain in chains {
        let mut points = Vec::new();
        for (index, ceiling) in ceilings.iter().enumerate() {
            let is_there = |policy: &&Policy| {
                policy.ceiling == *ceiling && (ceiling.is_none() || policy.chain == *chain)
            };
            if let Some(policy) = comparison.policies.iter().find(is_there) {
                points.push((place_of(index, ceilings.len()), value(policy)));
            }
        }
        lines.push(Line { name: format!("{name} {chain}"), points });
    }
    lines
}

fn sizes(comparison: &Comparison) -> Plot {
    let requests = comparison.policies[0].sizes.len();
    let line = |policy: &Policy| {
        // A long run is drawn by the smallest and the largest of each few requests.
        let stride = requests.div_ceil(MOST_POINTS).max(1);
        let mut points = Vec::new();
        for (nth, sizes) in policy.sizes.chunks(stride).enumerate() {
            let x = place_of(nth * stride, requests);
            let ends = [sizes.iter().min(), sizes.iter().max()];
            points.extend(ends.into_iter().flatten().map(|&size| (x, size as f64)));
        }
        points.dedup();
        Line { name: policy.name.clone(), points }
    };
    let labelled = [0, requests / 2, requests.saturating_sub(1)];
    Plot {
        title: format!("The size of each request in {}", comparison.longest),
        x_title: "request",
        x_labels: labelled.map(|index| (place_of(index, requests), (index + 1).to_string())).into(),
        y_label: |tokens| rough(tokens as usize),
        lines: comparison.policies.iter().map(line).collect(),
        has_dots: false,
    }
}

impl Plot {
    fn html(&self) -> String {
        let [left, top, right, bottom] = AREA;
        let values = self.lines.iter().flat_map(|line| &line.points).map(|&(_, y)| y);
        let step = round_step(values.fold(0.0, f64::max) / GRID_LINES as f64);
        let x_of = |x: f64| left + x * (right - left);
        let y_of = |y: f64| bottom - y / (step * GRID_LINES as f64) * (bottom - top);

        let title = escaped(&self.title);
        let mut html = format!(
            "<section><h2>{title}</h2><svg viewBox=\"0 0 560 280\" role=\"img\" aria-label=\"{title}\">\n"
        );
        for value in (0..=GRID_LINES).map(|nth| nth as f64 * step) {
            let (y, label) = (y_of(value), (self.y_label)(value));
            let _ = write!(html, r#"<path class="rule" d="M{left} {y:.1}H{right}"/>"#);
            let _ = writeln!(
                html,
                r#"<text x="{}" y="{:.1}" text-anchor="end">{label}</text>"#,
                left - 8.0,
                y + 4.0
            );
        }
        for (x, label) in &self.x_labels {
            let _ =
                writeln!(html, r#"<text x="{:.1}" y="{}">{label}</text>"#, x_of(*x), bottom + 18.0);
        }
        let _ = writeln!(
            html,
            r#"<text x="{}" y="{}">{}</text>"#,
            x_of(0.5),
            bottom + 38.0,
            self.x_title
        );

        let mut legend = String::new();
        // Grey is for the line of no policy.
        let colours = COLOURS.iter().cycle().skip(usize::from(self.has_dots));
        for (line, colour) in self.lines.iter().zip(colours) {
            let mut points = String::new();
            for &(x, y) in &line.points {
                let (x, y) = (x_of(x), y_of(y));
                let _ = write!(points, "{x:.1},{y:.1} ");
                if self.has_dots {
                    let _ = write!(
                        html,
                        r#"<circle cx="{x:.1}" cy="{y:.1}" r="3.5" fill="{colour}"/>"#
                    );
                }
            }
            let _ = writeln!(html, r#"<polyline points="{points}" stroke="{colour}"/>"#);
            let _ =
                write!(legend, r#"<i style="background: {colour}"></i>{}"#, escaped(&line.name));
        }
        format!("{html}</svg><p class=\"legend\">{legend}</p></section>\n")
    }
}

/// The smallest round number that is at least `least`.
fn round_step(least: f64) -> f64 {
    let least = least.max(0.0025);
    let power = 10_f64.powf(least.log10().floor());
    let multiples = [1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 7.5, 10.0].map(|multiple| multiple * power);
    multiples.into_iter().find(|&step| step >= least).unwrap_or(least)
}

fn escaped(text: &str) -> String {
    inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;")
}
