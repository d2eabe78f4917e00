"""However a capture was saved or carried, the answer is the same."""

import bz2
import gzip
import io
import lzma
import random
import struct

import pytest

import rtpslens
from encapsulations import LINKS, THROUGH_SCAPY, as_pcapng
from recordings import Frame, alarms, analyzed, answer, frames_of, path_of, pcap, report_of, shifted, zstd
from rtpslens.capture import pcapng


@pytest.mark.parametrize("name", ["healthy", "large-samples", "ipv6", "tcp-fastdds"])
@pytest.mark.parametrize("form", LINKS)
def test_link_layers_and_tunnels(name, form):
    link, wrap = LINKS[form]
    frames = [Frame(frame.time, wrap(frame.data)) for frame in frames_of(name)]
    assert answer(analyzed(pcap(frames, link))) == answer(report_of(name))


@pytest.mark.parametrize("form", THROUGH_SCAPY)
def test_what_only_scapy_can_unwrap(form):
    link, wrap = THROUGH_SCAPY[form]
    frames = [Frame(frame.time, wrap(frame.data)) for frame in frames_of("healthy") if frame.data[12:14] == b"\x08\0"]
    assert answer(analyzed(pcap(frames, link))) == answer(report_of("healthy"))


CONTAINERS = {
    "big-endian": lambda frames: pcap(frames, order=">"),
    "nanoseconds": lambda frames: pcap(frames, ticks=10**9),
    "pcapng": lambda frames: as_pcapng(frames),
    "two sections": lambda frames: as_pcapng(frames[:99]) + as_pcapng(frames[99:]),
    "gzip": lambda frames: gzip.compress(as_pcapng(frames)),
    "two gzip members": lambda frames: gzip.compress(pcap(frames)[:999]) + gzip.compress(pcap(frames)[999:]),
    "bzip2": lambda frames: bz2.compress(pcap(frames)),
    "xz": lambda frames: lzma.compress(pcap(frames)),
    "zstd": lambda frames: zstd.compress(pcap(frames)),
}


@pytest.mark.parametrize("form", CONTAINERS)
def test_containers_whatever_the_name(form, tmp_path):
    path = tmp_path / "Aufzeichnung März (2).gz"
    path.write_bytes(CONTAINERS[form](frames_of("healthy")))
    report = rtpslens.analyze(path)
    assert answer(report) == answer(report_of("healthy"))
    assert (report.capture.duration, report.capture.notes) == (report_of("healthy").capture.duration, [])


def test_pcapng_time_resolution_and_offset():
    options = struct.pack("<HHB3xHHq4x", 9, 1, 0x80 | 10, 14, 8, 1000)
    interface = struct.pack("<IIHHI", 1, 20 + len(options), 1, 0, 0) + options + struct.pack("<I", 20 + len(options))
    capture = analyzed(pcapng.section() + interface + pcapng.packet(0, 512, b"") + pcapng.packet(0, 2048, b"")).capture
    assert (capture.start, capture.duration) == (1000.5, 1.5)


