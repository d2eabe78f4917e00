"""Reassembles IPv4 and IPv6 datagrams."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets, mix
    from ..containers.ranges import Ranges
    from ..limits import FRAGMENT_TIMEOUT, MAX_OPEN_DATAGRAMS, SWEEP
    from ..packet import COPY, FRAGMENT, Packet
    from .copies import Copies

MAX_DATAGRAM = cython.declare(cython.const[i64], 65535)
FRAGMENT_SAMPLE = cython.declare(cython.const[i64], 64)


@cython.final
@cython.cclass
class Datagram:
    key: u64
    data: Octets
    held: Ranges
    size: i64  # -1 until the last fragment says
    captured: i64  # the bytes before the first that a snap length cut off
    protocol: i64
    fragments: i64
    sweeps: i64  # how many it has been open for
    head: Packet | None  # the packet of its first fragment, or until that comes of any other
    head_end: i64
    last_frame: i64

    def __init__(self, key: u64, data: Octets) -> None:
        self.key, self.data, self.held, self.head = key, data, Ranges(), None
        self.size, self.captured, self.fragments, self.head_end = -1, MAX_DATAGRAM, 0, 0
        self.last_frame = 0


@cython.final
@cython.cclass
class Fragments:
    open: dict[int, Datagram]  # oldest first
    abandoned: list[Datagram]  # for the caller to take
    spare: list[Octets]
    latest: Datagram | None
    copies: Copies
    keeps_copies: cython.bint  # so that a datagram that was seen twice is put together twice

    def __init__(self, keeps_copies: cython.bint) -> None:
        self.keeps_copies = keeps_copies
        self.open, self.abandoned, self.spare, self.latest, self.copies = {}, [], [], None, Copies()

    @cython.cfunc
    def add(
        self,
        packet: Packet,
        protocol: i64,
        data: Octets,
        start: i64,
        end: i64,
        size: i64,
        offset: i64,
        more: cython.bint,
    ) -> Datagram | None:
        """Take `size` bytes that belong at `offset`, captured up to `end`. Returns the datagram that they finish."""
        packet.content = FRAGMENT
        if offset + size > MAX_DATAGRAM or not size:
            return None
        key: u64 = mix(packet.addresses, packet.ip_id << 8 | protocol)
        sample: i64 = start if offset else min(start + 8, end)  # past the UDP checksum
        digest: u64 = data.digest(sample, min(end, start + FRAGMENT_SAMPLE), mix(key, offset))
        copied: cython.bint = self.copies.seen(packet, digest, True)
        if copied:
            packet.content = COPY
            if not self.keeps_copies:
                return None
        datagram: Datagram = self.datagram(key)
        if not datagram.held.add(offset, offset + size):
            if copied:
                return None
            self.abandon(datagram)  # the id is in use again
            datagram = self.datagram(key)
            datagram.held.add(offset, offset + size)
        datagram.data.copy(offset, data, start, end - start)
        datagram.fragments += 1
        packet.follows, datagram.last_frame = datagram.last_frame, packet.frame
        if end - start < size:
            datagram.captured = min(datagram.captured, offset + end - start)
        if not offset or datagram.head is None:
            datagram.head, datagram.protocol = packet.clone(), protocol
            datagram.head_end = 0 if offset else end - start
        if not more:
            datagram.size = offset + size
        if not datagram.size == datagram.held.count == datagram.held.end:
            packet.unfinished = True
            return None
        del self.open[key]
        self.latest = None
        return datagram

    @cython.cfunc
    @cython.inline
    def datagram(self, key: u64) -> Datagram:
        if self.latest is None or self.latest.key != key:
            self.latest = self.open.get(key)
        found: Datagram | None = self.latest
        if found is None:
            if len(self.open) >= MAX_OPEN_DATAGRAMS:
                self.abandon(next(iter(self.open.values())))
            found = Datagram(key, self.spare.pop() if self.spare else Octets(bytearray(MAX_DATAGRAM)))
            found.sweeps = 0
            self.latest = self.open[key] = found
        return found

    @cython.cfunc
    def abandon(self, datagram: Datagram) -> None:
        del self.open[datagram.key]
        self.latest = None
        self.abandoned.append(datagram)

    @cython.cfunc
    def expire(self, sweeps: i64) -> None:
        """Abandon old datagrams. Age is counted in sweeps, since the clock may step between two fragments."""
        datagram: Datagram
        for datagram in list(self.open.values()):
            datagram.sweeps += sweeps
            if datagram.sweeps > FRAGMENT_TIMEOUT // SWEEP:
                self.abandon(datagram)
