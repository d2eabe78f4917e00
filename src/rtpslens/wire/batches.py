"""Connext's batches: several samples in one submessage. The reliability protocol numbers batches, not samples."""

from construct import Int16ub, Struct

from .primitives import EntityId, Types

ACKNACK_BATCH, DATA_BATCH, HEARTBEAT_BATCH = 0x17, 0x18, 0x19
#: The flags of one sample in a batch.
SAMPLE_TIMESTAMP, SAMPLE_INLINE_QOS, SAMPLE_OFFSET_SN, SAMPLE_HAS_DATA, SAMPLE_HAS_KEY = 0x01, 0x02, 0x04, 0x08, 0x20


def batch_head(t: Types) -> Struct:
    """The fixed fields of DATA_BATCH.

    After them come the batch's inline QoS, the size of the samples' descriptions as a u32, those descriptions, one
    encapsulation header, and the bytes of all the samples.
    """
    return Struct(
        "extra_flags" / t.u16,
        "octets_to_inline_qos" / t.u16,
        "reader_id" / EntityId,
        "writer_id" / EntityId,
        "sn" / t.sequence_number,
        "first_sample_sn" / t.sequence_number,
        "offset_to_last_sample_sn" / t.u32,
        "sample_count" / t.u32,
    )


def sample_head(t: Types) -> Struct:
    """The fixed fields of a sample's description. Its flags say whether a time, an offset and inline QoS follow."""
    return Struct("flags" / Int16ub, "octets_to_inline_qos" / t.u16, "size" / t.u32)


def heartbeat_batch(t: Types) -> Struct:
    numbers = [name / t.sequence_number for name in ("first_batch", "last_batch", "first_sn", "last_sn")]
    return Struct("reader_id" / EntityId, "writer_id" / EntityId, *numbers, "count" / t.u32)
