// Turns items into the boxes of a view. An open box holds other boxes, and edges join only siblings.

const MAIN_OP = /dot_general|conv(olution)?$|matrix_multiply|attention|gather|scatter|sort|top_k|window/;

// With `merge`, a light op joins the latest box that feeds it, so every edge still points forwards.
function makeBoxes(items, options, boxOf) {
  const { merge, isOpen, found, chosen } = options, boxes = [];
  const mayMerge = (item) => merge && item.kind === "op" && !item.reason && !found.has(item);
  for (const item of items) {
    const inputs = item.inputs.map((input) => boxOf.get(input));
    let box = inputs.reduce((latest, input) => (input.order > latest.order ? input : latest), inputs[0]);
    const isLight = mayMerge(item) && item !== chosen && !MAIN_OP.test(item.name);
    if (!(isLight && box && mayMerge(box.item) && box.item.segment === item.segment)) {
      box = { item, order: boxes.length, members: [], inputs: new Set() };
      boxes.push(box);
      if (isOpen(item)) box.children = makeBoxes(item.children, options, boxOf);
    }
    box.members.push(item);
    inputs.filter((input) => input !== box).forEach((input) => box.inputs.add(input));
    boxOf.set(item, box);
  }
  return boxes;
}

function loopTitle(loop) {
  return short(loop.name) + (loop.trips === null ? "" : ` ×${loop.trips}`);
}

// The three lines on a box.
function labelOf({ item, members }) {
  const cost = item.kind === "value" ? "" : costText(total(members));
  if (item.kind === "segment") return [`${item.name} (${device(item)})`, item.verdict || timesText(item), cost];
  if (item.kind === "loop") return [loopTitle(item), `${counted(descendants(item).filter(isOp).length, "op")} inside`, cost];
  return [short(item.name) + (members.length > 1 ? ` +${members.length - 1}` : ""), item.type, cost];
}
