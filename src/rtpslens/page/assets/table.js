// A table that sorts and searches. Only one page of its rows is ever in the document.

const PAGE_ROWS = 25;
const collator = new Intl.Collator("en", { numeric: true });
const textOf = (cell) => cell.text ?? cell;

function sparkline(counts) {
  const top = Math.max(...counts);
  const points = counts.map((count, at) => `${(at / Math.max(counts.length - 1, 1)) * 96},${17 - (count / top) * 16}`);
  return make("svg", { class: "spark", width: 96, height: 18 }, make("polyline", { points: points.join(" ") }));
}

function cellOf(cell, isNumber) {
  let content = textOf(cell);
  if (typeof cell === "string") content = cell;
  else if (cell.link) content = linkTo(cell.link, cell.text, cell.style);
  else if (cell.prefix !== undefined) content = prefixBytes(data.sheets[`participant-${cell.prefix}`]);
  else if (cell.spark) content = sparkline(cell.spark);
  else if (cell.style) content = make("span", { class: cell.style }, cell.text);
  return make("td", { class: isNumber && "number", title: textOf(cell).length > 30 && textOf(cell) }, content);
}

function tableOf(columns, rows) {
  if (!rows.length) return make("p", { class: "dim" }, "None.");
  const numeric = columns.map((_, at) => rows.some((row) => row[at].key !== undefined));
  const body = make("tbody");
  const count = make("span", { class: "dim count" });
  const search = make("input", { type: "search", placeholder: "Search", "aria-label": "Search", input: () => find() });
  const back = make("button", { click: () => show(first - PAGE_ROWS) }, "Previous");
  const next = make("button", { click: () => show(first + PAGE_ROWS) }, "Next");
  const heads = columns.map((name, at) =>
    make("th", { class: numeric[at] && "number" }, make("button", { click: () => sort(at) }, name)),
  );
  let all = rows.map((cells) => ({ cells, text: cells.map(textOf).join("\n").toLowerCase() }));
  let found = all;
  let first = 0;

  function show(start) {
    first = start;
    const page = found.slice(first, first + PAGE_ROWS);
    body.replaceChildren(...page.map((row) => make("tr", {}, row.cells.map((cell, at) => cellOf(cell, numeric[at])))));
    count.textContent = page.length ? `${first + 1} to ${first + page.length} of ${found.length}` : "Nothing matches.";
    back.disabled = !first;
    next.disabled = first + PAGE_ROWS >= found.length;
    back.hidden = next.hidden = found.length <= PAGE_ROWS;
  }

  function find() {
    const words = search.value.toLowerCase().split(/\s+/);
    found = all.filter((row) => words.every((word) => row.text.includes(word)));
    show(0);
  }

  function sort(at) {
    const before = heads[at].ariaSort;
    const descending = before ? before === "ascending" : numeric[at];
    for (const head of heads) head.ariaSort = null;
    heads[at].ariaSort = descending ? "descending" : "ascending";
    const order = numeric[at]
      ? (a, b) => (a.key ?? -1) - (b.key ?? -1)
      : (a, b) => collator.compare(textOf(a), textOf(b));
    all.sort((a, b) => order(a.cells[at], b.cells[at]) * (descending ? -1 : 1));
    find();
  }

  show(0);
  return make(
    "div",
    {},
    make("div", { class: "tools" }, search, count, back, next),
    make("div", { class: "card wide" }, make("table", {}, make("thead", {}, make("tr", {}, heads)), body)),
  );
}
