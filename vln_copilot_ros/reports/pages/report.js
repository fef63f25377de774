// Shows the records of reports/trace.py. Whatever they hold goes into text nodes, never markup.
"use strict";

const PAGE = 100;
const COLOURS = ["#1f6feb", "#e8590c"], GOAL = "#2fb673", FAINT = "#c3cad3";
const FILLS = { floor: "#f6f4ef", item: "#d9d3c5", wall: "#364250" };
const LABELS = new Map(Object.entries({
  sr: "SR", osr: "OSR", spl: "SPL", ndtw: "nDTW", sdtw: "SDTW", cls: "CLS", rgs: "RGS",
  rgspl: "RGSPL", tl: "TL (m)", ne: "NE (m)", gp: "GP (m)", identical: "identical (%)",
}));
const UNLESS_ZERO = ["missing_episodes", "unknown_episodes", "episodes_without_boxes"];

const $ = (id) => document.getElementById(id);
const label = (key) => LABELS.get(key) ?? key.replaceAll("_", " ");
const number = (value) =>
  value?.toLocaleString("en", { maximumFractionDigits: 2 }) ?? "–";
const degrees = (angle) => Math.round((angle * 180) / Math.PI);
const short = (place) => (place.length > 20 ? place.slice(0, 8) : place);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Reading the traces

function readRun(element, index) {
  const run = { colour: COLOURS[index], notes: [], figures: {}, produced_by: {} };
  Object.assign(run, { episodes: new Map(), sights: new Map(), layouts: new Map() });
  for (const line of element.textContent.split("\n").filter(Boolean)) {
    const record = JSON.parse(line);
    if (record.kind === "title") run.title = record.text;
    else if (record.kind === "note") run.notes.push(record.text);
    else if (record.kind === "summary") Object.assign(run, record);
    else if (record.kind === "sight") run.sights.set(record.key, record);
    else if (record.kind === "episode") run.episodes.set(record.id, record);
    else run.layouts.set(record.building, { ...record, places: placesOf(record) });
  }
  return run;
}

function placesOf(layout) {
  return new Map(layout.places.map(([id, x, y, floor]) => [id, { x, y, floor }]));
}

// The first step, from 1, at which two episodes differ in place or action; 0 if there is none.
function partingStep(a, b) {
  const act = (move) => move && JSON.stringify([move.place, move.action, move.route]);
  const steps = Math.max(a.moves.length, b.moves.length);
  return 1 + [...Array(steps).keys()].findIndex((i) => act(a.moves[i]) !== act(b.moves[i]));
}

function makeRow(id) {
  const stories = runs.map((run) => run.episodes.get(id)), known = stories.filter(Boolean);
  const parts = known.length === 2 ? partingStep(...known) : 0;
  const failed = known.some((story) => story.success === false);
  const differs = parts > 0 || known.some((story) => story.differing > 0);
  const words = known.flatMap((s) =>
    [id, s.building, s.instruction, s.verdict, s.status, label(s.status), s.reply]).join(" ");
  return { id, stories, known, parts, failed, differs, words: words.toLowerCase() };
}

const runs = [...document.querySelectorAll("script[type$=ndjson]")].map(readRun);
const paired = runs.length === 2;
const rows = [...new Set(runs.flatMap((run) => [...run.episodes.keys()]))].map(makeRow);
rows.sort((a, b) => b.failed - a.failed || b.differs - a.differs);
const state = { row: null, listed: PAGE, floors: [] };

// The summary and the list of episodes

function showSummary() {
  const keys = (field) => [...new Set(runs.flatMap((run) => Object.keys(run[field])))];
  const line = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const figures = keys("figures").filter(
    (key) => !UNLESS_ZERO.includes(key) || runs.some((run) => run.figures[key]));
  const truths = runs.flatMap((run) => run.produced_by.ground_truth_given ?? []);
  const notes = runs.flatMap((run) => run.notes).concat(truths.map((t) => `Ground truth given: ${t}.`));
  document.title = runs.map((run) => run.title).join(" against ");
  filled($("summary"), {}, [
    html("h1", {}, document.title),
    html("table", {},
      line("th", [...(paired ? [""] : []), ...figures.map(label)]),
      runs.filter((run) => Object.keys(run.figures).length).map((run) => line("td",
        [...(paired ? [runName(run)] : []), ...figures.map((key) => number(run.figures[key]))]))),
    [...new Set(notes)].map((note) => html("p", { class: "note" }, note)),
    html("details", {}, html("summary", {}, "What produced it"), html("table", {},
      keys("produced_by").map((key) =>
        line("td", [label(key), ...runs.map((run) => String(run.produced_by[key] ?? "–"))])))),
  ]);
}

