"""Tells from a keyed writer's first samples whether its key hashes are digests, with no need for its type."""

from ... import scan
from ...wire import entities
from .participants import Endpoint

#: How many samples are looked at. A vendor that sends a key hash sends it with each.
_SAMPLES = 4
#: A larger sample has nearly every byte somewhere.
_LARGEST = 4096


def follow_key_hashes(writer: Endpoint) -> scan.SampleConsumer | None:
    """A key that is its own hash has only zeros and bytes of its sample. Any other byte proves a digest."""
    if not entities.is_keyed(writer.entity):
        return None
    left = _SAMPLES

    def take(sample: scan.Sample) -> None:
        nonlocal left
        if not consumer.wanted:  # another consumer still wants the samples
            return
        is_plain = (
            sample.whole and sample.has_data and sample.payload[2:4] <= b"\0\3"
        )  # higher options mark compression
        if is_plain and set(sample.qos.key_hash or b"").difference(sample.payload, b"\0"):
            writer.sends_digests = True
        left -= 1
        if writer.sends_digests or left <= 0:
            consumer.wanted = 0

    consumer = scan.SampleCallback(take, _LARGEST)
    return consumer
