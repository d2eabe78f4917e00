"""Compares the sizes of the datagrams that get from one address to another with the sizes of those that do not.

A datagram can be lost before the capture point, which a piece of it or a sender's count shows. Or it can be lost beyond
that point, which a reader shows by asking for a sample that the capture has seen on its way.
"""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import ALL_BITS, Octets, mix
    from ..containers.table import HashTable
    from ..limits import EVIDENCE, FOREVER, MAX_PREFIXES
    from ..packet import Packet, Submessage, packed_words
    from ..rtps.messages import ACKNACK, DATA_FRAG, MAX_BITS
    from .per_second import PerSecond
    from .state import ReaderProxy, WriterState

#: How many recently sent samples are remembered. A newer one takes the slot of an older one that hashes alike.
RECENT_SAMPLES = cython.declare(cython.const[i64], 4096)
#: A slot holds the sample's hash, then the size of its datagram and a flag, then its frame.
RECENT_SLOT = cython.declare(cython.const[i64], 32)
#: The reader has answered for that datagram, so the sample's next one is a new try.
SETTLED = cython.declare(cython.const[i64], 1 << 32)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def sample_key(writer_state: WriterState, sn: i64, address_hash: u64) -> u64:
    """A writer's next sample gets the next slot, which the processor has already fetched."""
    return (mix(address_hash, writer_state.number) + sn) & ALL_BITS


@cython.final
@cython.cclass
class SizeContrast:
    """The datagrams that were lost from one address to another.

    They are forgotten when a datagram of the same size gets through.
    """

    source = cython.declare(bytes, visibility="readonly")
    target = cython.declare(bytes, visibility="readonly")
    beyond = cython.declare(cython.bint, visibility="readonly")  # they are lost beyond the capture point
    #: The first and the latest few: (size, time, frame, how it shows, the reader's proxy or None).
    losses = cython.declare(list, visibility="readonly")
    #: The largest datagram that got through since the first of those losses, and the time of the latest.
    passed = cython.declare(i64, visibility="readonly")
    passed_frame = cython.declare(i64, visibility="readonly")
    last_passed = cython.declare(i64, visibility="readonly")
    #: How many datagrams got through since the first loss, and how many losses were forgotten for that reason.
    passes = cython.declare(i64, visibility="readonly")
    forgotten = cython.declare(i64, visibility="readonly")
    smallest: i64

    def __init__(self, source: bytes, target: bytes, beyond: cython.bint) -> None:
        self.source, self.target, self.beyond, self.losses = source, target, beyond, []
        self.smallest, self.passed, self.passed_frame, self.last_passed = FOREVER, 0, 0, 0
        self.passes = self.forgotten = 0

    @cython.cfunc
    def add_loss(self, size: i64, time: i64, frame: i64, sign: str, proxy: ReaderProxy | None) -> None:
        if not self.losses:
            self.passed = self.passed_frame = self.last_passed = 0
        self.losses.append((size, time, frame, sign, proxy))
        del self.losses[2 * EVIDENCE : -4 * EVIDENCE]
        self.smallest = min(self.smallest, size)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def add_pass(self, size: i64, time: i64, frame: i64) -> i64:
        self.last_passed = time
        self.passes += 1
        if size > self.passed:
            self.passed, self.passed_frame = size, frame
        if size >= self.smallest:
            self.forget_losses(size)
        return 0

    @cython.cfunc
    def forget_losses(self, size: i64) -> None:
        larger = [loss for loss in self.losses if loss[0] > size]
        self.forgotten += len(self.losses) - len(larger)
        self.losses = larger
        self.smallest = min([loss[0] for loss in self.losses], default=FOREVER)


