"""Our reader and writer against each other, over a link that loses messages."""

import random

import pytest

from rtpslens.ask import messages
from rtpslens.ask.reliability import Reader, Writer
from rtpslens.wire import Kind, NumberSet, parse_message

READER, WRITER = 0x104, 0x103


def over_the_wire(submessages):
    datagram = messages.message(bytes(12), submessages)
    assert len(datagram) < 1472
    return parse_message(datagram).submessages[1:]


@pytest.mark.parametrize("seed", range(5))
def test_each_sample_arrives_once_though_messages_are_lost_and_numbers_are_skipped(seed):
    chance, reader, writer = random.Random(seed), Reader(READER, WRITER), Writer(WRITER, READER)
    written = {sn: sn.to_bytes(4, "big") * chance.randint(1, 60) for sn in sorted(chance.sample(range(1, 5000), 40))}
    for sn, payload in written.items():
        writer.write(sn, payload)
    received = []
    for _ in range(200):
        if writer.is_waiting and chance.random() > 0.3:
            received += filter(None, map(reader.receive, over_the_wire(writer.window())))
        if chance.random() > 0.3:
            writer.receive(over_the_wire(reader.acknowledgement())[0])
    assert received == list(written.values())
    assert not writer.is_waiting and not reader.is_waiting


def test_the_missing_fragments_of_a_sample_are_asked_for():
    sample, reader = bytes(range(38)), Reader(READER, WRITER)

    def fragments(first, count):
        sizes = {"first_fragment": first, "fragments": count, "fragment_size": 8, "sample_size": len(sample)}
        payload = sample[8 * (first - 1) :][: 8 * count]
        return reader.receive(messages.submessage(Kind.DATA_FRAG, sn=2, payload=payload, **sizes))

    reader.receive(messages.submessage(Kind.HEARTBEAT, first_sn=1, last_sn=3))
    assert (fragments(1, 1), fragments(3, 2)) == (None, None)
    acknack, nack_frag = over_the_wire(reader.acknowledgement())
    assert (acknack.fields["state"], nack_frag.fields["state"]) == (NumberSet(1, 3, (1, 3)), NumberSet(2, 4, (2, 5)))
    assert (fragments(5, 1), fragments(2, 1), fragments(2, 1)) == (None, sample, None)


def test_huge_numbers_cost_nothing():
    reader = Reader(READER, WRITER)
    reader.receive(messages.submessage(Kind.HEARTBEAT, first_sn=1, last_sn=2**63 - 1))
    reader.receive(messages.submessage(Kind.GAP, gap_start=3, gap_list=NumberSet(2**62)))
    assert over_the_wire(reader.acknowledgement())[0].fields["state"] == NumberSet(1, 2, (1, 2))
