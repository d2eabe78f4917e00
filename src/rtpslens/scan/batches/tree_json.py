"""Writes detail trees as JSON."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import LOWER_HALF, Octets
    from .columns import write_short, write_text
    from .tree_text import BLOCK_LINE, SLOT_SIZE, TreeText

#: The words of a node of one frame's tree: its slot, where its text is, the text's size, and the first node past it.
NODE_SIZE = cython.declare(cython.const[i64], 32)
MAX_INDENT = cython.declare(cython.const[i64], 1024)


@cython.final
@cython.cclass
class TreeJson(TreeText):
    """`labels` has the keys, and a block holds the records that `collect` describes.

    A slot's words are its depth, 1 more than the key of its value (0 if it has none), and its object's key.
    """

    indent: Octets
    # These hold one frame while it is written.
    records: Buffer
    nodes: Buffer
    links: Buffer  # for a node's value and for its object: twice the next entry with its key, and 1 unless it is first
    latest: Octets  # for each key: the object that last had it, and that entry
    objects: i64

    @cython.cfunc
    def prepare(self) -> None:
        self.indent = Octets(bytearray(b"\n" + b" " * (MAX_INDENT + 32)))
        self.records, self.nodes, self.links = Buffer(), Buffer(), Buffer()
        self.latest, self.objects = Octets(bytearray(2 * self.labels.bounds.size)), 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def write_lines(self, end: i64) -> i64:
        self.collect(end)
        return self.write_object(0, self.index_nodes(), 6)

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
                self.write_value(records, code, self.values.word(at), True)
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
            nodes.put4((head >> 32) * SLOT_SIZE, at + 8, head & LOWER_HALF, 0)
            self.links.put(0, 0)
            at += 8 + (head & LOWER_HALF)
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
