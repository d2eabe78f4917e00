"""Splits an RTPS message into submessages, and reads their fixed fields at the offsets that the schemas give."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire import batches, primitives, submessages, vendors
from rtpslens.wire.parameters import Pid
from rtpslens.wire.submessages import Kind

if not cython.compiled:
    from ..containers.octets import LOWER_HALF, Octets
    from ..limits import SECOND
    from ..packet import Packet, Sink, Submessage


def body_field_at(body: object, name: str) -> int:
    """Where a field of a body's schema starts, counted from its submessage's header."""
    header: int = submessages.submessage_header("<").sizeof()
    return header + primitives.offset(body, name)


def field_at(kind: int, name: str) -> int:
    return body_field_at(submessages.submessage_body(kind, "<"), name)


RTPS_MAGIC = cython.declare(i64, int.from_bytes(submessages.MAGICS[0], "big"))
RTPX_MAGIC = cython.declare(i64, int.from_bytes(submessages.MAGICS[1], "big"))
NEXT_MESSAGE = cython.declare(i64, int.from_bytes(submessages.MAGICS[0], "little"))  # as a submessage's header
PING_WORD = cython.declare(u64, int.from_bytes(submessages.PING, "little"))
HEADER_SIZE = cython.declare(i64, submessages.Header.sizeof())
VERSION_AT = cython.declare(i64, primitives.offset(submessages.Header, "version"))
VENDOR_AT = cython.declare(i64, primitives.offset(submessages.Header, "vendor_id"))
PREFIX_AT = cython.declare(i64, primitives.offset(submessages.Header, "guid_prefix"))
#: The vendors that pack what several participants of one process send into one message.
PACKING_VENDORS = frozenset(int.from_bytes(each.id, "big") for each in vendors.KNOWN if each.instance_for_each_domain)
SENTINEL = cython.declare(i64, Pid.SENTINEL)
MAX_BITS = cython.declare(i64, primitives.MAX_SET_BITS)

PAD = cython.declare(i64, Kind.PAD)
ACKNACK = cython.declare(i64, Kind.ACKNACK)
HEARTBEAT = cython.declare(i64, Kind.HEARTBEAT)
GAP = cython.declare(i64, Kind.GAP)
INFO_TS = cython.declare(i64, Kind.INFO_TS)
INFO_SRC = cython.declare(i64, Kind.INFO_SRC)
INFO_DST = cython.declare(i64, Kind.INFO_DST)
NACK_FRAG = cython.declare(i64, Kind.NACK_FRAG)
HEARTBEAT_FRAG = cython.declare(i64, Kind.HEARTBEAT_FRAG)
DATA = cython.declare(i64, Kind.DATA)
DATA_FRAG = cython.declare(i64, Kind.DATA_FRAG)
ACKNACK_BATCH = cython.declare(i64, batches.ACKNACK_BATCH)
DATA_BATCH = cython.declare(i64, batches.DATA_BATCH)
HEARTBEAT_BATCH = cython.declare(i64, batches.HEARTBEAT_BATCH)

INLINE_QOS = cython.declare(i64, submessages.INLINE_QOS)
INVALIDATE = cython.declare(i64, submessages.INVALIDATE)
FINAL = cython.declare(i64, submessages.FINAL)
HAS_DATA = cython.declare(i64, submessages.HAS_DATA)
FRAGMENT_IS_KEY = cython.declare(i64, submessages.FRAGMENT_IS_KEY)

# The five submessages of the reliability protocol start alike, and so do DATA and DATA_FRAG.
READER_AT = cython.declare(i64, field_at(HEARTBEAT, "reader_id"))
WRITER_AT = cython.declare(i64, field_at(HEARTBEAT, "writer_id"))
FIRST_SN_AT = cython.declare(i64, field_at(HEARTBEAT, "first_sn"))
SECOND_FIELD_AT = cython.declare(i64, field_at(HEARTBEAT, "last_sn"))
HEARTBEAT_COUNT_AT = cython.declare(i64, field_at(HEARTBEAT, "count"))
QOS_DISTANCE_AT = cython.declare(i64, field_at(DATA_FRAG, "octets_to_inline_qos"))
DATA_READER_AT = cython.declare(i64, field_at(DATA_FRAG, "reader_id"))
DATA_WRITER_AT = cython.declare(i64, field_at(DATA_FRAG, "writer_id"))
DATA_SN_AT = cython.declare(i64, field_at(DATA_FRAG, "sn"))
FIRST_FRAGMENT_AT = cython.declare(i64, field_at(DATA_FRAG, "first_fragment"))
FRAGMENTS_AT = cython.declare(i64, field_at(DATA_FRAG, "fragments"))
FRAGMENT_SIZE_AT = cython.declare(i64, field_at(DATA_FRAG, "fragment_size"))
SAMPLE_SIZE_AT = cython.declare(i64, field_at(DATA_FRAG, "sample_size"))
DATA_FRAG_SIZE = cython.declare(i64, field_at(DATA_FRAG, "extension"))
SOURCE_VENDOR_AT = cython.declare(i64, field_at(INFO_SRC, "vendor_id"))
SOURCE_PREFIX_AT = cython.declare(i64, field_at(INFO_SRC, "guid_prefix"))
BATCH_HEAD = batches.batch_head(primitives.types("<"))
BATCH_COUNT_AT = cython.declare(i64, body_field_at(BATCH_HEAD, "sample_count"))
BATCH_HEARTBEAT_COUNT_AT = cython.declare(i64, body_field_at(batches.heartbeat_batch(primitives.types("<")), "count"))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def is_magic(word: i64) -> cython.bint:
    return word == RTPS_MAGIC or word == RTPX_MAGIC


@cython.cfunc
@cython.inline
@cython.exceptval(-2, check=False)
def time_at(data: Octets, at: i64, little: cython.bint) -> i64:
    """Nanoseconds since 1970, from seconds and a binary fraction."""
    halves: u64 = data.halves(at, little)
    return (halves & LOWER_HALF) * SECOND + ((halves >> 32) * SECOND >> 32)


@cython.cfunc
@cython.inline
@cython.exceptval(-1, check=False)
def parameters_end(data: Octets, at: i64, end: i64, little: cython.bint) -> i64:
    """Where a parameter list ends, after its sentinel. The result is past `end` if the list has no sentinel."""
    while at + 4 <= end:
        if data.u16(at, little) == SENTINEL:
            return at + 4
        at += 4 + data.u16(at + 2, little)
    return end + 1


@cython.cfunc
@cython.inline
@cython.exceptval(-2, check=False)
def sequence_number(data: Octets, at: i64, little: cython.bint) -> i64:
    """Read a sequence number. One that is negative, or so large that sums could overflow, becomes -1."""
    halves: u64 = data.halves(at, little)
    high: i64 = halves & LOWER_HALF
    low: i64 = halves >> 32
    return high << 32 | low if high < 1 << 29 else -1


@cython.final
@cython.cclass
class Messages:
    count = cython.declare(i64, visibility="readonly")
    sink: Sink
    submessage: Submessage
    dissects: cython.bint
    hands_on_all: cython.bint  # INFO_TS and INFO_DST too, which only set the context of what follows
    kinds: Octets  # a count for each

    def __init__(self, sink: Sink) -> None:
        self.sink, self.submessage, self.count, self.kinds = sink, Submessage(), 0, Octets(bytearray(8 * 256))
        self.dissects = self.hands_on_all = sink.dissects()
        self.submessage.context = 0

    def submessage_counts(self) -> dict[str, int]:
        counts = {submessages.kind_name(kind): self.kinds.word(8 * kind) for kind in range(256)}
        return {name: count for name, count in counts.items() if count}

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def walk(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> i64:
        """Read bytes that start with the RTPS magic.

        `end` is where the captured bytes stop, and `wire_end` is where they stopped on the wire. With UDP
        segmentation or receive offload, the kernel shows a capture several datagrams as one.
        """
        while start < end:
            start = self.read_message(packet, data, start, end, wire_end)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def read_message(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> i64:
        """Read one message. Returns where the next starts, or `end`."""
        if self.dissects:
            self.sink.opened(packet, data, start, end)
        if end - start < HEADER_SIZE:
            is_ping: cython.bint = end - start >= PREFIX_AT + 8 and data.word(start + PREFIX_AT) == PING_WORD
            if end == wire_end and not is_ping:
                self.sink.malformed(packet, "the message is shorter than an RTPS header")
            return end
        if data.u8(start + VERSION_AT) != 2:
            self.sink.malformed(packet, "the protocol's major version is not 2")
            return end
        self.count += not packet.incomplete
        if not self.sink.message(packet, data, start, end, wire_end):
            return end
        submessage: Submessage = self.submessage
        if submessage.context == 0 or submessage.data is not data:
            submessage.data = data
        submessage.source_a, submessage.source_b = data.word(start + PREFIX_AT), data.u32(start + PREFIX_AT + 8, True)
        submessage.vendor = data.u16(start + VENDOR_AT, False)
        submessage.target_a = submessage.target_b = 0
        submessage.relayed, submessage.stamp, submessage.bits = False, -1, 0
        submessage.context += 1
        at: i64 = start + HEADER_SIZE
        while at + 4 <= end:
            header: i64 = data.u32(at, True)
            kind: i64 = header & 0xFF
            little: cython.bint = header & 0x100 != 0
            size: i64 = 4 + (header >> 16 if little else header >> 24 | header >> 8 & 0xFF00)
            if header == NEXT_MESSAGE and not packet.over_tcp:
                self.sink.sender_done(packet, submessage, at - start, -1)
                return at
            if size == 4 and kind != PAD and kind != INFO_TS:
                size = wire_end - at
            is_handed_on: cython.bint = (kind != INFO_TS and kind != INFO_DST) or self.hands_on_all
            if is_handed_on:
                submessage.kind = submessage.wire_kind = kind
                submessage.flags, submessage.little, submessage.size = header >> 8 & 0xFF, little, size
                submessage.start, submessage.end, submessage.whole = at, min(at + size, end), at + size <= end
            if at + size > wire_end:
                return self.stop(packet, start, at, end, wire_end, kind, "runs past the end of the message")
            if not self.fields(packet, submessage, data, header, at, min(size, end - at), start):
                fault = "is too short for its fields" if at + size <= end else ""
                return self.stop(packet, start, at, end, wire_end, kind, fault)
            self.kinds.add_to_word(8 * kind, not packet.incomplete)
            if is_handed_on:
                self.sink.on_submessage(packet, submessage)
            at += size
        if at < end == wire_end:
            return self.stop(packet, start, at, end, wire_end, -1, "stray bytes follow the last submessage")
        self.sink.sender_done(packet, submessage, wire_end - start, wire_end - at if wire_end > end else -1)
        return end

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def stop(self, packet: Packet, start: i64, at: i64, end: i64, wire_end: i64, kind: i64, fault: str) -> i64:
        """End a message at a submessage that cannot be read.

        With a `kind` of -1, the bytes there are not a submessage at all.
        """
        if self.dissects and kind >= 0:
            self.sink.broken(packet, self.submessage)
        if not fault or at > start + HEADER_SIZE:  # a header with rubbish behind it proves no sender
            self.sink.sender_done(packet, self.submessage, wire_end - start, wire_end - at if wire_end > end else -1)
        if fault:
            self.sink.malformed(packet, f"{submessages.kind_name(kind)} {fault}" if kind >= 0 else fault)
        return end

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def change_source(self, packet: Packet, submessage: Submessage, message: i64) -> cython.bint:
        data: Octets = submessage.data
        a: u64 = data.word(submessage.start + SOURCE_PREFIX_AT)
        b: u64 = data.u32(submessage.start + SOURCE_PREFIX_AT + 8, True)
        if a != submessage.source_a or b != submessage.source_b:
            self.sink.sender_done(packet, submessage, 0, -1)
            submessage.context += 1
            submessage.source_a, submessage.source_b = a, b
            submessage.vendor = data.u16(submessage.start + SOURCE_VENDOR_AT, False)
            sender_b: u64 = data.u32(message + PREFIX_AT + 8, True)
            submessage.relayed = a != data.word(message + PREFIX_AT) or b != sender_b
            if a & LOWER_HALF == data.u32(message + PREFIX_AT, True) and submessage.vendor in PACKING_VENDORS:
                submessage.relayed = False
        submessage.stamp = -1
        return True

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def fields(
        self, packet: Packet, submessage: Submessage, data: Octets, header: i64, at: i64, room: i64, message: i64
    ) -> cython.bint:
        """Read a submessage's fixed fields, and return whether its `room` bytes hold them all."""
        kind: i64 = header & 0xFF
        if kind == INFO_TS:
            has_time: cython.bint = not header >> 8 & INVALIDATE
            if not has_time or room < 12:
                submessage.stamp = -1
                return not has_time
            submessage.stamp = time_at(data, at + 4, header & 0x100 != 0)
        elif kind == INFO_DST:
            if room < 16:
                return False
            submessage.target_a, submessage.target_b = data.word(at + 4), data.u32(at + 12, True)
            submessage.context += 1
        elif kind == DATA or kind == DATA_FRAG:
            return self.data_fields(submessage, data)
        elif ACKNACK <= kind <= GAP or kind == NACK_FRAG or kind == HEARTBEAT_FRAG:
            return room >= SECOND_FIELD_AT + 8 and self.reliability_fields(submessage, data)
        elif ACKNACK_BATCH <= kind <= HEARTBEAT_BATCH:
            return self.batch_fields(submessage, data)
        elif kind == INFO_SRC:
            return room >= SOURCE_PREFIX_AT + 12 and self.change_source(packet, submessage, message)
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def batch_fields(self, submessage: Submessage, data: Octets) -> cython.bint:
        """Read one of Connext's three forms for batches as the standard submessage that it extends."""
        at: i64 = submessage.start
        if submessage.kind == DATA_BATCH:
            submessage.kind, submessage.flags = DATA, submessage.flags | HAS_DATA
            if at + BATCH_COUNT_AT + 4 > submessage.end or not self.data_fields(submessage, data):
                return False
            submessage.batched = data.u32(at + BATCH_COUNT_AT, submessage.little)
            return submessage.batched <= submessage.size
        submessage.kind = ACKNACK if submessage.kind == ACKNACK_BATCH else HEARTBEAT
        size: i64 = SECOND_FIELD_AT + 8 if submessage.kind == ACKNACK else BATCH_HEARTBEAT_COUNT_AT + 4
        if at + size > submessage.end or not self.reliability_fields(submessage, data):
            return False
        if submessage.kind == HEARTBEAT:
            submessage.count = data.u32(at + BATCH_HEARTBEAT_COUNT_AT, submessage.little)
        return True

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def data_fields(self, submessage: Submessage, data: Octets) -> cython.bint:
        at: i64 = submessage.start
        fixed_end: i64 = at + (FIRST_FRAGMENT_AT if submessage.kind == DATA else DATA_FRAG_SIZE)
        if fixed_end > submessage.end:
            return False
        submessage.reader = data.u32(at + DATA_READER_AT, False)
        submessage.writer = data.u32(at + DATA_WRITER_AT, False)
        submessage.sn = sequence_number(data, at + DATA_SN_AT, submessage.little)
        if submessage.kind == DATA_FRAG:
            submessage.first_fragment = data.u32(at + FIRST_FRAGMENT_AT, submessage.little)
            submessage.fragments = data.u16(at + FRAGMENTS_AT, submessage.little)
            submessage.fragment_size = data.u16(at + FRAGMENT_SIZE_AT, submessage.little)
            submessage.sample_size = data.u32(at + SAMPLE_SIZE_AT, submessage.little)
        cursor: i64 = at + DATA_READER_AT + data.u16(at + QOS_DISTANCE_AT, submessage.little)
        submessage.inline_qos = min(cursor, submessage.end)
        if submessage.flags & INLINE_QOS:
            cursor = parameters_end(data, cursor, submessage.end, submessage.little)
        submessage.payload, submessage.batched = min(cursor, submessage.end), 0
        return submessage.inline_qos >= fixed_end and not (submessage.whole and cursor > submessage.end)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def reliability_fields(self, submessage: Submessage, data: Octets) -> cython.bint:
        at: i64 = submessage.start
        submessage.reader, submessage.writer = data.u32(at + READER_AT, False), data.u32(at + WRITER_AT, False)
        submessage.sn = sequence_number(data, at + FIRST_SN_AT, submessage.little)
        cursor: i64 = at + SECOND_FIELD_AT
        if submessage.kind == HEARTBEAT or submessage.kind == GAP:
            submessage.last_sn = sequence_number(data, cursor, submessage.little)
            cursor = at + HEARTBEAT_COUNT_AT
        elif submessage.kind != ACKNACK:
            submessage.last_sn = data.u32(cursor, submessage.little)
            cursor += 4
        submessage.bits = submessage.count = 0
        if submessage.kind != HEARTBEAT and submessage.kind != HEARTBEAT_FRAG:
            if cursor + 4 > submessage.end:
                return False
            submessage.bits, submessage.bitmap = data.u32(cursor, submessage.little), cursor + 4
            cursor += 4 + 4 * ((submessage.bits + 31) >> 5)
        if submessage.kind != GAP:
            cursor += 4
            if cursor <= submessage.end:
                submessage.count = data.u32(cursor - 4, submessage.little)
        return submessage.bits <= MAX_BITS and cursor <= submessage.end
