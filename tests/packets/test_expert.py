"""Wireshark's notes and our findings, as fields, in `-z expert` and as levels."""

import struct

import pytest

from recordings import path_of, pcap, report_of
from rtpslens.capture import source_of
from rtpslens.packets import Reader
from rtpslens.packets.fields.expert import worst_notes
from rtpslens.wire import Pid
from simulation import Network, locator, udp
from wireshark import field_options, needs_tshark, tshark


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    """A sound frame, a locator with port 0, a UDP length that is too large, and a HEARTBEAT that is too short."""
    network = Network()
    sound = network.participant("10.0.0.1").announce(0)
    network.participant("10.0.0.2", extra=[(Pid.DEFAULT_MULTICAST_LOCATOR, locator("239.0.0.1", 0))]).announce(1)
    network.add(2, "10.0.0.1", "10.0.0.2", 17, struct.pack(">4H", 40000, 40001, 99, 0) + b"abcd")
    network.add(3, "10.0.0.1", "10.0.0.2", 17, udp(40000, 7410, sound.message(3) + b"\7\1\4\0abcd"))
    path = tmp_path_factory.mktemp("expert") / "faulty.pcap"
    path.write_bytes(pcap(network.capture()))
    return path


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("_ws.expert", "2 3 4"),
        ("rtps.locator.port.invalid", "2"),
        ("udp.length.bad", "3"),
        ("_ws.expert.severity == Error", "3"),
        ('_ws.expert.message contains "should be >="', "4"),
    ],
)
def test_notes_are_open_to_filters(run, faulty, text, frames):
    assert run("packets", faulty, "-Y", text, *field_options(["frame.number"])).stdout.split() == frames.split()


@needs_tshark
def test_the_notes_are_tsharks(run, faulty):
    names = ["_ws.expert.message", "_ws.expert.severity", "_ws.expert.group", "ip.checksum.status"]
    arguments = ["-r", faulty, "-o", "ip.check_checksum:TRUE", *field_options(names)]
    assert run("packets", *arguments).stdout == tshark(*arguments)


def test_each_frame_has_the_level_of_its_worst_note(faulty):
    (batch,) = Reader([source_of(faulty)], needs=())
    assert worst_notes(batch).tolist() == [0, 2, 3, 3]


@pytest.mark.parametrize("is_piped", [False, True])
def test_findings_stand_on_the_frames_that_prove_them(run, is_piped):
    path, findings = path_of("qos-mismatch"), report_of("qos-mismatch").findings
    source, stdin = ("-", path.read_bytes()) if is_piped else (path, None)
    options = field_options(["frame.number", "rtps.finding"])
    lines = run("packets", source, "-Y", 'rtps.finding.severity == "error"', *options, stdin=stdin).stdout.splitlines()
    shown = {int(number): rules.split(",") for number, rules in (line.split("\t") for line in lines)}
    errors = [finding for finding in findings if finding.severity == "error"]
    assert set(shown) == {number for finding in errors for number in finding.frames} != set()
    assert all(finding.rule in shown[number] for finding in errors for number in finding.frames)


def test_the_summary_has_notes_and_findings(run, faulty):
    assert "Bad length value 99 > IP payload length" in run("packets", faulty, "-q", "-z", "expert").stdout
    rule = report_of("qos-mismatch").findings[0].rule
    assert rule in run("packets", path_of("qos-mismatch"), "-q", "-z", "expert").stdout
