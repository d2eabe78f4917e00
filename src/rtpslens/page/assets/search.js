// The search in the bar at the top, over the names of everything that the page shows and the words of findings.

const MOST_RESULTS = 20;
const searchField = one("nav input");
const results = one("#results");
const searchable = data.findable.map(([link, title, kind, aliases]) => {
  return { link, title, kind, text: `${title}\n${aliases}`.toLowerCase() };
});

function showResults() {
  const query = searchField.value.trim().toLowerCase();
  const fits = matcher(query);
  // The shortest names come first, then what only an alias or a finding's words fit, and last the endpoints' GUIDs.
  const rank = ({ title }) =>
    /^[\da-f]{32}$/.test(title) ? 2000 : title.toLowerCase().includes(query) ? title.length : 1000;
  const found = searchable.filter(({ text }) => fits(text)).sort((a, b) => rank(a) - rank(b));
  const lines = found
    .slice(0, MOST_RESULTS)
    .map(({ link, title, kind }) => linkTo(link, [title, " ", make("span", { class: "dim" }, kind)]));
  const remark = found.length ? `and ${found.length - lines.length} more` : "Nothing matches.";
  results.replaceChildren(...lines, ...(found.length && lines.length === found.length ? [] : [make("p", {}, remark)]));
  results.hidden = !query;
}

searchField.addEventListener("input", showResults);
searchField.addEventListener("click", showResults);
// Safari gives a clicked link no focus, so the results would close before the click arrives.
results.addEventListener("mousedown", (event) => event.preventDefault());
one("search").addEventListener("focusout", (event) => {
  if (!one("search").contains(event.relatedTarget)) results.hidden = true;
});
one("search").addEventListener("keydown", (event) => {
  const stops = [searchField, ...all("a", results)];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  else if (event.key === "Enter" && event.target === searchField) one("a", results)?.click();
  else if (event.key === "Escape") {
    searchField.focus();
    results.hidden = true;
  } else return;
  event.preventDefault();
});
