"""The running totals that the flow tracker keeps. Their number follows the network's entities, never its frames.

A field that ends in `_frame` is a frame reference, and 0 if there is none yet.
"""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.ranges import Ranges
    from ..limits import FOREVER
    from ..packet import Packet
    from ..samples.stream import WriterSamples
    from .meters import Delays, Histogram, zeroed
    from .per_second import PerSecond
    from .send_history import SendHistory
    from .timing import ReaderTiming, WriterTiming


@cython.final
@cython.cclass
class Occurrences:
    """How often something happened, and when it first and last did."""

    count = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")


@cython.cfunc
def occurred(occurrences: Occurrences | None, packet: Packet, count: i64) -> Occurrences:
    """Add to the occurrences, or begin them if there are none yet."""
    if occurrences is None:
        occurrences = Occurrences()
        occurrences.first, occurrences.first_frame = packet.time, packet.frame
    occurrences.count += count
    occurrences.last, occurrences.last_frame = packet.time, packet.frame
    return occurrences


@cython.final
@cython.cclass
class ParticipantStats:
    """What one participant sent. A participant that was only ever addressed has no `messages`."""

    prefix = cython.declare(bytes, visibility="readonly")
    messages = cython.declare(i64, visibility="readonly")
    size = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="public")
    first_frame = cython.declare(i64, visibility="public")
    last = cython.declare(i64, visibility="public")
    last_frame = cython.declare(i64, visibility="public")
    last_lane = cython.declare(i64, visibility="readonly")
    last_multicast = cython.declare(i64, visibility="readonly")
    announcements = cython.declare(i64, visibility="readonly")
    announced = cython.declare(i64, visibility="public")  # the latest time
    announced_frame = cython.declare(i64, visibility="public")
    period = cython.declare(i64, visibility="readonly")  # the longest time between two announcements
    #: It repeated its announcement quickly, as a participant does that has just started.
    sent_initial_announcements = cython.declare(cython.bint, visibility="public")
    builtin = cython.declare(i64, visibility="readonly")  # messages with discovery or other built-in traffic
    lease = cython.declare(i64, visibility="public")
    #: The times without any message that were longer than the lease: (start, its frame, end, its frame).
    silences = cython.declare(list, visibility="readonly")
    longest_silences = cython.declare(list, visibility="readonly")
    #: Likewise the times without an announcement.
    announcement_gaps = cython.declare(list, visibility="readonly")
    #: Its messages that the snap length cut short, or None; and the most bytes of submessages that a cut hid.
    cuts = cython.declare(Occurrences, visibility="readonly")
    most_hidden = cython.declare(i64, visibility="readonly")
    encrypted = cython.declare(i64, visibility="readonly")  # submessages that DDS Security made unreadable
    #: Its messages that were sampled from shared memory; and those that the sample missed, or None.
    sampled = cython.declare(i64, visibility="readonly")
    missed = cython.declare(Occurrences, visibility="readonly")
    sampled_id: i64  # the IP id of the latest that was sampled
    number: i64
    is_replaced: cython.bint  # a later participant has its prefix

    def __init__(self, number: i64, prefix: bytes) -> None:
        self.number, self.prefix, self.lease, self.silences = number, prefix, FOREVER, []
        self.longest_silences = []
        self.announcement_gaps = []
        self.cuts = self.missed = None  # type: ignore[assignment]


@cython.final
@cython.cclass
class SourceAddress:
    """One address and port from which a prefix was sent. The listener says which participant that is."""

    stats = cython.declare(ParticipantStats, visibility="public")
    address = cython.declare(bytes, visibility="readonly")
    port = cython.declare(i64, visibility="readonly")
    vendor = cython.declare(i64, visibility="readonly")
    relayed = cython.declare(cython.bint, visibility="readonly")
    over_tcp = cython.declare(cython.bint, visibility="readonly")
    lane = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    #: A hash of its latest announcement. Repeats are not passed on, until the listener sets this to 0.
    announcement = cython.declare(u64, visibility="public")
    is_own: cython.bint  # whether that announcement is the sender's own

    def __init__(self, stats: ParticipantStats, address: bytes, port: i64) -> None:
        self.stats, self.address, self.port = stats, address, port


