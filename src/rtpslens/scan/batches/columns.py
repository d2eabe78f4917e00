"""Loops over columns that NumPy has no quick form of. Columns come and go as little-endian words."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import ALL_BITS, Octets, mix, octets_over
    from ..containers.table import HashTable


@cython.final
@cython.cclass
class Numbering:
    """Numbers pieces of some bytes in the order in which they first occur. Equal pieces get the same number."""

    data: Octets
    known: HashTable
    pieces: Buffer  # for each number: the start, the size and the tag of its first piece, and that piece's index
    codes: Octets

    def __init__(self, data: Octets, count: i64) -> None:
        self.data, self.known, self.pieces, self.codes = data, HashTable(1024), Buffer(), Octets(bytearray(8 * count))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add(self, index: i64, start: i64, size: i64, tag: u64) -> i64:
        is_word: cython.bint = size == 8 and not tag  # then the digest is the piece itself
        digest: u64 = self.data.word(start) if is_word else self.data.digest(start, start + size, mix(size, tag))
        attempt: u64 = not is_word
        code: i64 = self.known.get(digest, attempt)
        while code >= 0 and not is_word and not self.is_piece(32 * code, start, size, tag):
            attempt += 1
            code = self.known.get(digest, attempt)
        if code < 0:
            code = self.known.count
            self.pieces.put4(start, size, tag, index)
            self.known.put(digest, attempt, code)
        return self.codes.set_word(8 * index, code)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def is_piece(self, at: i64, start: i64, size: i64, tag: u64) -> cython.bint:
        if self.pieces.cells.word(at + 8) != cython.cast(u64, size) or self.pieces.cells.word(at + 16) != tag:
            return False
        return same_key(self.data, start, self.pieces.cells.word(at), size)

    @cython.cfunc
    def result(self) -> tuple[bytearray, bytearray]:
        firsts: Octets = Octets(bytearray(8 * self.known.count))
        code: i64
        for code in range(self.known.count):
            firsts.set_word(8 * code, self.pieces.cells.word(32 * code + 24))
        return firsts.data, self.codes.data


def number_distinct(content: object, size: i64) -> tuple[bytearray, bytearray]:
    """For keys of one size: where each distinct one first is, and for each key which of those it equals."""
    keys: Octets = octets_over(content)
    numbering: Numbering = Numbering(keys, keys.size // size)
    index: i64
    for index in range(keys.size // size):
        if size == 8:
            numbering.add(index, 8 * index, 8, 0)
        elif index and same_key(keys, index * size, (index - 1) * size, size):  # runs are common, and need no search
            numbering.codes.set_word(8 * index, numbering.codes.word(8 * index - 8))
        else:
            numbering.add(index, index * size, size, 0)
    return numbering.result()


def number_spans(content: object, spans: object) -> tuple[bytearray, bytearray]:
    """Do as `number_distinct` for pieces of `content`. Each span is a start, a size, and a tag that must agree too."""
    places: Octets = octets_over(spans)
    numbering: Numbering = Numbering(octets_over(content), places.size // 24)
    index: i64
    for index in range(places.size // 24):
        numbering.add(index, places.word(24 * index), places.word(24 * index + 8), places.word(24 * index + 16))
    return numbering.result()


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
    """Write a text.

    For a short one this copies a fixed size, which is faster than the exact size, so 32 more bytes must follow it in
    `source`.
    """
    at: i64 = out.claim(size + 32)
    out.filled -= 32
    return out.cells.copy(at, source, start, size) if size > 32 else out.cells.copy(at, source, start, 32)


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
    point, and padded on the left to `width`. `marks` are what stands between two values, around them, and after them,
    and a key. With a key, the cell is a member of a JSON object: absent if it has no value, and a list if several.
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
    is_member: cython.bint
    is_bare: cython.bint  # nothing stands around the values

    def __init__(
        self, frames: object, values: object, texts: list[bytes], marks: list[bytes], width: i64, decimals: i64
    ) -> None:
        _, around, after, key = marks
        self.is_member = bool(key)
        self.frames, self.values, self.count = octets_over(frames), octets_over(values), len(texts)
        self.width, self.decimals, self.position = width, decimals, 0
        self.ending, self.ending_size, self.is_bare = int.from_bytes(after[:8], "little"), len(after), not around
        self.texts = TextTable(texts + marks)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def belongs(self, position: i64, frame: u64) -> cython.bint:
        return position < self.frames.size and self.frames.word(position) == frame

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_member(self, out: Buffer, frame: u64) -> i64:
        if out.cells.u8(out.filled - 1) != 123:  # "{"
            write_short(out, 44, 1)  # ","
        self.texts.write(out, self.count + 3)
        is_list: cython.bint = self.belongs(self.position + 8, frame)
        write_short(out, 91, is_list)  # "["
        self.write(out, frame)
        return write_short(out, 93, is_list)  # "]"

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def write(self, out: Buffer, frame: u64) -> i64:
        mark: i64 = self.count + 1
        while self.belongs(self.position, frame):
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


def compose_lines(frames: object, columns: list[Cells]) -> bytes:
    """For each of these frames, its cell of each column."""
    rows: Octets = octets_over(frames)
    out: Buffer = Buffer()
    out.grow(12 * rows.size)
    cells: Cells
    index: i64
    for index in range(rows.size // 8):
        frame: u64 = rows.word(8 * index)
        for cells in columns:
            if not cells.is_member:
                cells.write(out, frame)
            elif cells.belongs(cells.position, frame):
                cells.write_member(out, frame)
    return out.emptied()
