"""The running totals that the ledger keeps. Their number follows the network's entities, never its frames.

A field that ends in `_frame` is a frame reference, and 0 if there is none yet.
"""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from .limits import FOREVER
    from .octets import Octets
    from .ranges import Ranges


@cython.final
@cython.cclass
class Presence:
    """What was sent under a prefix in one of its lives. One that was only ever addressed has no `messages`."""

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
    lease = cython.declare(i64, visibility="public")
    #: Those longer than the lease: (start, its frame, end, its frame).
    silences = cython.declare(list, visibility="readonly")
    number: i64

    def __init__(self, number: i64, prefix: bytes) -> None:
        self.number, self.prefix, self.lease, self.silences = number, prefix, FOREVER, []
        self.messages = self.size = self.first = self.first_frame = self.last = self.last_frame = 0
        self.last_lane = self.last_multicast = 0
        self.announcements = self.announced = self.announced_frame = self.period = 0


@cython.final
@cython.cclass
class Socket:
    """One address and port from which a prefix was sent. The listener says whose life that is."""

    presence = cython.declare(Presence, visibility="public")
    address = cython.declare(bytes, visibility="readonly")
    port = cython.declare(i64, visibility="readonly")
    vendor = cython.declare(i64, visibility="readonly")
    relayed = cython.declare(cython.bint, visibility="readonly")
    lane = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    #: A hash of its latest announcement. Repeats are not passed on, until the listener sets this to 0.
    announcement = cython.declare(u64, visibility="public")
    is_own: cython.bint  # whether that announcement is the sender's own

    def __init__(self, presence: Presence, address: bytes, port: i64) -> None:
        self.presence, self.address, self.port = presence, address, port
        self.announcement, self.is_own = 0, False


@cython.final
@cython.cclass
class Pieces:
    """A fragmented sample that is not whole yet."""

    held: Ranges
    size: i64
    content: Octets | None  # only of a sample that the listener wants
    inline_qos: bytes
    little: cython.bint


@cython.final
@cython.cclass
class Stream:
    """One writer's samples."""

    presence = cython.declare(Presence, visibility="readonly")
    entity = cython.declare(i64, visibility="readonly")
    samples = cython.declare(i64, visibility="readonly")  # distinct, complete, and with data rather than a key
    size = cython.declare(i64, visibility="readonly")  # of those samples
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    complete = cython.declare(Ranges, visibility="readonly")
    offered = cython.declare(i64, visibility="readonly")  # the highest number in a HEARTBEAT
    reliable = cython.declare(cython.bint, visibility="readonly")  # a HEARTBEAT or an ACKNACK shows it
    number: i64
    is_discovery: cython.bint
    unfinished: dict[int, Pieces] | None
    newest_stamp: i64
    newest_socket: Socket | None

    def __init__(self, number: i64, presence: Presence, entity: i64) -> None:
        self.number, self.presence, self.entity, self.complete = number, presence, entity, Ranges()
        self.offered = self.samples = self.size = self.first = self.first_frame = self.last = self.last_frame = 0
        self.reliable, self.unfinished, self.newest_stamp, self.newest_socket = False, None, -1, None


@cython.final
@cython.cclass
class Route:
    """What one writer sent to one address, for one participant or, with no `target`, for all."""

    stream = cython.declare(Stream, visibility="readonly")
    target = cython.declare(Presence, visibility="readonly")
    address = cython.declare(bytes, visibility="readonly")
    port = cython.declare(i64, visibility="readonly")
    multicast = cython.declare(cython.bint, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    data = cython.declare(i64, visibility="readonly")  # DATA and DATA_FRAG submessages
    heartbeats = cython.declare(i64, visibility="readonly")
    offered = cython.declare(i64, visibility="readonly")  # the latest HEARTBEAT's last number
    heartbeat_frame = cython.declare(i64, visibility="readonly")
    heartbeat_time: i64
    heartbeat_count: i64
    heartbeat_lane: i64
    heartbeat_socket: Socket | None
    first_heartbeat: u64  # a hash of it
    echoed: cython.bint

    def __init__(self, stream: Stream) -> None:
        self.stream, self.heartbeat_socket, self.echoed = stream, None, False
        self.last = self.data = self.heartbeats = self.offered = self.heartbeat_frame = self.heartbeat_time = 0
        self.heartbeat_count = self.heartbeat_lane = self.first_heartbeat = 0


@cython.final
@cython.cclass
class Link:
    """What one reader said to one writer."""

    stream = cython.declare(Stream, visibility="readonly")
    reader = cython.declare(Presence, visibility="readonly")
    entity = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    base = cython.declare(i64, visibility="readonly")  # it has everything below this
    #: The first ACKNACK for more than the writer had sent or offered.
    ahead_frame = cython.declare(i64, visibility="readonly")

    def __init__(self, stream: Stream, reader: Presence, entity: i64) -> None:
        self.stream, self.reader, self.entity = stream, reader, entity
        self.base = self.ahead_frame = 0
