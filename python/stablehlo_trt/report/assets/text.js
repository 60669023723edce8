// Elements and wording. Text from the program enters the page only through textContent.

const byId = (id) => document.getElementById(id);

function add(parent, tag, text, attributes = {}) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  if (text) element.textContent = text;
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return parent.appendChild(element);
}

function addLine(parent, text, kind = "") {
  if (text) add(parent, "small", text, { class: kind });
}

function addLink(parent, text, onclick, kind = "") {
  add(parent, "button", text, { class: `link ${kind}` }).onclick = onclick;
}

// Shows the first items, and a link that shows more.
function addSome(parent, items, count, addOne) {
  const list = add(parent, "div");
  items.slice(0, count).forEach((item) => addOne(list, item));
  if (items.length <= count) return;
  addLink(list, `and ${items.length - count} more`, (event) => {
    event.target.remove();
    addSome(list, items.slice(count), 100, addOne);
  }, "more");
}

const short = (name) => name.replace(/^stablehlo\./, "");
const clipped = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const withoutFolder = (location) => location.replace(/^\/[^:]*\//, "…/");
const device = (segment) => (segment.runs_on === "xla" ? "XLA" : "TensorRT");

function scaled(amount, unit) {
  const prefixes = ["", "k", "M", "G", "T", "P"];
  let power = 0;
  for (; amount >= 999.95 && power < prefixes.length - 1; power++) amount /= 1000;
  return `${amount.toFixed(power ? 1 : 0)} ${prefixes[power]}${unit}`;
}

const costText = (cost) => `${scaled(cost.flops, "FLOP")}, ${scaled(cost.moved_bytes, "B")}`;

function timesText(segment) {
  const times = [["TensorRT", segment.tensorrt_ms], ["XLA", segment.xla_ms]].filter(([, time]) => time !== null);
  return times.map(([name, time]) => `${name} ${time.toFixed(3)} ms`).join(", ");
}
