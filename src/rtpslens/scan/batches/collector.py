"""A sink that notes where everything is, so that NumPy can read any field of a whole batch of frames at once."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import Octets, mix
    from ..packet import COPY, LAYERS, Packet, Sink, Submessage
    from ..pcap.records import Records
    from ..rtps.messages import ACKNACK, DATA, DATA_FRAG, HEARTBEAT, INFO_DST, INFO_SRC, PREFIX_AT, SOURCE_PREFIX_AT
    from ..samples.listing import SAMPLE_COLUMNS, SampleListing
    from ..scanner import Scanner
    from .resends import Resends
    from .topics import AnnouncedTopics

#: The columns of each table. `frame` is a row of the first, and places are offsets into the batch's bytes, where
#: each frame is followed by whatever it completes: a reassembled datagram, or a message from a TCP stream.
#: Submessages with equal `ends` have the same sender, receiver, writer and reader.
TABLES = {
    "frames": (
        *("frame", "start", "end", "length", "file", "number", "offset", "interface", "link"),
        *("stamp", "time", "content", "follows", "unfinished"),
    ),
    "messages": ("frame", "start", "end", "port", "sender", "quoted"),
    "submessages": ("frame", "start", "end", "message", "source", "target", "payload", "state", "ends"),
    "completed": ("frame", "start", "end"),
    "samples": SAMPLE_COLUMNS,
    **dict.fromkeys(LAYERS, ("frame", "start", "end", "size")),
}
#: The bits of a submessage's `state`: it has its fixed fields, it has all its bytes, and it is a resend.
#: The next two bytes of `state` are the first two of the submessage: its kind and its flags.
STATES = (1, 2, 4)
HAS_FIELDS = cython.declare(i64, STATES[0])
HAS_BYTES = cython.declare(i64, STATES[1])
IS_RESEND = cython.declare(i64, STATES[2])
#: About what a frame takes in the tables.
FRAME_ROWS_BYTES = cython.declare(cython.const[i64], 256)


@cython.final
@cython.cclass
class Collector(Sink):
    """With `remembers`, it also finds copies and resends, which costs time.

    While it `passes_over` frames it collects nothing, but still follows what later frames depend on.
    """

    heap: Buffer
    frame_table: Buffer
    message_table: Buffer
    submessage_table: Buffer
    completed_table: Buffer
    layer_tables: list[Buffer]
    faults: dict[int, str]
    options: dict[int, list[tuple[int, bytes]]]
    resends: Resends | None
    finds_copies = cython.declare(cython.bint, visibility="public")
    reassembles = cython.declare(cython.bint, visibility="public")  # IP datagrams
    samples = cython.declare(SampleListing, visibility="readonly")
    lists_samples: cython.bint
    topics = cython.declare(AnnouncedTopics, visibility="readonly")
    notes_topics = cython.declare(cython.bint, visibility="public")
    passes_over = cython.declare(cython.bint, visibility="public")
    size = cython.declare(i64, visibility="readonly")  # of the batch so far, whether it is collected or passed over
    last_stamp = cython.declare(i64, visibility="readonly")
    position: i64  # how many frames came before the one in hand
    number: i64
    row: i64
    message_row: i64
    # The bytes that were last put on the heap, and what to add to a place in them.
    origin: Octets
    origin_start: i64
    origin_end: i64
    shift: i64
    source: i64
    target: i64
    context: i64  # of the latest submessage that has `ends`
    parties: u64  # a hash of its sender and its receiver

    def __init__(
        self, remembers: cython.bint, finds_copies: cython.bint = False, lists_samples: cython.bint = False
    ) -> None:
        self.samples, self.lists_samples = SampleListing(), lists_samples
        self.finds_copies = remembers or finds_copies
        self.heap, self.frame_table, self.message_table, self.submessage_table = Buffer(), Buffer(), Buffer(), Buffer()
        self.completed_table, self.layer_tables = Buffer(), [Buffer() for _ in LAYERS]
        self.options, self.reassembles, self.passes_over = {}, True, False
        self.topics, self.notes_topics = AnnouncedTopics(), False
        self.size = self.last_stamp = self.position = self.number = self.context = 0
        self.faults, self.resends, self.row, self.message_row = {}, Resends() if remembers else None, 0, 0

    def fill(self, scanner: Scanner, companion: Scanner | None, limit: i64, size: i64, eager: cython.bint) -> bool:
        """Scan until `scanner` has seen `limit` frames, or the batch has about `size` bytes.

        Returns whether more may come. If `eager`, it returns rather than wait for a frame.
        `companion` gets every frame too.
        """
        scanner.network.finds_copies, scanner.network.reassembles = self.finds_copies, self.reassembles
        scanner.network.messages.hands_on_all = not self.passes_over
        packet: Packet = scanner.network.packet
        while scanner.frames < limit and scanner.advance():
            records: Records = scanner.current
            start: i64 = 0 if self.passes_over else self.hold(records.buffer, records.start, records.end)
            self.position, self.number, self.last_stamp = scanner.frames, records.number, records.stamp
            packet.follows, packet.unfinished = 0, False
            scanner.frame(records)
            if companion is not None:
                companion.frame(records)
            if not self.passes_over:
                self.note_frame(records, packet, start)
            self.size += records.end - records.start + FRAME_ROWS_BYTES
            if self.size >= size or (eager and not records.has_next()):
                return True
        return False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def note_frame(self, records: Records, packet: Packet, start: i64) -> i64:
        table: Buffer = self.frame_table
        table.put4(self.row, start, start + records.end - records.start, records.length)
        table.put4(records.file, records.number, records.passed + records.start, records.interface.number)
        table.put4(records.interface.link, records.stamp, packet.time, packet.content)
        table.put(packet.follows, packet.unfinished)
        if records.packet_options is not None:
            self.options[self.row] = records.packet_options  # type: ignore[assignment]
        self.row += 1
        return 0

    def take(self) -> tuple[bytes, dict[str, bytes], dict[int, str], dict[int, list[tuple[int, bytes]]]]:
        """Return the batch's bytes, its tables as rows of little-endian words, and its frames' faults and options."""
        buffers = [
            self.frame_table,
            self.message_table,
            self.submessage_table,
            self.completed_table,
            self.samples.table,
            *self.layer_tables,
        ]
        tables = {name: cython.cast(Buffer, table).emptied() for name, table in zip(TABLES, buffers, strict=True)}
        faults, self.faults, self.row, self.message_row = self.faults, {}, 0, 0
        options, self.options, self.size = self.options, {}, 0
        return self.heap.emptied(), tables, faults, options

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def hold(self, data: Octets, start: i64, end: i64) -> i64:
        """Keep some bytes in the batch. A spare byte follows them, so that no two frames start at the same offset."""
        at: i64 = self.heap.claim(end - start + 1)
        self.heap.cells.copy(at, data, start, end - start)
        self.origin, self.origin_start, self.origin_end, self.shift = data, start, end, at - start
        return at

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def place(self, data: Octets, start: i64, end: i64) -> i64:
        if data is not self.origin or start < self.origin_start or end > self.origin_end:
            self.hold(data, start, end)
            at: i64 = self.completed_table.claim(8)
            self.completed_table.cells.set_word(at, self.row)
            self.completed_table.put(start + self.shift, end + self.shift)
        return start + self.shift

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def dissects(self) -> cython.bint:
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def header(self, layer: i64, data: Octets, start: i64, end: i64, wire_end: i64) -> i64:
        if self.passes_over:
            return 0
        table: Buffer = self.layer_tables[layer]
        at: i64 = self.place(data, start, end)
        return table.put4(self.row, at, end + self.shift, wire_end - start)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def opened(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        if self.passes_over:
            return 0
        at: i64 = self.place(data, start, end)
        self.message_table.put4(self.row, at, end + self.shift, packet.target_port)
        self.message_table.put(packet.source_b, packet.quoted)
        self.source, self.target = at + PREFIX_AT, -1
        self.message_row += 1
        self.origin_start = end  # a TCP stream's buffer may hold another message at the same place next
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def message(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> cython.bint:
        return not self.passes_over or self.notes_topics or self.resends is not None

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def on_submessage(self, packet: Packet, submessage: Submessage) -> i64:
        if submessage.kind == INFO_SRC:
            self.source = submessage.start + self.shift + SOURCE_PREFIX_AT
        elif submessage.kind == INFO_DST:
            self.target = submessage.start + self.shift + 4 if submessage.target_a or submessage.target_b else -1
        state: i64 = HAS_FIELDS | (HAS_BYTES if submessage.whole else 0)
        if (
            self.resends is not None
            and packet.content != COPY
            and not packet.quoted
            and self.resends.see(packet, submessage)
        ):
            state |= IS_RESEND
        if submessage.kind != DATA and submessage.kind != DATA_FRAG:
            return self.note(submessage, submessage.end, state)
        if self.lists_samples:
            self.samples.see(packet, submessage, self.row, self.shift)
        if self.notes_topics and submessage.whole:
            self.topics.see(submessage, self.position, self.number)
        return self.note(submessage, submessage.payload, state)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def broken(self, packet: Packet, submessage: Submessage) -> i64:
        return self.note(submessage, submessage.end, 0)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def note(self, submessage: Submessage, payload: i64, state: i64) -> i64:
        if self.passes_over:
            return 0
        start: i64 = submessage.start + self.shift
        kind: i64 = submessage.kind
        ends: u64 = start  # equal to no other, for a kind that is rare or is not read
        if state and (kind == DATA or kind == HEARTBEAT or kind == ACKNACK or kind == DATA_FRAG):
            if self.context != submessage.context:
                self.context = submessage.context
                self.parties = mix(mix(1, submessage.source_a), submessage.source_b << 32 | submessage.target_b)
                self.parties = mix(self.parties, submessage.target_a)
            ends = mix(mix(self.parties, kind == ACKNACK), submessage.reader << 32 | submessage.writer)
        state |= submessage.data.u16(submessage.start, True) << 8
        at: i64 = self.submessage_table.claim(72)
        cells: Octets = self.submessage_table.cells
        cells.set_words(at, self.row, start, submessage.end + self.shift, self.message_row - 1)
        cells.set_words(at + 32, self.source, self.target, payload + self.shift, state)
        return cells.set_word(at + 64, ends)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def malformed(self, packet: Packet, reason: str) -> i64:
        self.faults.setdefault(self.row, reason)
        return 0
