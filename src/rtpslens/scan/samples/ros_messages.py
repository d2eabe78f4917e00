"""Reduces the ROS 2 messages that come too often for Python: transforms, and the stamps in headers."""

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets, mix
    from ..containers.table import HashTable
    from ..limits import MAX_DISCOVERY_SAMPLE, SECOND
    from .sample import CDR2_KIND, Sample, SampleConsumer

#: A longer string is not taken for a frame's name.
MAX_FRAME_ID = cython.declare(cython.const[i64], 256)
#: The edges that are followed in one TF tree, counting each of its publishers.
MAX_EDGES = cython.declare(cython.const[i64], 20_000)
#: A translation and a rotation: seven doubles.
TRANSFORM_SIZE = cython.declare(cython.const[i64], 56)
#: Ages are counted by whole seconds up to this many, either way.
AGE_STEPS = cython.declare(cython.const[i64], 8)


@cython.cfunc
@cython.inline
@cython.exceptval(-2, check=False)
def frame_id_end(sample: Sample, at: i64) -> i64:
    """Where the string at `at` ends, padded to a word, or -1 if it cannot be a frame's name."""
    if at + 4 > sample.end:
        return -1
    length: i64 = sample.data.u32(at, sample.is_little())
    if not 0 < length <= MAX_FRAME_ID or at + 4 + length > sample.end or sample.data.u8(at + 3 + length):
        return -1
    return at + 4 + ((length + 3) & ~3)


