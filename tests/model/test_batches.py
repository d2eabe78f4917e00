"""Connext gives one sequence number to a whole batch, and a loss is counted in samples."""

import struct

import pytest

from recordings import analyzed, found, frames_of
from rtpslens.wire import batches, vendors
from simulation import Network, udp

WRITER, READER = 0x103, 0x104


def batch(sn, first_sample, count):
    descriptions = struct.pack(">H", batches.SAMPLE_HAS_DATA) + struct.pack("<HI", 0, 4)
    body = struct.pack("<HH8siIiIII", 0, 32, WRITER.to_bytes(8, "big"), 0, sn, 0, first_sample, count - 1, count)
    body += struct.pack("<I", 8 * count) + descriptions * count + b"\0\1\0\0" + b"data" * count
    return struct.pack("<BBH", batches.DATA_BATCH, 1, len(body)) + body


def batched_flow(sizes, lost):
    """A best-effort flow of batches of these sizes. Those whose numbers are in `lost` never pass."""
    network = Network()
    a, b = (network.participant(ip, vendor=vendors.CONNEXT).live(0, 6) for ip in ("10.0.0.1", "10.0.0.2"))
    a.endpoint(0.5, WRITER, "Batched", to=b, reliable=False)
    b.endpoint(0.5, READER, "Batched", to=a, reliable=False)
    for sn, size in enumerate(sizes, 1):
        message = a.message(1 + sn / 10, to=b) + batch(sn, 1 + sum(sizes[: sn - 1]), size)
        network.add(1 + sn / 10, a.address, b.address, 17, udp(a.source_port, b.port + 1, message))
        if sn in lost:
            network.frames.pop()
    return network.capture()


@pytest.mark.parametrize("sizes", [[5] * 20, [1, 9, 2, 8, 3, 7, 4, 6, 5, 5, 1, 1, 1, 17, 2, 2, 2, 14, 9, 1]])
@pytest.mark.parametrize("lost", [{4, 14}, {2}, {6, 7, 8, 19}])
def test_lost_batches_count_as_their_samples(sizes, lost):
    report, expected = analyzed(batched_flow(sizes, lost)), sum(sizes[sn - 1] for sn in lost)
    (topic,), (finding,) = report.topics, found(report, "sample-loss")
    assert (topic.samples, topic.lost, topic.status) == (100 - expected, expected, "degraded")
    assert finding.severity == "warning" and f"lost {expected} of 100 samples" in finding.message


def test_a_batch_of_a_real_connext_writer_is_lost():
    frames = frames_of("dds/connext-batching")
    whole = {topic.name: topic.samples for topic in analyzed(frames).topics}
    losses = set()
    for at in range(len(frames) // 2, len(frames)):
        topic = next(t for t in analyzed(frames[:at] + frames[at + 1 :]).topics if t.name == "BatchedBestEffort")
        if topic.lost:
            losses.add((topic.lost, whole[topic.name] - topic.samples))
    assert losses == {(10, 10)}
