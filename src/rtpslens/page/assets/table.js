// A table that sorts and searches. Only one page of its rows is ever in the document.

const PAGE_ROWS = 25;
// A cell with more characters than this may wrap.
const SHORT_CELL = 14;
const collator = new Intl.Collator("en", { numeric: true });
const textOf = (cell) => cell.text ?? (Array.isArray(cell) ? cell.map(textOf).join(", ") : cell);

function sparkline(values) {
  const top = Math.max(...values);
  const points = values.map((value, at) => `${(at / Math.max(values.length - 1, 1)) * 80},${17 - (value / top) * 16}`);
  return make("svg", { class: "spark", width: 80, height: 18 }, make("polyline", { points: points.join(" ") }));
}

// Lets a long name wrap at its slashes.
const breakable = (text) => text.split(/(?<=\w)(?=\/|::)/).map((part, at) => [at > 0 && make("wbr"), part]);

function contentOf(cell) {
  if (typeof cell === "string") return breakable(cell);
  if (Array.isArray(cell)) return cell.map((part, at) => [at > 0 && ", ", contentOf(part)]);
  if (cell.link) return linkTo(cell.link, breakable(cell.text), cell.style);
  if (cell.prefix !== undefined) return prefixBytes(data.sheets[`participant-${cell.prefix}`]);
  if (cell.spark) return sparkline(cell.spark);
  return make("span", { class: cell.style }, cell.text);
}

function cellOf(cell, isNumber) {
  const style = isNumber ? "number" : textOf(cell).length > SHORT_CELL && "long";
  return make("td", { class: style }, contentOf(cell));
}

// Rows that are marked as stock stay out of sight until they are searched or asked for.
function tableOf(allColumns, allRows, hiddenColumns = []) {
  if (!allRows.length) return make("p", { class: "dim" }, "None.");
  const isUsed = (at) => !hiddenColumns.includes(allColumns[at]) && allRows.some((row) => row.cells[at]);
  const used = [...allColumns.keys()].filter(isUsed);
  const rows = allRows.map((row) => {
    const cells = used.map((at) => row.cells[at]);
    return { cells, isStock: row.is_stock, text: `${cells.map(textOf).join("\n")}\n${row.also ?? ""}`.toLowerCase() };
  });
  const numeric = used.map((_, at) => rows.some((row) => row.cells[at].key !== undefined));
  const stockCount = rows.filter((row) => row.isStock).length;
  const hidesStock = stockCount > 0 && stockCount < rows.length;
  const body = make("tbody");
  const count = make("span", { class: "dim count" });
  const search = make("input", { type: "search", placeholder: "Search", "aria-label": "Search", input: () => find() });
  const stock = make("input", { type: "checkbox", change: () => find() });
  const back = make("button", { click: () => turn(-PAGE_ROWS) }, "Previous");
  const next = make("button", { click: () => turn(PAGE_ROWS) }, "Next");
  const heads = used.map((column, at) =>
    make("th", { class: numeric[at] && "number" }, make("button", { click: () => sort(at) }, allColumns[column])),
  );
  let found = rows;
  let first = 0;

  function show(start) {
    first = start;
    const page = found.slice(first, first + PAGE_ROWS);
    body.replaceChildren(...page.map((row) => make("tr", {}, row.cells.map((cell, at) => cellOf(cell, numeric[at])))));
    count.textContent = page.length ? `${first + 1} to ${first + page.length} of ${found.length}` : "Nothing matches.";
    back.ariaDisabled = first === 0; // a button that is truly disabled would drop the focus
    next.ariaDisabled = first + PAGE_ROWS >= found.length;
    back.hidden = next.hidden = found.length <= PAGE_ROWS;
  }

  function turn(step) {
    if (found[first + step]) show(first + step);
  }

  function find() {
    const fits = matcher(search.value);
    const withStock = !hidesStock || stock.checked || search.value;
    found = rows.filter((row) => (withStock || !row.isStock) && fits(row.text));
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
    rows.sort((a, b) => order(a.cells[at], b.cells[at]) * (descending ? -1 : 1));
    find();
  }

  find();
  const stockChoice = hidesStock && make("label", {}, stock, ` Also the ${stockCount} that ROS 2 makes by itself`);
  return make(
    "div",
    {},
    (rows.length > 5 || hidesStock) && make("div", { class: "tools" }, search, stockChoice, count, back, next),
    make("div", { class: "card wide" }, make("table", {}, make("thead", {}, make("tr", {}, heads)), body)),
  );
}
