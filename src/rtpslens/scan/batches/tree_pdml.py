"""Writes detail trees as the elements of PDML."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import Octets, octets_over
    from .columns import TextTable, write_decimal, write_short, write_text
    from .hex_text import write_hex_bytes
    from .tree_text import BLOCK_LINE, SLOT_SIZE, TreeText

#: A record of a block has four words: a slot, an offset, a size, and the size of the text that follows them.
PDML_RECORD = cython.declare(cython.const[i64], 32)
SIZE_MARK = cython.declare(cython.const[i64], 0)
POSITION_MARK = cython.declare(cython.const[i64], 1)
SHOW_MARK = cython.declare(cython.const[i64], 2)
VALUE_MARK = cython.declare(cython.const[i64], 3)
END_MARK = cython.declare(cython.const[i64], 4)  # of a protocol; the next is of a field


@cython.final
@cython.cclass
class TreePdml(TreeText):
    """A label ends within the attribute that shows its line. A slot's second word says whether it has a value.

    A text is the value as people see it. Where programs see it otherwise, a zero byte and that form follow. In a block,
    a record with the slot -1 moves the offsets of those after it.
    """

    places: Octets
    sizes: Octets  # of a block: where its offsets count from
    origins: Octets  # where each frame starts, and each datagram or TCP message that one completes
    origin: i64
    words: TextTable
    open_depths: Buffer
    latest_depth: i64  # of the element whose tag is not yet closed, or -1

    def locate(self, places: object, sizes: object, origins: object) -> None:
        self.places, self.sizes, self.origins = octets_over(places), octets_over(sizes), octets_over(origins)
        self.words = TextTable([b'" size="', b'" pos="', b'" show="', b'" value="', b"</proto>\n", b"</field>\n"])
        self.origin, self.open_depths, self.latest_depth = 0, Buffer(), -1

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_lines(self, end: i64) -> i64:
        position: i64
        for position in range(self.line, end):
            at: i64 = 8 * self.order.word(8 * position)
            code: i64 = self.codes.word(at)
            value: u64 = self.values.word(at)
            if code & 0xFF == BLOCK_LINE:
                self.write_block(value, self.sizes.word(at))
            elif code & 0xFF:
                self.begin_element(code >> 16)
                self.write_value(self.out, code, value, False)
                self.write_place(self.places.word(at), self.sizes.word(at))
                self.words.write(self.out, SHOW_MARK)
                self.write_value(self.out, code, value, True)
                self.write_content(self.places.word(at), self.sizes.word(at))
            else:
                start: i64 = self.texts.bounds.word(8 * value)
                text_end: i64 = self.texts.bounds.word(8 * value + 8)
                self.write_element(code >> 16, self.places.word(at), self.sizes.word(at), start, text_end)
        return self.close_elements(0)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def write_block(self, index: i64, base: i64) -> i64:
        block: Octets = self.texts.content
        at: i64 = self.texts.bounds.word(8 * index)
        while at < self.texts.bounds.signed_word(8 * index + 8):
            slot: i64 = block.signed_word(at)
            start: i64 = at + PDML_RECORD
            if slot < 0:
                base += block.signed_word(at + 8)
            else:
                place: i64 = base + block.signed_word(at + 8)
                self.write_element(slot, place, block.word(at + 16), start, start + block.word(at + 24))
            at = start + block.word(at + 24)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def write_element(self, slot: i64, place: i64, size: i64, start: i64, end: i64) -> i64:
        """Write an element whose text lies between two places in `texts`."""
        content: Octets = self.texts.content
        middle: i64 = start
        while middle < end and content.u8(middle):
            middle += 1
        self.begin_element(slot)
        write_text(self.out, content, start, middle - start)
        self.write_place(place, size)
        if not self.slots.word(slot * SLOT_SIZE + 8):
            return 0
        start = middle + 1 if middle < end else start
        self.words.write(self.out, SHOW_MARK)
        write_text(self.out, content, start, end - start)
        return self.write_content(place, size)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def begin_element(self, slot: i64) -> i64:
        depth: i64 = self.slots.word(slot * SLOT_SIZE)
        self.close_elements(depth)
        self.latest_depth = depth
        return self.labels.write(self.out, slot)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def close_elements(self, depth: i64) -> i64:
        """End the latest tag, and each element that one at this depth cannot be inside."""
        stack: Buffer = self.open_depths
        if 0 <= self.latest_depth < depth:
            stack.put(self.latest_depth, 0)
            return write_short(self.out, 0x0A3E22, 3)  # '">' and a new line
        if self.latest_depth >= 0:
            write_short(self.out, 0x0A3E2F22, 4)  # '"/>' and a new line
        self.latest_depth = -1
        _level: i64
        while stack.filled and stack.cells.signed_word(stack.filled - 16) >= depth:
            stack.filled -= 16
            closed: i64 = stack.cells.word(stack.filled)
            for _level in range(closed + 1):
                write_short(self.out, 0x2020, 2)
            self.words.write(self.out, END_MARK + (closed > 0))
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def write_place(self, place: i64, size: i64) -> i64:
        origins: Octets = self.origins
        while self.origin + 8 < origins.size and origins.signed_word(self.origin + 8) <= place:
            self.origin += 8
        while self.origin and origins.signed_word(self.origin) > place:
            self.origin -= 8
        self.words.write(self.out, SIZE_MARK)
        write_decimal(self.out, size, 0, 0)
        self.words.write(self.out, POSITION_MARK)
        return write_decimal(self.out, place - origins.signed_word(self.origin), 0, 0)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def write_content(self, place: i64, size: i64) -> i64:
        if size <= 0:
            return 0
        self.words.write(self.out, VALUE_MARK)
        return write_hex_bytes(self.out, self.data, place, max(min(size, self.data.size - place), 0), 0)
