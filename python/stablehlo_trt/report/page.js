"use strict";
// Draws the report's graph. Text from the program enters the page only through textContent.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const { ops, segments } = report;
const [WIDTH, HEIGHT, COLUMN, ROW, MARGIN] = [176, 36, 196, 58, 110];
const MAIN_OP = /dot_general|conv(olution)?$|matrix_multiply|attention|gather|scatter|sort|top_k|window|while|case|\.if/;
let boxes = [], boxOfOp = [], edges = [], size = [0, 0], hits = [], hit = -1;

function add(parent, tag, text, attributes = {}) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  if (text) element.textContent = text;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

// Engines get cool colours and XLA segments warm ones.
function colour(index) {
  if (index === undefined) return "#fff";
  const hues = segments[index].runs_on === "xla" ? [30, 5, 48] : [130, 205, 170, 250, 90];
  const earlier = segments.slice(0, index).filter((other) => other.runs_on === segments[index].runs_on);
  return `hsl(${hues[earlier.length % hues.length]} 70% 85%)`;
}

const short = (name) => name.replace(/^stablehlo\./, "");
const clipped = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);
const device = (segment) => (segment.runs_on === "xla" ? "XLA" : "TensorRT");

function segmentBoxes() {
  const indices = new Map(segments.map((segment, index) => [segment.name, index]));
  boxOfOp = ops.map((op) => op.segment);
  return segments.map((segment, index) => ({
    title: `${segment.name} (${device(segment)})`, note: segment.cost, segment: index, members: [],
    inputs: new Set(segment.sources.map((name) => indices.get(name))),
  }));
}

// A light op joins the latest box that feeds it, so every edge still points forwards.
function opBoxes(merge) {
  const made = [];
  boxOfOp = [];
  ops.forEach((op, index) => {
    const inputs = op.inputs.map((input) => boxOfOp[input]);
    let at = Math.max(-1, ...inputs);
    const light = op.segment !== undefined && !op.reason && !MAIN_OP.test(op.name);
    if (!(merge && light && at >= 0 && made[at].segment === op.segment && !made[at].fallback)) {
      at = made.push({ segment: op.segment, fallback: !!op.reason, members: [], inputs: new Set() }) - 1;
    }
    const box = made[at];
    box.members.push(index);
    inputs.filter((input) => input !== at).forEach((input) => box.inputs.add(input));
    box.title = short(ops[box.members[0]].name) + (box.members.length > 1 ? ` +${box.members.length - 1}` : "");
    box.note = op.type;
    boxOfOp.push(at);
  });
  return made;
}

// Rows by longest path; then a box with one user moves down to it, and each row follows its inputs.
function layOut() {
  boxes.forEach((box) => {
    box.users = [];
    box.row = Math.max(-1, ...[...box.inputs].map((input) => boxes[input].row)) + 1;
    box.inputs.forEach((input) => boxes[input].users.push(box));
  });
  for (const box of [...boxes].reverse()) {
    if (box.users.length && (box.users.length === 1 || !box.inputs.size)) {
      box.row = Math.min(...box.users.map((user) => user.row)) - 1;
    }
  }
  const rows = [];
  boxes.forEach((box) => (rows[box.row] ??= []).push(box));
  const filled = rows.filter(Boolean);
  const widest = Math.max(1, ...filled.map((row) => row.length));
  size = [widest * COLUMN + 2 * MARGIN, filled.length * ROW + 30];
  const pull = (box) => [...box.inputs].reduce((sum, input) => sum + boxes[input].x, 0) / box.inputs.size || size[0];
  filled.forEach((row, depth) => row.sort((a, b) => pull(a) - pull(b)).forEach((box, column) => {
    box.x = size[0] / 2 + (column - (row.length - 1) / 2) * COLUMN;
    box.y = 20 + depth * ROW;
  }));
}

// An edge that skips rows bows outwards, around the boxes between.
function curve(from, to) {
  const [top, bottom] = [from.y + HEIGHT, to.y];
  const skipped = (bottom - top) / ROW;
  const side = from.x + to.x < size[0] ? -1 : 1;
  const bow = skipped > 1 ? side * Math.min(170 + 12 * skipped, 260) : 0;
  const ease = Math.min((bottom - top) / 2, 40);
  return `M${from.x},${top} C${from.x + bow},${top + ease} ${to.x + bow},${bottom - ease} ${to.x},${bottom}`;
}

function draw() {
  const level = byId("level").value, graph = byId("graph");
  boxes = level === "segments" ? segmentBoxes() : opBoxes(level === "main");
  layOut();
  graph.replaceChildren();
  edges = boxes.flatMap((to) => [...to.inputs].map((input) => (
    { from: boxes[input], to, element: add(graph, "path", "", { d: curve(boxes[input], to) }) })));
  const colours = segments.map((_, index) => colour(index));
  for (const box of boxes) {
    box.element = add(graph, "g", "", { transform: `translate(${box.x},${box.y})`, class: box.fallback ? "fallback" : "" });
    add(box.element, "rect", "", { x: -WIDTH / 2, width: WIDTH, height: HEIGHT, rx: 6, fill: colours[box.segment] ?? "#fff" });
    add(box.element, "text", clipped(box.title, 26), { y: 15 });
    add(box.element, "text", clipped(box.note, 30), { y: 29 });
    box.element.onclick = () => choose(box);
  }
  // A wide graph shrinks to fit, as far as its text stays legible.
  byId("zoom").value = Math.max(0.7, Math.min(1, (graph.parentElement.clientWidth - 30) / size[0]));
  zoom();
  search();
}

