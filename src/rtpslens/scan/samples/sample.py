"""One complete sample, and the consumers that are given samples."""

from collections.abc import Callable
from typing import Any

import cython
from cython import longlong as i64
from cython import ulonglong as u64

if not cython.compiled:
    from ..containers.octets import Octets
    from ..limits import MAX_DISCOVERY_SAMPLE
    from ..packet import Packet, Submessage, packed_words
    from ..rtps.batched_samples import BatchedSample
    from ..rtps.messages import DATA, FRAGMENT_IS_KEY, HAS_DATA
    from .inline_qos import InlineQos

#: The encapsulation ids of plain XCDR1 and XCDR2, without the bit for the byte order (XTypes 1.3, section 7.6.3.1.2).
CDR_KIND = cython.declare(cython.const[i64], 0)
CDR2_KIND = cython.declare(cython.const[i64], 6)
#: The options that follow the id count the padding. A higher number marks compression or encryption.
MOST_PADDING = cython.declare(cython.const[i64], 3)


@cython.final
@cython.cclass
class Sample:
    """One sample. The stream reuses a single Sample object that points into the frame. Use `copy` to keep one."""

    #: The `SourceAddress` that it came from.
    source = cython.declare(object, visibility="readonly")
    vendor = cython.declare(i64, visibility="readonly")
    writer = cython.declare(i64, visibility="readonly")  # the entity id
    sn = cython.declare(i64, visibility="readonly")
    stamp = cython.declare(i64, visibility="readonly")  # of INFO_TS, or -1
    time = cython.declare(i64, visibility="readonly")  # of the frame that completed it
    frame = cython.declare(i64, visibility="readonly")
    size = cython.declare(i64, visibility="readonly")  # of the payload as it was sent
    has_data = cython.declare(cython.bint, visibility="readonly")  # if not, the payload is the key, or empty
    whole = cython.declare(cython.bint, visibility="readonly")  # if not, only the payload's start is held
    qos = cython.declare(InlineQos, visibility="readonly")
    # The payload, with its encapsulation header, lies in `data` from `start` to `end`.
    data: Octets
    start: i64
    end: i64
    prefix_a: u64
    prefix_b: u64

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=True)
    def fill(self, packet: Packet, submessage: Submessage, source: Any) -> i64:
        """Point at what a DATA or a DATA_FRAG carries."""
        self.source, self.prefix_a, self.prefix_b = source, submessage.source_a, submessage.source_b
        self.vendor, self.writer, self.sn = submessage.vendor, submessage.writer, submessage.sn
        self.stamp, self.time, self.frame = submessage.stamp, packet.time, packet.frame
        self.data, self.start, self.end = submessage.data, submessage.payload, submessage.end
        self.size, self.whole = self.end - self.start, submessage.whole
        if submessage.kind == DATA:
            self.has_data = submessage.flags & HAS_DATA != 0
        else:
            self.has_data = submessage.flags & FRAGMENT_IS_KEY == 0
        qos: InlineQos = self.qos
        qos.data, qos.start, qos.end, qos.little = self.data, submessage.inline_qos, self.start, submessage.little
        return 0

    @cython.cfunc
    def fill_batched(self, batched: BatchedSample) -> None:
        """Point at one sample of the DATA_BATCH that `fill` was given."""
        self.sn, self.stamp, self.has_data = batched.sn, batched.stamp, batched.has_data
        self.data, self.start = Octets(bytearray(batched.payload + batched.inline_qos)), 0
        self.end = self.size = len(batched.payload)
        self.qos.data, self.qos.start, self.qos.end = self.data, self.end, self.data.size

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1, check=False)
    def is_little(self) -> cython.bint:
        """The payload's byte order. It must hold its encapsulation header."""
        return self.data.u8(self.start + 1) & 1 == 1

    @cython.ccall
    @cython.exceptval(-1, check=False)
    def is_plain_cdr(self) -> cython.bint:
        """Whether the payload holds a value in plain CDR: not a key, nor compressed, encrypted or anonymized."""
        if not self.has_data or self.start + 4 > self.end:
            return False
        kind: i64 = self.data.u16(self.start, False) & ~1
        return (kind == CDR_KIND or kind == CDR2_KIND) and self.data.u16(self.start + 2, False) <= MOST_PADDING

    @cython.cfunc
    def copy(self) -> "Sample":
        other: Sample = Sample.__new__(Sample)
        other.source, other.prefix_a, other.prefix_b = self.source, self.prefix_a, self.prefix_b
        other.vendor, other.writer, other.sn = self.vendor, self.writer, self.sn
        other.stamp, other.time, other.frame = self.stamp, self.time, self.frame
        other.size, other.whole, other.has_data = self.size, self.whole, self.has_data
        other.data = Octets(bytearray(self.data.take(self.start, self.end)))
        other.start, other.end = 0, self.end - self.start
        other.qos = InlineQos(self.qos.content, self.qos.little) if self.qos.end > self.qos.start else NO_INLINE_QOS
        return other

    def __init__(self) -> None:
        self.qos = InlineQos()

    @property
    def guid(self) -> bytes:
        """The writer's GUID."""
        entity: Any = self.writer
        return packed_words(self.prefix_a, self.prefix_b, 12) + bytes(entity.to_bytes(4, "big"))

    @property
    def payload(self) -> bytes:
        return self.data.take(self.start, self.end)


NO_INLINE_QOS = cython.declare(InlineQos, InlineQos())


@cython.cclass
class SampleConsumer:
    """Is given each complete sample of one writer, once. A compiled subclass makes no Python object for a sample."""

    #: How many of a payload's first bytes it reads. No more than these are held of a fragmented sample.
    #: A consumer that has seen enough sets it to 0.
    wanted = cython.declare(i64, visibility="public")

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def take(self, sample: Sample) -> i64:
        """`sample` is valid only during the call."""
        return 0


@cython.final
@cython.cclass
class SampleCallback(SampleConsumer):
    """Calls a Python function with each sample, which the function may keep."""

    function: Any

    def __init__(self, function: Callable[[Sample], object], wanted: int = 0) -> None:
        self.function, self.wanted = function, wanted or MAX_DISCOVERY_SAMPLE

    @cython.cfunc
    @cython.exceptval(-1, check=True)
    def take(self, sample: Sample) -> i64:
        self.function(sample.copy())
        return 0