@cython.final
@cython.cclass
class Datagrams:
    contrasts = cython.declare(list, visibility="readonly")
    #: For each address, the IP fragments that it was sent of datagrams that never came whole, as a `PerSecond`.
    unfinished = cython.declare(dict, visibility="readonly")
    index: HashTable
    recent: Octets

    def __init__(self) -> None:
        self.contrasts, self.index, self.recent = [], HashTable(), Octets(bytearray(RECENT_SAMPLES * RECENT_SLOT))
        self.unfinished = {}

    @cython.cfunc
    @cython.inline
    def contrast(self, packet: Packet, beyond: cython.bint, create: cython.bint) -> SizeContrast | None:
        """The record of a packet's addresses. Loss beyond the capture point shows in packets that go the other way."""
        found: i64 = self.index.get(packet.addresses, beyond)
        if found >= 0:
            return cython.cast(SizeContrast, self.contrasts[found])
        return self.new_contrast(packet, beyond) if create else None

    @cython.cfunc
    def new_contrast(self, packet: Packet, beyond: cython.bint) -> SizeContrast | None:
        if len(self.contrasts) >= MAX_PREFIXES:
            return None
        source = packed_words(packet.source_a, packet.source_b, 16)
        target = packed_words(packet.target_a, packet.target_b, 16)
        self.index.put(packet.addresses, beyond, len(self.contrasts))
        self.contrasts.append(SizeContrast(target, source, True) if beyond else SizeContrast(source, target, False))
        return cython.cast(SizeContrast, self.contrasts[-1])

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def arrived(self, packet: Packet) -> i64:
        """A whole RTPS datagram has reached the capture point."""
        found: i64 = self.index.get(packet.addresses, False) if self.index.count else -1
        if found < 0 or packet.over_tcp:
            return 0
        return cython.cast(SizeContrast, self.contrasts[found]).add_pass(packet.size, packet.time, packet.frame)

    @cython.cfunc
    def missing(self, packet: Packet, size: i64, sign: str) -> None:
        """A datagram of this size, with this packet's addresses, has not reached the capture point."""
        contrast: SizeContrast | None = self.contrast(packet, False, True)
        if contrast is not None:
            contrast.add_loss(size, packet.time, packet.frame, sign, None)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def incomplete(self, packet: Packet, size: i64, has_first: cython.bint) -> i64:
        """Only some IP fragments of a datagram have come. The last is the only one that is shorter than the MTU."""
        sign = "some fragments" if packet.fragments > 1 else "first fragment" if has_first else "last fragment"
        self.missing(packet, size, sign)
        target = packed_words(packet.target_a, packet.target_b, 16)
        if target not in self.unfinished and len(self.unfinished) < MAX_PREFIXES:
            self.unfinished[target] = PerSecond()
        series: PerSecond | None = self.unfinished.get(target)
        if series is not None:
            series.add(packet.time, packet.frame, packet.fragments, 1)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def sent(self, packet: Packet, submessage: Submessage, writer_state: WriterState) -> i64:
        """Remember the largest datagram that has carried a reliable sample or fragment since a reader last asked for
        it.
        """
        key: u64 = sample_key(writer_state, submessage.sn, packet.target_hash)
        at: i64 = (key & (RECENT_SAMPLES - 1)) * RECENT_SLOT
        size: i64 = packet.size
        if packet.over_tcp:
            return 0
        if submessage.kind == DATA_FRAG:
            size = max(size, min(submessage.fragment_size, submessage.sample_size))  # if only a short last piece came
            if self.recent.word(at) == key and size <= cython.cast(i64, self.recent.word(at + 8)) < SETTLED:
                return 0
        return self.recent.set_words(at, key, size, packet.frame, 0)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def answered(self, packet: Packet, submessage: Submessage, proxy: ReaderProxy) -> i64:
        """Learn whether the samples that an ACKNACK or a NACK_FRAG names have arrived.

        `proxy` has not yet been updated with it.
        """
        writer_state: WriterState = proxy.writer_state
        if submessage.kind != ACKNACK:  # a reader that has the first piece has had a datagram of the full size
            return self.settle(packet, proxy, submessage.sn, submessage.last_sn > 1, True)
        sn: i64
        for sn in range(submessage.sn, submessage.sn + submessage.bits):
            if submessage.has_bit(sn - submessage.sn):
                self.settle(packet, proxy, sn, False, False)
        if self.contrasts and self.contrast(packet, True, False) is not None:
            # A reader also acknowledges what was never meant for it, and what the writer has given up.
            floor: i64 = 0 if writer_state.is_discovery else proxy.floor if proxy.settled else submessage.sn
            for sn in range(max(proxy.base, floor, writer_state.available, submessage.sn - MAX_BITS), submessage.sn):
                if not writer_state.skipped.has(sn):
                    self.settle(packet, proxy, sn, True, True)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def settle(self, packet: Packet, proxy: ReaderProxy, sn: i64, has_passed: cython.bint, again: cython.bint) -> i64:
        """Note whether a sample's latest datagram arrived. Only the first answer counts, unless `again` is set."""
        key: u64 = sample_key(proxy.writer_state, sn, packet.source_hash)
        at: i64 = (key & (RECENT_SAMPLES - 1)) * RECENT_SLOT
        size: i64 = self.recent.word(at + 8)
        if self.recent.word(at) != key or not size or (size & SETTLED and not again):
            return 0
        contrast: SizeContrast | None = self.contrast(packet, True, not has_passed)
        self.recent.set_word(at + 8, size | SETTLED)
        if contrast is not None and has_passed:
            contrast.add_pass(size & ~SETTLED, packet.time, self.recent.word(at + 16))
        elif contrast is not None:
            contrast.add_loss(size & ~SETTLED, packet.time, self.recent.word(at + 16), "asked for again", proxy)
        return 0
