"""IP fragments, TCP streams and fragmented samples."""

import random
import struct

import pytest

from recordings import Frame, analyzed
from rtpslens.wire import Submessage, entities, framings
from simulation import EPOCH, Network, ip_frame, udp

WRITER = 0x103


def samples(report):
    return sum(row.samples or 0 for row in report.endpoints)


def fragments(source, target, datagram, ip_id):
    for at in range(0, len(datagram), 1000):
        piece, more = datagram[at : at + 1000], at + 1000 < len(datagram)
        if ":" in source:
            yield ip_frame(source, target, 44, struct.pack(">BBHI", 17, 0, at | more, ip_id) + piece)
        else:
            yield ip_frame(source, target, 17, piece, ip_id, at // 8 | more << 13)


def test_an_ipv6_fragment_s_id_does_not_make_later_repeats_copies():
    header = b"RTPS\2\3\1\x12" + bytes(range(12))
    split = fragments("fd00::1", "fd00::2", udp(1, 2, header + b"\x80\1\0\0" + bytes(1500)), 0xAB01C395)
    whole = ip_frame("fd00::1", "fd00::2", 17, udp(1, 2, header))
    capture = analyzed([Frame(EPOCH + n / 500, data) for n, data in enumerate((*split, whole, whole))]).capture
    assert (capture.rtps_messages, capture.copies) == (3, 0)


@pytest.mark.parametrize("step", [0, 1, 4096])
def test_copies_are_found_whatever_ip_ids_a_sender_uses(step):
    header = b"RTPS\2\3\1\x12" + bytes(range(12)) + b"\x80\1\4\0"
    datagrams = [udp(1, 2, header + struct.pack("<I", n)) for n in range(3000)]
    frames = [ip_frame("10.0.0.1", "10.0.0.2", 17, each, (7 + n * step) % 65536) for n, each in enumerate(datagrams)]
    capture = analyzed([Frame(EPOCH + n / 1e6, data) for n, data in enumerate(frames * 2)]).capture
    assert (capture.rtps_messages, capture.copies) == (3000, 3000)


@pytest.mark.parametrize(("source", "target"), [("10.0.0.1", "10.0.0.2"), ("fd00::1", "fd00::2")])
def test_ip_fragments_in_any_order(source, target):
    sender = Network().participant(source)
    datagrams = [udp(1, 7411, sender.message(0, sender.data(WRITER, sn, bytes(5000)))) for sn in range(1, 21)]
    pieces = [piece for n, datagram in enumerate(datagrams) for piece in fragments(source, target, datagram, n)]
    random.Random(2).shuffle(pieces)
    assert samples(analyzed([Frame(EPOCH, piece) for piece in pieces])) == 20
    report = analyzed([Frame(EPOCH, piece) for piece in pieces[1:]])
    assert (samples(report), report.capture.submessages["DATA"]) == (19, 19)


def test_an_ip_id_that_comes_again_is_not_joined_to_a_stale_datagram():
    sender = Network().participant("10.0.0.1")
    first, second = (udp(1, 7411, sender.message(0, sender.data(WRITER, sn, bytes(2500)))) for sn in (1, 2))
    stale, fresh = (list(fragments("10.0.0.1", "10.0.0.2", datagram, 7)) for datagram in (first, second))
    report = analyzed([Frame(EPOCH, piece) for piece in stale[:2]] + [Frame(EPOCH + 0.5, piece) for piece in fresh])
    assert (samples(report), report.capture.malformed) == (1, 0)


def stream_of(framing, count):
    sender, parts = Network().participant("10.0.0.1"), []
    for sn in range(1, count + 1):
        message = sender.message(0, sender.data(WRITER, sn, bytes(sn * 40)))
        if framing == "cyclone":
            message = message[:20] + struct.pack("<BBHI", 0x81, 1, 4, len(message) + 8) + message[20:]
        elif framing == "big-endian":
            message = b"RTCP" + struct.pack(">IIH", len(message) + 14, 0, 7411) + message
        else:
            message = (
                framings.FastDdsTcpHeader.build({"length": len(message) + 14, "checksum": 0, "logical_port": 7411})
                + message
            )
        parts.append(message)
    return b"".join(parts)


def segments(stream, size, start=2**32 - 3000):
    header = struct.Struct(">HHIIBBHHH")
    parts = ((at, stream[at : at + size]) for at in range(0, len(stream), size))
    tcp = (header.pack(5000, 5100, (start + at) % 2**32, 0, 0x50, 0x18, 0, 0, 0) + part for at, part in parts)
    return [Frame(EPOCH, ip_frame("10.0.0.1", "10.0.0.2", 6, segment)) for segment in tcp]


@pytest.mark.parametrize("framing", ["fast-dds", "big-endian", "cyclone"])
class TestTcp:
    @pytest.mark.parametrize("size", [31, 500, 60000])
    def test_any_segment_size_across_the_wrap(self, framing, size):
        assert samples(analyzed(segments(stream_of(framing, 30), size))) == 30

    def test_reordered_and_resent_segments(self, framing):
        first, *rest = segments(stream_of(framing, 30), 300)
        rest += segments(stream_of(framing, 30), 450)[:20]
        random.Random(3).shuffle(rest)
        report = analyzed([first, *rest])
        assert (samples(report), report.capture.submessages["DATA"]) == (30, 30)

    def test_a_lost_segment_costs_only_its_own_message(self, framing):
        frames = segments(stream_of(framing, 30), 100)
        report = analyzed(frames[:-20] + frames[-19:])
        assert (samples(report), report.capture.malformed) == (29, 0)

    def test_a_late_start(self, framing):
        assert samples(analyzed(segments(stream_of(framing, 30), 1448)[1:])) >= 22


@pytest.mark.parametrize("order", "<>")
def test_fragmented_discovery_in_either_byte_order(order):
    network = Network()
    node = network.participant("10.0.0.1", name="split", order=order)
    for piece in reversed(node.fragments(entities.SPDP_WRITER, 1, node.announcement(), 32)):
        node.send(0, piece)
    for piece in node.fragments(entities.PUBLICATIONS_WRITER, 1, node.description(WRITER, "rt/map"), 16):
        node.send(1, piece)
    for sn, piece in enumerate(
        node.fragments(WRITER, 1, bytes(1000), 100) * 2 + node.fragments(WRITER, 2, bytes(1000), 100)[1:]
    ):
        node.send(2 + sn / 100, piece)
    report = network.report()
    assert [(row.name, row.lease) for row in report.participants] == [("split", 20)]
    assert [(row.ros_topic, row.samples, row.bytes) for row in report.endpoints] == [("/map", 1, 1000)]


def test_a_sample_that_claims_four_gigabytes_is_refused_and_noted():
    network = Network()
    node = network.participant("10.0.0.1")
    piece = node.fragments(entities.PUBLICATIONS_WRITER, 1, bytes(64), 32)[0]
    node.send(0, Submessage(piece.kind, piece.flags, {**piece.fields, "sample_size": 2**32 - 1}))
    assert "passes a limit" in network.report().capture.notes[0]


def test_rtps_quoted_in_icmp_is_not_traffic():
    network = Network()
    network.participant("10.0.0.1").announce(0)
    network.add(1, "10.0.0.2", "10.0.0.1", 1, b"\3\3" + bytes(6) + network.frames[0].data[14:])
    capture = network.report().capture
    assert (capture.rtps_messages, capture.contents) == (1, {"RTPS": 1, "ICMP": 1})
