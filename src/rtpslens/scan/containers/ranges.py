"""Sets of sequence or fragment numbers, kept as ranges."""

from typing import Any

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..limits import MAX_RANGES
    from .buffer import Buffer

#: Most sets have one range, and share this until they have more. Nothing is put in it.
NO_BOUNDS = cython.declare(Buffer, Buffer(0))


@cython.final
@cython.no_gc
@cython.cclass
class Ranges:
    """A set of numbers, stored as ranges.

    The numbers mostly arrive in order, so the highest range has its own fields and needs no search. With more than
    MAX_RANGES ranges, the older half is merged into one. Its holes are then forgotten, but `count` stays right.
    """

    count = cython.declare(i64, visibility="readonly")
    end = cython.declare(i64, visibility="readonly")  # one past the highest number
    blurred = cython.declare(i64, visibility="readonly")  # below this, holes have been forgotten
    start: i64
    lower: Buffer  # the other ranges, as words: start, end, start, end...

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, start: i64, end: i64) -> i64:
        """Add the numbers from `start` up to `end`. Returns how many were new."""
        if start != self.end:
            return 0 if self.start <= start and end <= self.end else self.insert(start, end)
        new: i64 = max(end - start, 0)
        self.end = start + new
        self.count += new
        return new

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def insert(self, start: i64, end: i64) -> i64:
        new: i64 = max(end - start, 0)
        if not self.count or not new:
            if new:
                self.start, self.end, self.count = start, end, new
            return new
        if self.start <= start < self.end:
            new, self.end = end - self.end, end
            self.count += new
            return new
        if self.lower is NO_BOUNDS:
            self.lower = Buffer(64)
        self.lower.put(self.start, self.end)
        if start <= self.end:
            first: i64 = self.rank(start - 1) & ~1
            last: i64 = (self.rank(end) + 1) & ~1
            at: i64
            for at in range(first, last, 2):
                new -= min(end, self.bound(at + 1)) - max(start, self.bound(at))
            if first < last:
                start, end = min(start, self.bound(first)), max(end, self.bound(last - 1))
            self.replace(first, last, start, end)
            self.lower.filled -= 16
            start, end = self.bound(self.bounds()), self.bound(self.bounds() + 1)
        if self.bounds() > 2 * MAX_RANGES:
            self.blurred = self.bound(MAX_RANGES - 1)
            self.replace(0, MAX_RANGES, self.bound(0), self.blurred)
        self.start, self.end = start, end
        self.count += new
        return new

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def bound(self, index: i64) -> i64:
        value: i64 = self.lower.cells.word(8 * index)
        return value

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def bounds(self) -> i64:
        return self.lower.filled >> 3

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def rank(self, number: i64) -> i64:
        """Return how many bounds of the lower ranges are not above the number."""
        low: i64 = 0
        high: i64 = self.bounds()
        while low < high:
            middle: i64 = (low + high) >> 1
            if self.bound(middle) <= number:
                low = middle + 1
            else:
                high = middle
        return low

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def replace(self, first: i64, last: i64, start: i64, end: i64) -> i64:
        """Put one range in place of the bounds from `first` up to `last`, which may be none."""
        lower: Buffer = self.lower
        if last != first + 2:
            filled: i64 = lower.claim(8 * (first + 2 - last))  # less than nothing, where ranges merge
            view: Any = lower.cells.view
            view[8 * first + 16 : lower.filled] = view[8 * last : filled]
        lower.cells.set_word(8 * first, start)
        return lower.cells.set_word(8 * first + 8, end)

    @cython.ccall
    @cython.inline
    @cython.exceptval(-1, check=False)
    def has(self, number: i64) -> cython.bint:
        if number >= self.start:
            return number < self.end
        return self.rank(number) & 1 == 1

    def spans(self) -> list[tuple[int, int]]:
        lower = [(self.bound(index), self.bound(index + 1)) for index in range(0, self.bounds(), 2)]
        return [*lower, (self.start, self.end)] if self.count else []

    def __init__(self) -> None:
        self.clear()

    @cython.cfunc
    def clear(self) -> None:
        self.count = self.start = self.end = self.blurred = 0
        self.lower = NO_BOUNDS
