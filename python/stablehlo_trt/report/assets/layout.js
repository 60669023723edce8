// Gives each box a size and a place: x is its middle and y its top, relative to the box around it.

const [WIDTH, HEIGHT, VALUE_HEIGHT, GAP, REGION_TITLE] = [190, 50, 36, 20, 24];

// Rows by longest path; then a box with one user moves down to it.
function rowsOf(boxes) {
  for (const box of boxes) {
    box.users = [];
    box.row = [...box.inputs].reduce((row, input) => Math.max(row, input.row + 1), 0);
    box.inputs.forEach((input) => input.users.push(box));
  }
  for (const box of [...boxes].reverse()) {
    if (box.users.length && (box.users.length === 1 || !box.inputs.size)) {
      box.row = box.users.reduce((row, user) => Math.min(row, user.row - 1), Infinity);
    }
  }
  const rows = [];
  boxes.forEach((box) => (rows[box.row] ??= []).push(box));
  return rows.filter(Boolean);
}

function measure(box) {
  box.head = { value: VALUE_HEIGHT, region: REGION_TITLE }[box.item.kind] ?? HEIGHT;
  [box.width, box.height] = [WIDTH, box.head];
  if (!box.children) return;
  const inside = layOut(box.children, box.head + (box.item.kind === "region" ? 0 : GAP / 2), box.item.kind === "loop");
  [box.width, box.height] = [inside.width, inside.height];
}

// Each row follows its inputs. A loop's regions are `stacked`, and equally wide.
function layOut(boxes, top, stacked = false) {
  boxes.forEach(measure);
  const rows = stacked ? boxes.map((box) => [box]) : rowsOf(boxes);
  const pull = (box) => (box.inputs.size ? [...box.inputs].reduce((sum, input) => sum + input.x, 0) / box.inputs.size : 1e9);
  const gap = stacked ? GAP / 2 : GAP;
  let [widest, y] = [WIDTH, top];
  for (const row of rows) {
    const width = row.reduce((sum, box) => sum + box.width + GAP, -GAP);
    let left = -width / 2;
    for (const box of row.sort((a, b) => pull(a) - pull(b))) {
      [box.x, box.y] = [left + box.width / 2, y];
      left += box.width + GAP;
    }
    widest = Math.max(widest, width);
    y += row.reduce((height, box) => Math.max(height, box.height), 0);
    row.forEach((box) => (box.rowEnd = y));
    y += gap;
  }
  if (stacked) boxes.forEach((box) => (box.width = widest));
  const hasDetours = boxes.some((box) => [...box.inputs].some((input) => box.row > input.row + 1));
  return { width: widest + 2 * gap + (hasDetours ? 3 * GAP : 0), height: y };
}

// An edge that skips rows goes around the boxes between, at the side of a column `width` wide.
function curve(from, to, width) {
  const [top, bottom] = [from.rowEnd, to.y], skipped = to.row - from.row - 1;
  const start = `M${from.x},${from.y + from.height} V${top}`;
  if (!skipped) return `${start} C${from.x},${bottom - 6} ${to.x},${bottom - 14} ${to.x},${bottom}`;
  const side = from.x + to.x > 0 ? 1 : -1;
  const beside = Math.max(side * from.x, side * to.x) + WIDTH / 2 + GAP / 2 + Math.min(9 * skipped, 150);
  const lane = side * Math.min(beside, width / 2 - 4 - (from.order % 5) * 4);
  return `${start} C${from.x},${top + 16} ${lane},${top} ${lane},${top + 30} V${bottom - 30}
          C${lane},${bottom} ${to.x},${bottom - 16} ${to.x},${bottom}`;
}
