"""Sets of sequence or fragment numbers, kept as ranges."""

from array import array
from bisect import bisect_left, bisect_right

import cython
from cython import longlong as i64

if not cython.compiled:
    from .limits import MAX_RANGES


@cython.final
@cython.cclass
class Ranges:
    """Numbers mostly arrive in order, so the highest range has fields of its own and costs no search.

    Past MAX_RANGES, the older half is merged into one range: its holes are forgotten, and `count` stays right.
    """

    count = cython.declare(i64, visibility="readonly")
    end = cython.declare(i64, visibility="readonly")  # one past the highest number
    blurred = cython.declare(i64, visibility="readonly")  # below this, holes have been forgotten
    start: i64
    lower: "array[int] | None"  # the other ranges: start, end, start, end...

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, start: i64, end: i64) -> i64:
        """Add the numbers from `start` up to `end`. Returns how many were new."""
        if self.count and self.start <= start <= self.end:
            new: i64 = max(end - self.end, 0)
            self.end += new
            self.count += new
            return new
        return self.insert(start, end)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def insert(self, start: i64, end: i64) -> i64:
        new: i64 = max(end - start, 0)
        if not self.count or not new:
            if new:
                self.start, self.end, self.count = start, end, new
            return new
        if self.lower is None:
            self.lower = array("q")
        bounds = self.lower
        bounds.append(self.start)
        bounds.append(self.end)
        if start <= self.end:
            first: i64 = bisect_left(bounds, start) & ~1
            last: i64 = (bisect_right(bounds, end) + 1) & ~1
            at: i64
            for at in range(first, last, 2):
                new -= min(end, bounds[at + 1]) - max(start, bounds[at])
            if first < last:
                start, end = min(start, bounds[first]), max(end, bounds[last - 1])
            bounds[first:last] = array("q", (start, end))
            end = bounds.pop()
            start = bounds.pop()
        if len(bounds) > 2 * MAX_RANGES:
            del bounds[1 : MAX_RANGES - 1]
            self.blurred = bounds[1]
        self.start, self.end = start, end
        self.count += new
        return new

    @cython.ccall
    @cython.exceptval(-1, check=True)
    def has(self, number: i64) -> cython.bint:
        if number >= self.start or self.lower is None:
            return self.start <= number < self.end
        return bisect_right(self.lower, number) % 2 == 1

    def spans(self) -> list[tuple[int, int]]:
        bounds = [*(self.lower or ()), self.start, self.end] if self.count else []
        return list(zip(bounds[::2], bounds[1::2], strict=True))

    def __init__(self) -> None:
        self.count = self.start = self.end = self.blurred = 0
        self.lower = None
