// The scripts share one module. Text enters the page only through `make`, as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

function make(tag, attributes = {}, ...children) {
  const element = ["svg", "polyline"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const linkTo = (link, text, style) => make("a", { href: `#${link}`, class: style }, text);
const hexBytes = (hex) => hex.match(/../g) ?? [];

// Returns a GUID or a prefix as plain hex digits, if a word is one in a form that logs and reports use:
// 010f5ccb.545a4206.00000000, Fast DDS's 01.0f.5c.cb|0.0.1.3, or Cyclone's 110b243:e0fb38a0:5dc67d34:102.
function plainHex(word) {
  const parts = word.split(/[.:|]/).filter(Boolean);
  if (!/^[\da-f.:|]+$/.test(word) || /^\d+(\.\d*){1,3}$/.test(word) && word.length < 16) return word;
  if (parts.every((part) => part.length <= 2)) return parts.map((part) => part.padStart(2, "0")).join("");
  return parts.map((part) => (word.includes(":") ? part.padStart(8, "0") : part)).join("");
}

// Returns a test of whether a text in lower case holds every word of the query.
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).map((word) => [word, plainHex(word) || word]);
  return (text) => words.every((forms) => forms.some((form) => text.includes(form)));
}
