"""Tells a transmission that was seen twice from equal bytes that were sent twice."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets, mix
    from ..containers.table import SPARSE, HashTable
    from ..limits import COPY_WINDOW, COPY_WINDOW_ONE_POINT, COPY_WINDOW_UNNUMBERED
    from ..packet import Packet

#: With an IP id to tell packets apart, this much of the payload is enough, and any usual snap length holds it.
ID_SAMPLE = cython.declare(cython.const[i64], 96)
#: Packets remembered in one window. At a higher rate the window shrinks, so that memory does not grow.
GENERATION = cython.declare(cython.const[i64], (1 << 17) - 1)
POINT_BITS = cython.declare(cython.const[i64], 20)
POINT_MASK = cython.declare(cython.const[i64], (1 << 20) - 1)


@cython.cfunc
@cython.inline
def datagram_digest(packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> u64:
    """Hash a UDP datagram so that its copies hash alike. Hops change link headers, TTL and checksums."""
    numbers: u64 = packet.source_port << 16 | packet.target_port | (wire_end - start) << 32
    state: u64 = mix(mix(packet.addresses(), numbers), packet.ip_id)
    return data.digest(start, min(end, start + ID_SAMPLE) if packet.ip_id else end, state)


@cython.final
@cython.cclass
class Copies:
    """Remembers recent packets in two generations: for each digest, when and at which capture point it was seen."""

    young: HashTable
    old: HashTable
    epoch: i64
    old_epoch: i64

    def __init__(self) -> None:
        self.young, self.old, self.epoch, self.old_epoch = HashTable(), HashTable(), 0, 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def seen(self, packet: Packet, digest: u64, numbered: cython.bint) -> cython.bint:
        """Whether this packet is a copy. `numbered` says that its sender gives each packet an IP id."""
        window: i64 = COPY_WINDOW_ONE_POINT if packet.lone_point else COPY_WINDOW
        if packet.time - self.epoch > window or self.young.count >= GENERATION:
            self.rotate(packet.time)
        point: i64 = packet.point & POINT_MASK
        epoch: i64 = self.epoch
        entry: i64 = self.young.get(digest, 0)
        if entry < 0:
            entry, epoch = self.old.get(digest, 0), self.old_epoch
        if entry >= 0:
            age: i64 = packet.time - epoch - (entry >> POINT_BITS)
            at_one_point: i64 = COPY_WINDOW_ONE_POINT if numbered else COPY_WINDOW_UNNUMBERED
            if age <= (at_one_point if entry & POINT_MASK == point else COPY_WINDOW):
                return True
        self.young.put(digest, 0, (packet.time - self.epoch) << POINT_BITS | point)
        return False

    @cython.cfunc
    def rotate(self, now: i64) -> None:
        capacity: i64 = 64
        while capacity < max(2 * self.young.count, min(8 * self.young.count, SPARSE)):
            capacity *= 2
        self.old, self.old_epoch = self.young, self.epoch
        self.young, self.epoch = HashTable(capacity), now
