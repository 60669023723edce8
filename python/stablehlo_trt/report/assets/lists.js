// The three lists beside the graph.

function addCard(parent, tag, segment) {
  return add(parent, tag, "", { class: "card", style: `background: ${segment?.colour ?? "#fff"}` });
}

// Each click goes to the next of the fallbacks.
function visitor(members) {
  let clicks = 0;
  return () => reveal(members[clicks++ % members.length].item);
}

// Fallbacks in groups, the costliest first. The causes in one loop count that loop once.
function rankedGroups(members, keyOf) {
  const loopOf = (each) => each.node ?? [each.segment.name, each.flops, each.moved_bytes];
  return byCost(grouped(members, keyOf).map((group) => {
    const loops = grouped(group.filter((each) => each.cause), loopOf).map(([first]) => first);
    const distinct = [...loops, ...group.filter((each) => !each.cause)];
    return { ...total(distinct), count: distinct.length, members: group };
  }));
}

function addFallbackCard(parent, group) {
  // Among the causes in one loop, the costliest op comes first.
  const members = [...group.members].sort((a, b) => weight(b) - weight(a) || weight(b.item) - weight(a.item));
  const [{ op, reason, segment }] = members, card = addCard(parent, "div", segment);
  addLink(card, group.count > 1 ? `${group.count} × ${op}` : op, visitor(members), "title");
  addLine(card, costWithShare(group), "cost");
  addLine(card, reason, "reason");
  for (const alike of grouped(members, (each) => [each.cause, each.hint])) {
    const [{ cause, hint }] = alike, part = add(card, "div", "", { class: cause ? "cause" : "" });
    addLine(part, cause);
    addSome(part, rankedGroups(alike, (each) => each.location), 3, (list, place) => {
      addLink(list, withoutFolder(place.members[0].location), visitor(place.members), "location");
    });
    addLine(part, `Hint: ${hint}`, "hint");
  }
}

function addOpCard(parent, op) {
  const card = addCard(parent, "button", op.segment);
  add(card, "b", `${short(op.name)} `);
  add(card, "span", clipped(op.type, 60));
  addLine(card, costWithShare(op), "cost");
  addLine(card, withoutFolder(op.location), "location");
  card.onclick = () => reveal(op);
}

function addSegmentCard(parent, segment) {
  const card = addCard(parent, "button", segment);
  card.classList.toggle("inner", !!segment.parent);
  addVerdict(card, segment);
  add(card, "b", `${segment.name} on ${device(segment)}`);
  addSegmentFacts(card, segment);
  card.onclick = () => reveal(segment);
}

function showList(id) {
  for (const tab of byId("tabs").children) {
    const list = byId(tab.getAttribute("aria-controls"));
    list.hidden = list.id !== id;
    tab.setAttribute("aria-selected", !list.hidden);
  }
}

function fillLists() {
  addSome(byId("fallbacks"), rankedGroups(fallbacks, (each) => [each.op, each.reason]), 100, addFallbackCard);
  addSome(byId("largest"), byCost(ops.filter((op) => op.kind === "op")), 20, addOpCard);
  addSome(byId("segments"), segments, 500, addSegmentCard);
  if (!fallbacks.length) add(byId("fallbacks"), "p", "Nothing.");
  if (!ops.length) add(byId("largest"), "p", "This report was made without its program, so it has no ops.");
  for (const tab of byId("tabs").children) tab.onclick = () => showList(tab.getAttribute("aria-controls"));
  showList(fallbacks.length ? "fallbacks" : "segments");
}
