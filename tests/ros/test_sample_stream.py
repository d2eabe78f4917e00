"""The model's subscriptions and the dissector get the same samples, each once."""

import io

import pytest

from recordings import path_of, pcap
from rtpslens import scan
from rtpslens.api import Analysis
from rtpslens.capture import source_of
from rtpslens.packets import Reader, distinct_samples
from simulation import Network


def subscribed(capture, wanted=0, topic=None):
    """The samples that a subscription to one topic, or to all, is given."""
    samples = []

    def choose(writer):
        return scan.SampleCallback(samples.append, wanted) if topic in (None, writer.topic) else None

    Analysis([source_of(capture)], prepare=lambda tracker: tracker.subscribe(choose)).run()
    return samples


@pytest.mark.parametrize(
    "name", ["large-samples", "lossy-link", "mixed-vendors", "ros2/calls-cyclonedds", "dds/connext-batching"]
)
def test_both_passes_see_the_same_samples(name):
    listed = distinct_samples(Reader([source_of(path_of(name))]), lambda talk: talk.topic is not None, keys=True)
    expected = sorted((s.conversation.writer_guid, s.sn, s.payload, s.source_time, s.qos.kind) for s in listed)
    assert expected
    assert sorted((s.guid, s.sn, s.payload, s.stamp, s.qos.kind) for s in subscribed(path_of(name))) == expected


def talker(announced_at):
    network = Network()
    return network, network.participant("10.0.0.1").announce(0).endpoint(announced_at, 0x102, "pose")


def test_samples_wait_for_their_writer_s_announcement():
    network, writer = talker(announced_at=5)
    writer.endpoint(5, 0x203, "other")
    payload = b"\0\1\0\0" + bytes(range(200))
    writer.send(1, writer.data(0x102, 1), writer.data(0x203, 1), writer.data(0x102, 1))
    for piece in reversed(writer.fragments(0x102, 2, payload, 64)):
        writer.send(2, piece, piece)
    writer.send(6, writer.disposal(0x102, 3, 0x102))
    first, second, third = subscribed(io.BytesIO(pcap(network.capture())), topic="pose")
    assert (first.sn, first.frame, second.payload) == (1, 2, payload)
    assert (third.has_data, third.qos.kind, third.qos.key_hash) == (False, "unregister", third.guid)


def test_only_the_wanted_start_of_a_fragmented_sample_is_held():
    network, writer = talker(announced_at=0.5)
    payload = bytes(range(250)) * 200  # more than the model's own subscriptions want
    for piece in writer.fragments(0x102, 1, payload, 1024):
        writer.send(1, piece)
    (sample,) = subscribed(io.BytesIO(pcap(network.capture())), wanted=20_000)
    assert (sample.payload, sample.size, sample.whole) == (payload[:20_000], 50_000, False)
