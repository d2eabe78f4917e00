"""Cutting the payloads that are not RTPS from sniffed frames."""

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, Ether, fragment
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6, fragment6
from scapy.layers.l2 import GRE, Dot1Q
from scapy.layers.vxlan import VXLAN

from encapsulations import LINKS
from recordings import analyzed, answer, frames_of, report_of
from rtpslens import scan
from rtpslens.capture import pcapng
from rtpslens.capture.live_events import HEADERS_ONLY
from rtpslens.capture.unwrap import Unwrapper

SECRET = b"RTSP password=hunter2;"
LINK = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
V4, V6 = IP(src="10.0.0.1", dst="10.0.0.2", id=7), IPv6(src="fd00::1", dst="fd00::2")
PORTS = UDP(sport=40000, dport=40001)
SECOND = 10**9


def recorded(frames, link=1):
    """Each frame is a time in seconds and its bytes."""
    packer = scan.FramePacker(Unwrapper())
    blocks = [pcapng.section(), pcapng.interface(link, comments=[HEADERS_ONLY])]
    for time, data, *_ in frames:
        packer.add(0, link, round(time * 10**6) * 1000, data)
        blocks.append(packer.take(round(time * SECOND)))
    return b"".join([*blocks, packer.take()])


@pytest.mark.parametrize(
    "packets",
    [
        [V4 / TCP() / SECRET],
        [V6 / TCP(options=[("NOP", None)] * 4) / SECRET],
        [Dot1Q() / V4 / PORTS / SECRET],
        [V4 / ICMP() / SECRET],
        [V6 / ICMPv6EchoRequest(data=SECRET)],
        [V4 / ICMP(type=3) / V4 / PORTS / SECRET],
        [IP(src="10.0.0.1", dst="10.0.0.2", proto=132) / SECRET],
        [V4 / GRE() / V4 / TCP() / SECRET],
        [V4 / UDP(sport=1, dport=4789) / VXLAN() / LINK / V4 / PORTS / SECRET],
        [V4 / UDP(sport=1, dport=2152) / SECRET],
        fragment(V4 / PORTS / (SECRET * 200)),
        fragment(V4 / PORTS / (SECRET * 200))[::-1],
        fragment(V4 / PORTS / (SECRET * 200))[1:],
        fragment6(V6 / PORTS / (SECRET * 200), 1280),
    ],
)
def test_no_foreign_payload_is_kept(packets):
    capture = recorded([(1, bytes(LINK / packet)) for packet in packets])
    report = analyzed(capture)
    assert b"password" not in capture and b"RTSP" not in capture
    assert (report.capture.frames, report.capture.truncated, report.findings) == (len(packets), 0, [])


@pytest.mark.parametrize(
    "name", ["healthy", "tcp-fastdds", "tcp-cyclone", "fragment-loss", "unreachable-locator", "ipv6", "firewall"]
)
def test_the_diagnosis_stays_the_same(name):
    report, whole = analyzed(recorded(frames_of(name))), report_of(name)
    assert (answer(report), report.findings) == (answer(whole), whole.findings)
    assert report.capture.contents == whole.capture.contents


@pytest.mark.parametrize("name", LINKS)
def test_rtps_stays_whole_on_every_link_and_in_every_tunnel(name):
    link, wrap = LINKS[name]
    frame = wrap(next(frame.data for frame in frames_of("healthy") if b"RTPS" in frame.data))
    assert frame in recorded([(1, frame)], link & 0xFFFF)  # the higher bits tell of a checksum


def test_fragments_that_overtake_their_first_are_kept_whole_and_in_order():
    frames = [bytes(LINK / piece) for piece in fragment(V4 / PORTS / (b"RTPS" + bytes(range(250)) * 16))][::-1]
    capture = recorded([(1 + number / 100, frame) for number, frame in enumerate(frames)])
    assert sorted(frames, key=capture.index) == frames
