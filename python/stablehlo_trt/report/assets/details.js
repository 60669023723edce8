// The panel that describes the chosen item.

function addSegmentFacts(parent, segment) {
  const count = Object.values(segment.op_counts).reduce((a, b) => a + b, 0);
  addLine(parent, `${counted(count, "op")}; ${costWithShare(segment)}`, "cost");
  addLine(parent, segment.parent && `Called ${segment.runs === 1 ? "" : `${segment.runs} times `}by ${segment.within}`);
  addLine(parent, timesText(segment), "times");
  addLine(parent, segment.why, "reason");
  if (!segment.why.includes(segment.evidence)) addLine(parent, `Check: ${segment.evidence}`, "reason");
}

function addVerdict(parent, segment) {
  if (segment.verdict) add(parent, "span", segment.verdict, { class: `verdict ${segment.verdict}` });
}

function addOpLink(parent, op) {
  addLink(parent, `${short(op.name)}: ${costText(op)}, at ${withoutFolder(op.location)}`, () => reveal(op));
}

function addOpList(parent, title, listed) {
  if (!listed.length) return;
  add(parent, "h3", title);
  addSome(parent, listed, 10, addOpLink);
}

function describeSegment(panel, segment) {
  addVerdict(add(panel, "h2", `${segment.name} on ${device(segment)}`), segment);
  addSegmentFacts(panel, segment);
  addLine(panel, segment.sources.length && `Takes ${scaled(segment.crossing_bytes, "B")} from ${segment.sources.join(", ")}`);
  addLine(panel, segment.location, "location");
  const replaced = segment.fallbacks.find((fallback) => fallback.op === `@${segment.name}`);
  addLine(panel, replaced && `Hint: ${replaced.hint}`, "hint");
  addLine(panel, Object.entries(segment.op_counts).map(([name, count]) => `${count} ${short(name)}`).join(", "));
  addOpList(panel, "Largest ops", byCost(segment.ops.filter((op) => op.kind === "op")));
}

function describeOp(panel, op, followers) {
  add(panel, "h2", op.kind === "loop" ? loopTitle(op) : short(op.name));
  addLine(panel, op.type);
  if (op.kind === "value") return;
  addLine(panel, op.location, "location");
  addLine(panel, costWithShare(op) + (op.runs === 1 ? "" : `, in ${op.runs} runs`), "cost");
  addLine(panel, op.trips === null && /\.(while|for)$/.test(op.name) && "Its trips are not evident, so its body counts once.");
  const { segment } = op, inside = descendants(op), causes = inside.filter((inner) => inner.kind === "op" && inner.reason);
  if (segment) addLink(panel, `In ${segment.name}, on ${device(segment)}`, () => reveal(segment));
  addLine(panel, op.reason ?? (segment?.runs_on === "xla" && `Goes along with its segment: ${segment.why}`), "reason");
  addLine(panel, op.hint && !causes.length && `Hint: ${op.hint}`, "hint");
  if (op.kind === "loop") addLink(panel, view.open.has(op) ? "Close it" : "Open it", () => toggle(op));
  addOpList(panel, "Left to XLA inside", byCost(causes));
  addOpList(panel, "Largest ops inside", byCost(inside.filter((inner) => inner.kind === "op")));
  addOpList(panel, "Light ops in the same box", followers);
}

function showDetails(item, members) {
  const panel = byId("details");
  panel.replaceChildren();
  panel.scrollTop = 0;
  if (item.kind === "segment") describeSegment(panel, item);
  else describeOp(panel, item, members.filter((member) => member !== item));
}
