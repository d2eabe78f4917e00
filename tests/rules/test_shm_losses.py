"""What is lost in shared memory, and what its sampler misses. captures/one-host/README.md has the recordings."""

import io
import re
import struct
import sys

import pytest
from click.testing import CliRunner

from anonymous import copy_of
from fast_dds_memory import FakePort, FakeSegment
from recordings import found, path_of, report_of, zstd
from rtpslens import analyze
from rtpslens.cli.commands import calls


def status_of_events(report):
    return next(topic.status for topic in report.topics if topic.name == "rt/events")


def test_samples_that_are_written_over_for_a_late_reader_are_counted(tmp_path):
    copy_of(path_of("one-host/shm-reader-late"), tmp_path / "copy.pcapng")
    assert "at least 103 messages" in found(analyze(tmp_path / "copy.pcapng"), "shm-segment-small")[0].message
    report = report_of("one-host/shm-reader-late")
    (finding,) = report.findings
    assert (finding.rule, finding.severity, status_of_events(report)) == ("shm-segment-small", "warning", "degraded")
    assert "/processor lost at least 103 messages" in finding.message and "<segment_size>4000000<" in finding.fix


def test_the_advised_segment_cures_it():
    report = report_of("one-host/shm-reader-late-cured")
    assert not report.findings and status_of_events(report) == "ok"


@pytest.mark.parametrize("pattern", [rb'(?<="count":)\d+', rb'(?<="entity":)\d+', rb'(?<="pid_low16":)\d+'])
def test_a_few_losses_or_those_of_another_writer_are_not_reported(pattern):
    content = zstd.decompress(path_of("one-host/shm-reader-late").read_bytes())
    content, count = re.subn(pattern, lambda number: b"1".rjust(len(number[0])), content)
    assert count and not analyze(io.BytesIO(content)).findings


def test_a_service_whose_only_call_was_missed_is_not_idle():
    report = report_of("one-host/shm-call-missed")
    assert [each.status for each in report.services if each.name == "/add_two_ints"] == ["unknown"]
    said = CliRunner().invoke(calls.command, [str(path_of("one-host/shm-call-missed"))]).output
    assert "only sampled" in said and "-i any" not in said


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /dev/shm")
@pytest.mark.parametrize(("takes", "lost"), [("in time", 0), ("late", 1), ("never", 0)])
def test_the_poller_counts_a_message_only_if_its_reader_comes_too_late(tmp_path, takes, lost):
    from rtpslens.capture.shm_poller import ALL, LOSS, Poller

    port, segment, poller = FakePort(tmp_path, 7411), FakeSegment(tmp_path), Poller(tmp_path, ALL)
    message = b"RTPS" + bytes(8) + struct.pack("<H6xBBH8x", 77, 0x15, 1, 20) + bytes([0, 0, 0x12, 3]) + bytes(8)
    segment.send(message, port)
    port.put(port.CELLS_AT, struct.pack("=I", 1))
    poller.poll()
    for moment in ("in time", "late"):
        if moment == takes:
            port.put(port.CELLS_AT, bytes(4))
        segment.send(b"RTPS next", port)
        poller.poll()
    poller.rescan()
    assert poller.poll().count(LOSS.pack(77, 0x1203, 1)) == lost
