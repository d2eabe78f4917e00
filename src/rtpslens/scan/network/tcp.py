"""Puts TCP streams in order, and cuts them into RTPS messages by the framing of Fast DDS, Cyclone or Connext."""

import re
from heapq import heappop, heappush

import cython
from cython import longlong as i64
from cython import ulonglong as u64

from rtpslens.wire import framings, primitives

if not cython.compiled:
    from ..containers.octets import Octets, mix
    from ..containers.table import HashTable
    from ..limits import MAX_TCP_MESSAGE, MAX_TCP_STREAMS
    from ..packet import COPY, RTPS, TCP, Packet
    from ..rtps.messages import HEADER_SIZE, RTPS_MAGIC, Messages, is_magic

RTCP_MAGIC = cython.declare(i64, int.from_bytes(b"RTCP", "big"))
RTCP_SIZE = cython.declare(i64, framings.FastDdsTcpHeader.sizeof())
RTCP_LENGTH_AT = cython.declare(i64, primitives.offset(framings.FastDdsTcpHeader, "length"))
MESSAGE_LENGTH = cython.declare(i64, framings.CYCLONE_MESSAGE_LENGTH)
CONNEXT_MAGIC_BYTES = framings.ConnextTcpHeader.magic.subcon.value
CONNEXT_MAGIC = cython.declare(i64, int.from_bytes(CONNEXT_MAGIC_BYTES, "big"))
CONNEXT_MAGIC_AT = cython.declare(i64, primitives.offset(framings.ConnextTcpHeader, "magic"))
CONNEXT_HEADER_SIZE = cython.declare(i64, framings.ConnextTcpHeader.sizeof())
CONNEXT_CHECKSUM = cython.declare(i64, int.from_bytes(framings.CONNEXT_CHECKSUM_MARK, "big"))
FRAMING_SIZE = cython.declare(i64, HEADER_SIZE + 8)  # enough to read either framing's length
WRAP = cython.declare(cython.const[i64], 1 << 32)
#: What waits behind a hole. More than a receive window, so by then the hole will never be filled.
MAX_EARLY = cython.declare(cython.const[i64], 8 << 20)
MAGIC_PATTERN = re.compile(b"RTCP|RTPS|(?s:....)" + CONNEXT_MAGIC_BYTES)


@cython.cfunc
@cython.inline
def outer_header_size(data: Octets, at: i64) -> i64:
    """The bytes between the start of a frame and its message."""
    if data.u32(at + CONNEXT_MAGIC_AT, False) == CONNEXT_MAGIC:
        return CONNEXT_HEADER_SIZE + (8 if data.u32(at + CONNEXT_HEADER_SIZE, False) == CONNEXT_CHECKSUM else 0)
    return RTCP_SIZE if data.u32(at, False) == RTCP_MAGIC else 0


@cython.cfunc
def framed_length(data: Octets, at: i64, end: i64) -> i64:
    """The length of the frame that starts here: 0 if more bytes are needed to tell, -1 if none starts here."""
    if end - at < RTCP_SIZE:
        return 0
    length: i64
    if data.u32(at + CONNEXT_MAGIC_AT, False) == CONNEXT_MAGIC:
        length = outer_header_size(data, at) + (data.u32(at, False) & 0xFFFFFF)
        return length
    if data.u32(at, False) == RTCP_MAGIC:  # in the sender's byte order, which is nearly always little-endian
        length = data.u32(at + RTCP_LENGTH_AT, True)
        if length > MAX_TCP_MESSAGE:
            length = data.u32(at + RTCP_LENGTH_AT, False)
        return length if RTCP_SIZE <= length <= MAX_TCP_MESSAGE else -1
    if data.u32(at, False) != RTPS_MAGIC:
        return -1
    if end - at < FRAMING_SIZE:
        return 0
    length = data.u32(at + HEADER_SIZE + 4, data.u8(at + HEADER_SIZE + 1) & 1 == 1)
    return length if data.u8(at + HEADER_SIZE) == MESSAGE_LENGTH and FRAMING_SIZE <= length <= MAX_TCP_MESSAGE else -1


