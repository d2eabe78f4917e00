"""Files as ordinary tools merge, segment, mirror and export them give the clean file's result."""

import io
import shutil
import struct
import subprocess
from types import SimpleNamespace

import pytest

import rtpslens
from encapsulations import as_pcapng
from recordings import Frame, analyzed, answer, frames_of, path_of, pcap, report_of, shifted
from rtpslens.api import Analysis, sources_of
from rtpslens.capture import pcapng
from rtpslens.capture.timeline import Drop
from simulation import Network


def rules_of(report):
    return [finding.rule for finding in report.findings]


def parts_of(name, count):
    frames = list(frames_of(name))
    size = -(-len(frames) // count)
    return [frames[start : start + size] for start in range(0, len(frames), size)]


@pytest.mark.parametrize("name", ["healthy", "frozen-reader", "guid-reuse-restart", "id-reuse", "tcp-cyclone"])
@pytest.mark.parametrize("order", [(1, 0), (2, 1, 0), (0, 2, 1), (1, 3, 0, 2)])
def test_parts_appended_out_of_order(name, order):
    parts = parts_of(name, len(order))
    report = analyzed([frame for index in order for frame in parts[index]])
    assert answer(report) == answer(report_of(name))
    assert report.capture.duration == pytest.approx(report_of(name).capture.duration, abs=1e-5)
    assert [file.frames for file in report.capture.files] == [len(frames_of(name))]
    assert report.capture.notes == report_of(name).capture.notes


def test_a_file_of_too_many_parts_out_of_order_is_refused_and_not_misread():
    network = Network()
    writer = network.participant("10.0.0.1").announce(0)
    for sn in range(1, 400):
        writer.send(sn, writer.data(0x103, sn), user=True)
    frames = network.capture()
    with pytest.raises(rtpslens.InputError, match="out of order at more than 64 places; sort it with `reordercap`"):
        analyzed([frame for at in reversed(range(0, 400, 5)) for frame in frames[at : at + 5]])


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def appended_pipe():
    early, late = parts_of("healthy", 2)
    return Pipe(pcap(late + early))


def test_parts_appended_out_of_order_in_a_pipe():
    report = rtpslens.analyze(appended_pipe())
    assert answer(report) == answer(report_of("healthy")) and report.capture.notes == []


def test_a_pipe_that_cannot_be_put_in_order_says_so(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    assert "lacks the room to put it in order" in rtpslens.analyze(appended_pipe()).capture.files[0].problem
    assert answer(rtpslens.analyze(Pipe(pcap(frames_of("healthy"))))) == answer(report_of("healthy"))


def test_a_live_pipe_is_not_copied_for_ever(monkeypatch):
    frames = frames_of("healthy")
    monkeypatch.setattr("rtpslens.capture.timeline._LIVE_BYTES", 1000)
    monkeypatch.setattr("rtpslens.capture.timeline.time", SimpleNamespace(time=lambda: frames[0].time + 5))
    analysis = Analysis(sources_of([Pipe(pcap(frames))])).run()
    assert analysis.timeline.sources[0].twin() is None
    assert answer(analysis.report()) == answer(report_of("healthy"))


def test_sections_appended_out_of_order_keep_wiresharks_frame_numbers(tmp_path):
    early, late = parts_of("id-reuse", 2)
    (tmp_path / "cat.pcapng").write_bytes(as_pcapng(late) + as_pcapng(early))
    report = rtpslens.analyze(tmp_path / "cat.pcapng")
    assert answer(report) == answer(report_of("id-reuse"))
    assert report.participants[0].first_frame == len(late) + report_of("id-reuse").participants[0].first_frame


def test_two_hosts_captures_appended():
    frames = list(frames_of("healthy"))
    assert answer(analyzed(frames + shifted(frames, 0.7))) == answer(report_of("healthy"))


def test_mergecap_with_the_later_half_first():
    report = report_of("faults/appended")
    assert report.capture.frames == 144 and not {"guid-conflict", "guid-reused"} & set(rules_of(report))


def test_a_clock_that_was_set_back_is_not_taken_for_appending():
    early, late = parts_of("healthy", 2)
    report = analyzed(early + shifted(late, -60))
    assert answer(report) == answer(report_of("healthy"))
    assert "was set back 1 time" in " ".join(report.capture.notes)


def test_datagrams_that_the_kernel_had_not_yet_segmented():
    report = report_of("faults/gso-real")
    assert [(topic.samples, topic.lost or 0) for topic in report.topics] == [(40, 0)]
    assert report.capture.malformed == 0


def test_ipv6_mirrored_onto_one_interface_counts_once():
    twice = [copy for frame in frames_of("ipv6") for copy in (frame, *shifted([frame], 20e-6))]
    assert answer(analyzed(twice)) == answer(report_of("ipv6"))
    report = report_of("faults/v6-mirror")
    assert report.capture.copies == report.capture.rtps_messages == report.capture.frames // 2


def test_drops_that_a_packet_counts():
    report = report_of("faults/epb-dropcount")
    assert report.capture.dropped == 500 and "capture-loss" in rules_of(report)


def test_drops_are_placed_between_two_statistics():
    frames = [pcapng.packet(0, second * 10**9, frames_of("healthy")[0].data) for second in range(1, 5)]
    blocks = [frames[0], pcapng.statistics(0, 10**9, 0), frames[1], pcapng.statistics(0, 2 * 10**9, 0)]
    blocks += [frames[2], pcapng.statistics(0, 3 * 10**9, 7), frames[3], pcapng.statistics(0, 4 * 10**9, 7)]
    timeline = Analysis(sources_of([pcapng.section() + pcapng.interface(1) + b"".join(blocks)])).run().timeline
    assert timeline.drops() == [Drop(0, 2 * 10**9, 3 * 10**9, 7)] and timeline.dropped() == 7


@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize("name", ["healthy", "lossy-link", "tcp-cyclone"])
def test_wiresharks_exported_pdus(name, tmp_path):
    command = ["tshark", "-r", path_of(name), "-U", "OSI layer 4", "-w", tmp_path / "pdus.pcapng"]
    subprocess.run(command, check=True, capture_output=True)
    assert answer(rtpslens.analyze(tmp_path / "pdus.pcapng")) == answer(report_of(name))


def tagged(values):
    return b"".join(struct.pack(">HH", tag, len(value)) + value for tag, value in values.items())


def network_capture_frame(data):
    """A UDP frame as Connext's Network Capture saves it. It is built from Wireshark's description, not recorded."""
    source_port, target_port = (bytes(2) + data[at : at + 2] for at in (34, 36))
    addresses = {4: bytes(12) + data[26:30], 5: source_port, 6: bytes(12) + data[30:34], 7: target_port, 8: target_port}
    parameters = {1: struct.pack(">I", 1), 2: bytes(12), 3: bytes(8), **addresses, 9: b"\0", 0xC0: data[42:]}
    return tagged({12: b"rtpsvt\0\0", 0: b""}) + b"\1\0\1" + tagged(parameters)


def test_connexts_network_capture():
    frames = [f for f in frames_of("dds/connext-batching") if f.data[42:45] == b"RTP"]
    saved = [Frame(frame.time, network_capture_frame(frame.data)) for frame in frames]
    assert answer(rtpslens.analyze(io.BytesIO(pcap(saved, link=252)))) == answer(analyzed(frames))
    loss = tagged({12: b"rtpsvt\0\0", 0: b""}) + b"\1\0\2" + tagged({1: struct.pack(">QQ", 11, 15)})
    assert rtpslens.analyze(io.BytesIO(pcap([*saved, Frame(saved[-1].time, loss)], link=252))).capture.dropped == 5


def test_connexts_batches_and_rtpx_messages():
    report = report_of("dds/connext-batching")
    assert {topic.name: topic.samples for topic in report.topics} == {"Batched": 100, "BatchedBestEffort": 100}
    assert report.capture.rtps_messages == sum(
        f.data[42:46] in (b"RTPS", b"RTPX") and len(f.data) > 62 for f in frames_of("dds/connext-batching")
    )


def test_connexts_tcp_framing():
    assert [row.vendor_id for row in report_of("faults/connext-tcp").participants] == ["0101"]
