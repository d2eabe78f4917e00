"""Takes one of Connext's batches apart into its samples."""

from typing import NamedTuple

import cython
from cython import longlong as i64

from rtpslens.wire import batches, primitives

if not cython.compiled:
    from ..containers.octets import Octets
    from ..packet import Submessage
    from .messages import BATCH_HEAD, body_field_at, parameters_end, sequence_number, time_at

SAMPLE_HEAD = batches.sample_head(primitives.types("<"))
SAMPLE_HEAD_SIZE = cython.declare(i64, SAMPLE_HEAD.sizeof())
BATCHED_SIZE_AT = cython.declare(i64, primitives.offset(SAMPLE_HEAD, "size"))
FIRST_SAMPLE_SN_AT = cython.declare(i64, body_field_at(BATCH_HEAD, "first_sample_sn"))

#: `payload` has the batch's encapsulation header in front. It is a key, or empty, unless the sample `has_data`.
BatchedSample = NamedTuple(  # noqa: UP014 (Cython does not compile the class form)
    "BatchedSample",
    [
        ("sn", int),
        ("stamp", int),
        ("inline_qos", bytes),
        ("payload", bytes),
        ("has_data", bool),
        ("inline_qos_at", int),
    ],
)


@cython.cfunc
def batched_samples(submessage: Submessage) -> list[BatchedSample]:
    """The samples of a DATA_BATCH, up to the first that does not fit in it."""
    data: Octets = submessage.data
    little: cython.bint = submessage.little
    found: list[BatchedSample] = []
    at: i64 = submessage.payload + 4
    if at > submessage.end:
        return found
    encapsulation: i64 = at + data.u32(submessage.payload, little)
    body: i64 = encapsulation + 4
    first_sn: i64 = sequence_number(data, submessage.start + FIRST_SAMPLE_SN_AT, little)
    stamp: i64 = submessage.stamp
    while len(found) < submessage.batched and at + SAMPLE_HEAD_SIZE <= encapsulation and body <= submessage.end:
        flags: i64 = data.u16(at, False)
        size: i64 = data.u32(at + BATCHED_SIZE_AT, little)
        stamp_at: i64 = at + SAMPLE_HEAD_SIZE
        offset_at: i64 = stamp_at + (8 if flags & batches.SAMPLE_TIMESTAMP else 0)
        qos_at: i64 = offset_at + (4 if flags & batches.SAMPLE_OFFSET_SN else 0)
        at = parameters_end(data, qos_at, encapsulation, little) if flags & batches.SAMPLE_INLINE_QOS else qos_at
        if at > encapsulation or body + size > submessage.end:
            break
        if stamp_at < offset_at:
            stamp = time_at(data, stamp_at, little)
        sn = first_sn + (data.u32(offset_at, little) if offset_at < qos_at else len(found))
        payload = data.take(encapsulation, encapsulation + 4) + data.take(body, body + size) if size else b""
        found.append(
            BatchedSample(sn, stamp, data.take(qos_at, at), payload, flags & batches.SAMPLE_HAS_DATA != 0, qos_at)
        )
        body += size
    return found
