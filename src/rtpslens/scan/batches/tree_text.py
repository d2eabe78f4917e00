"""Writes the lines of detail trees, as indented text or as JSON.

A line is a code and a value. The code holds the line's slot, which says what field it shows at what depth, and how
the value is to be written. All tables come as little-endian words.
"""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import Octets, octets_over
    from .columns import TextTable, write_decimal, write_short, write_text

#: How a line's value is written. A code is `slot << 16 | digits << 8 | index into this`.
#:   text     an index into the texts
#:   decimal  a number, with `digits` of it after the point
#:   hex      a number, in at least `digits` digits
#:   date     `index << 34 | nanoseconds`: that text, the nanoseconds as 0.0 to 9.9 seconds, and the text after it
#:   bytes    `start << 32 | size` of the batch's bytes
#:   block    an index into the texts, of whole lines: finished text, or for JSON the records of `TreeText.collect`
LINE_FORMATS = ("text", "decimal", "hex", "date", "bytes", "block")
DECIMAL_LINE = cython.declare(cython.const[i64], 1)
HEX_LINE = cython.declare(cython.const[i64], 2)
DATE_LINE = cython.declare(cython.const[i64], 3)
BYTES_LINE = cython.declare(cython.const[i64], 4)
BLOCK_LINE = cython.declare(cython.const[i64], 5)
#: Text shows this many bytes of a longer value.
SHOWN_BYTES = 36
SHOWN_SIZE = cython.declare(i64, SHOWN_BYTES)
#: The words of a slot, for JSON: its depth, 1 more than the key of its value (0 if it has none), and its object's key.
SLOT_SIZE = cython.declare(cython.const[i64], 24)
#: The words of a node of one frame's tree: its slot, where its text is, the text's size, and the first node past it.
NODE_SIZE = cython.declare(cython.const[i64], 32)
LOW_HALF = cython.declare(cython.const[u64], 0xFFFFFFFF)  # as a literal, it would be a Python object
MAX_INDENT = cython.declare(cython.const[i64], 1024)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def hex_digit(nibble: u64) -> u64:
    return nibble + (48 if nibble < 10 else 87)


