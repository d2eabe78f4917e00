"""The dump of Fast DDS's shared-memory transport. A ROS 2 talker and listener wrote it, in India's time zone."""

import re
from datetime import datetime, timezone

import pytest

from recordings import CAPTURES, analyzed, answer, zstd

DUMP = zstd.decompress((CAPTURES / "dds" / "shm-dump.txt.zst").read_bytes())
#: By the talker's and the listener's own counts.
SAMPLES = 48


def chatter(report):
    return [row.samples for row in report.endpoints if row.topic == "rt/chatter" and row.kind == "writer"]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_dump_reads_as_a_capture(newline):
    report = analyzed(DUMP.replace(b"\n", newline))
    assert sorted(node.name for node in report.nodes) == ["/listener", "/talker"]
    assert (chatter(report), len(report.hosts), report.findings, report.capture.notes) == ([SAMPLES], 1, [], [])
    assert datetime.fromtimestamp(report.capture.start, timezone.utc).isoformat()[:19] == "2027-01-02T08:55:38"


def test_a_dump_goes_on_past_midnight():
    def near_midnight(time):
        second = int(time[1])
        return b"23:59:%02d." % (second + 20) if second < 40 else b"00:00:%02d." % (second - 40)

    report, plain = analyzed(re.sub(rb"14:25:(\d\d)\.", near_midnight, DUMP)), analyzed(DUMP)
    assert (report.capture.duration, chatter(report)) == (plain.capture.duration, [SAMPLES])
    assert answer(report)["endpoints"] == answer(plain)["endpoints"]


@pytest.mark.parametrize("kept", [10, 300])
def test_what_comes_before_a_cut_is_kept(kept):
    messages = DUMP.split(b"\n\n")
    (file,) = analyzed(b"\n\n".join([*messages[:kept], messages[kept][:150]])).capture.files
    assert file.frames == kept and "no whole message" in file.problem
