// The report, with its indices and names turned into references. An "item" is an op or a segment.

const report = JSON.parse(byId("data").textContent);
const { ops, segments, fallbacks } = report;

// Costs are ranked as on a GPU that does this many FLOPs in the time that it moves a byte.
const FLOPS_PER_BYTE = 100;
const weight = (cost) => cost.flops + FLOPS_PER_BYTE * cost.moved_bytes;
const byCost = (costs) => [...costs].sort((a, b) => weight(b) - weight(a));
const total = (costs) => ({
  flops: costs.reduce((sum, cost) => sum + (cost.flops ?? 0), 0),
  moved_bytes: costs.reduce((sum, cost) => sum + (cost.moved_bytes ?? 0), 0),
});
const programWeight = weight(total(segments)) || 1;

function costWithShare(cost) {
  const percent = (100 * weight(cost)) / programWeight;
  return `${costText(cost)} moved; ${percent > 0 && percent < 0.1 ? "<0.1" : percent.toFixed(1)}% of the cost`;
}

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

const ancestors = (item) => (item.parent ? [item.parent, ...ancestors(item.parent)] : []);
const descendants = (item) => item.children.flatMap((child) => [child, ...descendants(child)]);
const isOp = (item) => item.kind === "op" || item.kind === "loop";

const segmentNamed = new Map(segments.map((segment) => [segment.name, segment]));
const hues = { xla: [30, 5, 48], tensorrt: [130, 205, 170, 250, 90] };
for (const segment of segments) {
  const cycle = hues[segment.runs_on];
  cycle.push(cycle.shift());
  Object.assign(segment, {
    kind: "segment", segment, colour: `hsl(${cycle.at(-1)} 70% 87%)`, children: [], ops: [], fallbacks: [],
    parent: segmentNamed.get(segment.within),
    inputs: segment.sources.map((name) => segmentNamed.get(name)).filter((source) => source.kind && !source.within && !segment.within),
  });
  segment.parent?.children.push(segment);
}
for (const op of ops) {
  Object.assign(op, {
    parent: ops[op.parent], children: [], inputs: op.inputs.map((index) => ops[index]), segment: segmentNamed.get(op.segment),
  });
  op.parent?.children.push(op);
  op.segment?.ops.push(op);
}
for (const fallback of fallbacks) {
  fallback.segment = segmentNamed.get(fallback.segment);
  fallback.segment.fallbacks.push(fallback);
  fallback.item = ops[fallback.cause_node] ?? fallback.segment;
}
