"""No report and no page holds a secret, or is easier to read than its capture."""

import re
import stat
import struct

import pytest

from recordings import CAPTURES, Frame, frames_of, path_of, pcap
from rtpslens import page, wire
from rtpslens.api import Analysis
from rtpslens.capture import pcapng, source_of
from rtpslens.report.records import Finding
from rtpslens.wire import Kind, Pid
from simulation import EPOCH, Network, ip_frame, udp

SECRET = b"SECRETSECRETSECR"
LEAKS = CAPTURES / "faults" / "leaks.pcap"


def every_packet(path):
    """As the page would hold them, if a finding cited each."""
    analysis = Analysis([source_of(path)]).run()
    citing = Finding("", "info", [], list(range(1, analysis.scanner.frames + 1)), None, "", "", [], [])
    return page.cited_packets([citing], analysis, analysis.timeline.sources)


def frames_with_secrets():
    network = Network()
    text = SECRET.decode()
    properties = {"dds.sec.auth.password": text, text: "1", "fastdds.physical_data.host": "rover:1"}
    token = {"class_id": "DDS:Auth:PKI-DH:1.0", "properties": [["dds.cert.sn", text]]}
    extra = [(Pid.USER_DATA, b"enclave=/lab;token=" + SECRET + b";"), (Pid.IDENTITY_TOKEN, token)]
    a = network.participant("10.0.0.1", name="talker", properties=properties, extra=extra).live(0, 1)
    b = network.participant("10.0.0.2").live(0, 1)
    attached = [(Pid.TOPIC_DATA, SECRET), (Pid.GROUP_DATA, SECRET), (0xB003, SECRET), (Pid.DATA_TAGS, [[text, text]])]
    chosen = {"filtered_topic": "f", "related_topic": "rt/chatter", "filter_class": "DDSSQL", "arguments": [text]}
    attached.append((Pid.CONTENT_FILTER_PROPERTY, chosen | {"expression": f"a = %0 or b = '{text}'"}))
    a.endpoint(0.1, 0x103, "rt/chatter", to=b, type_name="std_msgs::msg::dds_::String_", extra=attached)
    sample = b"\0\1\0\0" + struct.pack("<I", 161) + SECRET * 10 + bytes(4)
    key = wire.encode_parameter(Pid.KEY_HASH, SECRET)
    for submessage in (
        a.data(0x103, 1, sample),
        a.data(0x103, 2, b"\0\1\0\0" + SECRET[:8]),
        a.data(0x103, 3, b"\0\3\0\0" + wire.ParameterList("<").build([key])),
        a.sub(Kind.DATA, 0x02, writer_id=0x103, sn=4, inline_qos=[key]),
        a.data(0x201C3, 1, b"\0\1\0\0" + bytes(96) + struct.pack("<I", 17) + SECRET + bytes(4)),
        a.data(0x200C2, 1, b"\0\1\0\0" + bytes(16) + struct.pack("<I", 16) + SECRET),
        *a.fragments(0x103, 5, sample, 64),
        *a.fragments(0x3C2, 2, a.description(0x203, "other", extra=attached), 64),
    ):
        a.send(0.2, submessage, a.heartbeat(0x103, 1, 5), to=b, user=True)
    frames, message = network.capture(), a.message(2, a.data(0x103, 6, sample), to=b)
    datagram, ends = udp(40001, 7411, message), ("10.0.0.1", "10.0.0.2")
    segment = struct.pack(">HHIIBBHHH", 40001, 7411, 1, 0, 0x50, 0x18, 1000, 0, 0)
    quoted = ip_frame(*ends, 17, datagram)[14:]
    others = [
        *(
            ip_frame(*ends, 17, udp(1, 7411, message[:20] + bytes([kind, 1, 32, 0]) + SECRET * 2))
            for kind in (0x18, 0x30, 0x81)
        ),
        ip_frame(*ends, 17, datagram[:128], 900, 0x2000),
        ip_frame(*ends, 17, datagram[128:], 900, 16),
        ip_frame(*ends[::-1], 1, b"\3\3" + bytes(6) + quoted),
        ip_frame(*ends[::-1], 1, b"\3\3\0\0\0\x20\0\0" + quoted),
        ip_frame(*ends, 17, udp(1, 4789, b"\x08" + bytes(7) + ip_frame(*ends, 17, datagram))),
        ip_frame(*ends, 17, udp(1, 2, SECRET[:8])),
        ip_frame(*ends, 1, b"\x08" + bytes(7) + SECRET[:8]),
        ip_frame(*ends, 47, b"\0\0\x88\x0b\xc0\x23\1\1\0\x16\x08" + SECRET[:8] + b"\x08" + SECRET[:8]),  # a PPP login
        ip_frame(*ends, 6, segment + SECRET[:8]),
        ip_frame("fd00::1", "fd00::2", 17, datagram),
    ]
    return frames + [Frame(EPOCH + 2, data) for data in others]


