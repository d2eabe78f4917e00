"""Tells a transmission that was seen twice from equal bytes that were sent twice."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import LOWER_HALF, Octets, mix
    from ..limits import COPY_WINDOW, COPY_WINDOW_ONE_POINT, COPY_WINDOW_UNNUMBERED
    from ..packet import Packet

#: With an IP id to tell packets apart, this much of the payload is enough, and any usual snap length holds it.
ID_SAMPLE = cython.declare(cython.const[i64], 96)
#: At a rate that puts more packets than this in a window, the window shrinks, so that memory does not grow.
MOST_REMEMBERED = cython.declare(cython.const[i64], 1 << 17)
REMEMBERED_SIZE = cython.declare(cython.const[i64], 32)
BUCKETS_EACH = cython.declare(cython.const[i64], 8)
#: These bits of a digest choose its bucket. After a search of so many packets, its lowest bits do so instead.
BUCKET_BITS = cython.declare(cython.const[u64], 0xFFFFF << 32)
LONGEST_SEARCH = cython.declare(cython.const[i64], 16)


@cython.cfunc
@cython.inline
def datagram_digest(packet: Packet, data: Octets, start: i64, end: i64, wire_end: i64) -> u64:
    """Hash a UDP datagram so that its copies hash alike. Hops change link headers, TTL and checksums."""
    numbers: u64 = packet.source_port << 16 | packet.target_port | (wire_end - start) << 32
    state: u64 = mix(mix(packet.addresses, numbers), packet.ip_id)
    return data.digest(start, min(end, start + ID_SAMPLE) if packet.ip_id else end, state)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def in_id_order(packet: Packet, digest: u64) -> u64:
    """Change a digest so that a sender's next packet falls in the next bucket, which the processor's cache holds."""
    place: u64 = (packet.addresses + packet.ip_id) << 32
    return digest ^ (digest ^ place) & BUCKET_BITS if packet.ip_id else digest


@cython.final
@cython.cclass
class Copies:
    """Remembers recent packets in a ring, in the order in which they came.

    Packets are numbered, and each links to the one before it that falls in the same bucket. Most buckets name only a
    packet that is too old, so a new packet costs one look, and nothing is ever cleared.
    """

    ring: Octets  # for each packet: its digest, its time, its capture point and that link
    buckets: Octets  # for each, the lower half of its latest packet's number
    capacity: i64
    count: i64  # the next packet's number
    oldest: i64  # packets with lower numbers are forgotten
    epoch: i64  # when the current window began, with the packet `epoch_count`
    epoch_count: i64
    shift: i64  # of the bits that choose a bucket

    def __init__(self) -> None:
        self.count, self.oldest, self.epoch, self.epoch_count, self.shift = 1, 1, 0, 1, 32
        self.allocate(64)

    @cython.cfunc
    def allocate(self, capacity: i64) -> None:
        self.ring, self.capacity = Octets(bytearray(REMEMBERED_SIZE * capacity)), capacity
        self.buckets = Octets(bytearray(4 * BUCKETS_EACH * capacity))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def seen(self, packet: Packet, digest: u64, numbered: cython.bint) -> cython.bint:
        """Whether this packet is a copy. `numbered` says that its sender gives each packet an IP id."""
        if packet.time - self.epoch > (COPY_WINDOW_ONE_POINT if packet.lone_point else COPY_WINDOW):
            self.oldest, self.epoch, self.epoch_count = max(self.oldest, self.epoch_count), packet.time, self.count
        number: i64 = self.latest(digest)
        searched: i64 = 0
        while number >= self.oldest:
            at: i64 = (number & (self.capacity - 1)) * REMEMBERED_SIZE
            if self.ring.word(at) == digest:
                age: i64 = packet.time - self.ring.signed_word(at + 8)
                at_one_point: i64 = COPY_WINDOW_ONE_POINT if numbered else COPY_WINDOW_UNNUMBERED
                if age <= (at_one_point if self.ring.word(at + 16) == packet.point else COPY_WINDOW):
                    return True
                break
            number = self.ring.word(at + 24)
            searched += 1
        if searched > LONGEST_SEARCH and self.shift:  # a sender gives all its packets one IP id
            self.shift = 0
            self.rebuild(self.capacity)
        if self.count - self.oldest == self.capacity:
            self.make_room()
        self.remember(digest, packet.time, packet.point)
        return False

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def bucket(self, digest: u64) -> i64:
        return 4 * cython.cast(i64, digest >> self.shift & (BUCKETS_EACH * self.capacity - 1))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def latest(self, digest: u64) -> i64:
        """The number of the latest packet in the digest's bucket."""
        last: i64 = self.count - 1
        return last - cython.cast(i64, (last - self.buckets.u32(self.bucket(digest), True)) & LOWER_HALF)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def remember(self, digest: u64, time: i64, point: u64) -> i64:
        at: i64 = (self.count & (self.capacity - 1)) * REMEMBERED_SIZE
        self.ring.set_words(at, digest, time, point, self.latest(digest))
        self.buckets.set_u32(self.bucket(digest), self.count & LOWER_HALF)
        self.count += 1
        return 0

    @cython.cfunc
    def make_room(self) -> None:
        if self.capacity == MOST_REMEMBERED:
            self.oldest += 1
        else:
            self.rebuild(2 * self.capacity)

    @cython.cfunc
    def rebuild(self, capacity: i64) -> None:
        ring: Octets = self.ring
        self.allocate(capacity)
        end: i64 = self.count
        self.count = self.oldest
        while self.count < end:
            at: i64 = self.count * REMEMBERED_SIZE % ring.size
            self.remember(ring.word(at), ring.word(at + 8), ring.word(at + 16))
