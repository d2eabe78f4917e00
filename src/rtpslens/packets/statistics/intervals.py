"""`-z io,stat`: counts and sums for each interval of time."""

import operator
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...errors import InputError
from ..batch import Array, Batch
from ..context import Context
from ..fields import field_types
from ..fields.lookup import field_named
from ..fields.summary import moment_text
from .filtered import Filtered

_MICROSECONDS = 10**6
MAX_ROWS = 10**7
_WIDEST = 102
_REDUCTIONS: dict[str, tuple[Any, Callable[[int, int], int]]] = {"MIN": (np.minimum, min), "MAX": (np.maximum, max)}


class _Column(Filtered):
    """One of the table's arguments: a filter, perhaps after a function such as `SUM(frame.len)`."""

    def __init__(self, argument: str) -> None:
        match = re.fullmatch(
            r"(?:(FRAMES|BYTES|COUNT|SUM|MIN|MAX|AVG|LOAD)\(\s*([^)]*?)\s*\))?(.*)", argument, re.I | re.S
        )
        assert match
        self.title, self.function = argument or "Frames and bytes", (match[1] or "").upper()
        self.field = field_named(match[2]) if match[2] else None
        super().__init__(match[3], *(self.field.needs if self.field else ()))
        if self.function == "LOAD":
            raise InputError("-z io,stat has no LOAD; it has FRAMES, BYTES, COUNT, SUM, MIN, MAX and AVG")
        if self.function not in ("", "FRAMES", "BYTES") and not self.field:
            raise InputError(f"-z io,stat: {self.function} needs a field, as in {self.function}(frame.len)frame.len")
        if self.field and self.function != "COUNT" and self.field.type.name not in ("number", "seconds"):
            raise InputError(f"-z io,stat: {self.function} needs a number or a time, and {match[2]} is neither")
        self.counts: Counter[int] = Counter()
        self.totals: dict[int, int] = {}

    def add(self, batch: Batch, intervals: Array) -> None:
        batch = self.chosen(batch)
        frame, values = batch.frames.frame, batch.frames.length
        if self.field:
            column = self.field.column(batch)
            frame, values = column.frame, column.frame if self.function == "COUNT" else column.values
        if not len(frame):
            return
        order = intervals[frame].argsort(kind="stable")
        rows, starts, counts = np.unique(intervals[frame][order], return_index=True, return_counts=True)
        reduce, combine = _REDUCTIONS.get(self.function, (np.add, operator.add))
        for row, count, total in zip(
            rows.tolist(), counts.tolist(), reduce.reduceat(values[order], starts).tolist(), strict=True
        ):
            self.counts[row] += count
            self.totals[row] = combine(self.totals[row], total) if row in self.totals else total

    def cells(self, rows: int) -> list[tuple[str, int, list[str]]]:
        """Return each of its one or two columns: the heading, the least width, and a text for each row."""
        counts, totals = [self.counts[row] for row in range(rows)], [self.totals.get(row, 0) for row in range(rows)]
        if not self.function:
            return [("Frames", 6, list(map(str, counts))), ("Bytes", 5, list(map(str, totals)))]
        if self.function in ("FRAMES", "COUNT"):
            return [(self.function, len(self.function), list(map(str, counts)))]
        if self.function == "AVG":
            totals = [total // max(count, 1) for total, count in zip(totals, counts, strict=True)]
        if self.field and self.field.type is field_types.SECONDS:
            return [(self.function, 8, [field_types.seconds_text(total + 500)[:-3] for total in totals])]
        return [(self.function, len(self.function), list(map(str, totals)))]


class IoStatistics:
    """The table of `-z io,stat`. Times are whole microseconds, and an interval of 0 stands for the whole capture."""

    def __init__(self, arguments: str) -> None:
        interval, _, filters = arguments.partition(",")
        if not re.fullmatch(r"\d{1,9}\.?\d*|\.\d+", interval) or 0 < float(interval) < 1e-6:
            raise InputError("-z io,stat needs an interval in seconds, as in io,stat,1 or io,stat,0.5,rtps")
        fraction = interval.partition(".")[2][:6]
        self._interval, self._decimals = round(float(interval) * _MICROSECONDS), len(fraction.rstrip("0") or fraction)
        self._columns = [_Column(argument.strip()) for argument in re.split(r",(?![^{]*\})", filters)]
        self.needs = frozenset[str]().union(*(column.needs for column in self._columns))
        self._duration = 0

    def add(self, batch: Batch) -> None:
        elapsed = np.maximum(batch.clock(batch.all_frames) - batch.context.began + 500, 0) // 1000
        self._duration = max(self._duration, int(elapsed.max()))
        if self._interval and self._duration // self._interval > MAX_ROWS:
            raise InputError(f"-z io,stat would have more than {MAX_ROWS:,} rows; choose a longer interval")
        for column in self._columns:
            column.add(batch, elapsed // (self._interval or 1 << 62))

    def text(self, context: Context) -> str:
        duration, is_whole = self._duration, not 0 < self._interval < self._duration
        decimals = self._decimals if not is_whole else 1 if duration >= 10 * _MICROSECONDS else 3
        unit = 10 ** (6 - decimals)
        rounded = duration + unit - duration % unit if duration % unit > unit // 2 else duration
        interval = rounded if is_whole else self._interval
        digits, first_digits = (min(len(str(time // _MICROSECONDS)), 5) for time in (rounded, duration))

        def seconds(time: int) -> str:
            whole = f"{time // _MICROSECONDS:{first_digits}}"
            return f"{whole}.{time % _MICROSECONDS // unit:0{decimals}}" if decimals else whole

        starts = range(0, rounded, interval) if rounded else range(0)
        labels = list(self._labels(context, starts, rounded, seconds, digits, decimals))
        is_dated = context.time_format in ("ad", "adoy", "ud", "udoy")
        label_width = max(2 * digits + (2 * decimals + 7 if decimals else 5) - 1, 19 if is_dated else 8)
        heading = "Date and time" if is_dated else "Time" if context.time_format in ("a", "u") else "Interval"
        numbers, headings = f"| {'':{label_width}} |", f"| {heading:{label_width}} |"
        rows = [f"| {label:{label_width}} |" for label in labels]
        for number, column in enumerate(self._columns, 1):
            start = len(headings)
            for title, least, texts in column.cells(len(rows)):
                width = max(least, *map(len, texts), 0)
                headings += f" {' ' * ((width - len(title) + 1) // 2) + title:{width}} |"
                rows = [f"{row} {text:>{width}} |" for row, text in zip(rows, texts, strict=True)]
            numbers += f"{number:<{len(headings) - start - 1}}|"
        shown = (
            seconds(rounded) if decimals else f"{duration // _MICROSECONDS:{first_digits}}.{duration % _MICROSECONDS:6}"
        )
        least_width = (30 if is_whole else 25) + first_digits + (decimals + 1 if decimals else 0)
        return self._boxed(
            [f"Duration: {shown} secs", f"Interval: {seconds(interval)} secs"], [numbers, headings], rows, least_width
        )

    @staticmethod
    def _labels(
        context: Context, starts: range, end: int, seconds: Callable[[int], str], digits: int, decimals: int
    ) -> Iterator[str]:
        indent = " " if digits == 1 and not decimals else ""
        for start in starts:
            if context.time_format not in ("r", "d", "dd", "e"):
                yield moment_text(context.began // field_types.SECOND + start // _MICROSECONDS, context.time_format)
            elif start == starts[-1] and not decimals:
                yield f"{indent}{seconds(start)} <> Dur"
            else:
                yield f"{indent}{seconds(start)} <> {seconds(min(start + starts.step, end))}"

    def _boxed(self, facts: list[str], headings: list[str], rows: list[str], least_width: int) -> str:
        table_width = len(headings[0])
        width = max(least_width, table_width)
        width = max(
            width, min(max(len(c.title) + (11 if c.filter_text or c.function else 10) for c in self._columns), _WIDEST)
        )
        width += width == table_width + 1
        legend: list[str] = []
        for number, column in enumerate(self._columns, 1):
            first, *others = textwrap.wrap(column.title, width - 11, break_on_hyphens=False)
            legend += f"{'Col' if number == 1 else '':3}{number:2}: {first}", *(f"{'':7}{line}" for line in others)
        filler = f"{'|':>{width - table_width}}" if width > table_width else ""
        lines = ["", "=" * width, *(f"| {line:{width - 3}}|" for line in ("IO Statistics", "", *facts, "", *legend))]
        lines.append(f"|{'-' * (width - 2)}|")
        # The last interval's "Dur" may be one wider than its column.
        rows = [row.replace("Dur |", "Dur|") if len(row) > table_width else row for row in rows]
        lines += (line + filler for line in (*headings, f"|{'-' * (table_width - 2)}|", *rows))
        return "\n".join([*lines, "=" * width, ""])
