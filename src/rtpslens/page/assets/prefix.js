// A prefix's bytes, coloured by meaning, beside those of the prefixes most like it.

const NEIGHBOURS = 8;
const participants = Object.keys(data.sheets).filter((link) => data.sheets[link].prefix);
const meaningOf = (field) => `meaning ${field.name.toLowerCase().replaceAll(" ", "-")}`;

function prefixBytes(sheet, reference) {
  const own = hexBytes(sheet.prefix);
  const other = reference ? hexBytes(reference.prefix) : own;
  const parts = sheet.fields.flatMap((field) =>
    own.slice(field.offset, field.offset + field.size).map((byte, at) => {
      const differs = byte !== other[field.offset + at];
      const style = `${meaningOf(field)}${differs ? " differs" : ""}${at ? "" : " starts"}`;
      return make("span", { class: style, title: `${field.name}: ${field.meaning}` }, byte);
    }),
  );
  return make("span", { class: "octets" }, parts);
}

function prefixView(link) {
  const chosen = data.sheets[link];
  const likeness = (other) => {
    const at = [...chosen.prefix].findIndex((digit, at) => digit !== data.sheets[other].prefix[at]);
    return at < 0 ? 12 : at >> 1;
  };
  const nearest = participants
    .filter((other) => other !== link)
    .map((other) => [likeness(other), other])
    .sort((a, b) => b[0] - a[0])
    .slice(0, NEIGHBOURS)
    .map(([, other]) => other);
  const rows = [link, ...nearest].map((other) => {
    const sheet = data.sheets[other];
    const cells = [prefixBytes(sheet, chosen), linkTo(other, sheet.title), make("span", { class: "dim" }, sheet.place)];
    return make("tr", { class: other === link && "chosen" }, cells.map((cell) => make("td", {}, cell)));
  });
  const meanings = chosen.fields.map((field) =>
    make("span", {}, make("b", { class: meaningOf(field) }, field.name), ` ${field.meaning}`),
  );
  return make(
    "div",
    { class: "neighbours" },
    make("div", { class: "wide" }, make("table", {}, rows)),
    nearest.length && make("p", { class: "dim" }, "The prefixes most like the first. Bytes that differ from it are underlined."),
    make("p", { class: "meanings" }, meanings),
  );
}
