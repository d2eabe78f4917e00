"""Writes the lines of detail trees.

A line is a code and a value. The code holds the line's slot, which says what field it shows at what depth, and how
the value is to be written. All tables come as little-endian words.
"""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import LOWER_HALF, Octets, octets_over
    from .columns import TextTable, write_decimal, write_short
    from .hex_text import write_hex, write_hex_bytes

#: How a line's value is written. A code is `slot << 16 | digits << 8 | index into this`.
#:   text     an index into the texts
#:   decimal  a number, with `digits` of it after the point
#:   hex      a number, in at least `digits` digits
#:   date     `index << 34 | nanoseconds`: that text, the nanoseconds as 0.0 to 9.9 seconds, and the text after it
#:   bytes    `start << 32 | size` of the batch's bytes
#:   block    an index into the texts, of whole lines: here as finished text
LINE_FORMATS = ("text", "decimal", "hex", "date", "bytes", "block")
DECIMAL_LINE = cython.declare(cython.const[i64], 1)
HEX_LINE = cython.declare(cython.const[i64], 2)
DATE_LINE = cython.declare(cython.const[i64], 3)
BYTES_LINE = cython.declare(cython.const[i64], 4)
BLOCK_LINE = cython.declare(cython.const[i64], 5)
#: Text shows this many bytes of a longer value.
SHOWN_BYTES = 36
SHOWN_SIZE = cython.declare(i64, SHOWN_BYTES)
#: A slot has three words, of which the first is its depth.
SLOT_SIZE = cython.declare(cython.const[i64], 24)


@cython.cclass
class TreeText:
    """The trees of some frames, as indented text. Its subclasses write other forms.

    `order` lists the indices of the lines as they are written. `frames` has three words for each frame: where its lines
    end in `order`, and the texts that come before and after them. `labels` has what starts each slot's line.
    """

    data: Octets
    codes: Octets
    values: Octets
    order: Octets
    frames: Octets
    slots: Octets
    texts: TextTable
    labels: TextTable
    marks: TextTable
    out: Buffer
    frame: i64
    line: i64

    def __init__(
        self,
        data: bytes,
        codes: object,
        values: object,
        order: object,
        frames: object,
        texts: list[bytes],
        labels: list[bytes],
        slots: bytearray,
    ) -> None:
        self.data, self.codes, self.values = octets_over(data), octets_over(codes), octets_over(values)
        self.order, self.frames, self.slots = octets_over(order), octets_over(frames), Octets(slots)
        self.texts, self.labels = TextTable(texts), TextTable(labels)
        self.marks = TextTable(["\N{HORIZONTAL ELLIPSIS} (".encode(), b" bytes)"])
        self.out, self.frame, self.line = Buffer(), 0, 0
        self.prepare()

    @cython.cfunc
    def prepare(self) -> None:
        """Make what a subclass needs."""

    def more(self, size: i64) -> bytes:
        """Return the next frames, in about `size` bytes. Nothing is returned after the last."""
        if self.out.cells.size < size:
            self.out.grow(size)
        while self.frame < self.frames.size and self.out.filled < size:
            end: i64 = self.frames.word(self.frame)
            self.texts.write(self.out, self.frames.word(self.frame + 8))
            self.write_lines(end)
            self.texts.write(self.out, self.frames.word(self.frame + 16))
            self.frame, self.line = self.frame + 24, end
        return self.out.emptied()

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_lines(self, end: i64) -> i64:
        out: Buffer = self.out
        position: i64
        for position in range(self.line, end):
            at: i64 = 8 * self.order.word(8 * position)
            code: i64 = self.codes.word(at)
            if code & 0xFF == BLOCK_LINE:
                self.texts.write(out, self.values.word(at))
            else:
                self.labels.write(out, code >> 16)
                self.write_value(out, code, self.values.word(at), False)
                write_short(out, 10, 1)  # a new line
        return 0

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def write_value(self, out: Buffer, code: i64, value: u64, for_programs: cython.bint) -> i64:
        kind: i64 = code & 0xFF
        if kind == DECIMAL_LINE:
            return write_decimal(out, value, code >> 8 & 0xFF, 0)
        if kind == HEX_LINE:
            return write_hex(out, value, code >> 8 & 0xFF)
        if kind == BYTES_LINE:
            return self.write_bytes(out, value >> 32, value & LOWER_HALF, for_programs)
        if kind != DATE_LINE:
            return self.texts.write(out, value)
        self.texts.write(out, value >> 34)
        write_decimal(out, value - (value >> 34 << 34), 9, 0)
        return self.texts.write(out, (value >> 34) + 1)

    @cython.final
    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_bytes(self, out: Buffer, start: i64, size: i64, for_programs: cython.bint) -> i64:
        """Write a value of bytes. In output for programs, all the bytes are written, with colons between them."""
        if for_programs:
            return write_hex_bytes(out, self.data, start, size, 58)  # ":"
        write_hex_bytes(out, self.data, start, min(size, SHOWN_SIZE), 0)
        if size > SHOWN_SIZE:
            self.marks.write(out, 0)
            write_decimal(out, size, 0, 0)
            self.marks.write(out, 1)
        return 0
