// Fills in the sections, and shows what the address names, so that Back and shared links work.

const dialog = one("dialog");

function findingLine(number) {
  const summary = one(`#finding-${number} > summary`);
  const [badge, message] = [".badge", ".message"].map((part) => one(part, summary).cloneNode(true));
  return make("p", {}, badge, " ", linkTo(`finding-${number}`, one("b", summary).textContent), " ", message);
}

// `from` is the link that the reader has just left. If this sheet has it, the focus goes back there.
function openSheet(link, from) {
  const sheet = data.sheets[link];
  const tables = Object.entries(sheet.rows ?? {}).map(([name, numbers]) => {
    const { title, columns, rows } = data.tables[name];
    return [make("h3", {}, title), tableOf(columns, numbers.map((number) => rows[number]), sheet.hidden_columns?.[name])];
  });
  const facts = (sheet.facts ?? []).map(([name, value]) => [make("dt", {}, name), make("dd", {}, contentOf(value))]);
  one("h2", dialog).textContent = sheet.title;
  one(".kind", dialog).textContent = sheet.kind;
  one(":scope > div", dialog).replaceChildren(
    make(
      "div",
      {},
      make("dl", {}, facts),
      sheet.findings && [make("h3", {}, "Findings"), make("div", { class: "cited" }, sheet.findings.map(findingLine))],
      sheet.prefix && [make("h3", {}, "Prefix"), prefixView(link)],
      tables,
    ),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  (all("a", dialog).find((anchor) => anchor.hash === `#${from}`) ?? one("h2", dialog)).focus();
}

function openFinding(finding) {
  for (let part = finding; part; part = part.parentElement.closest("details")) part.open = true;
  one("summary", finding).focus();
  finding.scrollIntoView();
}

function showMap(name) {
  for (const figure of all("[data-map]")) figure.hidden = figure.dataset.map !== name;
  const select = one("#map select");
  if (select) select.value = name;
  select?.focus({ preventScroll: true });
  one("#map").scrollIntoView();
}

let shownLink = "";
// The finding or the map that lies under the open sheet. Closing the sheet goes back to it.
let linkBeneath = "";

function follow(isReturn) {
  const [from, link] = [shownLink, location.hash.slice(1)];
  shownLink = link;
  results.hidden = true;
  if (Object.hasOwn(data.sheets, link)) return openSheet(link, isReturn && from);
  linkBeneath = link;
  dialog.close();
  const maps = all("[data-map]").map((figure) => figure.dataset.map);
  if (link.startsWith("finding-") && document.getElementById(link)) openFinding(document.getElementById(link));
  else if (maps.includes(link)) showMap(link);
  else if (!link && maps.includes(from)) showMap(maps[0]);
}

function go(link) {
  if (link !== shownLink) history.pushState(null, "", `#${link}`);
  follow(false);
}

// Puts what the page already shows in the address, and neither scrolls nor moves the focus.
function record(link) {
  if (link !== shownLink) history.pushState(null, "", `#${link}`);
  shownLink = linkBeneath = link;
}

addEventListener("popstate", () => follow(true));
dialog.addEventListener("close", () => {
  if (!dialog.open && Object.hasOwn(data.sheets, shownLink)) record(linkBeneath);
});
document.addEventListener("click", (event) => {
  if (event.target === dialog) dialog.close();
  const link = event.target.closest("a:not(.section)")?.getAttribute("href").slice(1);
  const finding = event.target.closest(".finding > summary")?.parentElement;
  if (finding && !finding.open) record(finding.id);
  else if (finding?.id === shownLink) record("");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (results.contains(event.target)) searchField.focus(); // a sheet gives the focus back to where it was
  go(link);
});

// This event does not bubble, so it is caught on its way down.
document.addEventListener(
  "toggle",
  ({ target }) => {
    const { packet, proof } = target.dataset;
    if (packet && !one(".panes", target)) showPacket(target, data.packets[packet], JSON.parse(proof));
  },
  true,
);

one("#map select")?.addEventListener("change", (event) => go(event.target.value));

for (const section of all("[data-table]")) {
  const { columns, rows } = data.tables[section.dataset.table];
  section.append(tableOf(columns, rows));
}

if (participants.length) {
  const select = one("#prefixes select");
  const show = () => one("#prefixes .card").replaceChildren(prefixView(select.value));
  for (const link of participants) {
    const { prefix, title } = data.sheets[link];
    select.append(make("option", { value: link }, title.includes(prefix) ? title : `${title} (${prefix})`));
  }
  select.value = one("#findings a[href^='#participant-']")?.hash.slice(1) ?? participants[0];
  select.addEventListener("change", show);
  show();
}

follow(false);