@pytest.mark.parametrize("snap_length", [65535, 150, 200, 260, 340])
def test_no_secret_is_in_any_packet(tmp_path, snap_length):
    frames = [Frame(frame.time, frame.data[:snap_length], len(frame.data)) for frame in frames_with_secrets()]
    (path := tmp_path / "secrets.pcap").write_bytes(pcap(frames))
    found = every_packet(path).found
    assert len(found) == len(frames)
    for packet in found:
        assert not re.search(r"SECR|CRET|5345 ?4352|53:45:43|43524554", repr(packet)), packet.summary
    if snap_length > 1000:
        harmless = "rt/chatter", b"talker".hex(), "HEARTBEAT", "left out", "rover:1", b"/lab".hex(), "DDSSQL", "PKI-DH"
        assert all(text in repr(found) for text in harmless)


@pytest.mark.parametrize("name", ["tcp-fastdds", "tcp-cyclone"])
def test_no_sample_of_a_tcp_recording_is_in_any_packet(run, name):
    shown = "".join(source for packet in every_packet(path_of(name)).found for source in packet.sources)
    samples = run("packets", path_of(name), "-T", "fields", "-e", "rtps.issueData").stdout.replace(",", " ").split()
    assert samples
    assert not any(sample in shown for sample in samples)


@pytest.mark.parametrize("options", [["-v"], ["--format", "json"], ["--format", "html"]])
def test_no_report_holds_a_password_or_a_filters_value(run, options):
    assert b"SECRETPROP" in LEAKS.read_bytes()
    output = run("analyze", LEAKS, *options).stdout
    assert "qos-incompatible" in output
    assert not re.search(f"SECRET|{b'SECRET'.hex()}|password|alice", output)


def test_a_files_comments_and_interface_names_stay_out(tmp_path):
    blocks = [pcapng.section([SECRET.decode()]), pcapng.interface(1, SECRET.decode())]
    blocks += [
        pcapng.packet(0, 10**18, frame.data, len(frame.data), [(1, SECRET)]) for frame in frames_of("healthy")[:20]
    ]
    (path := tmp_path / "commented.pcapng").write_bytes(b"".join(blocks))
    found = every_packet(path).found
    assert len(found) == 20 and "SECR" not in repr(found)


def test_a_checksum_does_not_give_away_a_short_secret():
    lines = repr(every_packet(path_of("qos-mismatch")).found)
    assert "Source Port: " in lines
    assert not re.search("Checksum: 0x", lines)


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_a_report_is_no_more_readable_than_its_capture(run, tmp_path, form):
    capture, output = tmp_path / "private.pcap", tmp_path / "report"
    capture.write_bytes(LEAKS.read_bytes())
    capture.chmod(0o600)
    output.touch(0o644)
    assert run("analyze", capture, "--format", form, "-o", output).exit_code == 0
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_a_report_replaces_neither_a_capture_nor_an_input(run, tmp_path):
    capture, config = tmp_path / "a.pcap", tmp_path / "dds.xml"
    capture.write_bytes(LEAKS.read_bytes())
    config.write_text("<CycloneDDS/>")
    for arguments in (["-o", capture, LEAKS], [LEAKS, "--dds-config", config, "-o", config]):
        result = run("analyze", *arguments)
        assert (result.exit_code, "choose another name" in result.stderr) == (2, True)
    assert (capture.read_bytes(), config.read_text()) == (LEAKS.read_bytes(), "<CycloneDDS/>")