function runName(run) {
  return html("b", { style: `color: ${run.colour}` }, `${"AB"[runs.indexOf(run)]}: ${run.title}`);
}

const only = (i) => (row) => row.stories[i]?.success && row.stories[1 - i]?.success === false;
const FILTERS = new Map([
  ["All episodes", () => true],
  ["Failures", (row) => row.failed],
  ["Successes", (row) => row.known.every((story) => story.success)],
  ["Different decisions", (row) => row.differs],
  ...(paired ? [["Only A succeeds", only(0)], ["Only B succeeds", only(1)]] : []),
  ["The copilot spoke", (row) =>
    row.known.some((story) => story.translation || story.moves.some((move) => move.guidance))],
]);

function result(story) {
  if (!story || story.success === null) return null;
  const word = story.success ? "success" : "failure";
  return html("b", { class: word }, `${word} `);
}

function unusualStatuses(row) {
  const statuses = row.known.map((story) => story.status).filter((s) => s && s !== "arrived");
  return [...new Set(statuses)].map((status) => ` · ${label(status)}`);
}

function showList() {
  const words = $("words").value.toLowerCase().split(/\s+/);
  const found = rows.filter(FILTERS.get($("show").value))
    .filter((row) => words.every((word) => row.words.includes(word)));
  $("count").textContent = `${number(found.length)} of ${number(rows.length)} episodes`;
  $("more").hidden = found.length <= state.listed;
  $("episodes").replaceChildren(...found.slice(0, state.listed).map((row) =>
    html("button", { click: () => choose(row), ...(row === state.row && { "aria-current": true }) },
      html("small", {}, row.stories.map(result),
        row.differs && html("b", { class: "differs" }, "differs "), row.id, unusualStatuses(row)),
      html("span", {}, row.known[0].instruction))));
}

// One episode

function choose(row) {
  state.row = row;
  history.replaceState(null, "", `#${encodeURIComponent(row.id)}`);
  $("episode").hidden = false;
  $("instruction").textContent = `“${row.known[0].instruction}”`;
  $("parting").className = row.parts ? "differs" : "note";
  $("parting").textContent = row.parts ? `The two runs part at step ${row.parts}.`
    : row.known.length === 2 ? "The two runs decide alike at every step." : "";
  $("step").max = Math.max(1, ...row.known.map((story) => story.moves.length));
  $("steps").hidden = row.known.every((story) => !story.moves.length);
  $("step").value = row.parts || $("step").max;
  const focused = $("episodes").contains(document.activeElement);
  showList();
  if (focused) $("episodes").querySelector("[aria-current]").focus();
  showStep();
}

function showStep(floors = []) {
  state.floors = floors;
  $("step-name").textContent = `Step ${$("step").value} of ${$("step").max}`;
  $("runs").replaceChildren(...runs.map((run, i) => html("section", { class: "run" },
    paired && html("h3", {}, runName(run)),
    state.row.stories[i] ? storyParts(run, i) : html("p", {}, "This run lacks the episode."))));
}

function storyParts(run, i) {
  const story = state.row.stories[i], step = Math.min($("step").value, story.moves.length);
  const move = story.moves[step - 1], sight = run.sights.get(move?.sight);
  const figures = Object.entries(story.figures).map(([key, x]) => `${label(key)} ${number(x)}`);
  return [
    html("p", { class: "wide" }, result(story), story.verdict, " ",
      html("small", {}, figures.join(" · "))),
    story.status && html("p", { class: "reply wide" },
      html("small", {}, label(story.status)), story.reply),
    mapPart(run, story, step, i),
    html("div", {}, said(story.translation), sight && decisionPart(run, story, move, sight)),
    sight && viewsPart(move, sight),
  ];
}

function said(guidance) {
  if (!guidance) return null;
  const time = guidance.cached ? "cached" : `${number(guidance.seconds)} s`;
  const words = guidance.failure ? `No answer: ${guidance.failure}`
    : guidance.text ? `“${guidance.text}”` : "Nothing to add";
  const source = ["copilot", guidance.kind, guidance.model, time].filter(Boolean).join(" · ");
  return html("p", { class: "copilot" }, html("small", {}, source), words);
}

