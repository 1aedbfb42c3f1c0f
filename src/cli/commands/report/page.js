"use strict";
// Only one page of rows is ever in the document, so that a huge report stays quick.
const PAGE = 100;
const TREATMENTS = ["kept", "thinned", "folded"];

const byId = (id) => document.getElementById(id);
const figure = new Intl.NumberFormat("en-US").format;
const percent = (share) => `${Math.round(share * 100)}%`;

// The only way that anything enters the document. `append` makes a string a text node.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const data = JSON.parse(byId("data").textContent);
const all = data.rows.map(([texts, [line, before, after, target, troubled], strip, notes], order) => {
  const [source, id, format, status, stage] = texts.map((index) => data.texts[index]);
  const name = line ? `${source}:${line}` : source;
  const share = before ? after / before : null;
  notes = notes.map((index) => data.texts[index]);
  return { order, name, id, format, status, stage, before, after, target, share, troubled, strip, notes };
});

function drawSummary({ commands, settings, transcripts, tokens_before, tokens_after, troubled, cautions, sections }) {
  byId("command").append(...commands.map((command) => element("code", "", command)));
  if (settings.length) byId("command").append(element("small", "", `Settings: ${settings.join(", ")}`));
  byId("cautions").append(...cautions.map((caution) => element("p", "", `Warning: ${caution}`)));
  const totals = [
    ["Transcripts", figure(transcripts)],
    ["Tokens before", figure(tokens_before)],
    ["Tokens after", figure(tokens_after)],
    ["Size left", tokens_before ? percent(tokens_after / tokens_before) : "-"],
    ["Need a look", figure(troubled), troubled ? "bad" : ""],
  ];
  for (const [name, value, className] of totals) {
    byId("totals").append(element("div", "", element("dt", "", name), element("dd", className, value)));
  }
  byId("sections").append(...sections.map(drawSection));
}

function drawSection({ title, header, rows, note }) {
  const kindOf = (cell) => Object.keys(cell)[0];
  const drawCell = (cell) => {
    if (kindOf(cell) !== "bar") return element("td", kindOf(cell), cell[kindOf(cell)]);
    const bar = element("div");
    bar.style.width = cell.bar ? `max(2px, ${cell.bar * 100}%)` : "0";
    return element("td", "bar", bar);
  };
  const head = element("tr", "", ...header.map((name, at) => element("th", kindOf(rows[0][at]), name)));
  const body = element("tbody");
  for (const row of rows) body.append(element("tr", "", ...row.map(drawCell)));
  const table = element("div", "scroll", element("table", "", element("thead", "", head), body));
  const endsInProse = kindOf(rows[0].at(-1)) === "text";
  return element("section", endsInProse ? "wide" : "", element("h2", "", title), table, element("small", "", note ?? ""));
}

function drawName({ name, id, format, notes }) {
  const about = element("small", "", [format, id].filter(Boolean).join(" · "));
  const cell = element("td", "name", name, about);
  if (notes.length > 1) {
    const more = element("details", "", element("summary", "", `${notes[0]} (and ${notes.length - 1} more)`));
    for (const note of notes.slice(1)) more.append(element("small", "", note));
    cell.append(more);
  } else if (notes.length) {
    cell.append(element("small", "", notes[0]));
  }
  return cell;
}

function drawStrip({ strip }) {
  const bar = element("div", "strip");
  const totals = TREATMENTS.map(() => 0);
  let last = 0;
  for (const [treatment, turns] of strip) {
    const run = element("span", TREATMENTS[treatment]);
    run.style.flexGrow = turns;
    run.title = `${turns > 1 ? `turns ${last + 1}-${last + turns}` : `turn ${last + 1}`} ${TREATMENTS[treatment]}`;
    bar.append(run);
    totals[treatment] += turns;
    last += turns;
  }
  bar.setAttribute("role", "img");
  bar.setAttribute("aria-label", totals.map((turns, at) => `${turns} ${TREATMENTS[at]}`).join(", "));
  return element("td", "", bar);
}

const turnsOf = ({ strip }) => strip.reduce((sum, [, turns]) => sum + turns, 0);
const numeric = (title, key, show = figure) => ({
  title,
  key,
  className: "number",
  draw: (row) => element("td", "number", row.before ? show(key(row)) : ""),
});
const COLUMNS = [
  { title: "Transcript", key: (row) => row.order, draw: drawName },
  { title: "Status", key: (row) => row.status, draw: (row) => element("td", row.troubled ? "bad" : "", row.status) },
  { title: "Won by", key: (row) => row.stage, draw: (row) => element("td", "", row.stage) },
  numeric("Before", (row) => row.before),
  numeric("After", (row) => row.after),
  numeric("Target", (row) => row.target),
  numeric("Left", (row) => row.share ?? -1, percent),
  numeric("Turns", turnsOf),
  { title: "", draw: drawStrip },
];

let sorted = all;
let shown = all;
let first = 0;

function turnTo(start) {
  first = start;
  const rows = shown.slice(first, first + PAGE);
  byId("rows").replaceChildren(...rows.map((row) => element("tr", "", ...COLUMNS.map(({ draw }) => draw(row)))));
  byId("range").textContent = rows.length
    ? `${figure(first + 1)}-${figure(first + rows.length)} of ${figure(shown.length)}`
    : "None";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= shown.length;
}

const STATUSES = [...new Set(all.map((row) => row.status))].sort();
const CHOICES = [
  ["Every status", () => true],
  ["Needs a look", (row) => row.troubled],
  ...STATUSES.map((status) => [status, (row) => row.status === status]),
];

function filter() {
  const wanted = byId("search").value.trim().toLowerCase();
  const [, hasStatus] = CHOICES[byId("status").selectedIndex];
  const words = (row) => (row.words ??= [row.name, row.id, row.format, row.stage, ...row.notes].join("\n").toLowerCase());
  shown = sorted.filter((row) => hasStatus(row) && (!wanted || words(row).includes(wanted)));
  turnTo(0);
}

function sortBy({ key, className }, heading) {
  const was = heading.getAttribute("aria-sort");
  const descends = was ? was === "ascending" : className === "number";
  for (const other of byId("columns").children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
  const keys = all.map(key);
  const ascending = (a, b) => (keys[a.order] > keys[b.order]) - (keys[a.order] < keys[b.order]);
  sorted = all.slice().sort(descends ? (a, b) => ascending(b, a) : ascending);
  filter();
}

for (const column of COLUMNS) {
  const heading = element("th", column.className, column.key ? element("button", "", column.title) : "");
  if (column.key) heading.onclick = () => sortBy(column, heading);
  byId("columns").append(heading);
}
byId("columns").firstChild.setAttribute("aria-sort", "ascending");
for (const [name] of CHOICES) byId("status").append(element("option", "", name));
byId("search").oninput = byId("status").onchange = filter;
byId("previous").onclick = () => turnTo(first - PAGE);
byId("next").onclick = () => turnTo(first + PAGE);
drawSummary(data.summary);
filter();
byId("fallback").remove();
document.querySelector("main").hidden = false;
