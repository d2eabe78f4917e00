"""The main loop: takes the frames of one or more captures in order of time."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import cython
from cython import longlong as i64

if not cython.compiled:
    from .containers.octets import Octets, mix
    from .limits import FOREVER, REORDERING, SWEEP
    from .network.copies import Copies
    from .network.layers import Network, Unwrap
    from .packet import CONTENTS, FRAME_BITS, OTHER, TCP, UDP, Packet, Sink
    from .pcap.records import Records


@cython.final
@cython.cclass
class Scanner:
    network = cython.declare(Network, visibility="readonly")
    frames = cython.declare(i64, visibility="readonly")
    began = cython.declare(i64, visibility="readonly")
    now = cython.declare(i64, visibility="readonly")
    #: The latest times at which the capture held nothing at all: (start, length).
    pauses: "deque[tuple[int, int]]"
    content_counts: Octets
    port_counts: dict[tuple[str, int], int]
    #: Only frames this long after the first, and no longer than `until` after it, are scanned.
    since = cython.declare(i64, visibility="public")
    until = cython.declare(i64, visibility="public")
    next_sweep: i64
    lone_lane: cython.bint
    waiting: list[Records]  # the next to begin is last
    active: list[Records]
    current: Records

    def __init__(self, sink: Sink, unwrap: Unwrap) -> None:
        self.network = Network(sink, unwrap)
        self.frames = self.began = self.now = self.next_sweep = 0
        self.since, self.until = 0, FOREVER
        self.waiting, self.active = [], []
        self.pauses = deque(maxlen=16384)
        self.content_counts = Octets(bytearray(8 * len(CONTENTS)))
        self.port_counts = {}

    def run(self, captures: Iterable[Records], count: int | None = None) -> None:
        """Scan up to `count` frames. `captures` come in order of `begins`, and each is opened only when it is due."""
        limit: i64 = min(count or FOREVER, FOREVER)
        self.begin(captures)
        first: i64 = -1
        while self.frames < limit and self.advance():
            first = self.current.time if first < 0 else first
            if self.since <= max(self.current.time - first, 0) <= self.until:
                self.frame(self.current)
        if first >= 0:  # times count from the capture's first frame, even if it lies outside the span
            self.began = first
        self.finish()

    def finish(self) -> None:
        """Give up on the datagrams and TCP messages that are still unfinished."""
        self.sweep(FOREVER)
        self.network.tcp.finish()
        self.network.copies = Copies()  # its tables take megabytes, which a second pass can use

    def begin(self, captures: Iterable[Records]) -> None:
        self.waiting = list(captures)[::-1]
        self.lone_lane = len({capture.lane for capture in self.waiting}) == 1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def advance(self) -> cython.bint:
        """Makes `current` the capture whose frame is next. Returns whether there is one."""
        if self.active and not self.current.advance():
            self.active.remove(self.current)
        records: Records
        while self.active or self.waiting:
            if self.active:
                self.current = self.active[0]
                for records in self.active:
                    if records.time < self.current.time:
                        self.current = records
                if not self.waiting or cython.cast(Records, self.waiting[-1]).begins > self.current.time:
                    return True
            records = self.waiting.pop()
            if records.advance():
                self.active.append(records)
        return False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def frame(self, records: Records) -> i64:
        if not self.frames:
            self.began = self.now = records.time
        elif records.time - self.now > REORDERING:
            self.pauses.append((self.now, records.time - self.now))
        self.now = max(self.now, records.time)
        self.frames += 1
        if self.now >= self.next_sweep:
            self.sweep(1)
        network: Network = self.network
        packet: Packet = network.packet
        packet.frame = records.file << FRAME_BITS | records.number
        packet.time, packet.stamp, packet.lane = self.now, records.stamp, records.lane
        packet.point = mix(1, records.lane << 32 | records.interface.number - records.section)
        packet.lone_point = self.lone_lane and records.interface.link == 1 and len(records.interfaces) == 1
        packet.content, packet.fragments, packet.source_port, packet.target_port = OTHER, 0, 0, 0
        packet.ttl, packet.vlan, packet.source_mac, packet.size = 0, 0, 0, 0
        packet.interface, packet.outgoing = records.interface.number, False
        network.depth, network.missing = 0, records.length - (records.end - records.start)
        network.link(records.interface.link, records.buffer, records.start, records.end)
        self.content_counts.add_to_word(8 * packet.content, 1)
        if not network.messages.count and (packet.content == UDP or packet.content == TCP):
            key = "UDP" if packet.content == UDP else "TCP", min(packet.source_port, packet.target_port)
            self.port_counts[key] = self.port_counts.get(key, 0) + 1
        network.sink.frame_done(packet)
        if network.fragments.abandoned:
            network.salvage()
        return 0

    @cython.cfunc
    def sweep(self, sweeps: i64) -> None:
        self.next_sweep = self.now + SWEEP
        self.network.fragments.expire(sweeps)
        self.network.salvage()

    def totals(self) -> tuple[object, ...]:
        """What the frames have shown below RTPS, for `adopt`."""
        tcp, counts = (self.network.tcp.holes, self.network.tcp.evicted), self.content_counts.data
        return self.frames, self.began, self.now, self.pauses, self.port_counts, counts, tcp

    def adopt(self, totals: Any) -> None:
        """Copy the totals of the scanner that read the frames in the other process."""
        self.frames, self.began, self.now, self.pauses, self.port_counts, counts, tcp = totals
        self.content_counts = Octets(counts)
        self.network.tcp.holes, self.network.tcp.evicted = tcp

    def quiet_times(self) -> list[tuple[int, int]]:
        return list(self.pauses)

    def contents(self) -> dict[str, int]:
        counts = {name: self.content_counts.word(8 * index) for index, name in enumerate(CONTENTS)}
        return {name: count for name, count in counts.items() if count}

    def foreign_ports(self) -> dict[tuple[str, int], int]:
        """Count the frames before the first RTPS message, by protocol and by the lower of their two ports."""
        return self.port_counts
