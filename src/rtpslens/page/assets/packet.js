// A cited frame: its detail tree, and its bytes with those of the chosen field marked.

function packetView(packet) {
  const bytes = make("pre", { class: "bytes" });
  let cells = [];
  let shown;

  function showSource(source) {
    shown = source;
    cells = hexBytes(packet.sources[source]).map((byte) => make("span", { class: byte === "--" && "dim" }, byte));
    const lines = [];
    for (let at = 0; at < cells.length; at += 16) {
      const offset = make("span", { class: "dim" }, at.toString(16).padStart(4, "0"));
      lines.push(make("div", {}, offset, cells.slice(at, at + 16).flatMap((cell) => [" ", cell])));
    }
    bytes.replaceChildren(make("div", {}, lines));
  }

  function choose(line, source, start, size) {
    if (source !== shown) showSource(source);
    for (const marked of view.querySelectorAll(".marked")) marked.classList.remove("marked");
    for (const part of [line, ...cells.slice(start, start + size)]) part.classList.add("marked");
    if (cells[start]) bytes.scrollTop = cells[start].offsetTop - 60;
  }

  function nodeOf([text, source, start, size, children], isOpen, depth) {
    const line = make(children.length ? "summary" : "div", { click: () => choose(line, source, start, size) }, text);
    if (!children.length) return line;
    const longest = Math.max(...children.map((child) => child[3]));
    const below = children.map((child) => nodeOf(child, depth === 0 && child[3] === longest, depth + 1));
    return make("details", { open: isOpen && "open" }, line, below);
  }

  // The last layer starts open, and so does its longest part.
  const tree = packet.nodes.map((node, at) => nodeOf(node, at === packet.nodes.length - 1, 0));
  const view = make("div", { class: "panes" }, make("div", { class: "tree" }, tree), bytes);
  showSource(0);
  return view;
}
