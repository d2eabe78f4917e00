"""Measures of traffic over time, each in constant memory."""

from typing import Any

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import Octets
    from ..limits import EVIDENCE, SECOND

BINS = cython.declare(cython.const[i64], 64)
FIRST_SHIFT = cython.declare(cython.const[i64], 24)  # bins start 2**24 ns wide: 17 ms
#: A delay that changes by this much at once is a clock that was set, not a queue.
CLOCK_JUMP = cython.declare(i64, SECOND)

#: A `Distribution` keeps this many values as they are, and then as many buckets.
BUCKETS = cython.declare(cython.const[i64], 256)


def zeroed(*classes: type) -> None:
    """Give each field of these classes the default 0, as a new object has when the source is compiled."""
    for cls in classes:
        for name in {*cls.__annotations__, *(name for name, value in vars(cls).items() if value is None)}:
            setattr(cls, name, 0)


@cython.final
@cython.cclass
class Delays:
    """The capture's time less the writer's time stamp, for fresh samples. A jump starts a new level."""

    earlier: list[tuple[int, int, int, int, int]]
    least: i64
    count: i64
    first: i64
    last: i64
    frame: i64

    def __init__(self) -> None:
        self.earlier = []

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, time: i64, frame: i64, stamp: i64) -> i64:
        delay: i64 = time - stamp
        if self.count and not -CLOCK_JUMP < delay - self.least < CLOCK_JUMP:
            if self.count > 1 and len(self.earlier) < EVIDENCE:
                self.earlier.append((self.least, self.count, self.first, self.last, self.frame))
            self.count = 0
        if not self.count:
            self.least, self.first, self.frame = delay, time, frame
        self.least, self.last = min(self.least, delay), time
        self.count += 1
        return 0

    def levels(self) -> list[tuple[int, int, int, int, int]]:
        """Return each level's least delay, its count, its first and last time, and its first frame."""
        return [*self.earlier, (self.least, self.count, self.first, self.last, self.frame)] if self.count else []


@cython.final
@cython.cclass
class Histogram:
    """Bytes over time, in bins that double in width as the capture grows."""

    bins: Octets
    shift: i64

    def __init__(self) -> None:
        self.bins, self.shift = Octets(bytearray(8 * BINS)), FIRST_SHIFT

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, elapsed: i64, size: i64) -> i64:
        while elapsed >> self.shift >= BINS:
            self.shift += 1
            n: i64
            for n in range(BINS):
                self.bins.set_word(8 * n, self.bins.word(16 * n) + self.bins.word(16 * n + 8) if 2 * n < BINS else 0)
        at: i64 = 8 * (max(elapsed, 0) >> self.shift)
        return self.bins.set_word(at, self.bins.word(at) + size)

    def until(self, elapsed: i64) -> tuple[int, list[int]]:
        """Return the bins' width and contents, for a capture of this length."""
        self.add(elapsed, 0)
        return pow(2, int(self.shift)), [self.bins.word(8 * n) for n in range((elapsed >> self.shift) + 1)]


@cython.final
@cython.cclass
class Distribution:
    """Durations in nanoseconds. The first are kept exactly; more are counted in buckets, eight to each doubling.

    A negative duration counts as 0.
    """

    count = cython.declare(i64, visibility="readonly")
    zeros = cython.declare(i64, visibility="readonly")
    most = cython.declare(i64, visibility="readonly")
    words: Buffer | None  # the values that are not 0, or the buckets' counts

    def __init__(self) -> None:
        self.words = None

    @cython.ccall
    @cython.exceptval(-1, check=False)
    def add(self, value: i64) -> i64:
        self.count += 1
        if value <= 0:
            self.zeros += 1
            return 0
        self.most = max(self.most, value)
        if self.words is None or self.count - self.zeros <= BUCKETS + 1:
            return self.keep(value)
        return count_in_bucket(self.words.cells, value)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def keep(self, value: i64) -> i64:
        if self.words is None:
            self.words = Buffer(32)
        words: Buffer = self.words
        at: i64
        if words.filled < 8 * BUCKETS:
            at = words.claim(8)
            return words.cells.set_word(at, value)
        buckets: Octets = Octets(bytearray(8 * BUCKETS))
        for at in range(BUCKETS):
            count_in_bucket(buckets, words.cells.word(8 * at))
        words.cells = buckets
        return count_in_bucket(buckets, value)

    def quantile(self, share: float, by_time: cython.bint = False) -> int:
        """Return the value that this share of all are not above. `by_time` weighs each by its own length."""
        if self.words is None:
            return 0
        is_exact: cython.bint = self.count - self.zeros <= BUCKETS
        words: list[int] = sorted(words_of(self.words)) if is_exact else words_of(self.words)
        index: i64
        total: float = 0 if by_time else self.zeros
        reached: float = total
        for index in range(len(words)):
            total += weight_of(index, words[index], is_exact, by_time)
        if reached > 0 and reached >= share * total:
            return 0
        for index in range(len(words)):
            reached += weight_of(index, words[index], is_exact, by_time)
            if reached > 0 and reached >= share * total:
                return words[index] if is_exact else min(bucket_middle(index), self.most)
        return self.most

    def sum_between(self, low: float, high: float) -> float:
        """Return the sum of the values that lie between two bounds."""
        is_exact: cython.bint = self.count - self.zeros <= BUCKETS
        words: list[int] = words_of(self.words) if self.words is not None else []
        index: i64
        total: float = 0
        for index in range(len(words)):
            if low <= (words[index] if is_exact else bucket_middle(index)) <= high:
                total += weight_of(index, words[index], is_exact, True)
        return total


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def bucket_middle(index: i64) -> i64:
    shift: i64 = max((index >> 3) - 1, 0)
    return (2 * (index - 8 * shift) + 1) << (shift + 9)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def weight_of(index: i64, word: i64, is_exact: cython.bint, by_time: cython.bint) -> float:
    """What one of a `Distribution`'s words adds to a quantile: one value, or a bucket's count of them."""
    times: float = 1 if is_exact else word
    return times * (word if is_exact else bucket_middle(index)) if by_time else times


@cython.cfunc
def words_of(buffer: Buffer) -> list[int]:
    view: Any = buffer.cells.view
    words: list[int] = view[: buffer.filled].cast("q").tolist()
    return words


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def count_in_bucket(buckets: Octets, value: i64) -> i64:
    units: i64 = value >> 10
    index: i64 = 0
    while units >= 256:
        units, index = units >> 4, index + 32
    while units >= 16:
        units, index = units >> 1, index + 8
    at: i64 = 8 * min(index + units, BUCKETS - 1)
    return buckets.set_word(at, buckets.word(at) + 1)


if not cython.compiled:
    zeroed(Delays, Distribution)