@cython.final
@cython.cclass
class WriterState:
    """One writer's samples."""

    stats = cython.declare(ParticipantStats, visibility="readonly")
    entity = cython.declare(i64, visibility="readonly")
    samples = cython.declare(i64, visibility="readonly")  # distinct, complete, and with data rather than a key
    size = cython.declare(i64, visibility="readonly")  # of those samples
    largest = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    complete = cython.declare(Ranges, visibility="readonly")
    seen = cython.declare(Ranges, visibility="readonly")  # whole or in part
    skipped = cython.declare(Ranges, visibility="readonly")  # by a GAP
    offered = cython.declare(i64, visibility="readonly")  # the highest last number in a HEARTBEAT
    available = cython.declare(i64, visibility="readonly")  # the highest first number in one
    reliable = cython.declare(cython.bint, visibility="readonly")  # a HEARTBEAT or an ACKNACK shows it
    #: Its latest HEARTBEATs that wanted an answer, a second or more apart: (time, frame, last number).
    demands = cython.declare(tuple, visibility="readonly")
    demanding_since = cython.declare(i64, visibility="readonly")  # the start of their latest unbroken series
    resends = cython.declare(i64, visibility="readonly")  # DATA and DATA_FRAG submessages
    resent_size = cython.declare(i64, visibility="readonly")
    resend_frame = cython.declare(i64, visibility="readonly")
    data_fragments = cython.declare(i64, visibility="readonly")
    #: Of its largest fragmented samples, the one whose fragments came in the shortest time for its size.
    quickest_size = cython.declare(i64, visibility="readonly")
    quickest_time = cython.declare(i64, visibility="readonly")
    quickest_frame = cython.declare(i64, visibility="readonly")
    #: Frames at which it went on to a new sample and left one unfinished.
    unfinished_frames = cython.declare(tuple, visibility="readonly")
    ip_fragmented = cython.declare(i64, visibility="readonly")  # datagrams that IP split, and that came whole
    ip_fragmented_frame = cython.declare(i64, visibility="readonly")
    incomplete_datagrams = cython.declare(i64, visibility="readonly")  # those that never came whole
    incomplete_datagram_frame = cython.declare(i64, visibility="readonly")
    #: The number of the first sample in some of Connext's batches, by the batch's number. None without batches.
    batch_starts = cython.declare(dict, visibility="readonly")
    next_batch = cython.declare(i64, visibility="readonly")  # one past the highest, and where it will begin
    next_sample = cython.declare(i64, visibility="readonly")
    #: Its disposes and unregisters that have no payload, and so name their instance only by a hash; or None.
    keyless_changes = cython.declare(Occurrences, visibility="readonly")
    sampled = cython.declare(cython.bint, visibility="readonly")  # some of its data was sampled from shared memory
    #: Those of `samples` that were missed there, whole or in part, or None. Their time is that of the next sample.
    missed = cython.declare(Occurrences, visibility="readonly")
    #: How many of those the capture holds no part of, and the longest series of them.
    unseen = cython.declare(i64, visibility="readonly")
    longest_unseen = cython.declare(i64, visibility="readonly")
    misses_accounted: i64  # the messages of its participant that had been missed at its latest complete sample
    # A user's writer has these from its first data; otherwise they are None.
    resent = cython.declare(PerSecond, visibility="readonly")  # the bytes of its resends, and of all its data
    delays = cython.declare(Delays, visibility="readonly")
    traffic = cython.declare(Histogram, visibility="readonly")
    timing = cython.declare(WriterTiming, visibility="readonly")
    number: i64
    is_discovery: cython.bint
    history: SendHistory
    sample_state: WriterSamples | None
    asked: Ranges | None
    repaired: Ranges | None
    demanded: i64
    waived: i64  # the time of its latest final HEARTBEAT
    fragmented_frame: i64  # the latest that was counted, as a datagram can hold many samples
    sent_by_heartbeat: i64  # `seen.end` at the latest HEARTBEAT
    newest_stamp: i64
    newest_source: SourceAddress | None

    def __init__(self, number: i64, stats: ParticipantStats, entity: i64) -> None:
        self.number, self.stats, self.entity = number, stats, entity
        self.complete, self.seen, self.skipped = Ranges(), Ranges(), Ranges()
        self.history, self.demands, self.unfinished_frames, self.newest_stamp = SendHistory(), (), (), -1
        self.resent = self.delays = self.traffic = self.timing = self.batch_starts = None  # type: ignore[assignment]
        self.keyless_changes = self.missed = None  # type: ignore[assignment]
        self.sample_state = self.asked = self.repaired = self.newest_source = None


