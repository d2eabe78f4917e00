"""The two panes that show one frame: its tree, and its bytes."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import partial

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.message import Message
from textual.strip import Strip

from ..packets.fields.members_prefixes import PREFIXES
from ..packets.output.tree import Detail, Node
from ..report.lines import styled
from ..scan import hex_dump
from .lines import Item, Lines, Outline

_RTPS = "rtps"


def _key(parent: Hashable, node: Node, seen: "Counter[Hashable]") -> Hashable:
    """Return a key that is the same in the next frame, so that what was opened stays open."""
    kind = node.name, node.label, node.text if node.name == "rtps.sm.id" else ""
    seen[kind] += 1
    return parent, kind, seen[kind]


def _holds_members(node: Node) -> bool:
    """Whether a node is not a decoded member itself, but has a sample's decoded members below it."""
    if node.name.startswith(PREFIXES):
        return False
    return any(child.name.startswith(PREFIXES) or _holds_members(child) for child in node.children)


def _items(nodes: Sequence[Node], parent: Hashable = None) -> list[Item]:
    items, seen = [], Counter[Hashable]()
    for node in nodes:
        key = _key(parent, node, seen)
        if node.name == "rtps.sm.id":
            label = styled((node.text, "bold"))
        else:
            colour = "cyan" if node.size else "magenta"
            label = styled((node.label, "" if parent else "bold"), ": " if node.text else "", (node.text, colour))
        children = partial(_items, node.children, key) if node.children else None
        items.append(Item(key, label, node, children, node.name == _RTPS or _holds_members(node)))
    return items


class DetailTree(Outline):
    def show_frame(self, detail: Detail | None) -> None:
        """Until the user picks a line, the cursor is on the first member, the last DATA or the last submessage."""
        self.show(_items(detail.nodes if detail else ()))
        if not self.item or self.item.key != self._wanted:
            outer = [number for number, line in enumerate(self.lines) if line.depth < 2]
            with_data = [number for number in outer if self.lines[number].item.label.plain.startswith("DATA")]
            members = (number for number, line in enumerate(self.lines) if line.item.value.name.startswith(PREFIXES))
            self.cursor = next(members, max(with_data or outer, default=0))
            self.set_top(max(min(self.cursor - 1, self.count - self.room), 0))
        self.place(self.cursor)

    def on_resize(self) -> None:
        self.place(self.cursor)

    def pick(self, source: int, at: int) -> None:
        """Go to the smallest field that holds a byte."""

        def holds(node: Node) -> bool:
            return node.source == source and node.start <= at < node.start + node.size

        if paths := [path for path in self.paths() if holds(path[-1].value)]:
            self.reveal(min(paths, key=lambda path: path[-1].value.size))


class BytesPane(Lines):
    """The hex dump. It has no cursor: it marks the bytes of the field that is chosen in the tree."""

    class Picked(Message):
        def __init__(self, source: int, at: int) -> None:
            super().__init__()
            self.source, self.at = source, at

    data, source, marked, columns = b"", 0, range(0), 16

    def show(self, detail: Detail | None, node: Node | None) -> None:
        self.source = node.source if node else 0
        self.data = detail.sources[self.source] if detail else b""
        self.marked = range(node.start, node.start + node.size) if node else range(0)
        self.border_title = f"{'Reassembled' if self.source else 'Frame'}, {len(self.data):,} bytes" if detail else ""
        self.on_resize()

    def on_resize(self) -> None:
        self.columns = 16 if self.size.width > 71 else 8
        self.set_size(-(-len(self.data) // self.columns))
        first, last = self.marked.start // self.columns, (self.marked.stop - 1) // self.columns
        is_in_sight = not self.marked or (self.top <= first and last < self.top + self.room)
        self.set_top(self.top if is_in_sight else first - max(self.room - (last - first) - 1, 0) // 2)

    def move(self, index: int) -> None:
        self.set_top(self.top + index - self.cursor)

    def action_page(self, step: int) -> None:
        self.set_top(self.top + step * self.room)

    def action_edge(self, end: int) -> None:
        self.set_top(end * self.count)

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        if at := event.get_content_offset(self):
            x = at.x - self._margin
            column = x // 3 if x < 3 * self.columns else x - 3 * self.columns - 1
            if 0 <= column < self.columns:
                self.post_message(self.Picked(self.source, (self.top + at.y) * self.columns + column))

    @property
    def _margin(self) -> int:
        return max(len(f"{len(self.data):x}"), 4) + 2

    def render_line(self, y: int) -> Strip:
        start = (self.top + y) * self.columns
        if not (data := self.data[start : start + self.columns]):
            return self.finished([])
        low, high = (min(max(edge - start, 0), len(data)) for edge in (self.marked.start, self.marked.stop))
        digits, characters = data.hex(" ").ljust(3 * self.columns + 1), hex_dump(data)[-len(data) - 1 : -1]
        segments = [Segment(f"{start:0{self._margin - 2}x}  ", Style(color="bright_black"))]
        for text, a, b in ((digits, 3 * low, max(3 * high - 1, 3 * low)), (characters, low, high)):
            segments += [Segment(text[:a]), Segment(text[a:b], self.mark), Segment(text[b:])]
        return self.finished(segments)
