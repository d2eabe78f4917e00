"""Holds a ROS 2 writer's first sample against its reader's definition, where no type hash shows that they agree."""

from msgspec import Struct as Record

from ... import scan
from ...payload import types
from ...wire import ros, vendors
from ..basics.participants import Endpoint
from .types import type_hash, writer_type

#: A longer sample is not checked.
LONGEST_SAMPLE = 16 << 10


class PayloadMisfit(Record, frozen=True):
    type: str
    reason: str
    frame: int
    is_refused: bool
    """Whether the reader drops every such sample.

    If not, it reads the start of the sample, and may get wrong values.
    """


def keep_first_sample(writer: Endpoint) -> scan.SampleConsumer | None:
    """Return what keeps the first sample of a writer that has a ROS 2 topic and announces no type hash."""
    topic = writer.topic or ""
    if not topic.startswith("rt/") or ros.is_stock(topic) or type_hash(writer):
        return None

    def take(sample: scan.Sample) -> None:
        if sample.has_data:
            consumer.wanted = 0
            if sample.whole and sample.is_plain_cdr() and sample.size <= LONGEST_SAMPLE:
                writer.first_sample = sample.frame, sample.payload

    consumer = scan.SampleCallback(take, LONGEST_SAMPLE)
    return consumer


def misfit_of(writer: Endpoint, reader: Endpoint) -> PayloadMisfit | None:
    """Only a definition that has the hash which the reader announces is known to be the reader's own."""
    if writer.first_sample is None or not type_hash(reader):
        return None
    from ...payload.cdr import Misfit  # the standard types are slow to load, and few captures get here
    from ...payload.library import TypeLibrary

    frame, payload = writer.first_sample
    expected = writer_type(reader, TypeLibrary())
    if expected is None or expected.definition is None:
        return None
    try:
        expected.decode(payload)
    except Misfit as misfit:
        parts = types.walk(expected.definition.type)
        has_fixed_size = not any(isinstance(part, (types.String, types.Sequence)) for part in parts)
        # Fast DDS keeps a slot of just the right size for each sample of such a type.
        has_slots = has_fixed_size and reader.participant.vendor_id == vendors.FAST_DDS
        is_refused = has_slots or not expected.starts_with_a_value(payload)
        return PayloadMisfit(expected.name, str(misfit).rpartition(": ")[2], frame, is_refused)
    return None
