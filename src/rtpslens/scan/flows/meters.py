"""Measures of traffic over time, each in constant memory."""

from struct import unpack_from

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import Octets
    from ..limits import EVIDENCE

BINS = cython.declare(cython.const[i64], 64)
FIRST_SHIFT = cython.declare(cython.const[i64], 24)  # bins start 2**24 ns wide: 17 ms
#: A delay that changes by this much at once is a clock that was set, not a queue.
CLOCK_JUMP = cython.declare(cython.const[i64], 10**9)

#: A `Distribution` keeps this many values as they are, and then as many buckets.
BUCKETS = cython.declare(cython.const[i64], 256)
#: The bucket of each duration below 4,096 units of 1,024 ns. The first 16 have one each.
FIRST_BUCKETS = cython.declare(
    Octets, Octets(bytearray(b"".join([bytes([index]) * (1 << max(index // 8 - 1, 0)) for index in range(80)])))
)


def zeroed(*classes: type) -> None:
    """Give each field of these classes the default 0, as a new object has when the source is compiled."""
    for cls in classes:
        for name in {*cls.__annotations__, *(name for name, value in vars(cls).items() if value is None)}:
            setattr(cls, name, 0)


@cython.final
@cython.cclass
class Delays:
    """The capture's time minus the writer's time stamp, for samples that are sent for the first time.

    A jump in that delay starts a new level.
    """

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
        if not self.count or not -CLOCK_JUMP < delay - self.least < CLOCK_JUMP:
            self.begin_level(time, frame, delay)
        self.least, self.last = min(self.least, delay), time
        self.count += 1
        return 0

    @cython.cfunc
    def begin_level(self, time: i64, frame: i64, delay: i64) -> None:
        if self.count > 1 and len(self.earlier) < EVIDENCE:
            self.earlier.append((self.least, self.count, self.first, self.last, self.frame))
        self.count, self.least, self.first, self.frame = 0, delay, time, frame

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
            self.widen()
        return self.bins.add_to_word(8 * (max(elapsed, 0) >> self.shift), size)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def widen(self) -> i64:
        self.shift += 1
        n: i64
        for n in range(BINS):
            self.bins.set_word(8 * n, self.bins.word(16 * n) + self.bins.word(16 * n + 8) if 2 * n < BINS else 0)
        return 0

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
    buckets: Octets | None  # the cells of `words`, once they are counts

    def __init__(self) -> None:
        self.words = self.buckets = None

    @cython.ccall
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, value: i64) -> i64:
        self.count += 1
        if value <= 0:
            self.zeros += 1
            return 0
        self.most = max(self.most, value)
        if self.buckets is None:
            return self.keep(value)
        return self.buckets.add_to_word(bucket_of(value), 1)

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
            buckets.add_to_word(bucket_of(words.cells.word(8 * at)), 1)
        self.buckets = words.cells = buckets
        return buckets.add_to_word(bucket_of(value), 1)

    def quantile(self, share: float, by_time: cython.bint = False) -> int:
        """Return the value that this share of all values do not exceed.

        With `by_time`, each value is weighted by its own length.
        """
        if self.words is None:
            return 0
        is_exact: cython.bint = self.buckets is None
        words: Octets = self.words.cells
        size: i64 = self.words.filled >> 3
        if is_exact:
            sort_words(words, size)
        index: i64
        total: float = 0 if by_time else self.zeros
        reached: float = total
        for index in range(size):
            total += weight_of(index, words.word(8 * index), is_exact, by_time)
        if reached > 0 and reached >= share * total:
            return 0
        for index in range(size):
            reached += weight_of(index, words.word(8 * index), is_exact, by_time)
            if reached > 0 and reached >= share * total:
                return words.word(8 * index) if is_exact else min(bucket_middle(index), self.most)
        return self.most

    def sum_between(self, low: float, high: float) -> float:
        """Return the sum of the values that lie between two bounds."""
        is_exact: cython.bint = self.buckets is None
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
@cython.exceptval(-1, check=False)
def sort_words(words: Octets, size: i64) -> i64:
    """An insertion sort, in place: the words are few, and already in order each time but the first."""
    index: i64
    for index in range(1, size):
        word: u64 = words.word(8 * index)
        at: i64 = 8 * index
        while at and words.word(at - 8) > word:
            words.set_word(at, words.word(at - 8))
            at -= 8
        words.set_word(at, word)
    return 0


@cython.cfunc
def words_of(buffer: Buffer) -> list[int]:
    return list(unpack_from(f"<{buffer.filled >> 3}q", buffer.cells.data))


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def bucket_of(value: i64) -> i64:
    """The place of a duration's count. Each eight doublings lie 64 buckets further on."""
    units: i64 = value >> 10
    if units < 4096:
        return 8 * FIRST_BUCKETS.u8(units)
    if units < 4096 << 8:
        return 8 * (64 + FIRST_BUCKETS.u8(units >> 8))
    if units < 4096 << 16:
        return 8 * (128 + FIRST_BUCKETS.u8(units >> 16))
    return 8 * min(192 + FIRST_BUCKETS.u8(min(units >> 24, 4095)), BUCKETS - 1)


if not cython.compiled:
    zeroed(Delays, Distribution)
