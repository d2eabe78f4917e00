"""Spans of sequence numbers, as sorted lists of half-open ranges, and spans of time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

Span = tuple[int, int]


def without(spans: list[Span], *others: list[Span]) -> list[Span]:
    """The numbers in `spans` that are in none of the others. Each list is sorted."""
    for other in others:
        rest, at = [], 0
        for start, end in spans:
            while at < len(other):
                other_start, other_end = other[at]
                if other_start >= end:
                    break
                if other_end > start:
                    rest.append((start, other_start))
                    start = other_end
                if other_end > end:
                    break
                at += 1
            rest.append((start, end))
        spans = [(start, end) for start, end in rest if start < end]
    return spans


def covers(spans: list[Span], span: Span) -> bool:
    """Whether one of these spans, which must not overlap, holds all of `span`."""
    start, end = span
    after = bisect_left(spans, (start + 1,))
    return after > 0 and end <= spans[after - 1][1]


def size_of(spans: list[Span]) -> int:
    return sum(end - start for start, end in spans)


def extent(spans: list[Span]) -> Span:
    """Return the range from the lowest number to one past the highest. `spans` must not be empty."""
    (start, _), (_, end) = spans[0], spans[-1]
    return start, end


class TimeSpans:
    """Spans of time that each have an amount, such as the frames that were dropped in it. They may overlap."""

    def __init__(self, spans: Iterable[tuple[int, int, int]]) -> None:
        spans = list(spans)
        by_start = sorted((start, amount) for start, _, amount in spans)
        by_end = sorted((end, amount) for _, end, amount in spans)
        self._starts, self._ends = ([time for time, _ in ordered] for ordered in (by_start, by_end))
        self._begun, self._over = ([0, *accumulate(n for _, n in ordered)] for ordered in (by_start, by_end))

    def amount(self, start: int, end: int) -> int:
        """The sum of the amounts of all spans that overlap this time."""
        return self._begun[bisect_right(self._starts, end)] - self._over[bisect_left(self._ends, start)]
