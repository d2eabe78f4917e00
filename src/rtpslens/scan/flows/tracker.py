"""Reduces submessages to running totals, and tells a listener only what is new."""

from typing import Any, NamedTuple

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire import entities, submessages

if not cython.compiled:
    from ..containers.octets import Octets, mix
    from ..containers.ranges import Ranges
    from ..limits import EVIDENCE, MAX_DISCOVERY_SAMPLE, MAX_HELD, MAX_OPEN_SAMPLES
    from ..packet import ARP, ICMP, RTPS, Packet, Part, Sink
    from ..rtps.messages import (
        ACKNACK,
        DATA,
        DATA_FRAG,
        FRAGMENT_IS_KEY,
        GAP,
        HAS_DATA,
        HEARTBEAT,
        INFO_DST,
        INFO_TS,
        NACK_FRAG,
    )
    from .data import note_data
    from .meters import Spell
    from .neighbours import Neighbours
    from .participants import note_announcement, note_message
    from .registry import Full, Registry
    from .reliability import note_acknack, note_gap, note_heartbeat, note_request
    from .restarts import has_restarted, heartbeat_digest
    from .state import Link, Pieces, Presence, Route, Socket, Stream

SPDP_WRITER = cython.declare(i64, entities.SPDP_WRITER)
PARTICIPANT_ENTITY = cython.declare(i64, entities.PARTICIPANT)
#: Built-in messages a second. Wi-Fi sends multicast at its lowest rate, and is full at about this many.
HEAVY_DISCOVERY = cython.declare(cython.const[i64], 1000)
#: Nanoseconds a byte: 100 Mbit/s. Fragments that come more slowly are being paced, and the receiver can keep up.
BURST_PACE = cython.declare(cython.const[i64], 80)
SEC_BODY = cython.declare(i64, submessages.Kind.SEC_BODY)
SEC_PREFIX = cython.declare(i64, submessages.Kind.SEC_PREFIX)
SRTPS_PREFIX = cython.declare(i64, submessages.Kind.SRTPS_PREFIX)

Sample = NamedTuple(  # noqa: UP014 (Cython does not compile the class form)
    "Sample",
    [
        ("socket", Socket),
        ("writer", int),
        ("sn", int),
        ("inline_qos", bytes),
        ("little", bool),
        ("payload", bytes),
        ("whole", bool),
        ("stamp", int),
        ("time", int),
        ("frame", int),
    ],
)


