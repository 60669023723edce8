// What the graph shows now: the level, the open loops, the found ops, the chosen item and the zoom.

const view = {
  // A loop that calls engines starts open, or their colours would be hidden.
  open: new Set(ops.filter((op) => op.segment?.parent).flatMap(ancestors)),
  found: new Set(),
  chosen: undefined,
  boxOf: new Map(),
  size: undefined,
  marked: [],
};

const showsSegments = () => byId("level").value === "segments";

// The box of an item itself, or else of what holds it or what it holds.
function boxFor(item) {
  if (!item) return undefined;
  if (showsSegments()) return view.boxOf.get(item.segment ?? ancestors(item).find(isOp)?.segment ?? neighbour(item));
  const op = item.kind === "segment" ? item.ops[0] : item;
  return op && [op, ...ancestors(op)].map((each) => view.boxOf.get(each)).find(Boolean);
}

// The segment that makes a result, or first takes an argument.
const neighbour = (value) => (value.inputs[0] ?? ops.find((op) => op.inputs.includes(value)))?.segment;

function draw() {
  const roots = (showsSegments() ? segments : ops).filter((item) => !item.parent);
  const isOpen = (item) => (item.kind === "loop" ? view.open.has(item) : item.kind === "region" || item.children.length);
  view.boxOf = new Map();
  const boxes = makeBoxes(roots, { ...view, isOpen, merge: byId("level").value === "main" }, view.boxOf);
  view.size = layOut(boxes, GAP);
  byId("graph").replaceChildren();
  drawBoxes(byId("graph"), boxes, view.size.width, { choose, toggle });
  for (const item of view.found) {
    const box = boxFor(item);
    box?.element.classList.add(box.item === item ? "found" : "holds");
  }
  resize();
  mark();
}

function resize() {
  const { width, height } = view.size, scale = byId("zoom").value;
  const attributes = { viewBox: `${-width / 2} 0 ${width} ${height}`, width: width * scale, height: height * scale };
  for (const [name, value] of Object.entries(attributes)) byId("graph").setAttribute(name, value);
}

function mark() {
  const box = boxFor(view.chosen);
  view.marked.forEach((element) => element.classList.remove("chosen", "near"));
  view.marked = box ? [box.element, ...box.edges] : [];
  view.marked.forEach((element, index) => element.classList.add(index ? "near" : "chosen"));
}

// Makes a change, and then has the chosen box in the middle; or, if there is none, what was there before.
function keepingSight(change) {
  const pane = byId("view");
  const x = (pane.scrollLeft + pane.clientWidth / 2) / pane.scrollWidth;
  const y = pane.scrollTop && (pane.scrollTop + pane.clientHeight / 2) / pane.scrollHeight;
  change();
  const box = boxFor(view.chosen);
  if (!box) return pane.scrollTo(x * pane.scrollWidth - pane.clientWidth / 2, y * pane.scrollHeight - pane.clientHeight / 2);
  const [inner, outer] = [box.element, pane].map((element) => element.getBoundingClientRect());
  pane.scrollBy(inner.x - outer.x + (inner.width - pane.clientWidth) / 2, inner.y - outer.y + (inner.height - pane.clientHeight) / 2);
}

function choose(item) {
  view.chosen = item;
  mark();
  showDetails(item, view.boxOf.get(item)?.members ?? [item]);
}

// Chooses an item and scrolls to it, after opening whatever hides it.
function reveal(item, redraw = false) {
  keepingSight(() => {
    const op = item.kind !== "segment" ? item : showsSegments() ? undefined : item.ops[0];
    view.chosen = item;
    if (op) {
      if (showsSegments()) byId("level").value = "main";
      ancestors(op).forEach((loop) => view.open.add(loop));
    } else {
      byId("level").value = "segments";
    }
    const shown = op ?? item;
    if (redraw || view.boxOf.get(shown)?.item !== shown) draw();
    choose(item);
  });
}

function toggle(loop) {
  if (!view.open.delete(loop)) view.open.add(loop);
  reveal(loop, true);
}

function changeLevel() {
  const { chosen } = view;
  if (!showsSegments() && chosen && (chosen.kind !== "segment" || chosen.ops.length)) reveal(chosen, true);
  else keepingSight(draw);
}