function decisionPart(run, story, move, sight) {
  const target = move.route.at(-1), here = `${short(move.place)}${sight.caption && ": "}`;
  const action = {
    goes: `Goes to ${short(target ?? "")}`,
    stops: target ? `Goes to ${short(target)} and stops` : "Stops here",
    "gives up": "Gives up",
    undecided: "No decision",
  }[move.action];
  const chosen = move.action === "goes" ? target : "";
  const describe = (place) => sight.views[sight.ways[place]]?.caption ?? "elsewhere on the map";
  return [
    html("p", {}, html("small", {}, "At "), here, sight.caption),
    html("h3", { class: "action" }, action),
    move.confidence !== null && html("p", { class: "note" },
      `confidence ${number(move.confidence)} · confusion ${number(move.confusion)} bits`),
    said(move.guidance),
    move.chances.map(([place, share]) => html("div",
      { class: `chance ${place === chosen ? "chosen" : ""}`, style: `--share: ${100 * share}%` },
      html("span", {}, `${Math.round(100 * share)}%`),
      html("span", {}, place ? [html("small", {}, `${short(place)} `), describe(place)] : "stop"))),
  ];
}

// Shows a panorama's views from left to right as the agent faces, the level ones first.
function viewsPart(move, sight) {
  const turn = (view) => ((((degrees(move.yaw - view.yaw) + 195) % 360) + 360) % 360) - 195;
  const tilt = (view) => 30 * Math.round(degrees(view.elevation) / 30);
  const taken = sight.views[sight.ways[move.route[0]]];
  const views = [...sight.views].sort((a, b) =>
    Math.abs(tilt(a)) - Math.abs(tilt(b)) || tilt(b) - tilt(a) || turn(a) - turn(b));
  const side = (angle, less, more) => `${Math.abs(angle)}° ${angle < 0 ? less : more}`;
  return html("div", { class: "views wide" }, views.map((view) =>
    html("figure", { class: view === taken ? "chosen" : "" },
      view.jpeg && html("img", { alt: "", src: `data:image/jpeg;base64,${view.jpeg}` }),
      html("figcaption", {},
        html("small", {}, Math.abs(turn(view)) < 8 ? "ahead" : side(turn(view), "left", "right"),
          tilt(view) && `, ${side(tilt(view), "down", "up")}`),
        html("div", {}, view.caption)))));
}

// The map, with the route seen from above

function mapPart(run, story, step, i) {
  const layout = run.layouts.get(story.building);
  if (!layout) return html("div", {});
  const floors = [...new Set([...layout.places.values()].map((place) => place.floor))];
  const here = story.moves[step - 1]?.place ?? story.path.at(-1);
  const floor = state.floors[i] ?? layout.places.get(here)?.floor ?? 0;
  const drawing = drawFloor(layout, floor, story, step, run.colour);
  const turnTo = (other) => () => showStep(Object.assign([...state.floors], { [i]: other }));
  return html("div", {}, drawing,
    html("div", { class: "tools" },
      floors.length > 1 && floors.sort((a, b) => a - b).map((other) => html("button",
        { "aria-pressed": other === floor, click: turnTo(other) }, `Floor ${other + 1}`)),
      ["SVG", "PNG"].map((form) =>
        html("button", { click: () => save(drawing, form, story.id) }, `Save ${form}`))),
    html("small", {}, "Numbers are steps, and black is this step's choice. ",
      story.goals.length + story.areas.length && "Green is the scorer's: the agent never sees it."));
}

