// Draws boxes that have been laid out, and the edges between them.

const largestWeight = (items) => items.reduce((most, item) => Math.max(most, weight(item)), 1);
const fullBar = { segment: largestWeight(segments), op: largestWeight(ops.filter((op) => op.kind === "op")) };

function drawBoxes(parent, boxes, width, actions) {
  boxes.forEach((box) => (box.edges = []));
  for (const to of boxes) {
    for (const from of to.inputs) {
      const edge = add(parent, "path", "", { d: curve(from, to, width) });
      from.edges.push(edge);
      to.edges.push(edge);
    }
  }
  for (const box of boxes) {
    const place = { transform: `translate(${box.x},${box.y})` };
    if (box.children) drawFrame(add(parent, "g", "", place), box, actions);
    if (box.item.kind !== "region") drawFace(add(parent, "g", "", { ...place, class: "box" }), box, actions);
  }
}

function drawFrame(group, box, actions) {
  const outline = { x: -box.width / 2, width: box.width, height: box.height, rx: 8 };
  if (box.item.kind === "region") {
    add(group, "rect", "", { ...outline, class: "region" });
    add(group, "text", box.item.name, { x: outline.x + 8, y: 15 });
  } else {
    add(group, "rect", "", { ...outline, class: "frame", fill: box.item.segment?.colour ?? "#fff" });
  }
  drawBoxes(group, box.children, box.width, actions);
}

function drawFace(group, box, actions) {
  const { item } = box, [name, ...notes] = labelOf(box), left = -WIDTH / 2;
  box.element = group;
  group.classList.toggle("fallback", !!item.reason);
  group.onclick = () => actions.choose(item);
  add(group, "rect", "", { class: "face", x: left, width: WIDTH, height: box.head, rx: 6, fill: item.segment?.colour ?? "#fff" });
  add(group, "text", clipped(name, item.kind === "loop" ? 18 : 25), { class: "name", y: 15 });
  notes.forEach((note, line) => note && add(group, "text", clipped(note, 29), { y: 29 + 13 * line }));
  const share = Math.min(1, weight(total(box.members)) / (fullBar[item.kind] ?? fullBar.op));
  if (share > 0.01) add(group, "rect", "", { class: "bar", x: left + 5, y: box.head - 4, width: share * (WIDTH - 10), height: 3 });
  if (item.kind !== "loop") return;

  const toggle = add(group, "g", "", { class: "toggle" });
  add(toggle, "title", box.children ? "Close" : "Open");
  add(toggle, "rect", "", { x: left + 6, y: 6, width: 20, height: 20, rx: 3 });
  add(toggle, "text", box.children ? "−" : "+", { x: left + 16, y: 21 });
  toggle.onclick = (event) => {
    event.stopPropagation();
    actions.toggle(item);
  };
}