@cython.final
@cython.cclass
class TreeText:
    """The trees of some frames.

    `order` lists the indices of the lines as they are written. `frames` has three words for each frame: where its lines
    end in `order`, and the texts that come before and after them. `labels` has what starts each slot's line; but if
    `slots` are given, the trees are written as JSON and `labels` has the keys.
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
    indent: Octets
    out: Buffer
    frame: i64
    line: i64
    # These hold one frame while it is written as JSON.
    records: Buffer
    nodes: Buffer
    links: Buffer  # for a node's value and for its object: twice the next entry with its key, and 1 unless it is first
    latest: Octets  # for each key: the object that last had it, and that entry
    objects: i64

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
        self.indent = Octets(bytearray(b"\n" + b" " * (MAX_INDENT + 32)))
        self.out, self.records, self.nodes, self.links = Buffer(), Buffer(), Buffer(), Buffer()
        self.latest, self.objects, self.frame, self.line = Octets(bytearray(16 * len(labels))), 0, 0, 0

    def more(self, size: i64) -> bytes:
        """Return the next frames, in about `size` bytes. Nothing is returned after the last."""
        if self.out.cells.size < size:
            self.out.grow(size)
        while self.frame < self.frames.size and self.out.filled < size:
            end: i64 = self.frames.word(self.frame)
            self.texts.write(self.out, self.frames.word(self.frame + 8))
            if self.slots.size:
                self.collect(end)
                self.write_object(0, self.index_nodes(), 6)
            else:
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
                self.write_value(out, code, self.values.word(at))
                write_short(out, 10, 1)  # a new line
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def write_value(self, out: Buffer, code: i64, value: u64) -> i64:
        kind: i64 = code & 0xFF
        if kind == DECIMAL_LINE:
            return write_decimal(out, value, code >> 8 & 0xFF, 0)
        if kind == HEX_LINE:
            return self.write_hex(out, value, code >> 8 & 0xFF)
        if kind == BYTES_LINE:
            return self.write_bytes(out, value >> 32, value & LOW_HALF)
        if kind != DATE_LINE:
            return self.texts.write(out, value)
        self.texts.write(out, value >> 34)
        write_decimal(out, value - (value >> 34 << 34), 9, 0)
        return self.texts.write(out, (value >> 34) + 1)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_hex(self, out: Buffer, value: u64, digits: i64) -> i64:
        while digits < 16 and value >> (4 * digits):
            digits += 1
        write_short(out, 0x7830, 2)  # "0x"
        at: i64 = out.claim(digits)
        cells: Octets = out.cells
        index: i64
        for index in range(digits):
            cells.set_u8(at + digits - 1 - index, hex_digit(value >> (4 * index) & 15))
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_bytes(self, out: Buffer, start: i64, size: i64) -> i64:
        """JSON has all of them, with colons between."""
        step: i64 = 3 if self.slots.size else 2
        count: i64 = size if self.slots.size else min(size, SHOWN_SIZE)
        at: i64 = out.claim(step * count + 8)
        out.filled -= 9 if count and step == 3 else 8
        cells: Octets = out.cells
        data: Octets = self.data
        index: i64
        for index in range(count):
            byte: u64 = data.u8(start + index)
            cells.set_word(at + step * index, hex_digit(byte >> 4) | hex_digit(byte & 15) << 8 | 0x3A0000)  # ":"
        if count < size:
            self.marks.write(out, 0)
            write_decimal(out, size, 0, 0)
            self.marks.write(out, 1)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def collect(self, end: i64) -> i64:
        """Make a record of each line of one frame: the word `slot << 32 | size`, and then its value's text."""
        records: Buffer = self.records
        records.filled = 0
        position: i64
        for position in range(self.line, end):
            at: i64 = 8 * self.order.word(8 * position)
            code: i64 = self.codes.word(at)
            if code & 0xFF == BLOCK_LINE:
                self.texts.write(records, self.values.word(at))
            else:
                head: i64 = records.claim(8)
                self.write_value(records, code, self.values.word(at))
                records.cells.set_word(head, code >> 16 << 32 | records.filled - head - 8)
        records.claim(32)  # `write_text` reads past a text's end
        records.filled -= 32
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def index_nodes(self) -> i64:
        """Make a node of each record, and find where its children end. Returns how many there are."""
        nodes: Buffer = self.nodes
        nodes.filled = self.links.filled = 0
        at: i64 = 0
        while at < self.records.filled:
            head: u64 = self.records.cells.word(at)
            nodes.put4((head >> 32) * SLOT_SIZE, at + 8, head & LOW_HALF, 0)
            self.links.put(0, 0)
            at += 8 + (head & LOW_HALF)
        count: i64 = nodes.filled // NODE_SIZE
        cells: Octets = nodes.cells
        node: i64
        for node in range(count - 1, -1, -1):
            depth: u64 = self.slots.word(cells.word(node * NODE_SIZE))
            past: i64 = node + 1
            while past < count and self.slots.word(cells.word(past * NODE_SIZE)) > depth:
                past = cells.word(past * NODE_SIZE + 24)
            cells.set_word(node * NODE_SIZE + 24, past)
        return count

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-2, check=True)
    def key_of(self, entry: i64) -> i64:
        """Entry `2 * node` is a node's value, and the next is the object of its children. Returns -1 if it has none."""
        at: i64 = (entry >> 1) * NODE_SIZE
        slot: i64 = self.nodes.cells.word(at)
        value_key: i64 = self.slots.word(slot + 8)
        if not entry & 1:
            return value_key - 1
        past: i64 = self.nodes.cells.word(at + 24)
        object_key: i64 = self.slots.word(slot + 16)
        return object_key if not value_key or past > (entry >> 1) + 1 else -1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def next_entry(self, entry: i64) -> i64:
        past: i64 = self.nodes.cells.word((entry >> 1) * NODE_SIZE + 24)
        return 2 * past if entry & 1 else entry + 1

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def link_keys(self, first: i64, end: i64) -> i64:
        """Chain the entries of one object that have the same key."""
        self.objects += 1
        links: Octets = self.links.cells
        entry: i64 = 2 * first
        while entry < 2 * end:
            key: i64 = self.key_of(entry)
            if key < 0:
                links.set_word(8 * entry, 1)
            else:
                holder: i64 = self.latest.word(16 * key)
                if holder == self.objects:
                    earlier: i64 = 8 * self.latest.word(16 * key + 8)
                    links.set_word(earlier, links.word(earlier) | entry << 1)
                    links.set_word(8 * entry, 1)
                self.latest.set_word(16 * key, self.objects)
                self.latest.set_word(16 * key + 8, entry)
            entry = self.next_entry(entry)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def new_line(self, indent: i64) -> i64:
        return write_text(self.out, self.indent, 0, 1 + min(indent, MAX_INDENT))

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_object(self, first: i64, end: i64, indent: i64) -> i64:
        """A key that comes twice gets a list, as with tshark's --no-duplicate-keys."""
        out: Buffer = self.out
        if first == end:
            return write_short(out, 0x7D7B, 2)  # "{}"
        self.link_keys(first, end)
        separator: u64 = 123  # "{"
        entry: i64 = 2 * first
        while entry < 2 * end:
            link: i64 = self.links.cells.word(8 * entry)
            if not link & 1:
                write_short(out, separator, 1)
                separator = 44  # ","
                self.new_line(indent + 2)
                self.labels.write(out, self.key_of(entry))
                if link:
                    self.write_list(entry, indent + 2)
                else:
                    self.write_entry(entry, indent + 2)
            entry = self.next_entry(entry)
        self.new_line(indent)
        return write_short(out, 125, 1)  # "}"

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_list(self, entry: i64, indent: i64) -> i64:
        separator: u64 = 91  # "["
        while entry or separator == 91:
            write_short(self.out, separator, 1)
            separator = 44  # ","
            self.new_line(indent + 2)
            self.write_entry(entry, indent + 2)
            entry = self.links.cells.word(8 * entry) >> 1
        self.new_line(indent)
        return write_short(self.out, 93, 1)  # "]"

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def write_entry(self, entry: i64, indent: i64) -> i64:
        nodes: Octets = self.nodes.cells
        at: i64 = (entry >> 1) * NODE_SIZE
        if entry & 1:
            return self.write_object((entry >> 1) + 1, nodes.word(at + 24), indent)
        write_short(self.out, 34, 1)  # a quote
        write_text(self.out, self.records.cells, nodes.word(at + 8), nodes.word(at + 16))
        return write_short(self.out, 34, 1)