@cython.cfunc
def holds_frame(data: Octets, start: i64, end: i64) -> cython.bint:
    """Whether a frame starts anywhere in a segment. In a busy stream, no segment may begin with one."""
    if framed_length(data, start, end) > 0:
        return True
    at: i64 = data.data.find(b"RTPS", start, end)
    if at < 0:
        return False
    size: i64
    for size in (0, RTCP_SIZE, CONNEXT_HEADER_SIZE, CONNEXT_HEADER_SIZE + 8):
        if at - size >= start and framed_length(data, at - size, end) > 0:
            return True
    return False


@cython.final
@cython.cclass
class TcpStream:
    """One direction of a connection. `expected` counts on past 2**32."""

    expected: i64
    opened: i64
    acknowledged: i64
    pending: Octets  # the start of a frame
    filled: i64
    early: list[tuple[int, int, bytes]]  # a heap of the segments behind a hole: place, size on the wire, bytes
    early_size: i64
    packet: Packet  # of the latest of them
    last_frame: i64  # of the latest segment, if it left a message unfinished
    behind: "TcpStream | None"  # the stream before a hole that was skipped, in case it is filled
    since: i64

    def __init__(self, sequence: i64) -> None:
        self.expected = self.opened = self.acknowledged = sequence
        self.pending, self.filled, self.early, self.early_size = Octets(bytearray()), 0, [], 0
        self.last_frame, self.behind, self.since = 0, None, 0

    @cython.cfunc
    def skipped_to(self, place: i64) -> "TcpStream":
        ahead: TcpStream = TcpStream(place)
        ahead.opened, ahead.behind, ahead.since, self.behind = self.opened, self, place, None
        return ahead

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def place(self, sequence: i64) -> i64:
        """The sequence number, unwrapped to lie nearest to the expected one."""
        return self.expected + ((sequence - self.expected + WRAP // 2) & (WRAP - 1)) - WRAP // 2


@cython.final
@cython.cclass
class Tcp:
    """Follows each direction of a connection in which a frame has been seen. Other TCP costs no memory."""

    holes = cython.declare(i64, visibility="readonly")
    evicted = cython.declare(i64, visibility="readonly")
    messages: Messages
    directions: list[TcpStream]
    index: HashTable

    def __init__(self, messages: Messages) -> None:
        self.messages, self.directions, self.index, self.holes, self.evicted = messages, [], HashTable(), 0, 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def segment(self, packet: Packet, data: Octets, at: i64, end: i64, wire_end: i64) -> i64:
        packet.content, packet.ip_id = TCP, 0  # the id is a segment's, and two points may see other segments
        if at + 20 > end:
            return 0
        packet.source_port, packet.target_port, packet.over_tcp = data.u16(at, False), data.u16(at + 2, False), True
        sequence: i64 = data.u32(at + 4, False)
        flags: i64 = data.u8(at + 13)
        size: i64 = wire_end - at - (data.u8(at + 12) >> 4) * 4
        start: i64 = min(wire_end - size, end)
        source: u64 = mix(packet.source_hash, packet.source_port)
        target: u64 = mix(packet.target_hash, packet.target_port)
        found: i64 = self.index.get(target, source)
        direction: TcpStream
        if found >= 0 and flags & 0x10:
            direction = self.directions[found]
            direction.acknowledged = direction.place(data.u32(at + 8, False))
            self.drain(direction, packet)
        found = self.index.get(source, target)
        if found < 0:
            if not holds_frame(data, start, end):
                return 0
            found = self.follow(source, target, sequence)
        direction = self.directions[found]
        if flags & 0x02:  # SYN: the ports are in use again, unless this is a copy
            if (sequence + 1) & (WRAP - 1) != direction.opened:
                self.directions[found] = TcpStream((sequence + 1) & (WRAP - 1))
            return 0
        if size <= 0:
            return 0
        place: i64 = direction.place(sequence)
        skips: cython.bint = self.messages.dissects and place > direction.expected and not direction.early
        if direction.behind is not None and place < direction.since:
            direction = direction.behind
        elif skips and framed_length(data, start, end) > 0:  # a dissector shows a message in the frame that holds it
            direction = self.directions[found] = direction.skipped_to(place)
        packet.content = RTPS if place + size > direction.expected else COPY
        if place > direction.expected:
            heappush(direction.early, (place, size, data.take(start, end)))
            direction.early_size += size + 256  # and what the entry itself takes
            direction.packet = packet.clone()
        else:
            self.accept(direction, packet, place, size, data, start, end)
        self.drain(direction, packet)
        packet.follows, packet.unfinished = direction.last_frame, bool(direction.filled or direction.early_size)
        direction.last_frame = packet.frame if packet.unfinished else 0
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def follow(self, source: u64, target: u64, sequence: i64) -> i64:
        if len(self.directions) >= MAX_TCP_STREAMS:  # those still in use are found again at their next frame
            self.finish()
            self.evicted += 1
            self.directions, self.index = [], HashTable()
        self.index.put(source, target, len(self.directions))
        self.directions.append(TcpStream(sequence))
        return len(self.directions) - 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def drain(self, direction: TcpStream, now: Packet) -> i64:
        """Take the segments that came early and are now next in order.

        If the peer acknowledged a hole, only the capture lost those bytes.
        """
        while direction.early:
            place: i64 = direction.early[0][0]
            if place > direction.expected:
                if direction.acknowledged < place and direction.early_size < MAX_EARLY:
                    break
                self.holes += 1
                direction.expected, direction.filled = place, 0
            _, size, content = heappop(direction.early)
            direction.early_size -= size + 256
            if now.source_port == direction.packet.source_port and now.source_b == direction.packet.source_b:
                direction.packet = now.clone()  # the frame that filled the hole
            self.accept(direction, direction.packet, place, size, Octets(bytearray(content)), 0, len(content))
        return 0

    @cython.cfunc
    def finish(self) -> None:
        direction: TcpStream
        for direction in self.directions:
            if direction.early:
                direction.acknowledged = direction.expected + WRAP
                self.drain(direction, direction.packet)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def accept(
        self, direction: TcpStream, packet: Packet, place: i64, size: i64, data: Octets, start: i64, end: i64
    ) -> i64:
        if place + size <= direction.expected:
            return 0
        captured: i64 = end - start
        cut: cython.bint = captured < size
        start = min(start + direction.expected - place, end)
        direction.expected = place + size
        if direction.filled:
            self.hold(direction, data, start, end)
            data, start, end = direction.pending, 0, direction.filled
        start = self.split(packet, data, start, end, cut, place + captured - end)
        if cut:
            direction.filled = 0
        elif start or data is not direction.pending:
            direction.filled = 0
            self.hold(direction, data, start, end)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def hold(self, direction: TcpStream, data: Octets, start: i64, end: i64) -> i64:
        if direction.filled + end - start > direction.pending.size:
            larger: Octets = Octets(bytearray(2 * (direction.filled + end - start)))
            larger.copy(0, direction.pending, 0, direction.filled)
            direction.pending = larger
        direction.pending.copy(direction.filled, data, start, end - start)
        direction.filled += end - start
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def split(self, packet: Packet, data: Octets, at: i64, end: i64, cut: cython.bint, origin: i64) -> i64:
        """Hand on each whole message, and the start of the last if the rest is cut off. Returns where it stopped.

        `origin` is the place in the stream of the first byte of `data`.
        """
        while True:
            length: i64 = framed_length(data, at, end)
            if length < 0:
                match = MAGIC_PATTERN.search(data.data, at + 1, end)
                at = match.start() if match else max(end - 7, at + 1)
                continue
            if not length or (at + length > end and not cut):
                return at
            start: i64 = at + outer_header_size(data, at)
            stop: i64 = min(at + length, end)
            if start + 4 <= stop and is_magic(data.u32(start, False)):
                packet.size, packet.framing, packet.tcp_sequence = at + length - start, start - at, origin + at
                self.messages.walk(packet, data, start, stop, at + length)
            at = stop