function zoom() {
  const scale = byId("zoom").value;
  const attributes = { viewBox: `0 0 ${size.join(" ")}`, width: size[0] * scale, height: size[1] * scale };
  for (const [name, value] of Object.entries(attributes)) byId("graph").setAttribute(name, value);
  const view = byId("graph").parentElement;
  view.scrollLeft = (view.scrollWidth - view.clientWidth) / 2;
}

function choose(chosen) {
  boxes.forEach((box) => box.element.classList.toggle("chosen", box === chosen));
  edges.forEach((edge) => edge.element.classList.toggle("near", edge.from === chosen || edge.to === chosen));
  const details = byId("details"), segment = segments[chosen.segment];
  details.replaceChildren();
  details.scrollTop = 0;
  add(details, "h2", segment ? `In ${segment.name}, on ${device(segment)}` : "Signature");
  if (!chosen.members.length) {
    for (const [name, count] of Object.entries(segment.op_counts)) add(details, "div", `${count} × ${short(name)}`);
  }
  for (const op of chosen.members.map((index) => ops[index])) {
    const entry = add(details, "div");
    add(entry, "b", `${short(op.name)} `);
    add(entry, "span", op.type);
    [op.location, op.reason].filter(Boolean).forEach((line) => add(entry, "small", line));
  }
}

function reveal(box) {
  if (!box) return;
  choose(box);
  box.element.scrollIntoView({ block: "center", inline: "center" });
}

function search() {
  const wanted = byId("search").value.toLowerCase();
  const matching = (op) => wanted && `${op.name} ${op.location ?? ""} ${op.type}`.toLowerCase().includes(wanted);
  const found = new Set(ops.flatMap((op, index) => (matching(op) ? boxes[boxOfOp[index]] ?? [] : [])));
  boxes.forEach((box) => box.element.classList.toggle("found", found.has(box)));
  [hits, hit] = [[...found], -1];
  byId("matches").textContent = wanted ? `${hits.length} found` : "";
}

function listEntry(parent, index, title, lines, onclick) {
  const button = add(parent, "button", "", { style: `background: ${colour(index)}` });
  add(button, "b", title);
  lines.forEach((line) => add(button, "small", line));
  button.onclick = onclick;
}

// One entry stands for the ops of one name and reason, and each click goes to the next of them.
function listFallbacks(members) {
  const { op, reason, hint } = members[0], homes = new Set(members.map((each) => each.segment));
  const places = [...new Set(members.map((each) => each.location))];
  const shown = places.slice(0, 3).map((place) => place.replace(/^\/[^:]*\//, "…/"));
  if (places.length > 3) shown.push(`and ${places.length - 3} more`);
  const indices = ops.flatMap((each, index) => (
    each.name === op && each.reason && reason.endsWith(each.reason) && places.includes(each.location) ? index : []));
  const home = segments.findIndex((segment) => homes.has(segment.name));
  let clicks = 0;
  listEntry(byId("fallbacks"), home, members.length > 1 ? `${members.length} × ${op}` : op,
    [reason, ...shown, `Hint: ${hint}`],
    () => reveal(boxes[boxOfOp[indices[clicks++ % indices.length]]] ?? boxes.find((box) => box.segment === home)));
}

byId("summary").textContent = report.summary;
segments.forEach((segment, index) => {
  const count = Object.values(segment.op_counts).reduce((a, b) => a + b, 0);
  listEntry(byId("segments"), index, `${segment.name} on ${device(segment)}`, [`${count} op${count === 1 ? "" : "s"}, ${segment.cost}`],
    () => reveal(boxes.find((box) => box.segment === index)));
});
const kinds = new Map();
for (const fallback of report.fallbacks) {
  const key = JSON.stringify([fallback.op, fallback.reason, fallback.hint]);
  if (!kinds.has(key)) kinds.set(key, []);
  kinds.get(key).push(fallback);
}
kinds.forEach(listFallbacks);
if (!report.fallbacks.length) byId("fallbacks").textContent = "Nothing.";
byId("level").value = !ops.length ? "segments" : ops.length > 150 ? "main" : "all";
byId("level").disabled = !ops.length;
byId("level").onchange = draw;
byId("zoom").oninput = zoom;
byId("search").oninput = search;
byId("search").onkeydown = (event) => {
  if (event.key !== "Enter" || !hits.length) return;
  hit = (hit + 1) % hits.length;
  reveal(hits[hit]);
  byId("matches").textContent = `${hit + 1} of ${hits.length}`;
};
draw();
