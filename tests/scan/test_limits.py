"""Past each limit, the rest is refused or dropped, the report says so, and memory stays under a cap."""

import gc
import io
import json
import signal
import struct
import subprocess
import sys
import time

import pytest

from recordings import Frame, alarms, frames_of, pcap, read_frames
from rtpslens.api import Analysis
from rtpslens.capture import pcapng, source_of
from rtpslens.model import Participant
from simulation import EPOCH, Network, fast_prefix, ip_frame, udp

resource = pytest.importorskip("resource")
COMMAND = [sys.executable, "-m", "rtpslens", "analyze", "-", "--format", "json"]


def capped(content, megabytes=400):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    return json.loads(subprocess.run(COMMAND, input=content, capture_output=True, check=True, preexec_fn=cap).stdout)


def message(number, submessages=b""):
    return b"RTPS\2\3\1\x12" + struct.pack(">4xQ", number + 1) + submessages


def datagrams(payloads):
    return pcap(
        Frame(EPOCH + n / 1000, ip_frame("10.0.0.1", "10.0.0.2", 17, udp(1, 2, p))) for n, p in enumerate(payloads)
    )


@pytest.mark.parametrize(
    "content",
    [
        pcap([]) + struct.pack("<4I", 1, 0, 2**32 - 1, 2**32 - 1),
        pcapng.section() + struct.pack("<3I", 6, 2**32 - 4, 0),
    ],
    ids=["pcap", "pcapng"],
)
def test_a_header_that_claims_four_gigabytes_allocates_nothing(content):
    assert "claims 4294967" in capped(content, 100)["capture"]["notes"][0]


def test_datagrams_that_never_finish():
    frames = (Frame(EPOCH, ip_frame("10.0.0.1", "10.0.0.2", 17, bytes(16), n, 0x2000 | 8000)) for n in range(1, 20000))
    assert capped(pcap(frames), 100)["capture"]["contents"] == {"IP fragments": 19999}


def test_discovery_samples_that_never_finish():
    def piece(sn):
        return struct.pack("<BBHHH4s4siIIHHI4x", 0x16, 1, 36, 0, 28, bytes(4), b"\0\0\3\xc2", 0, sn, 1, 1, 4, 4_000_000)

    assert capped(datagrams(message(0, piece(sn)) for sn in range(1, 3000)), 150)["capture"]["frames"] == 2999


def test_sequence_numbers_that_are_all_holes():
    def data(start):
        return b"".join(
            struct.pack("<BBHHH4s4siI", 0x15, 5, 20, 0, 16, bytes(4), b"\0\0\1\3", 0, 2 * n + 1)
            for n in range(start, start + 50)
        )

    assert (
        capped(datagrams(message(0, data(n)) for n in range(0, 200_000, 50)), 100)["endpoints"][0]["samples"] == 200_000
    )


def test_tcp_streams():
    def segment(n):
        framed = message(0, struct.pack("<BBHI", 0x81, 1, 4, 28))
        return Frame(
            EPOCH, ip_frame("10.0.0.1", "10.0.0.2", 6, struct.pack(">HHIIBB6x", 1, n, 0, 0, 0x50, 0x18) + framed)
        )

    capture = capped(pcap(map(segment, range(20000))), 100)["capture"]
    assert capture["rtps_messages"] == 20000 and "limit on TCP streams" in capture["notes"][0]


def test_participants():
    report = capped(datagrams(map(message, range(50_100))))
    assert len(report["participants"]) == 50_000 and "more than 50000 participants" in report["capture"]["notes"][0]


def test_the_oldest_that_have_ended_are_forgotten_and_their_findings_are_not():
    network = Network()
    steady = network.participant("10.0.0.9", name="steady").live(0, 150)
    network.participant("10.0.0.2", name="crashed").live(0, 3)
    for n in range(200):
        node = network.participant("10.0.0.1", prefix=fast_prefix("10.0.0.1", 1000 + n)).announce(50 + n / 2)
        node.endpoint(50 + n / 2, 0x103, f"t{n}", to=steady).dispose(50.2 + n / 2)
    analysis = Analysis([source_of(io.BytesIO(pcap(network.capture())))])
    analysis.tracker.flow_tracker.registry.most_participants = 100
    report = analysis.run().report()
    assert "49 participants that ended long ago" in report.capture.notes[0]
    assert (len(report.participants), len(report.topics), alarms(report)) == (202 - 49, 200 - 49, ["lease-expired"])