@cython.final
@cython.cclass
class WriterDestination:
    """What one writer sent to one address.

    It is for the participant `target`, or for all participants if that is None.
    """

    writer_state = cython.declare(WriterState, visibility="readonly")
    target = cython.declare(ParticipantStats, visibility="readonly")
    address = cython.declare(bytes, visibility="readonly")
    port = cython.declare(i64, visibility="readonly")
    multicast = cython.declare(cython.bint, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    data = cython.declare(i64, visibility="readonly")  # DATA and DATA_FRAG submessages
    size = cython.declare(i64, visibility="readonly")
    first_data = cython.declare(i64, visibility="readonly")
    first_data_frame = cython.declare(i64, visibility="readonly")
    last_data = cython.declare(i64, visibility="readonly")
    last_data_frame = cython.declare(i64, visibility="readonly")
    sent = cython.declare(Ranges, visibility="readonly")  # by a user's writer; None until there is some
    #: Where `sent` skipped numbers: (time and frame before, time and frame after, first number skipped, how many).
    #: Of many, only the first, the longest and the last are kept.
    jumps = cython.declare(list, visibility="readonly")
    heartbeats = cython.declare(i64, visibility="readonly")
    offered = cython.declare(i64, visibility="readonly")  # the latest HEARTBEAT's last number
    heartbeat_frame = cython.declare(i64, visibility="readonly")
    heartbeat_time = cython.declare(i64, visibility="readonly")
    misses_accounted: i64  # the messages of the writer's participant that had been missed at its latest data
    least_jump: i64  # a jump must be longer to be kept
    next_sample: i64  # the number of the sample after the highest batch in `sent`
    place: Ranges  # from the writer's history, for the latest source and reader
    place_source: SourceAddress | None
    place_reader: i64
    heartbeat_count: i64
    heartbeat_lane: i64
    heartbeat_source: SourceAddress | None
    first_heartbeat: u64  # a hash of it
    echoed: cython.bint

    def __init__(self, writer_state: WriterState) -> None:
        self.writer_state, self.heartbeat_source, self.place_source = writer_state, None, None
        self.sent = self.jumps = None  # type: ignore[assignment]


@cython.final
@cython.cclass
class ReaderProxy:
    """The ACKNACKs and NACK_FRAGs that one reader sent to one writer."""

    writer_state = cython.declare(WriterState, visibility="readonly")
    reader = cython.declare(ParticipantStats, visibility="readonly")
    entity = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    count = cython.declare(i64, visibility="readonly")
    base = cython.declare(i64, visibility="readonly")  # it has everything below this
    progress = cython.declare(i64, visibility="readonly")  # when that last grew
    #: For a discovery writer, each time that it grew: base, time, base, time...
    history = cython.declare(object, visibility="readonly")
    #: It has answered a HEARTBEAT, rather than only called for one. So the writer's packets reach it.
    answered = cython.declare(cython.bint, visibility="readonly")
    floor = cython.declare(i64, visibility="readonly")  # lower numbers are from before they met
    #: The numbers that it acknowledged while the writer still offered them. None until there are some.
    received = cython.declare(Ranges, visibility="readonly")
    requests = cython.declare(i64, visibility="readonly")  # ACKNACKs and NACK_FRAGs that asked for something
    first_request = cython.declare(i64, visibility="readonly")
    last_request = cython.declare(i64, visibility="readonly")
    request_frame = cython.declare(i64, visibility="readonly")
    repeats = cython.declare(i64, visibility="readonly")  # those that asked for the same again
    fragment_requests = cython.declare(i64, visibility="readonly")
    #: The ACKNACKs that showed a sample to have arrived, or None. Passing one that is gone does not show that.
    confirmations = cython.declare(Occurrences, visibility="readonly")
    #: Its requests since the last of those, or None; and the longest such series that has ended.
    unserved = cython.declare(Occurrences, visibility="readonly")
    longest_unserved = cython.declare(Occurrences, visibility="readonly")
    #: The samples that it asked for and was told are gone, or None.
    losses = cython.declare(Occurrences, visibility="readonly")
    #: The longest time that it left HEARTBEATs unmet and then went on, or ():
    #: (length, start, first frame, last frame, those HEARTBEATs, its ACKNACKs meanwhile).
    stall = cython.declare(tuple, visibility="readonly")
    #: The first ACKNACK for more than the writer had sent or offered.
    ahead = cython.declare(i64, visibility="readonly")
    ahead_frame = cython.declare(i64, visibility="readonly")
    timing = cython.declare(ReaderTiming, visibility="readonly")  # None until it acknowledges a sample
    #: The latest time that it asked for everything again, having forgotten the writer, and its ACKNACK before that.
    reset = cython.declare(i64, visibility="readonly")
    reset_frame = cython.declare(i64, visibility="readonly")
    before_reset_frame = cython.declare(i64, visibility="readonly")
    asked = cython.declare(Ranges, visibility="readonly")  # None until it asks for something
    repeated_base: i64  # the ACKNACKs since `progress`
    last_base: i64
    highest_arrived: i64  # beyond `base`
    settled: cython.bint  # `floor` is final: the capture has shown a HEARTBEAT and its answer

    def __init__(self, writer_state: WriterState, reader: ParticipantStats, entity: i64) -> None:
        self.writer_state, self.reader, self.entity, self.stall = writer_state, reader, entity, ()
        self.history = None
        self.asked = self.losses = self.confirmations = None  # type: ignore[assignment]
        self.unserved = self.longest_unserved = None  # type: ignore[assignment]
        self.received = self.timing = None  # type: ignore[assignment]


if not cython.compiled:
    zeroed(Occurrences, ParticipantStats, SourceAddress, WriterState, WriterDestination, ReaderProxy)
