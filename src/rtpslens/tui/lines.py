"""Panes that draw only the lines on screen: a list with a cursor, and a tree on top of it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Lines(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"lines--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        ("up,k", "step(-1)"),
        ("down,j", "step(1)"),
        ("pageup", "page(-1)"),
        ("pagedown", "page(1)"),
        ("home", "edge(0)"),
        ("end,G", "edge(1)"),
    ]
    ALLOW_SELECT = False
    #: Lines at the top that do not scroll.
    HEAD = 0
    cursor = count = 0

    class Moved(Message):
        def __init__(self, pane: "Lines") -> None:
            super().__init__()
            self.pane = pane

    @property
    def room(self) -> int:
        return max(self.scrollable_content_region.height - self.HEAD, 1)

    @property
    def top(self) -> int:
        return self.scroll_offset.y

    def set_size(self, count: int, width: int = 0) -> None:
        self.count, self.virtual_size = count, Size(width, count + self.HEAD)
        self.refresh()

    def set_top(self, top: int) -> None:
        self.scroll_target_y = self.scroll_y = top

    def place(self, index: int) -> None:
        """Put the cursor on a line and scroll it into view. A line that was far away is put in the middle."""
        self.cursor = index = max(min(index, self.count - 1), 0)
        top, room = self.top, self.room
        is_near = top - room <= index < top + 2 * room
        self.set_top(min(max(top, index - room + 1), index) if is_near else index - room // 2)
        self.refresh()

    def move(self, index: int) -> None:
        """Put the cursor on a line as the user does, and tell the other panes."""
        self.place(index)
        self.post_message(self.Moved(self))

    def action_step(self, step: int) -> None:
        self.move(self.cursor + step)

    def action_page(self, step: int) -> None:
        self.set_top(self.top + step * self.room)
        self.move(self.cursor + step * self.room)

    def action_edge(self, end: int) -> None:
        self.move(end * self.count)

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) and at.y >= self.HEAD and at.y - self.HEAD + self.top < self.count:
            self.move(at.y - self.HEAD + self.top)
            self.clicked(at.x + self.scroll_offset.x, event.chain)

    def clicked(self, x: int, times: int) -> None:
        """Act on a click. The cursor is already on its line."""

    def render_lines(self, crop: Region) -> list[Strip]:
        self._background, self.mark = self.rich_style, self.get_component_rich_style("lines--cursor", partial=True)
        return super().render_lines(crop)

    def finished(self, segments: Iterable[Segment], index: int | None = None) -> Strip:
        """Return a line scrolled, cut to the width, and marked if the cursor is on it."""
        style, left, mark = self._background, self.scroll_offset.x, self.mark if index == self.cursor else None
        strip = Strip(Segment.apply_style(segments, style, mark))
        return strip.crop_extend(left, left + self.size.width, style + mark)


class Item(NamedTuple):
    key: Hashable
    """The tree uses this key to remember what is open and where the cursor is, when its content is replaced."""
    label: Text
    value: Any = None
    children: Callable[[], Sequence["Item"]] | None = None
    is_open: bool = False


class Line(NamedTuple):
    depth: int
    item: Item


class Outline(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("right,l", "open"),
        ("left,h", "close"),
        ("space", "fold"),
        ("asterisk", "fold_all"),
        ("enter", "choose"),
    ]

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.lines: list[Line] = []
        self._roots: Sequence[Item] = ()
        self._opened: dict[Hashable, bool] = {}
        self._all_open, self._empty = False, ""
        self._wanted: Hashable = None

    @property
    def item(self) -> Item | None:
        return self.lines[self.cursor].item if self.lines else None

    def _is_open(self, item: Item) -> bool:
        return bool(item.children) and self._opened.get(item.key, item.is_open or self._all_open)

    def show(self, roots: Sequence[Item], empty: str = "") -> None:
        self._roots, self._empty, self.lines = roots, empty, []
        pending = [(0, item) for item in reversed(roots)]
        while pending:
            depth, item = pending.pop()
            self.lines.append(Line(depth, item))
            if item.children and self._is_open(item):
                pending += [(depth + 1, child) for child in reversed(item.children())]
        self.set_size(len(self.lines), max((2 * d + 2 + item.label.cell_len for d, item in self.lines), default=0))
        self.cursor = next((n for n, (_, item) in enumerate(self.lines) if item.key == self._wanted), 0)
        self.set_top(self.top)

    def move(self, index: int) -> None:
        super().move(index)
        self._wanted = self.item and self.item.key

    def _reshow(self) -> None:
        self.show(self._roots, self._empty)
        self.move(self.cursor)

    def reveal(self, path: Sequence[Item]) -> None:
        """Open each item of a path from a root, and go to its last."""
        *parents, last = path
        self._opened.update((item.key, True) for item in parents)
        self._wanted = last.key
        self._reshow()

    def paths(self) -> Iterator[list[Item]]:
        """Yield the path to every item, open or not, from the top down."""
        pending = [[item] for item in reversed(self._roots)]
        while pending:
            yield (path := pending.pop())
            if children := path[-1].children:
                pending += [[*path, child] for child in reversed(children())]

    def find(self, text: str, step: int) -> bool:
        """Go to the next or the previous line that has the text, ignoring case. Return whether there is one."""
        paths = list(self.paths())[::step]
        here = next((n for n, path in enumerate(paths) if self.item and path[-1].key == self.item.key), -1)
        for path in paths[here + 1 :] + paths[: here + 1]:
            if text.lower() in path[-1].label.plain.lower():
                self.reveal(path)
                return True
        return False

    def action_fold(self) -> None:
        if self.item and self.item.children:
            self._wanted, self._opened[self.item.key] = self.item.key, not self._is_open(self.item)
            before = self.count
            self._reshow()
            self.set_top(max(self.top, min(self.cursor, self.cursor + self.count - before + 1 - self.room)))

    def action_fold_all(self) -> None:
        self._all_open, self._opened = not self._all_open, {}
        self._wanted = self.item and self.item.key
        self._reshow()

    def action_open(self) -> None:
        if self.item and self.item.children and not self._is_open(self.item):
            self.action_fold()
        else:
            self.scroll_relative(x=8, animate=False)

    def action_close(self) -> None:
        if self.scroll_offset.x:
            self.scroll_relative(x=-8, animate=False)
        elif self.item and self._is_open(self.item):
            self.action_fold()
        elif self.item:
            depth = self.lines[self.cursor].depth
            self.move(next((n for n in range(self.cursor, -1, -1) if self.lines[n].depth < depth), self.cursor))

    def action_choose(self) -> None:
        self.action_fold()

    def clicked(self, x: int, times: int) -> None:
        if x // 2 == self.lines[self.cursor].depth:
            self.action_fold()
        elif times == 2:
            self.action_choose()

    def render_line(self, y: int) -> Strip:
        if (index := self.top + y) >= len(self.lines):
            return self.finished([Segment("" if index else f" {self._empty}", Style(color="bright_black"))])
        depth, item = self.lines[index]
        handle = "▾ " if self._is_open(item) else "▸ " if item.children else "  "
        return self.finished([Segment("  " * depth + handle), *item.label.render(self.app.console)], index)
