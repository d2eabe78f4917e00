"""Loops over columns that NumPy has no quick form of. Columns come and go as little-endian words."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import ALL_BITS, Octets, mix
    from ..containers.table import HashTable


def number_distinct(content: bytearray, size: i64) -> tuple[bytes, bytes]:
    """For keys of one size: where each distinct one first is, and for each key which of those it equals."""
    keys: Octets = Octets(content)
    codes: Octets = Octets(bytearray(keys.size // size * 8))
    firsts: Buffer = Buffer()
    known: HashTable = HashTable(1024)
    index: i64
    for index in range(keys.size // size):
        at: i64 = index * size
        if index and size != 8 and same_key(keys, at, at - size, size):  # runs are common, and need no search
            codes.set_word(8 * index, codes.word(8 * index - 8))
            continue
        digest: u64 = keys.word(at) if size == 8 else keys.digest(at, at + size, 1)
        attempt: u64 = 0
        code: i64 = known.get(digest, attempt)
        while code >= 0 and size != 8 and not same_key(keys, at, firsts.cells.word(8 * code) * size, size):
            attempt += 1
            code = known.get(digest, attempt)
        if code < 0:
            code = firsts.claim(8) // 8
            firsts.cells.set_word(8 * code, index)
            known.put(digest, attempt, code)
        codes.set_word(8 * index, code)
    return firsts.emptied(), codes.take(0, codes.size)


def number_spans(content: bytearray, spans: bytearray) -> tuple[bytes, bytes]:
    """Do as `number_distinct` for pieces of `content`. Each span is a start, a size, and a tag that must agree too."""
    data: Octets = Octets(content)
    places: Octets = Octets(spans)
    codes: Octets = Octets(bytearray(places.size // 3))
    firsts: Buffer = Buffer()
    known: HashTable = HashTable(1024)
    index: i64
    for index in range(places.size // 24):
        start: i64 = places.word(24 * index)
        size: i64 = places.word(24 * index + 8)
        digest: u64 = data.digest(start, start + size, mix(size, places.word(24 * index + 16)))
        attempt: u64 = 0
        code: i64 = known.get(digest, attempt)
        while code >= 0:
            first: i64 = 24 * firsts.cells.word(8 * code)
            if same_key(places, 24 * index + 8, first + 8, 16) and same_key(data, start, places.word(first), size):
                break
            attempt += 1
            code = known.get(digest, attempt)
        if code < 0:
            code = firsts.claim(8) // 8
            firsts.cells.set_word(8 * code, index)
            known.put(digest, attempt, code)
        codes.set_word(8 * index, code)
    return firsts.emptied(), codes.take(0, codes.size)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=True)
def same_key(keys: Octets, a: i64, b: i64, size: i64) -> cython.bint:
    done: i64 = 0
    while done + 8 <= size and keys.word(a + done) == keys.word(b + done):
        done += 8
    while done < size and keys.u8(a + done) == keys.u8(b + done):
        done += 1
    return done == size


@cython.final
@cython.cclass
class TextTable:
    """Texts in one buffer, to be written by their index."""

    content: Octets
    bounds: Octets

    def __init__(self, texts: list[bytes]) -> None:
        self.content, self.bounds = Octets(bytearray().join([*texts, bytes(32)])), Octets(bytearray(8 * len(texts) + 8))
        index: i64
        for index in range(len(texts)):
            self.bounds.set_word(8 * index + 8, self.bounds.word(8 * index) + len(texts[index]))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def write(self, out: Buffer, index: i64) -> i64:
        start: i64 = self.bounds.word(8 * index)
        return write_text(out, self.content, start, self.bounds.word(8 * index + 8) - start)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=True)
def write_text(out: Buffer, source: Octets, start: i64, size: i64) -> i64:
    """Copy too much of a short text, which is quicker than just enough. 32 more bytes must follow it in `source`."""
    at: i64 = out.claim(size + 32)
    out.filled -= 32
    cells: Octets = out.cells
    if size > 32:
        return cells.copy(at, source, start, size)
    cells.set_word(at, source.word(start))
    cells.set_word(at + 8, source.word(start + 8))
    if size > 16:
        cells.set_word(at + 16, source.word(start + 16))
        cells.set_word(at + 24, source.word(start + 24))
    return 0


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=True)
def write_short(out: Buffer, word: u64, size: i64) -> i64:
    """Write up to eight bytes, given as a little-endian word."""
    at: i64 = out.claim(8)
    out.filled -= 8 - size
    return out.cells.set_word(at, word)


@cython.cfunc
@cython.exceptval(-1, check=True)
def write_decimal(out: Buffer, word: u64, decimals: i64, width: i64) -> i64:
    """Write a signed number with `decimals` of its digits after the point, padded on the left to `width`."""
    is_negative: cython.bint = word >> 63 == 1
    rest: u64 = (word ^ ALL_BITS) + 1 if is_negative else word
    digits: i64 = 1
    limit: u64 = 10
    while digits < 19 and rest >= limit:
        digits, limit = digits + 1, limit * 10
    digits = max(digits, decimals + 1)
    size: i64 = max(digits + is_negative + (decimals > 0), width)
    start: i64 = out.claim(size)
    cells: Octets = out.cells
    at: i64 = start + size - 1
    index: i64
    for index in range(digits):
        if index and index == decimals:
            at = cells.set_u8(at, 46) - 1  # "."
        at = cells.set_u8(at, 48 + rest % 10) - 1
        rest //= 10
    while at >= start:
        at = cells.set_u8(at, 45 if is_negative else 32) - 1  # "-" or " "
        is_negative = False
    return 0


@cython.final
@cython.cclass
class Cells:
    """One column of text. `frames` is in order, and says on which line each value goes.

    With `texts`, a value is an index into them. Without, it is a number, with `decimals` of its digits after the
    point, and padded on the left to `width`. `marks` are what stands between two values, around them, and after them.
    """

    frames: Octets
    values: Octets
    texts: TextTable  # the marks come last
    count: i64
    width: i64
    decimals: i64
    position: i64
    ending: u64  # the last mark, if it fits a word
    ending_size: i64
    is_bare: cython.bint  # nothing stands around the values

    def __init__(
        self, frames: bytearray, values: bytearray, texts: list[bytes], marks: list[bytes], width: i64, decimals: i64
    ) -> None:
        _, around, after = marks
        self.frames, self.values, self.count = Octets(frames), Octets(values), len(texts)
        self.width, self.decimals, self.position = width, decimals, 0
        self.ending, self.ending_size, self.is_bare = int.from_bytes(after[:8], "little"), len(after), not around
        self.texts = TextTable(texts + marks)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def write(self, out: Buffer, frame: u64) -> i64:
        mark: i64 = self.count + 1
        while self.position < self.frames.size and self.frames.word(self.position) == frame:
            if mark == self.count or not self.is_bare:
                self.texts.write(out, mark)
            if self.count:
                self.texts.write(out, self.values.word(self.position))
            else:
                write_decimal(out, self.values.word(self.position), self.decimals, self.width)
            self.position += 8
            mark = self.count
        if mark == self.count and not self.is_bare:
            self.texts.write(out, self.count + 1)
        if self.ending_size > 8:
            return self.texts.write(out, self.count + 2)
        return write_short(out, self.ending, self.ending_size)


def compose_lines(frames: bytearray, columns: list[Cells]) -> bytes:
    """For each of these frames, its cell of each column."""
    rows: Octets = Octets(frames)
    out: Buffer = Buffer()
    out.grow(8 * rows.size)
    cells: Cells
    index: i64
    for index in range(rows.size // 8):
        for cells in columns:
            cells.write(out, rows.word(8 * index))
    return out.emptied()
