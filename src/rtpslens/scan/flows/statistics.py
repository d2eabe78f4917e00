"""Follows Fast DDS's statistics submessage, which numbers the messages and bytes that are sent to each locator."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire import extensions, primitives, vendors

if not cython.compiled:
    from ..containers.table import HashTable
    from ..limits import MAX_PREFIXES
    from ..packet import Packet, Submessage, packed_words
    from .datagrams import Datagrams
    from .meters import zeroed

STATISTICS = cython.declare(cython.const[i64], 0x80)
STATISTICS_VENDOR = cython.declare(i64, int.from_bytes(vendors.FAST_DDS, "big"))
STATISTICS_SCHEMA = extensions.any_submessage(STATISTICS, "<", vendors.FAST_DDS)[1]
STATISTICS_SIZE = cython.declare(i64, 4 + STATISTICS_SCHEMA.sizeof())
LOCATOR_END = cython.declare(i64, 4 + primitives.offset(STATISTICS_SCHEMA, "time"))
MESSAGES_AT = cython.declare(i64, 4 + primitives.offset(STATISTICS_SCHEMA, "messages"))
BYTES_AT = cython.declare(i64, 4 + primitives.offset(STATISTICS_SCHEMA, "bytes"))
#: No sender gets this far in a capture, and sums of smaller numbers cannot overflow.
COUNT_MASK = cython.declare(cython.const[u64], (1 << 56) - 1)


@cython.final
@cython.cclass
class NumberedMessages:
    """The unicast messages from one socket to one address and port, and those of them that the capture lacks."""

    prefix = cython.declare(bytes, visibility="readonly")  # the sender's
    source = cython.declare(bytes, visibility="readonly")
    target = cython.declare(bytes, visibility="readonly")
    port = cython.declare(i64, visibility="readonly")
    locator = cython.declare(bytes, visibility="readonly")  # where the sender addressed them; little-endian
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    arrived = cython.declare(i64, visibility="readonly")
    lost = cython.declare(i64, visibility="readonly")
    lost_size = cython.declare(i64, visibility="readonly")
    gaps = cython.declare(i64, visibility="readonly")
    #: The last message before the first gap, and the first message after the first and after the last.
    before_gaps = cython.declare(i64, visibility="readonly")
    first_gap_frame = cython.declare(i64, visibility="readonly")
    last_gap = cython.declare(i64, visibility="readonly")
    last_gap_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    number: i64
    total_size: i64
    #: A sender with several sockets sends each message from all of them, and numbers each copy. It has no run of
    #: numbers on any one socket, and the gaps there are no loss.
    is_consecutive: cython.bint

    def __init__(self, packet: Packet, submessage: Submessage) -> None:
        self.prefix = packed_words(submessage.source_a, submessage.source_b, 12)
        self.source = packed_words(packet.source_a, packet.source_b, 16)
        self.target, self.port = packed_words(packet.target_a, packet.target_b, 16), packet.target_port
        self.locator = submessage.data.take(submessage.start + 4, submessage.start + LOCATOR_END)
        self.first, self.first_frame = packet.time, packet.frame


@cython.final
@cython.cclass
class Statistics:
    flows = cython.declare(list, visibility="readonly")
    index: HashTable
    datagrams: Datagrams

    def __init__(self, datagrams: Datagrams) -> None:
        self.flows, self.index, self.datagrams = [], HashTable(), datagrams

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def add(self, packet: Packet, submessage: Submessage) -> i64:
        """Take in a submessage of kind STATISTICS, which other vendors use for other things."""
        at: i64 = submessage.start
        if submessage.vendor != STATISTICS_VENDOR or submessage.end - at < STATISTICS_SIZE or not submessage.little:
            return 0
        if packet.over_tcp or packet.is_multicast:
            return 0
        ports: u64 = submessage.source_b << 32 | packet.source_port << 16 | packet.target_port
        found: i64 = self.index.get(packet.addresses ^ ports, submessage.source_a)
        if found < 0:
            if (found := len(self.flows)) == MAX_PREFIXES:
                return 0
            self.index.put(packet.addresses ^ ports, submessage.source_a, found)
            self.flows.append(NumberedMessages(packet, submessage))
        flow: NumberedMessages = cython.cast(NumberedMessages, self.flows[found])
        number: i64 = submessage.data.word(at + MESSAGES_AT) & COUNT_MASK
        total_size: i64 = submessage.data.word(at + BYTES_AT) & COUNT_MASK
        if number < flow.number and flow.lost:  # it was overtaken
            flow.lost, flow.lost_size = flow.lost - 1, flow.lost_size - packet.size
        elif number == flow.number + 1 and flow.arrived:
            flow.is_consecutive = True
        elif number > flow.number and flow.is_consecutive:
            self.gap(packet, flow, number - flow.number - 1, total_size - flow.total_size - packet.size)
        if number > flow.number:
            flow.number, flow.total_size, flow.last = number, total_size, packet.time
        flow.arrived += 1
        return 0

    @cython.cfunc
    def gap(self, packet: Packet, flow: NumberedMessages, count: i64, size: i64) -> None:
        if not flow.gaps:
            flow.before_gaps, flow.first_gap_frame = flow.last, packet.frame
        flow.gaps, flow.last_gap, flow.last_gap_frame = flow.gaps + 1, packet.time, packet.frame
        flow.lost, flow.lost_size = flow.lost + count, flow.lost_size + size
        self.datagrams.missing(packet, size // count, "numbered")


if not cython.compiled:
    zeroed(NumberedMessages)
