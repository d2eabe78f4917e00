"""The packet list."""

import re
import time
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.binding import BindingType
from textual.geometry import Region
from textual.strip import Strip

from ..packets.batch import Batch
from .lines import Lines
from .rows import Row, rows_of
from .selection import FrameSelection

#: Rows that lie in many batches take longer than this to decode. The rest of them are drawn a moment later.
_DECODING_SECONDS = 0.015
_MOST_ROWS = 4096
_TITLES = Row("No.", "Time", "Source", "Destination", "Sender", "Proto", "Len", "Info", "bold")
#: Each column before Info: the most that it takes of a narrow list, and the width of the list from which it is shown.
_COLUMNS = {
    "number": (14, 0),
    "time": (14, 0),
    "source": (15, 0),
    "destination": (15, 0),
    "sender": (18, 92),
    "protocol": (6, 125),
    "length": (6, 110),
}
_ROOMY = 150
_PREAMBLE = re.compile(r"\bINFO_(?:DST|TS), ")


class PacketList(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        ("left,h", "shift(-20)"),
        ("right,l", "shift(20)"),
    ]
    HEAD = 1

    def __init__(self, selection: FrameSelection) -> None:
        super().__init__(id="packets")
        self.selection, self.recording = selection, selection.recording
        self.follows = self.recording.is_live
        self.empty = ""
        self._wanted = self._shift = 0
        self._rows: dict[int, Row] = {}
        self._outdated: dict[int, Row] = {}
        """Rows with earlier names, which stay on screen until they have been decoded again."""
        self._names_version: object = None
        self._visible: list[Row | None] = []
        self._widths = {name: len(getattr(_TITLES, name)) for name in _COLUMNS}

    @property
    def position(self) -> int | None:
        return self.selection.position(self.cursor) if self.count else None

    def frame(self) -> tuple[Batch, int]:
        """Return the batch and the row of the frame under the cursor."""
        chunk, rows = self.selection.run_at(self.cursor)
        return self.recording.store.recall(chunk), int(rows[0])

    def select(self, selection: FrameSelection, position: int | None = None) -> None:
        """The cursor stays on its frame, or as near as the filter allows, unless it is given another."""
        self.selection.is_cancelled = True
        self.follows &= position is None
        self._wanted = self._wanted if position is None else position
        self.selection, self.count, self.cursor = selection, 0, 0
        self.catch_up()

    def catch_up(self) -> None:
        """Take in new frames. Those on screen stay where they are, unless the list follows the newest."""
        top = self.selection.position(min(self.top, self.count - 1)) if self.count else None
        was_in_sight = self.top <= self.cursor < self.top + self.room or top is None
        if self.selection.refresh():
            self.set_size(len(self.selection))
            self.set_top(0 if top is None else self.selection.index(top))
            self.cursor = max(self.count - 1, 0) if self.follows else self.selection.index(self._wanted)
            if self.follows:
                self._wanted = self.position or 0
            if self.follows or was_in_sight:
                self.place(self.cursor)

    def move(self, index: int) -> None:
        super().move(index)
        self._wanted = self.position or 0
        self.follows = self.recording.is_live and index >= self.count

    def on_mouse_scroll_up(self) -> None:
        self.follows = False

    def on_scroll_to(self) -> None:
        self.follows = False

    def on_scroll_up(self) -> None:
        self.follows = False

    def on_resize(self) -> None:
        self.place(self.cursor)

    def action_shift(self, step: int) -> None:
        longest = max((len(row.info) for row in self._visible if row), default=0)
        self._shift = max(self._shift + step, 0) if self._shift + step < longest or step < 0 else self._shift
        self.refresh()

    def _decode(self) -> None:
        self._visible = []
        index, end = self.top, min(self.top + self.room, self.count)
        deadline, is_whole = time.monotonic() + _DECODING_SECONDS, True
        if len(self._rows) > _MOST_ROWS:
            self._rows.clear()
        if self._names_version != self.recording.names_version:
            self._names_version, self._outdated = self.recording.names_version, self._rows
            self._rows = {}
        while index < end:
            chunk, rows = self.selection.run_at(index, end - index)
            positions = (chunk.first + rows).tolist()
            if any(position not in self._rows for position in positions):
                is_whole = is_whole and time.monotonic() < deadline
                if is_whole:
                    batch = self.recording.store.recall(chunk)
                    with self.recording.lock.at_once() as is_whole:
                        if is_whole:
                            self._rows.update(zip(positions, rows_of(batch, rows), strict=True))
            self._visible += [self._rows.get(position) or self._outdated.get(position) for position in positions]
            index += len(rows)
        for row in filter(None, self._visible):
            self._widths = {name: max(width, cell_len(getattr(row, name))) for name, width in self._widths.items()}
        if not is_whole:
            self.set_timer(0.001, self.refresh)

    def render_lines(self, crop: Region) -> list[Strip]:
        with self.recording.reading_frames():
            self._decode()
        return super().render_lines(crop)

    def _text(self, row: Row) -> str:
        cells, room = [], self.size.width
        for name, (most, shown_from) in _COLUMNS.items():
            if room >= shown_from:
                text, width = getattr(row, name), min(self._widths[name], most + max(room - 90, 0) // 4)
                text = text if cell_len(text) <= width else "…" + text[1 - width :]
                cells.append(text.rjust(width) if name in ("number", "time", "length") else set_cell_size(text, width))
        info = row.info if room >= _ROOMY else _PREAMBLE.sub("", row.info)
        info = f"…{info[self._shift :]}" if self._shift and row is not _TITLES else info
        return " ".join([*cells, info[:room]])

    def render_line(self, y: int) -> Strip:
        if 0 < y <= len(self._visible):
            row = self._visible[y - 1]
            segment = Segment(self._text(row), Style.parse(row.colour)) if row else Segment(" …")
            return self.finished([segment], self.top + y - 1)
        if y:
            remark = f" {self.empty}" if y == 2 and not self.count else ""
            return self.finished([Segment(remark, Style(color="bright_black"))])
        return self.finished([Segment(self._text(_TITLES).ljust(self.size.width), Style(bold=True, underline=True))])
