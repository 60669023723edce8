// Finds ops by name, type or location, and steps through them.

const search = { query: "", hits: [], at: 0, timer: undefined };

// Text that is copied from the page has its white space collapsed.
const normal = (text) => text.replace(/\s+/g, " ").trim().toLowerCase();

// "…" stands for what the page left out. Line 12 is not line 120.
function matcher(query) {
  const escaped = query.split("…").map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const patterns = escaped.map((part) => new RegExp(part + (/:\d+$/.test(part) ? "(?!\\d)" : "")));
  return (text) => {
    let rest = normal(text);
    return patterns.every((pattern) => {
      const match = pattern.exec(rest);
      if (match) rest = rest.slice(match.index + match[0].length);
      return match;
    });
  };
}

// A whole name finds only what has that name, since scopes such as "while/body" repeat the names of ops.
function find(query) {
  if (!query) return [];
  const matches = matcher(query), named = ops.filter((op) => op.kind !== "region");
  const attempts = [
    () => [...named, ...segments].filter((item) => short(normal(item.name)) === short(query).replace(/^@/, "")),
    () => named.filter((op) => matches(`${op.name} ${op.type} ${op.location ?? ""}`)),
    () => segments.filter((each) => [each.name, each.location, ...each.fallbacks.map((op) => op.location)].some(matches)),
  ];
  return attempts.reduce((hits, attempt) => (hits.length ? hits : attempt()), []);
}

function showHit(redraw) {
  const { query, hits, at } = search;
  byId("matches").textContent = hits.length ? `${at + 1} of ${hits.length}` : query && "not found";
  if (hits.length) reveal(hits[at], redraw);
  else if (redraw) keepingSight(draw);
}

// A new query goes to its first hit, and the same one `step` hits further.
function runSearch(step) {
  clearTimeout(search.timer);
  const query = normal(byId("search").value), isNew = query !== search.query;
  if (isNew) {
    Object.assign(search, { query, hits: find(query), at: 0 });
    view.found = new Set(search.hits);
  } else if (search.hits.length) {
    search.at = (search.at + step + search.hits.length) % search.hits.length;
  }
  showHit(isNew);
}

function listenForSearches() {
  byId("search").oninput = () => {
    clearTimeout(search.timer);
    search.timer = setTimeout(() => runSearch(0), 200);
  };
  byId("search").onkeydown = (event) => {
    if (event.key === "Enter") runSearch(event.shiftKey ? -1 : 1);
  };
}