def test_custom_blocks_take_a_frame_number_as_in_wireshark_but_are_no_frames():
    custom = struct.pack("<4I", 0xBAD, 16, 0, 16)
    report = analyzed(pcapng.section() + custom + as_pcapng(frames_of("healthy")))
    assert report.capture.frames == 295
    assert report.participants[0].first_frame == report_of("healthy").participants[0].first_frame + 1


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time."""

    def __init__(self, content, seed):
        self.content, self.random = io.BytesIO(content), random.Random(seed)

    def readinto(self, view):
        return self.content.readinto(memoryview(view)[: self.random.choice((1, 3, 50, 4000))])


@pytest.mark.parametrize("name", ["large-samples", "tcp-cyclone", "guid-reuse-restart"])
@pytest.mark.parametrize("save", [pcap, as_pcapng, lambda frames: gzip.compress(pcap(frames))])
def test_batch_boundaries_never_change_a_report(name, save):
    content = save(frames_of(name))
    assert rtpslens.analyze(Trickle(content, name)) == analyzed(content)


@pytest.mark.parametrize(
    "name", ["healthy", "large-samples", "ipv6", "tcp-cyclone", "guid-reuse-restart", "containers-pid1"]
)
class TestTimelines:
    def test_ring_buffer_in_any_order(self, name):
        frames = frames_of(name)
        parts = [frames[at : at + 23] for at in range(0, len(frames), 23)]
        random.Random(1).shuffle(parts)
        report = analyzed(*parts, [])
        assert answer(report) == answer(report_of(name))
        assert report.capture.notes == []

    @pytest.mark.parametrize("offset", [0.0002, -2, 86400, -1.7e9])
    def test_two_hosts_with_two_clocks(self, name, offset):
        frames = frames_of(name)
        early, late = frames[: len(frames) * 2 // 3], frames[len(frames) // 20 :]
        report = analyzed(early, shifted(late, offset))
        assert answer(report) == answer(report_of(name))
        assert report.capture.files[1].clock_offset == pytest.approx(-offset, abs=1e-5)

    def test_a_ring_buffer_on_each_of_two_hosts(self, name):
        frames, other = frames_of(name), shifted(frames_of(name), 0.7)
        assert answer(analyzed(other[90:], frames[:60], other[:90], frames[60:])) == answer(report_of(name))

    @pytest.mark.parametrize("step", [-3600, -15, 19, 3600])
    def test_a_clock_step_changes_nothing(self, name, step):
        frames = frames_of(name)
        for at in (len(frames) // 4, len(frames) // 2):
            assert answer(analyzed(frames[:at] + shifted(frames[at:], step))) == answer(report_of(name))


def test_a_mirror_port_repeats_packets_and_fragments():
    twice = [copy for frame in frames_of("large-samples") for copy in (frame, frame)]
    assert answer(analyzed(twice)) == answer(report_of("large-samples"))


def test_with_no_ip_id_equal_packets_a_millisecond_apart_are_copies_only_across_interfaces():
    frames = [frame for frame in frames_of("ipv6") if frame.data[20] == 17]  # fragments do have an id
    once = analyzed(frames).capture.rtps_messages
    assert analyzed(sorted([*frames, *shifted(frames, 0.001)])).capture.rtps_messages == 2 * once
    packets = (pcapng.packet(face, int(frame.time * 1e9), frame.data) for frame in frames for face in (0, 1))
    assert analyzed(pcapng.section() + pcapng.interface(1) * 2 + b"".join(packets)).capture.rtps_messages == once


def test_files_that_share_nothing_blame_no_one():
    report = analyzed(frames_of("healthy"), shifted(frames_of("frozen-reader"), 500), frames_of("ipv6"))
    assert "order is a guess" in report.capture.notes[0]
    assert {row.state for row in report.participants} == {"alive", "disposed"}
    assert alarms(report) == ["reader-stalled"]


def test_captures_merged_without_regard_to_their_clocks_show_no_restart():
    for name in ("lossy-link", "mixed-vendors", "id-reuse"):
        merged = sorted(frames_of(name) + shifted(frames_of(name), 2), key=lambda frame: frame.time)
        assert len(analyzed(merged).participants) == len(report_of(name).participants)


def test_findings_name_the_file_of_each_frame(tmp_path):
    frames = frames_of("id-reuse")
    (tmp_path / "a").write_bytes(pcap(frames[:100]))
    (tmp_path / "b").write_bytes(pcap(frames[100:]))
    finding = rtpslens.analyze([tmp_path / "b", tmp_path / "a"]).findings[0]
    cited = sorted(zip(finding.files, finding.frames, strict=True))
    assert cited == [(str(tmp_path / "a"), 19), (str(tmp_path / "a"), 91), (str(tmp_path / "b"), 26)]


def test_scapy_readers_and_packet_lists(tmp_path):
    from scapy.layers.inet import IP
    from scapy.utils import PcapReader, RawPcapReader, rdpcap

    path, expected = str(path_of("id-reuse")), answer(report_of("id-reuse"))
    (tmp_path / "ng").write_bytes(as_pcapng(frames_of("id-reuse")))
    packets = rdpcap(path)
    for given in (packets, list(packets), PcapReader(path), RawPcapReader(path), PcapReader(str(tmp_path / "ng"))):
        report = rtpslens.analyze(given)
        assert answer(report) == expected
        assert report.capture.duration == pytest.approx(report_of("id-reuse").capture.duration)
    assert rtpslens.analyze([p[IP] for p in packets if IP in p]).capture.submessages == expected["submessages"]


def test_a_scapy_packet_with_no_mac_address_causes_no_look_up(monkeypatch):
    from scapy.config import conf
    from scapy.layers.inet import IP, UDP
    from scapy.layers.l2 import Ether

    monkeypatch.setattr(conf.neighbor, "resolve", lambda *_: pytest.fail("Scapy was about to send ARP"))
    message = b"RTPS\2\3\1\x10" + bytes(range(1, 13))
    report = rtpslens.analyze([Ether() / IP(src="127.0.0.1", dst="127.0.0.2") / UDP() / message])
    assert [row.guid_prefix for row in report.participants] == ["0102030405060708090a0b0c"]


def test_cut_frames_whose_length_on_the_wire_was_lost():
    rewritten = [frame._replace(length=0) for frame in frames_of("blind-snap-length")]
    assert answer(analyzed(rewritten)) == answer(report_of("blind-snap-length"))