def test_a_crash_loop_does_not_push_out_another_finding(monkeypatch):
    monkeypatch.setattr("rtpslens.model.discovery.eviction.MOST_BLAMED", 10)
    network = Network()
    steady = network.participant("10.0.0.9", name="steady").live(0, 150)
    steady.endpoint(0.1, 0x104, "t")
    for n in range(200):
        node = network.participant("10.0.0.1", prefix=fast_prefix("10.0.0.1", 1000 + n), lease=1)
        node.live(n / 2, n / 2 + 1, 0.5)
        if n == 25:
            node.endpoint(n / 2, 0x103, "t", to=steady, reliable=False).dispose(n / 2 + 1.1)
    analysis = Analysis([source_of(io.BytesIO(pcap(network.capture())))])
    analysis.tracker.flow_tracker.registry.most_participants = 100
    report = analysis.run().report()
    assert "ended long ago" in report.capture.notes[0] and "qos-incompatible" in alarms(report)


def test_forgotten_participants_are_freed_though_garbage_is_rarely_collected():
    network = Network()
    for n in range(200):
        network.participant("10.0.0.1", prefix=fast_prefix("10.0.0.1", 1000 + n)).announce(n).dispose(n + 0.1)
    analysis = Analysis([source_of(io.BytesIO(pcap(network.capture())))])
    analysis.tracker.flow_tracker.registry.most_participants = 190

    def participants():
        return sum(isinstance(each, Participant) for each in gc.get_objects())

    gc.collect()
    before = participants()
    gc.disable()
    try:
        analysis.run()
        assert participants() - before == len(analysis.tracker.participants) < 120
    finally:
        gc.enable()


def test_a_file_s_first_frames_keep_their_names_however_many_come_later(run, tmp_path):
    network = Network()
    network.participant("10.0.0.1", name="first").announce(0).dispose(0.1)
    network.participant("10.0.0.1", name="second").announce(1).dispose(1.1)
    late = [Frame(frame.time + 5, frame.data) for frame in read_frames(datagrams(map(message, range(10_100))))]
    (path := tmp_path / "crowd.pcap").write_bytes(pcap([*network.capture(), *late]))
    assert run("packets", path, "-Y", "frame.number == 1", "-Tfields", "-ertps.participant").stdout == "first\n"


@pytest.mark.parametrize("frames", [1, 20, 60])
def test_a_pipe_s_frames_are_not_held_back_for_more(frames):
    command = [*COMMAND[: COMMAND.index("analyze")], "packets", "-", "-c", str(frames), "-Tfields", "-eframe.number"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcap(frames_of("healthy")[:frames]))
        process.stdin.flush()
        try:
            assert process.wait(30) == 0  # the pipe is still open
        finally:
            process.kill()
        assert process.stdout.read().split()[-1] == str(frames).encode()


def test_a_part_of_a_ring_buffer_that_is_rotated_away_costs_only_itself(tmp_path):
    paths = [tmp_path / "a", tmp_path / "b"]
    for path, frames in zip(paths, (frames_of("healthy")[:100], frames_of("healthy")[100:]), strict=True):
        path.write_bytes(pcap(frames))
    analysis = Analysis([source_of(path) for path in paths])
    paths[0].unlink()
    capture = analysis.run().report().capture
    assert capture.frames == 195 and "rotated away" in capture.notes[0]


def test_an_interrupt_ends_a_pipe_with_the_report():
    process = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdin.write(pcap(frames_of("large-samples")))  # larger than a pipe, so it returns once reading has begun
    process.stdin.flush()
    time.sleep(0.5)  # Python acts late on a signal that comes just as a read begins to wait
    process.send_signal(signal.SIGINT)
    assert json.loads(process.stdout.read())["capture"]["frames"] > 1000
    process.communicate()
    assert process.returncode == 0