@cython.final
@cython.cclass
class Ledger(Sink):
    """The listener has these methods, and may move a socket to another presence in any of them:

    - `new_socket(socket)`
    - `sample(sample)`, for discovery and for samples that start with their own participant's GUID, as ROS 2's
      `ros_discovery_info` does. It returns whether the sample was the sender's announcement of itself.
    - `restarted(socket, earlier_socket, stream, earlier_frame, time, frame)`, when a writer's numbers start again.
    - `crowded(time)`, between two frames, when it should call the registry's `retain`.
    """

    registry = cython.declare(Registry, visibility="readonly")
    #: For each reason: how many, and the first few frames.
    faults = cython.declare(dict, visibility="readonly")
    #: The limits that were passed, and how often.
    overflows = cython.declare(dict, visibility="readonly")
    last_message = cython.declare(i64, visibility="readonly")
    neighbours = cython.declare(Neighbours, visibility="readonly")
    #: The longest time with a heavy load of built-in traffic.
    load = cython.declare(Spell, visibility="readonly")
    protected = cython.declare(i64, visibility="readonly")  # submessages that DDS Security wrapped
    cut = cython.declare(i64, visibility="readonly")  # messages that the snap length cut short
    cut_frame = cython.declare(i64, visibility="readonly")
    began: i64
    is_builtin: cython.bint  # the message in hand
    listener: Any
    kinds: Octets
    sender: Socket | None  # of the message in hand
    route: Route | None  # of its latest submessage, as the next often has the same
    held: i64

    def __init__(self, listener: Any) -> None:
        self.listener, self.registry, self.faults, self.overflows = listener, Registry(), {}, {}
        self.kinds, self.sender, self.held, self.last_message = Octets(bytearray(8 * 256)), None, 0, 0
        self.neighbours, self.load, self.is_builtin = Neighbours(), Spell(HEAVY_DISCOVERY, 1), False
        self.protected = self.cut = self.cut_frame = 0
        self.began, self.route = -1, None

    def submessage_counts(self) -> dict[str, int]:
        counts = {submessages.kind_name(kind): self.kinds.word(8 * kind) for kind in range(256)}
        return {name: count for name, count in counts.items() if count}

    def overflow(self, limit: str) -> None:
        self.overflows[limit] = self.overflows.get(limit, 0) + 1

    def fault(self, reason: str, frame: int) -> None:
        count, frames = self.faults.get(reason, (0, ()))
        self.faults[reason] = count + 1, (*frames, frame)[:EVIDENCE]

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def malformed(self, packet: Packet, reason: str) -> i64:
        self.fault(reason, packet.frame)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def control(self, packet: Packet, data: Octets, start: i64, end: i64) -> i64:
        if packet.content == ARP:
            self.neighbours.arp(packet, data, start, end)
        else:
            self.neighbours.icmp(packet, data, start, end)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def frame_done(self, packet: Packet) -> i64:
        if self.began < 0:
            self.began = packet.time
        if self.registry.crowded:
            self.listener.crowded(packet.time)
        return self.neighbours.unicast(packet) if RTPS <= packet.content <= ICMP and not packet.is_multicast() else 0

    @cython.cfunc
    @cython.inline
    def socket(self, packet: Packet, part: Part) -> Socket:
        socket: Socket | None = self.sender
        if socket is None:
            socket = self.sender = self.registry.socket(packet, part)
            if not socket.last_frame:
                self.listener.new_socket(socket)
        return socket

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def sender_done(self, packet: Packet, part: Part, size: i64) -> i64:
        """Counted last, so that the first message of a new life is not credited to the old one."""
        socket: Socket | None = self.sender
        if socket is None:
            try:
                socket = self.socket(packet, part)
            except Full as limit:
                self.overflow(str(limit))
                return 0
        self.sender = self.route = None
        note_message(packet, socket, size, self.is_builtin)
        self.load.add(packet.time, packet.frame, self.is_builtin, 0)
        self.is_builtin = False
        self.last_message = max(self.last_message, packet.time)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def submessage(self, packet: Packet, part: Part) -> i64:
        kind: i64 = part.kind
        if not packet.incomplete:
            self.kinds.set_word(8 * kind, self.kinds.word(8 * kind) + 1)
            if not part.whole:
                self.cut, self.cut_frame = self.cut + 1, self.cut_frame or packet.frame
        if kind == INFO_DST:
            self.route = None
        if kind == INFO_DST or kind == INFO_TS:
            return 0
        carries_data: cython.bint = kind == DATA or kind == DATA_FRAG
        self.protected += kind == SEC_BODY or kind == SEC_PREFIX or kind == SRTPS_PREFIX
        # What is salvaged from a broken datagram comes late, and never reached its reader.
        if (carries_data or ((ACKNACK <= kind <= GAP or kind == NACK_FRAG) and not packet.incomplete)) and part.sn >= 0:
            self.is_builtin = self.is_builtin or part.writer & 0xC0 == 0xC0
            return self.book(packet, part)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def book(self, packet: Packet, part: Part) -> i64:
        try:
            self.flow(packet, part, self.socket(packet, part))
        except Full as limit:
            self.overflow(str(limit))
        return 0

    @cython.cfunc
    @cython.inline
    def target(self, part: Part) -> Presence | None:
        return self.registry.presence(part.target_a, part.target_b) if part.target_a or part.target_b else None

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def answer(self, packet: Packet, part: Part, socket: Socket) -> i64:
        """What a reader says to a writer."""
        writer: Presence | None = self.target(part)
        if writer is None:
            return 0
        link: Link = self.registry.link(self.registry.stream(writer, part.writer), socket.presence, part.reader, packet)
        if part.kind == ACKNACK:
            return note_acknack(packet, part, link)
        link.fragment_requests += 1
        return note_request(packet, link, part.sn, True)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def flow(self, packet: Packet, part: Part, socket: Socket) -> i64:
        if part.kind == ACKNACK or part.kind == NACK_FRAG:
            return self.answer(packet, part, socket)
        if part.kind == DATA and part.writer == SPDP_WRITER:
            self.announcement(packet, part, socket)
        route: Route | None = self.route
        if route is None or route.stream.entity != part.writer or route.stream.presence is not socket.presence:
            target: Presence | None = self.target(part)
            route = self.route = self.registry.route(self.registry.stream(socket.presence, part.writer), target, packet)
        stream: Stream = route.stream
        if packet.time >= route.last:
            route.last, route.last_frame = packet.time, packet.frame
        if part.kind == GAP:
            return note_gap(part, stream)
        if has_restarted(packet, part, socket, route) and self.begins_life(packet, part, socket, route):
            return self.flow(packet, part, socket)
        if part.kind == HEARTBEAT:
            if not route.heartbeats:
                route.first_heartbeat = heartbeat_digest(packet, part)
            route.heartbeat_socket = socket
            return note_heartbeat(packet, part, route)
        if part.sn >= stream.complete.end:
            stream.newest_stamp, stream.newest_socket = part.stamp, socket
        if part.kind == DATA_FRAG:
            return self.fragment(packet, part, socket, route)
        note_data(packet, part, route, False, packet.time - self.last_message)
        size: i64 = part.end - part.payload
        is_new: cython.bint = part.whole and self.count(packet, stream, part.sn, size, part.flags & HAS_DATA)
        if (is_new or not part.whole) and part.writer != SPDP_WRITER and self.is_wanted(part, stream):
            self.deliver(packet, part, socket)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def count(self, packet: Packet, stream: Stream, sn: i64, size: i64, has_data: i64) -> cython.bint:
        if not stream.complete.add(sn, sn + 1):
            return False
        if has_data:
            if not stream.samples:
                stream.first, stream.first_frame = packet.time, packet.frame
            stream.samples += 1
            stream.size += size
            stream.largest = max(stream.largest, size)
            if stream.traffic is not None:
                stream.traffic.add(packet.time - self.began if self.began >= 0 else 0, size)
            stream.last, stream.last_frame = packet.time, packet.frame
        return True

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def is_wanted(self, part: Part, stream: Stream) -> cython.bint:
        at: i64 = part.payload + 4
        return stream.is_discovery or (
            at + 16 <= part.end
            and part.data.word(at) == part.source_a
            and part.data.u32(at + 12, False) == PARTICIPANT_ENTITY
        )

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def deliver(self, packet: Packet, part: Part, socket: Socket, pieces: Pieces | None = None) -> cython.bint:
        if pieces is None or pieces.content is None:
            qos, little = part.data.take(part.inline_qos, part.payload), part.little
            payload = part.data.take(part.payload, part.end)
        else:
            qos, little, payload = pieces.inline_qos, pieces.little, pieces.content.take(0, pieces.size)
        sample = Sample(
            socket, part.writer, part.sn, qos, little, payload, part.whole, part.stamp, packet.time, packet.frame
        )
        return bool(self.listener.sample(sample))

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def announcement(self, packet: Packet, part: Part, socket: Socket) -> i64:
        """SPDP repeats one sequence number, even after a restart, so only its content can say what is new."""
        digest: u64 = part.data.digest(part.inline_qos, part.end, mix(1, part.sn)) | 1
        if digest != socket.announcement:
            socket.announcement = digest
            socket.is_own = self.deliver(packet, part, socket)
        return note_announcement(packet, socket.presence) if socket.is_own else 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def fragment(self, packet: Packet, part: Part, socket: Socket, route: Route) -> i64:
        stream: Stream = route.stream
        start: i64 = (part.first_fragment - 1) * part.fragment_size
        size: i64 = min(part.fragments * part.fragment_size, part.sample_size - start)
        if start < 0 or size <= 0 or (part.whole and part.end - part.payload < size):
            return self.malformed(packet, "DATA_FRAG's fragments do not fit its sample")
        stream.data_fragments += 1
        is_complete: cython.bint = stream.complete.has(part.sn) and part.writer != SPDP_WRITER
        if is_complete or not part.whole:
            return note_data(packet, part, route, is_complete, packet.time - self.last_message)
        pieces: Pieces = self.pieces(part, stream)
        pieces.began = pieces.began or packet.time
        if pieces.size != part.sample_size:
            return self.malformed(packet, "the DATA_FRAGs of one sample disagree on its size")
        if (
            pieces.content is None
            and not pieces.held.count
            and (stream.is_discovery or (not start and self.is_wanted(part, stream)))
        ):
            self.keep(pieces)
        note_data(packet, part, route, not pieces.held.add(start, start + size), packet.time - self.last_message)
        if pieces.content is not None:
            pieces.content.copy(start, part.data, part.payload, size)
            if part.inline_qos < part.payload:
                pieces.inline_qos, pieces.little = part.data.take(part.inline_qos, part.payload), part.little
        if pieces.held.count == pieces.size:
            self.release(stream, part.sn)
            if pieces.size > stream.burst and packet.time - pieces.began < pieces.size * BURST_PACE:
                stream.burst, stream.burst_frame = pieces.size, packet.frame
            self.count(packet, stream, part.sn, pieces.size, not part.flags & FRAGMENT_IS_KEY)
            if pieces.content is not None and self.deliver(packet, part, socket, pieces):
                note_announcement(packet, socket.presence)
        return 0

    @cython.cfunc
    def pieces(self, part: Part, stream: Stream) -> Pieces:
        if stream.unfinished is None:
            stream.unfinished = {}
        pieces: Pieces | None = stream.unfinished.get(part.sn)
        if pieces is None:
            if len(stream.unfinished) >= MAX_OPEN_SAMPLES:
                self.release(stream, next(iter(stream.unfinished)))
            pieces = stream.unfinished[part.sn] = Pieces()
            pieces.held, pieces.size, pieces.content = Ranges(), part.sample_size, None
            pieces.inline_qos, pieces.little, pieces.began = b"", True, 0
        return pieces

    @cython.cfunc
    def keep(self, pieces: Pieces) -> None:
        if pieces.size > MAX_DISCOVERY_SAMPLE:
            self.overflow(f"a discovery sample of more than {MAX_DISCOVERY_SAMPLE} bytes")
        elif self.held + pieces.size > MAX_HELD:
            self.overflow(f"more than {MAX_HELD} bytes of unfinished discovery samples")
        else:
            pieces.content = Octets(bytearray(pieces.size))
            self.held += pieces.size

    @cython.cfunc
    def release(self, stream: Stream, sn: i64) -> None:
        assert stream.unfinished is not None
        pieces: Pieces = stream.unfinished.pop(sn)
        if pieces.content is not None:
            self.held -= pieces.size

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def begins_life(self, packet: Packet, part: Part, socket: Socket, route: Route) -> cython.bint:
        """Whether the listener takes a writer's restart for a new life."""
        stream: Stream = route.stream
        if part.kind == HEARTBEAT:
            earlier, earlier_frame = route.heartbeat_socket, route.heartbeat_frame
        else:
            earlier, earlier_frame = stream.newest_socket, stream.last_frame
        self.listener.restarted(socket, earlier, stream, earlier_frame, packet.time, packet.frame)
        return socket.presence is not stream.presence
