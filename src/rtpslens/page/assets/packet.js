// A cited frame: its detail tree, and its bytes with those of the chosen field marked.

// `proof` leads to the field that proves the finding: an index into each level of the tree.
function showPacket(holder, packet, proof) {
  const bytes = make("pre", { class: "bytes" });
  let cells = [];
  let shownSource;

  function showSource(source) {
    shownSource = source;
    cells = hexBytes(packet.sources[source]).map((byte) => make("span", { class: byte === "--" && "dim" }, byte));
    const lines = [];
    for (let at = 0; at < cells.length; at += 16) {
      const offset = make("span", { class: "dim" }, at.toString(16).padStart(4, "0"));
      lines.push(make("div", {}, offset, cells.slice(at, at + 16).map((cell) => [" ", cell])));
    }
    bytes.replaceChildren(make("div", {}, lines));
  }

  function choose(line, source, start, size) {
    if (source !== shownSource) showSource(source);
    for (const marked of all(".marked", holder)) marked.classList.remove("marked");
    for (const part of [line, ...cells.slice(start, start + size)]) part.classList.add("marked");
    if (cells[start]) bytes.scrollTop = cells[start].offsetTop - bytes.clientHeight / 4;
  }

  // `rest` is what remains of `proof` below this node, if the node is on the way.
  function nodeOf([text, field, source, start, size, children], rest) {
    const mark = () => choose(line, source, start, size);
    const attributes = { class: `line${rest?.length === 0 ? " proof" : ""}`, title: field, tabindex: "0", focus: mark };
    const line = make(children.length ? "summary" : "div", attributes, text);
    return children.length ? make("details", { open: rest && "open" }, line, nodesOf(children, rest)) : line;
  }

  const nodesOf = (nodes, path) => nodes.map((node, at) => nodeOf(node, path?.[0] === at ? path.slice(1) : undefined));

  function moveByArrows(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const lines = all(".line", tree).filter((line) => line.checkVisibility());
    lines[lines.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  }

  const tree = make("div", { class: "tree", keydown: moveByArrows }, nodesOf(packet.nodes, proof));
  holder.append(make("div", { class: "panes" }, tree, bytes));
  showSource(0);
  const proving = one(".proof", tree);
  if (proving) {
    proving.dispatchEvent(new Event("focus"));
    tree.scrollTop = proving.offsetTop - tree.clientHeight / 3;
  }
  holder.scrollIntoView({ block: "nearest" });
}