@cython.final
@cython.cclass
class HeaderStamps(SampleConsumer):
    """Compares `header.stamp` with the writer's own clock.

    A sample's age is the time of INFO_TS minus `header.stamp`.
    """

    #: Whether every payload started as a `std_msgs/Header` does.
    has_headers = cython.declare(cython.bint, visibility="readonly")
    count = cython.declare(i64, visibility="readonly")
    advances = cython.declare(i64, visibility="readonly")  # stamps that are later than the one before
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    first_stamp = cython.declare(i64, visibility="readonly")
    first_age = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    last_stamp = cython.declare(i64, visibility="readonly")
    last_age = cython.declare(i64, visibility="readonly")
    #: The `header.frame_id` of the first sample, or None if that had no header.
    frame_id = cython.declare(object, visibility="readonly")
    ages: Octets  # a count for each step
    is_bare: cython.bint  # each payload is a time with no frame's name after it, as on `/clock`

    def __init__(self, is_bare: bool = False) -> None:
        self.wanted, self.has_headers, self.is_bare = 16 + MAX_FRAME_ID, True, is_bare
        self.count = self.advances = self.last_stamp = 0
        self.frame_id = None
        self.ages = Octets(bytearray(16 * AGE_STEPS))

    def count_between(self, low: int, high: int) -> int:
        """How many ages were at least `low` seconds and under `high`. The outermost steps hold all beyond them."""
        steps = range(max(low, -AGE_STEPS), min(high, AGE_STEPS))
        return sum([self.ages.word(8 * (step + AGE_STEPS)) for step in steps])

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def take(self, sample: Sample) -> i64:
        if self.has_headers and sample.is_plain_cdr():
            at: i64 = sample.start + 12
            self.has_headers = at <= sample.end if self.is_bare else frame_id_end(sample, at) >= 0
            self.has_headers = self.has_headers and self.note(sample, sample.start + 4)
            if self.has_headers and self.frame_id is None and not self.is_bare:
                self.frame_id = frame_name(sample.data, at + 4, at + 3 + sample.data.u32(at, sample.is_little()))
            self.wanted = self.wanted if self.has_headers else 0
        return 0

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def note(self, sample: Sample, at: i64) -> cython.bint:
        """Returns whether there is a time at `at`."""
        nanoseconds: i64 = sample.data.u32(at + 4, sample.is_little())
        if nanoseconds >= SECOND:
            return False
        stamp: i64 = sample.data.u32(at, sample.is_little()) * SECOND + nanoseconds
        if sample.stamp < 0:
            return True
        age: i64 = sample.stamp - stamp
        if not self.count:
            self.first, self.first_frame, self.first_stamp, self.first_age = sample.time, sample.frame, stamp, age
        self.count += 1
        self.advances += stamp > self.last_stamp
        self.last, self.last_frame, self.last_stamp, self.last_age = sample.time, sample.frame, stamp, age
        place: i64 = 8 * min(max(age // SECOND + AGE_STEPS, 0), 2 * AGE_STEPS - 1)
        self.ages.set_word(place, self.ages.word(place) + 1)
        return True


@cython.final
@cython.cclass
class TransformEdge:
    """The transforms from one parent frame to one child that one writer sent."""

    parent = cython.declare(str, visibility="readonly")
    child = cython.declare(str, visibility="readonly")
    writer = cython.declare(object, visibility="readonly")  # as the model knows it
    count = cython.declare(i64, visibility="readonly")
    first = cython.declare(i64, visibility="readonly")
    first_frame = cython.declare(i64, visibility="readonly")
    last = cython.declare(i64, visibility="readonly")
    last_frame = cython.declare(i64, visibility="readonly")
    #: A hash of the latest translation and rotation.
    digest = cython.declare(u64, visibility="readonly")
    #: How often another edge to the same child came between two of these, and when that first and last happened.
    interruptions = cython.declare(i64, visibility="readonly")
    first_interruption = cython.declare(i64, visibility="readonly")
    first_interruption_frame = cython.declare(i64, visibility="readonly")
    last_interruption = cython.declare(i64, visibility="readonly")
    child_number: i64

    def __init__(self, parent: str, child: str, writer: object, sample: Sample) -> None:
        self.parent, self.child, self.writer, self.count, self.interruptions = parent, child, writer, 0, 0
        self.first, self.first_frame, self.last = sample.time, sample.frame, sample.time
        self.first_interruption = self.first_interruption_frame = self.last_interruption = 0


@cython.final
@cython.cclass
class TransformTree:
    """The edges that all the writers of one `/tf` topic have sent."""

    edges = cython.declare(list, visibility="readonly")
    left_out = cython.declare(i64, visibility="readonly")  # transforms whose edge found no room
    children: dict[str, int]
    latest: list[TransformEdge]  # for each child, by its number

    def __init__(self) -> None:
        self.edges, self.children, self.latest, self.left_out = [], {}, [], 0

    @cython.cfunc
    def add(self, edge: TransformEdge) -> None:
        self.edges.append(edge)
        edge.child_number = self.children.setdefault(edge.child, len(self.latest))
        if edge.child_number == len(self.latest):
            self.latest.append(edge)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def note(self, edge: TransformEdge, sample: Sample) -> i64:
        if self.latest[edge.child_number] is not edge:
            self.latest[edge.child_number] = edge
            if edge.count and sample.time - edge.last < 2 * SECOND:  # after longer, the frame was given back to it
                if not edge.interruptions:
                    edge.first_interruption, edge.first_interruption_frame = sample.time, sample.frame
                edge.interruptions += 1
                edge.last_interruption = sample.time
        edge.count += 1
        edge.last, edge.last_frame = sample.time, sample.frame
        return 0


@cython.final
@cython.cclass
class TransformReader(SampleConsumer):
    """Reads one writer's `tf2_msgs/TFMessage` samples into a tree."""

    #: Of each message's first transform.
    stamps = cython.declare(HeaderStamps, visibility="readonly")
    tree: TransformTree
    writer: object
    edge_index: HashTable

    def __init__(self, tree: TransformTree, writer: object) -> None:
        self.wanted, self.stamps = MAX_DISCOVERY_SAMPLE, HeaderStamps()
        self.tree, self.writer, self.edge_index = tree, writer, HashTable(8)

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def take(self, sample: Sample) -> i64:
        origin: i64 = sample.start + 4
        if not sample.is_plain_cdr() or origin + 4 > sample.end:
            return 0
        data: Octets = sample.data
        padding: i64 = 7 if data.u8(sample.start + 1) < CDR2_KIND else 3  # XCDR2 aligns doubles to 4 bytes
        at: i64 = origin + 4
        index: i64
        for index in range(data.u32(origin, sample.is_little())):
            child_at: i64 = frame_id_end(sample, at + 8)
            names_end: i64 = frame_id_end(sample, child_at) if child_at >= 0 else -1
            values: i64 = origin + ((names_end - origin + padding) & ~padding)
            if names_end < 0 or values + TRANSFORM_SIZE > sample.end:
                break
            if not index:
                self.stamps.note(sample, at)
            edge: TransformEdge | None = self.edge(sample, at + 8, child_at)
            at = values + TRANSFORM_SIZE
            if edge is not None:
                edge.digest = data.digest(values, at, 1)
                self.tree.note(edge, sample)
        return 0

    @cython.cfunc
    def edge(self, sample: Sample, parent_at: i64, child_at: i64) -> TransformEdge | None:
        """The edge between the two strings, or None if it is new and the tree is full."""
        data: Octets = sample.data
        parent_end: i64 = parent_at + 3 + data.u32(parent_at, sample.is_little())
        child_end: i64 = child_at + 3 + data.u32(child_at, sample.is_little())
        parent_key: u64 = data.digest(parent_at, parent_end, mix(1, 1))
        child_key: u64 = data.digest(child_at, child_end, mix(1, 1))
        found: i64 = self.edge_index.get(parent_key, child_key)
        if found < 0:
            found = len(self.tree.edges)
            if found >= MAX_EDGES:
                self.tree.left_out += 1
                return None
            parent, child = frame_name(data, parent_at + 4, parent_end), frame_name(data, child_at + 4, child_end)
            self.tree.add(TransformEdge(parent, child, self.writer, sample))
            self.edge_index.put(parent_key, child_key, found)
        return cython.cast(TransformEdge, self.tree.edges[found])


@cython.cfunc
def frame_name(data: Octets, start: i64, end: i64) -> str:
    """tf2 ignores a leading slash."""
    return data.take(start, end).decode(errors="replace").removeprefix("/")
