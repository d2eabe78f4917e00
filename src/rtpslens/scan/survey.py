"""A first pass over a file that is one of several, to learn where it belongs among them."""

from collections.abc import Sequence
from heapq import heappop, heappush

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire import entities

if not cython.compiled:
    from .containers.octets import ALL_BITS, Octets
    from .containers.table import HashTable
    from .limits import FOREVER, MAX_PREFIXES
    from .network.copies import datagram_digest
    from .packet import Packet, Sink, Submessage
    from .rtps.messages import ACKNACK, DATA, DATA_FRAG, HEARTBEAT, PREFIX_AT

LANDMARKS = cython.declare(cython.const[i64], 2048)
ANNOUNCER = cython.declare(i64, entities.SPDP_WRITER)


@cython.final
@cython.cclass
class Survey(Sink):
    """Keeps the messages with the lowest digests, so two files pick the same ones of those that they share.

    With `spans`, which are sorted pairs of a first and a last frame, it looks only at the frames in them.
    """

    #: For each digest: its frame, time and stamp, and a hash of its addresses. None if it came twice, and so marks no
    #: moment.
    landmarks = cython.declare(dict, visibility="readonly")
    senders = cython.declare(list, visibility="readonly")
    #: For each (prefix, writer, reader, kind, destination): the first and the last count of its HEARTBEATs or ACKNACKs,
    #: or number of its samples. These only ever grow, whatever a clock does.
    counters = cython.declare(dict, visibility="readonly")
    #: For each sender: the latest time stamp on its samples.
    stamps = cython.declare(dict, visibility="readonly")
    counts: cython.bint
    known: HashTable
    kept: list[int]  # a heap of the digests, negated
    ceiling: u64
    digest: u64
    spans: list[tuple[int, int]]  # those that are still to come, the next last
    first_frame: i64
    last_frame: i64

    def __init__(self, counts: cython.bint = False, spans: Sequence[tuple[int, int]] = ()) -> None:
        self.spans, self.first_frame, self.last_frame = list(spans)[::-1], 0, -1 if spans else FOREVER
        self.counts, self.counters, self.stamps = counts, {}, {}
        self.landmarks, self.senders, self.known, self.kept, self.ceiling = {}, [], HashTable(), [], ALL_BITS

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def message(self, packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> cython.bint:
        while packet.frame > self.last_frame:
            self.first_frame, self.last_frame = self.spans.pop() if self.spans else (FOREVER, FOREVER)
        if packet.frame < self.first_frame or packet.is_replayed():
            return False
        a: u64 = data.word(start + PREFIX_AT)
        b: u64 = data.u32(start + PREFIX_AT + 8, True)
        if self.known.get(a, b) < 0 and self.known.count < MAX_PREFIXES:
            self.known.put(a, b, 0)
            self.senders.append(data.take(start + PREFIX_AT, start + PREFIX_AT + 12))
        self.digest = datagram_digest(packet, data, start, end, start)
        if self.digest > self.ceiling:
            return self.counts
        digest: int = self.digest
        if digest in self.landmarks:
            self.landmarks[digest] = None
            return self.counts
        self.landmarks[digest] = (packet.frame, packet.time, packet.stamp, packet.addresses)
        heappush(self.kept, -digest)
        if len(self.kept) > LANDMARKS:
            del self.landmarks[-heappop(self.kept)]
            self.ceiling = -self.kept[0]
        return self.counts or not packet.ip_id

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def on_submessage(self, packet: Packet, submessage: Submessage) -> i64:
        kind: i64 = submessage.kind
        if kind == DATA and submessage.writer == ANNOUNCER:
            # With no IP id, an announcement is the same each time, and the next file may hold its next repeat.
            if not packet.ip_id and self.digest in self.landmarks:
                self.landmarks[self.digest] = None
        elif self.counts and (kind == DATA or kind == DATA_FRAG or kind == HEARTBEAT or kind == ACKNACK):
            value: i64 = submessage.count if kind == HEARTBEAT or kind == ACKNACK else submessage.sn
            key = (
                submessage.source_a,
                submessage.source_b,
                submessage.writer,
                submessage.reader,
                kind,
                submessage.target_a,
            )
            if key in self.counters or len(self.counters) < MAX_PREFIXES:
                first, _ = self.counters.get(key, (value, value))
                self.counters[key] = first, value
                sender = submessage.source_a, submessage.source_b
                self.stamps[sender] = max(self.stamps.get(sender, -1), submessage.stamp)
        return 0
