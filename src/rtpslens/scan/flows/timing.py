"""When each writer sent its samples, and how long they took, in memory that does not grow with the capture."""

import cython
from cython import longlong as i64

if not cython.compiled:
    from ..containers.buffer import Buffer
    from ..containers.octets import Octets
    from ..containers.ranges import Ranges
    from ..limits import SECOND
    from ..packet import Packet, Submessage
    from ..rtps.messages import DATA_FRAG
    from .meters import Distribution, words_of, zeroed

#: A writer's longest gaps are kept, this many of them.
KEPT_GAPS = cython.declare(cython.const[i64], 16)
#: Points on a writer's curve of samples over time. When there are this many, every second one is dropped.
CURVE_POINTS = cython.declare(cython.const[i64], 128)
CURVE_POINT = cython.declare(cython.const[i64], 32)  # bytes: time, frame, samples before it, sequence number
#: A reliable writer's sendings are remembered for this long, but no more than MAX_SENDINGS of them.
SENDING_MEMORY = cython.declare(i64, 16 * SECOND)
MAX_SENDINGS = cython.declare(cython.const[i64], 4096)
SENDING = cython.declare(cython.const[i64], 32)  # bytes: sequence number, first time, time and frame of its repair
#: Samples that come closer together than this, in nanoseconds, were written in one go.
BACK_TO_BACK = cython.declare(cython.const[i64], 50_000)
#: A payload starts with a ROS 2 header if its first words are a time this near to the writer's own stamp.
HEADER_REACH = cython.declare(i64, 3600 * SECOND)
#: A sample that takes this much longer from its stamp to the capture point than the quickest did is part of a backlog.
LEAST_LAG = cython.declare(i64, SECOND // 10)


@cython.final
@cython.cclass
class SampleGap:
    """The time between the first sendings of two samples, or between two messages of a participant."""

    start = cython.declare(i64, visibility="readonly")
    start_frame = cython.declare(i64, visibility="readonly")
    end = cython.declare(i64, visibility="readonly")
    end_frame = cython.declare(i64, visibility="readonly")
    samples = cython.declare(i64, visibility="readonly")  # that the capture held before its end
    missing = cython.declare(i64, visibility="readonly")  # sequence numbers that the writer used meanwhile
    neighbour = cython.declare(i64, visibility="readonly")  # the longer of the gaps before and after it
    #: The writer's stamps on the two samples, or -1.
    start_stamp = cython.declare(i64, visibility="readonly")
    end_stamp = cython.declare(i64, visibility="readonly")
    unasserted = cython.declare(i64, visibility="readonly")  # its longest part with no assertion of liveliness


@cython.cfunc
@cython.exceptval(-1, check=True)
def keep_if_long(gaps: list[SampleGap], gap: SampleGap) -> i64:
    """Add a gap to the longest ones. Returns the length that the next must pass to be among them."""
    gaps.append(gap)
    if len(gaps) <= KEPT_GAPS:
        return 0
    shortest: SampleGap = gap
    for gap in gaps:
        if gap.end - gap.start < shortest.end - shortest.start:
            shortest = gap
    gaps.remove(shortest)
    return shortest.end - shortest.start


@cython.final
@cython.cclass
class ReaderTiming:
    """How long one writer's samples took to reach one reliable reader."""

    #: From each sample's first sending to the last needed sending of it or of any sample before it.
    held_up = cython.declare(Distribution, visibility="readonly")
    #: From each sample's first sending to the reader's acknowledgement.
    acknowledged = cython.declare(Distribution, visibility="readonly")
    first_held = cython.declare(i64, visibility="readonly")  # when the first sample that waited was sent
    repaired = cython.declare(i64, visibility="readonly")  # the latest needed repair
    repaired_frame = cython.declare(i64, visibility="readonly")
    worst_frame = cython.declare(i64, visibility="readonly")  # the repair that ended the longest wait
    lacked: Ranges  # the numbers that it asked for
    joined: i64  # samples that were sent before this are history to the reader

    def __init__(self, joined: i64) -> None:
        self.held_up, self.acknowledged, self.joined = Distribution(), Distribution(), joined
        self.lacked = Ranges()


@cython.final
@cython.cclass
class Backlog:
    """A series of late samples.

    Each took longer from its time stamp to the capture point than the fastest sample did.
    """

    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    samples = cython.declare(i64, visibility="readonly")
    most = cython.declare(i64, visibility="readonly")  # the longest lag
    most_frame = cython.declare(i64, visibility="readonly")
    #: How often that grew by a twentieth or more of the time since the sample before. No clock drifts so fast.
    rises = cython.declare(i64, visibility="readonly")

    def length(self) -> int:
        return self.last - self.first

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def add(self, packet: Packet, lag: i64, growth: i64, interval: i64) -> i64:
        if not self.samples:
            self.first, self.first_frame = packet.time, packet.frame
        self.last = packet.time
        self.samples += 1
        if lag > self.most:
            self.most, self.most_frame = lag, packet.frame
            self.rises += growth > max(interval // 20, lag // 50)
        return 0


@cython.final
@cython.cclass
class WriterTiming:
    """When one writer sent each sample for the first time.

    The history that it sends all at once at the start is left out.
    """

    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")  # 0 until it has sent data
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    last_sn = cython.declare(i64, visibility="readonly")
    stamp = cython.declare(i64, visibility="readonly")  # the writer's on the last sample, or -1
    last_interval = cython.declare(i64, visibility="readonly")
    history = cython.declare(i64, visibility="readonly")  # samples that are older than the one at `first`
    asserted = cython.declare(i64, visibility="readonly")  # the latest sample or assertion of liveliness
    unasserted = cython.declare(i64, visibility="readonly")  # the longest time between those since `last`
    intervals = cython.declare(Distribution, visibility="readonly")
    gaps = cython.declare(list, visibility="readonly")  # the longest, in no order
    #: The capture's time less the writer's stamp, and how often that was negative.
    delays = cython.declare(Distribution, visibility="readonly")
    early = cython.declare(i64, visibility="readonly")
    #: The writer's stamp less `header.stamp`. None if a payload did not start with such a time.
    ages = cython.declare(Distribution, visibility="readonly")
    #: A sending between one and two seconds before `last`, and the samples before it.
    recent = cython.declare(i64, visibility="readonly")
    recent_samples = cython.declare(i64, visibility="readonly")
    unseen_before: i64  # the samples that a sample of shared memory missed just before the one in hand
    #: The backlog that the last sample is part of, which may be empty, and the longest one that has ended.
    backlog = cython.declare(Backlog, visibility="readonly")
    longest_backlog = cython.declare(Backlog, visibility="readonly")
    least_delay: i64
    squares: float
    next_recent: i64
    next_recent_samples: i64
    first_sn: i64
    shortest_gap: i64
    open_gap: SampleGap | None  # the kept gap that ended at `last`
    curve: Buffer
    curve_step: i64
    curve_due: i64
    sendings: Octets  # a ring, by sequence number
    ring_size: i64  # 0 until there is one

    def __init__(self) -> None:
        self.intervals, self.delays, self.ages = Distribution(), Distribution(), Distribution()
        self.gaps, self.curve, self.curve_step = [], Buffer(4 * CURVE_POINT), SECOND // 16
        self.backlog, self.longest_backlog = Backlog(), Backlog()
        self.open_gap = None

    def sum_of_squares(self) -> float:
        """The sum of the intervals' squares."""
        return self.squares

    def points(self) -> list[tuple[int, int, int, int]]:
        """Some first sendings, spread evenly: (time, frame, samples before it, sequence number)."""
        words = words_of(self.curve)
        return list(zip(words[0::4], words[1::4], words[2::4], words[3::4], strict=True))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def first_sending(self, packet: Packet, submessage: Submessage, samples: i64, time: i64) -> i64:
        """Note a sample with a higher number than any before. The capture holds `samples` before it."""
        interval: i64 = max(time - self.last, 0)
        if not self.intervals.count and (
            not self.first_frame or interval < BACK_TO_BACK or submessage.stamp - self.stamp > 4 * interval
        ):
            self.first, self.first_frame, self.first_sn, self.history = time, packet.frame, submessage.sn, samples
            self.recent = self.next_recent = self.curve_due = time
            self.recent_samples = self.next_recent_samples = samples
            self.curve.filled = 0
            self.least_delay = time - submessage.stamp
        else:
            if self.unseen_before:
                interval = self.share_interval(interval)
            self.note_interval(packet, submessage, interval, samples)
            if submessage.stamp >= 0:
                self.note_stamps(time, submessage)
                self.note_lag(packet, time - submessage.stamp, interval)
        if time >= self.curve_due:
            self.add_point(time, packet.frame, samples, submessage.sn)
        if time - self.next_recent >= SECOND:
            self.recent, self.recent_samples = self.next_recent, self.next_recent_samples
            self.next_recent, self.next_recent_samples = time, samples
        self.last, self.last_frame = max(self.last, time), packet.frame
        self.last_sn, self.stamp = submessage.sn, submessage.stamp
        self.asserted, self.unasserted, self.unseen_before = time, 0, 0
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def share_interval(self, interval: i64) -> i64:
        """Spread the unseen samples evenly over an interval, and return the part that is left after the last of them.

        The longest gap among them was at least that long, and may have been no longer.
        """
        part: i64 = interval // (self.unseen_before + 1)
        length: float = part
        _n: i64
        for _n in range(min(self.unseen_before, MAX_SENDINGS)):
            self.intervals.add(part)
            self.squares += length * length
        self.last, self.last_sn = self.last + interval - part, self.last_sn + self.unseen_before
        self.asserted, self.stamp = max(self.asserted, self.last), -1
        return part

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def note_interval(self, packet: Packet, submessage: Submessage, interval: i64, samples: i64) -> i64:
        self.intervals.add(interval)
        length: float = interval
        self.squares += length * length
        if self.open_gap is not None:
            self.open_gap.neighbour = max(self.open_gap.neighbour, interval)
            self.open_gap = None
        if interval > self.shortest_gap:
            self.keep_gap(packet, submessage, samples, self.last + interval)
        self.last_interval = interval
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def keep_gap(self, packet: Packet, submessage: Submessage, samples: i64, time: i64) -> i64:
        gap: SampleGap = SampleGap()
        gap.start, gap.start_frame, gap.end, gap.end_frame = self.last, self.last_frame, time, packet.frame
        gap.samples, gap.missing, gap.neighbour = samples, submessage.sn - self.last_sn - 1, self.last_interval
        gap.start_stamp, gap.end_stamp = self.stamp, submessage.stamp
        gap.unasserted = max(self.unasserted, time - self.asserted)
        self.open_gap = gap
        self.shortest_gap = keep_if_long(self.gaps, gap)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def note_stamps(self, time: i64, submessage: Submessage) -> i64:
        self.delays.add(time - submessage.stamp)
        self.early += time < submessage.stamp
        return 0 if self.ages is None else self.note_age(submessage)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def note_lag(self, packet: Packet, delay: i64, interval: i64) -> i64:
        self.least_delay = min(self.least_delay, delay)
        if delay - self.least_delay >= LEAST_LAG:
            return self.backlog.add(packet, delay - self.least_delay, delay - (self.last - self.stamp), interval)
        if self.backlog.samples:
            if self.backlog.last - self.backlog.first > self.longest_backlog.last - self.longest_backlog.first:
                self.longest_backlog = self.backlog
            self.backlog = Backlog()
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def note_age(self, submessage: Submessage) -> i64:
        at: i64 = submessage.payload
        is_start: cython.bint = submessage.kind != DATA_FRAG or submessage.first_fragment == 1
        if not is_start or at + 12 > submessage.end:
            return 0
        little: cython.bint = submessage.data.u8(at + 1) & 1 == 1
        nanoseconds: i64 = submessage.data.u32(at + 8, little)
        age: i64 = submessage.stamp - submessage.data.u32(at + 4, little) * SECOND - nanoseconds
        if nanoseconds < SECOND and -HEADER_REACH < age < HEADER_REACH:
            return self.ages.add(age)
        self.ages = None  # type: ignore[assignment]
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def add_point(self, time: i64, frame: i64, samples: i64, sn: i64) -> i64:
        curve: Buffer = self.curve
        if curve.filled == CURVE_POINTS * CURVE_POINT:
            index: i64
            for index in range(1, CURVE_POINTS // 2):
                curve.cells.copy(index * CURVE_POINT, curve.cells, 2 * index * CURVE_POINT, CURVE_POINT)
            curve.filled >>= 1
            self.curve_step = (time - self.first) // (CURVE_POINTS // 2)
        self.curve_due = time + self.curve_step
        return curve.put4(time, frame, samples, sn)

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def assert_liveliness(self, time: i64) -> i64:
        self.asserted, self.unasserted = time, max(self.unasserted, time - self.asserted)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def slot(self, sn: i64) -> i64:
        return (sn & (self.ring_size - 1)) * SENDING

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def remember(self, sn: i64, time: i64) -> i64:
        """Note when a reliable sample was first sent, to time its acknowledgements."""
        if self.ring_size < MAX_SENDINGS:
            self.make_room(sn, time)
        holder: i64 = self.sendings.word(self.slot(sn))
        return self.sendings.set_words(self.slot(sn), sn, time, 0, 0) if holder < sn else 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def make_room(self, sn: i64, time: i64) -> i64:
        """Double the ring if a sample would take the slot of one that is still needed."""
        if not self.ring_size:
            self.sendings, self.ring_size = Octets(bytearray(8 * SENDING)), 8
        at: i64 = self.slot(sn)
        holder: i64 = self.sendings.word(at)
        sent: i64 = self.sendings.word(at + 8)
        if holder > 0 and self.slot(holder) == at and time - sent < SENDING_MEMORY:
            # In a ring of twice the size, each entry stands in one of its two copies.
            self.sendings, self.ring_size = Octets(self.sendings.data * 2), self.ring_size * 2
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def later_sending(self, packet: Packet, submessage: Submessage, is_new: cython.bint) -> i64:
        """Note a sample whose number is below the writer's highest.

        `is_new` says that the capture lacks its first transmission.
        """
        self.history += is_new and submessage.sn < self.first_sn
        if is_new and min(submessage.stamp, self.stamp) >= 0 and submessage.sn > self.first_sn:
            self.remember(submessage.sn, max(self.first, self.last - max(self.stamp - submessage.stamp, 0)))
        if self.ring_size:
            at: i64 = self.slot(submessage.sn)
            holder: i64 = self.sendings.word(at)
            if holder == submessage.sn:
                self.sendings.set_word(at + 16, packet.time)
                self.sendings.set_word(at + 24, packet.frame)
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=False)
    def acknowledge(self, reader: ReaderTiming, start: i64, end: i64, time: i64) -> i64:
        """Time the samples from `start` up to `end`, which a reader has just acknowledged."""
        if not self.ring_size:
            return 0
        ring: Octets = self.sendings
        sn: i64
        for sn in range(max(start, self.last_sn - self.ring_size + 1, 1), min(end, self.last_sn + 1)):
            at: i64 = self.slot(sn)
            holder: i64 = ring.word(at)
            sent: i64 = ring.word(at + 8)
            if holder != sn or sent < reader.joined:
                continue
            repaired: i64 = ring.word(at + 16)
            if repaired > reader.repaired and reader.lacked.has(sn):
                reader.repaired, reader.repaired_frame = repaired, ring.word(at + 24)
                reader.first_held = reader.first_held or sent
            if reader.repaired - sent > reader.held_up.most:
                reader.worst_frame = reader.repaired_frame
            reader.held_up.add(reader.repaired - sent)
            reader.acknowledged.add(time - sent)
        return 0


if not cython.compiled:
    zeroed(SampleGap, Backlog, ReaderTiming, WriterTiming)
