"""Fits paragraphs and tables to the terminal's width."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from rich.console import Console
from rich.text import Text

from ...common.selection import Selection
from ...common.wording import counted
from ..lines import styled
from ..view.index import Ref, ReportIndex

Section = list[Text]
_T = TypeVar("_T")
_GUTTER = 2
_NARROWEST_COLUMN = 20


class Column(NamedTuple):
    title: str
    style: str = ""
    is_number: bool = False
    dropped: int = 0
    """In a narrow terminal, the column with the highest number is dropped first.

    A column with 1 is dropped only if cutting the cells is not enough. A column with 0 is never dropped.
    """
    least: int | None = None
    """In a narrow terminal, its cells may be cut to this width."""


@dataclass
class Layout:
    """What every section of one report needs."""

    console: Console
    index: ReportIndex
    verbose: bool
    selection: Selection
    has_left_out: bool = False

    def wrapped(self, text: Text, indent: int = 0) -> Section:
        lines = text.wrap(self.console, max(self.console.width - indent, 20))
        return [Text(" " * indent) + line for line in lines]

    def beside(self, start: Text, text: Text) -> Section:
        """Put a text after the start of a line, and wrap it in its own column. If that is too narrow, put it below."""
        room = self.console.width - start.cell_len
        if text.cell_len <= room:
            return [start + text]
        if room < _NARROWEST_COLUMN:
            return [start, *self.wrapped(text, 4)]
        first, *others = self.wrapped(text, start.cell_len)
        return [start + first[start.cell_len :], *others]

    def hanging(self, text: Text) -> Section:
        """Wrap a text, and indent all of its lines but the first."""
        first, *others = self.wrapped(text, _GUTTER)
        return [first[_GUTTER:], *others]

    def wanted(self, refs: Sequence[Ref]) -> list[Ref]:
        """Leave out what ROS 2 makes by itself, unless everything is wanted or `--topic` found nothing else."""
        own = [ref for ref in refs if self.verbose or not self.index.is_stock(ref)]
        if self.selection.topics and all(map(self.index.is_stock, (*self.index.topics, *self.index.services))):
            return list(refs)
        self.has_left_out |= len(own) < len(refs)
        return own

    def first(self, items: Sequence[_T], room: int) -> Sequence[_T]:
        """Return the items that fit `room` lines. If some do not, one line is kept for `more`."""
        if self.verbose or self.selection or len(items) <= room:
            return items
        self.has_left_out = True
        return items[: max(room - 1, 0)]

    def more(self, total: int, shown: int, noun: str) -> Section:
        return [styled((f"and {counted(total - shown, f'more {noun}')}", "dim"))] if 0 < shown < total else []

    def table(self, columns: Sequence[Column], rows: Sequence[Sequence[str | Text]]) -> Section:
        """Return a heading and the rows. A column with no content is left out."""
        if not rows:
            return []
        cells = [[styled((column.title, "bold")) for column in columns]]
        for row in rows:
            cells.append(
                [styled((c, column.style)) if isinstance(c, str) else c for c, column in zip(row, columns, strict=True)]
            )
        widths = {
            number: max(cell.cell_len for cell in column)
            for number, column in enumerate(zip(*cells, strict=True))
            if any(column[1:])
        }
        if not self.verbose:
            self._narrow(columns, widths)
        gutter = Text(" " * _GUTTER)
        return [
            gutter.join(_fitted(row[n], width, columns[n].is_number) for n, width in widths.items()) for row in cells
        ]

    def _narrow(self, columns: Sequence[Column], widths: dict[int, int]) -> None:
        """Make a table narrower: first drop columns, and then cut the columns that have the most room to spare."""

        def excess(sizes: dict[int, int]) -> int:
            return sum(sizes.values()) + _GUTTER * (len(sizes) - 1) - self.console.width

        least = {number: min(width, columns[number].least or width) for number, width in widths.items()}
        for number in sorted(widths, key=lambda number: -columns[number].dropped):
            if columns[number].dropped and excess(least if columns[number].dropped == 1 else widths) > 0:
                del widths[number], least[number]
        for _ in range(excess(widths)):
            if spare := [number for number in widths if widths[number] > least[number]]:
                widths[max(spare, key=lambda number: widths[number] - least[number])] -= 1


def _fitted(cell: Text, width: int, is_number: bool) -> Text:
    """Cut the middle out of a long cell, since similar names mostly differ at their start or their end."""
    if cell.cell_len > width:
        cell = cell[: width // 3] + Text("…") + cell[width // 3 + 1 - width :]
    padding = Text(" " * (width - cell.cell_len))
    return padding + cell if is_number else cell + padding