function drawFloor(layout, floor, story, step, colour) {
  const at = (id) => layout.places.get(id), shown = (id) => at(id)?.floor === floor;
  const text = (points) => points.map(([x, y]) => `${x},${-y}`).join(" ");
  const all = [...layout.places.values()].map(({ x, y }) => [x, y])
    .concat(layout.shapes.flatMap((shape) => shape.corners), story.areas.flat(), story.track);
  const extent = (axis) => [Math.min, Math.max].map((pick) =>
    all.reduce((best, point) => pick(best, point[axis]), all[0]?.[axis] ?? 0));
  const [[x0, x1], [y0, y1]] = [extent(0), extent(1)];
  const unit = Math.max((x1 - x0) / 1.3, y1 - y0, 5) / 100;
  const pen = (stroke, width, more) => ({
    fill: "none", stroke, "stroke-width": width * unit, "stroke-linecap": "round",
    "stroke-linejoin": "round", ...more,
  });
  const lines = (edges, style) => svg("path", { ...style, d: edges
    .filter((ends) => ends.every(at) && ends.some(shown))
    .map((ends) => `M${text(ends.map((id) => [at(id).x, at(id).y]))}`).join("") });
  const along = (path, style) => lines(path.slice(1).map((id, i) => [path[i], id]), style);
  const dot = (id, radius, style) => shown(id) &&
    svg("circle", { cx: at(id).x, cy: -at(id).y, r: radius * unit, ...style }, svg("title", {}, id));
  const words = (x, y, content, fill) => svg("text", {
    transform: `translate(${x} ${-y}) scale(${unit / 4})`, "font-size": 12, fill,
    "font-family": "sans-serif", "text-anchor": "middle", "dominant-baseline": "central",
  }, content);
  const mean = (points, axis) => points.reduce((sum, p) => sum + p[axis], 0) / points.length;
  const stop = (move, i) => shown(move.place) && [
    dot(move.place, 2.3, pen(colour, 0.4, { fill: i + 1 === step ? colour : "#fff" })),
    words(at(move.place).x, at(move.place).y, `${i + 1}`, i + 1 === step ? "#fff" : "#1d2733")];
  const move = story.moves[step - 1], margin = 5 * unit;
  const box = [x0 - margin, -y1 - margin, x1 - x0 + 2 * margin, y1 - y0 + 2 * margin];
  return svg("svg", { viewBox: box.join(" "), role: "img", "aria-label": "The route from above" },
    layout.shapes.map(({ kind, corners }) => svg("polygon", { points: text(corners), fill: FILLS[kind] })),
    lines(layout.edges, pen(FAINT, 0.2)),
    [...layout.places.keys()].map((id) => dot(id, 0.6, { fill: FAINT })),
    story.areas.map((area) => svg("polygon", { points: text(area), fill: GOAL, opacity: 0.22 })),
    story.goals.map((id) => dot(id, 3.6, { fill: GOAL, opacity: 0.35 })),
    layout.shapes.filter((shape) => shape.label).map(({ corners, label }) =>
      words(mean(corners, 0), mean(corners, 1) + 5 * unit, label, "#566373")),
    along(story.reference, pen(GOAL, 1.6, { opacity: 0.45 })),
    story.track.length ? svg("polyline", { points: text(story.track), ...pen(colour, 0.7) })
      : along(story.path, pen(colour, 0.7)),
    move && along([move.place, ...move.route], pen("#1d2733", 0.8)),
    move && dot(move.route.at(-1), 1.3, { fill: "#1d2733" }),
    !move && dot(story.path.at(-1), 1.6, { fill: colour }),
    story.moves.map(stop), move && stop(move, step - 1));
}

async function save(drawing, form, name) {
  const copy = drawing.cloneNode(true), box = drawing.viewBox.baseVal;
  const scale = 2000 / Math.max(box.width, box.height);
  const size = { width: Math.round(box.width * scale), height: Math.round(box.height * scale) };
  const source = new XMLSerializer().serializeToString(filled(copy, size, []));
  let href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(source)}`;
  if (form === "PNG") {
    const image = html("img", { src: href }), canvas = html("canvas", size);
    await image.decode();
    const context = Object.assign(canvas.getContext("2d"), { fillStyle: "#fff" });
    context.fillRect(0, 0, size.width, size.height);
    context.drawImage(image, 0, 0);
    href = canvas.toDataURL();
  }
  html("a", { href, download: `route-${name}.${form.toLowerCase()}` }).click();
}

function start() {
  const refilter = () => { state.listed = PAGE; showList(); };
  const linked = () => rows.find((row) => `#${encodeURIComponent(row.id)}` === location.hash);
  filled($("show"), { change: refilter }, [...FILTERS.keys()].map((name) => html("option", {}, name)));
  filled($("words"), { input: refilter }, []);
  filled($("more"), { click: () => { state.listed += 5 * PAGE; showList(); } }, []);
  filled($("step"), { input: () => showStep() }, []);
  addEventListener("hashchange", () => linked() && choose(linked()));
  showSummary();
  if (rows.length) choose(linked() ?? rows[0]);
  else showList();
}

start();
