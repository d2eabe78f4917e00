// Fills in the sections, and follows the links.

const dialog = one("dialog");

function openSheet(link) {
  const sheet = data.sheets[link];
  const { columns, rows } = data.tables.endpoints;
  const findings = sheet.findings.map((number) => {
    const [badge, rule, message] = one(`#finding-${number} > summary`).children;
    return make("p", {}, badge.cloneNode(true), " ", linkTo(`finding-${number}`, rule.textContent), ` ${message.textContent}`);
  });
  one("h2", dialog).textContent = sheet.title;
  one(":scope > div", dialog).replaceChildren(
    make(
      "div",
      {},
      make("dl", {}, sheet.facts.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value)])),
      findings.length && [make("h3", {}, "Findings"), make("div", { class: "cited" }, findings)],
      sheet.prefix && [make("h3", {}, "Prefix"), prefixView(link)],
      make("h3", {}, "Endpoints"),
      tableOf(columns, sheet.endpoints.map((number) => rows[number])),
    ),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function openFinding(finding) {
  dialog.close();
  for (let part = finding; part; part = part.parentElement.closest("details")) part.open = true;
  finding.scrollIntoView();
}

function showMap(name) {
  one("#map select").value = name;
  for (const figure of document.querySelectorAll("[data-map]")) figure.hidden = figure.dataset.map !== name;
}

document.addEventListener("click", (event) => {
  if (event.target === dialog) dialog.close();
  const link = event.target.closest("a")?.getAttribute("href").slice(1) ?? "";
  if (link in data.sheets) openSheet(link);
  else if (link.startsWith("finding-")) openFinding(document.getElementById(link));
  else if (link.startsWith("map-")) showMap(link);
  else return;
  event.preventDefault();
});

// This event does not bubble, so it is caught on its way down.
document.addEventListener(
  "toggle",
  ({ target }) => {
    if (target.dataset.packet && !one(".panes", target)) target.append(packetView(data.packets[target.dataset.packet]));
  },
  true,
);

one("#map select")?.addEventListener("change", (event) => showMap(event.target.value));

for (const section of document.querySelectorAll("[data-table]")) {
  const { columns, rows } = data.tables[section.id];
  section.append(tableOf(columns, rows));
}

if (participants.length) {
  const select = one("#prefixes select");
  const show = () => one("#prefixes .card").replaceChildren(prefixView(select.value));
  for (const link of participants) {
    const { prefix, title } = data.sheets[link];
    select.append(make("option", { value: link }, title === prefix ? prefix : `${title} (${prefix})`));
  }
  select.value = one("#findings a[href^='#participant-']")?.hash.slice(1) ?? participants[0];
  select.addEventListener("change", show);
  show();
}
