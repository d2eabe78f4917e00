"""However a recording is damaged, every rule runs to its end and every form of the report is written."""

import random

import pytest

from recordings import analyzed, found, frames_of, pcap, shifted

RECORDINGS = (
    "situations/held-in-debugger",
    "scenarios/ros-nodes",
    "ros2/service-never",
    "large-samples",
    "mixed-vendors",
)
SOURCE_ADDRESS = slice(26, 30)


def changed_bytes(frames, chance):
    for frame in frames:
        at = chance.randrange(14, len(frame.data))
        changed = frame.data[:at] + chance.choice((b"\0", b"\1", b"\xff")) + frame.data[at + 1 :]
        yield frame._replace(data=changed) if chance.random() < 0.3 else frame


def thinned(frames, chance):
    return [frame for frame in frames if chance.random() < 0.3]


def snapped(frames, chance):
    size = chance.choice((96, 128, 400))
    return [frame._replace(data=frame.data[:size]) for frame in frames]


def clock_stepped(frames, chance):
    at = chance.randrange(len(frames))
    return [*frames[:at], *shifted(frames[at:], chance.choice((-3600, -5, 30)))]


def assert_reported(run, tmp_path, frames):
    assert found(analyzed(frames), "rule-failed") == []
    (tmp_path / "damaged.pcap").write_bytes(pcap(frames))
    for options in (["-v"], ["-o", tmp_path / "report.html"]):
        assert run("analyze", tmp_path / "damaged.pcap", *options).exit_code == 0


@pytest.mark.parametrize("damage", [changed_bytes, thinned, snapped, clock_stepped])
@pytest.mark.parametrize("name", RECORDINGS)
def test_damaged_frames(run, tmp_path, name, damage):
    assert_reported(run, tmp_path, list(damage(frames_of(name), random.Random(name))))


@pytest.mark.parametrize("name", RECORDINGS)
def test_what_one_host_sent(run, tmp_path, name):
    frames = frames_of(name)
    for address in {frame.data[SOURCE_ADDRESS] for frame in frames if b"RTPS" in frame.data}:
        assert_reported(run, tmp_path, [frame for frame in frames if frame.data[SOURCE_ADDRESS] == address])


def test_a_reader_that_answers_a_writer_of_another_topic(run, tmp_path):
    frames = frames_of("situations/held-in-debugger")
    first = next(frame.data[SOURCE_ADDRESS] for frame in frames if b"RTPS" in frame.data)
    for name in {row.name for row in analyzed(frames).topics if row.status != "ok" and row.samples}:
        old, new = name.encode() + b"\0", name.encode()[:-1] + b"X\0"
        renamed = [f._replace(data=f.data.replace(old, new)) if f.data[SOURCE_ADDRESS] == first else f for f in frames]
        assert_reported(run, tmp_path, renamed)


@pytest.mark.parametrize(
    ("name", "size", "rule"),
    [("custom-prefixes", 400, "host-id-changed"), ("ros2/large-data-one-side", 200, "one-way-discovery")],
)
def test_no_cause_is_sure_that_a_cut_announcement_could_refute(name, size, rule):
    findings = found(analyzed([frame._replace(data=frame.data[:size]) for frame in frames_of(name)]), rule)
    assert {finding.severity for finding in findings} == {"info"}
    assert all("snap length" in finding.message for finding in findings)
