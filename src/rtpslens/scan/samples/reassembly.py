"""Puts samples together from DATA_FRAG submessages (RTPS 2.5, section 8.4.14.1)."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.octets import Octets
    from ..containers.ranges import Ranges
    from ..limits import MAX_OPEN_SAMPLES, SECOND
    from ..packet import Packet, Submessage
    from .inline_qos import InlineQos
    from .sample import Sample

#: The bytes of a sample are given up when none of its fragments has come for this long.
SAMPLE_TIMEOUT = cython.declare(i64, 30 * SECOND)
#: What Python spends on holding one fragment, beside its bytes.
PIECE_OVERHEAD = cython.declare(cython.const[i64], 160)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def fragments_start(submessage: Submessage) -> i64:
    """Where in the sample the submessage's fragments start."""
    return (submessage.first_fragment - 1) * submessage.fragment_size


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def fragments_size(submessage: Submessage) -> i64:
    """How many of the sample's bytes the submessage carries, or 0 if its fragments do not fit the sample."""
    start: i64 = fragments_start(submessage)
    size: i64 = min(submessage.fragments * submessage.fragment_size, submessage.sample_size - start)
    if start < 0 or size <= 0 or (submessage.whole and submessage.end - submessage.payload < size):
        return 0
    return size


@cython.final
@cython.cclass
class PartialSample:
    """A fragmented sample that is not complete yet."""

    received: Ranges  # of bytes
    size: i64
    began: i64
    latest: i64
    stamp: i64
    qos: InlineQos | None
    kept: i64  # how many of its first bytes are to be held
    pieces: list[tuple[int, bytes]] | None  # each with its place; None if its bytes are not held
    cost: i64

    def __init__(self, size: i64, kept: i64, time: i64) -> None:
        self.received, self.size, self.kept, self.cost = Ranges(), size, min(kept, size), 0
        self.began, self.latest, self.stamp, self.qos = time, time, -1, None
        self.pieces = [] if kept else None

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def is_complete(self) -> cython.bint:
        return self.received.count == self.size


@cython.final
@cython.cclass
class Reassembler:
    """Follows the fragments of every sample, and holds the bytes of those that someone wants.

    A caller keeps each writer's unfinished samples in a dictionary by sequence number. Past `budget` bytes, those of
    the oldest samples are given up.
    """

    budget: i64
    held: i64
    holding: dict[PartialSample, bool]  # the oldest first
    given_up: i64  # samples, for want of room

    def __init__(self, budget: i64) -> None:
        self.budget, self.held, self.holding, self.given_up = budget, 0, {}, 0

    @cython.cfunc
    def partial(
        self, unfinished: dict[int, PartialSample], packet: Packet, submessage: Submessage, kept: i64
    ) -> PartialSample:
        """The sample that a DATA_FRAG belongs to. If it is new, its first `kept` bytes will be held."""
        partial: PartialSample | None = unfinished.get(submessage.sn)
        if partial is None:
            if len(unfinished) >= MAX_OPEN_SAMPLES:
                self.release(unfinished.pop(next(iter(unfinished))))
            partial = unfinished[submessage.sn] = PartialSample(submessage.sample_size, kept, packet.time)
            if kept:
                self.release_stale(packet.time)
                self.holding[partial] = True
        return partial

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def add(self, partial: PartialSample, packet: Packet, submessage: Submessage) -> cython.bint:
        """Returns whether any of the DATA_FRAG's bytes were new."""
        start: i64 = fragments_start(submessage)
        end: i64 = start + fragments_size(submessage)
        if not partial.received.add(start, end):
            return False
        partial.latest = packet.time
        if partial.stamp < 0:
            partial.stamp = submessage.stamp
        if partial.pieces is None:
            return True
        data: Octets = submessage.data
        if partial.qos is None and submessage.inline_qos < submessage.payload:
            partial.qos = InlineQos(data.take(submessage.inline_qos, submessage.payload), submessage.little)
        size: i64 = min(end, partial.kept) - start
        if size > 0:
            partial.pieces.append((start, data.take(submessage.payload, submessage.payload + size)))
            partial.cost += size + PIECE_OVERHEAD
            self.held += size + PIECE_OVERHEAD
            while self.held > self.budget:
                self.release(next(iter(self.holding)))
                self.given_up += 1
        return True

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def finish(self, unfinished: dict[int, PartialSample], sample: Sample) -> cython.bint:
        """Give `sample`, which points at the last fragment, the complete payload. Returns whether that was held."""
        partial: PartialSample = unfinished.pop(sample.sn)
        if partial.pieces is None:
            return False
        content: bytearray = bytearray(partial.kept)
        for start, piece in partial.pieces:
            content[start : start + len(piece)] = piece
        sample.data, sample.start, sample.end = Octets(content), 0, partial.kept
        sample.size, sample.whole, sample.stamp = partial.size, partial.kept == partial.size, partial.stamp
        if partial.qos is not None:
            qos: InlineQos = sample.qos
            qos.data, qos.start, qos.end, qos.little = partial.qos.data, 0, partial.qos.end, partial.qos.little
        self.release(partial)
        return True

    @cython.cfunc
    def release(self, partial: PartialSample) -> None:
        if partial.pieces is not None:
            partial.pieces = None
            self.held -= partial.cost
            del self.holding[partial]

    @cython.cfunc
    def abandon(self, unfinished: dict[int, PartialSample]) -> None:
        while unfinished:
            self.release(unfinished.popitem()[1])

    @cython.cfunc
    def release_stale(self, now: i64) -> None:
        while self.holding:
            oldest: PartialSample = next(iter(self.holding))
            if now - oldest.latest <= SAMPLE_TIMEOUT:
                break
            self.release(oldest)
