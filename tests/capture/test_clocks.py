"""Two captures of one network give the answer of one, however their clocks drift or step."""

import random
from functools import cache

import pytest

from recordings import alarms, analyzed, answer, frames_of, report_of, shifted
from simulation import EPOCH, Network

WRITER, READER = 0x103, 0x104


@cache
def healthy_flow(seconds, period):
    """A reliable flow in which each sample is acknowledged."""
    network = Network()
    a, b = (network.participant(ip).live(0, seconds, 3) for ip in ("10.0.0.1", "10.0.0.2"))
    a.endpoint(0.5, WRITER, "rt/scan", to=b)
    b.endpoint(0.5, READER, "rt/scan", to=a)
    for sn in range(1, int((seconds - 1) / period)):
        a.send(1 + sn * period, a.data(WRITER, sn), a.heartbeat(WRITER, sn, sn), to=b, user=True)
        b.send(1.002 + sn * period, b.acknack(READER, WRITER, sn + 1), to=a, user=True)
    return network.capture()


def stamped(frames, clock):
    """The frames as a recorder has them whose clock reads `clock(t)` at t seconds."""
    return [frame._replace(time=EPOCH + clock(frame.time - EPOCH)) for frame in frames]


def assert_same(report, expected):
    assert answer(report) == answer(expected)
    (topic,), (clean,) = report.topics, expected.topics
    assert (topic.status, topic.resends, topic.samples) == ("ok", 0, clean.samples)
    assert topic.longest_gap == pytest.approx(clean.longest_gap, abs=0.05)
    assert not any("share no packet" in note for note in report.capture.notes)


@pytest.mark.parametrize("drift", [1e-4, -1e-3])
@pytest.mark.parametrize("named_first", [False, True])
def test_a_clock_that_drifts_by_seconds(drift, named_first):
    frames = healthy_flow(3000, 2)
    files = [frames, stamped(frames, lambda t: 7 + t * (1 + drift))]
    report = analyzed(*files[:: -1 if named_first else 1])
    assert report.capture.copies == len(frames)
    assert alarms(report) == [] and report.topics[0].resends == 0


@pytest.mark.parametrize("step", [3600, 12, 1.2, 0.3, -0.3, -1.2, -12, -3600])
@pytest.mark.parametrize("named_first", [False, True])
@pytest.mark.parametrize("flow", [(60, 0.02), (60, 0.5)], ids=["more packets than landmarks", "sparse"])
def test_a_clock_that_steps(step, named_first, flow):
    frames = healthy_flow(*flow)
    files = [frames, stamped(frames, lambda t: 7 + t + step * (t > 25.2))]
    report = analyzed(*files[:: -1 if named_first else 1])
    assert report.capture.copies == len(frames)
    if abs(step) > 0.5 or not named_first or (step < 0 and flow[1] < 0.3):  # else either clock may have stepped
        assert_same(report, analyzed(frames))
        assert report.capture.duration == pytest.approx(60, abs=0.05)


def test_three_clocks_that_all_drift_and_step():
    frames = healthy_flow(60, 0.02)
    clocks = [
        lambda t: t + 100 * (t > 10) - 30 * (t > 40),
        lambda t: t * 1.001 - 5 * (t > 20),
        lambda t: 500 + t + 9 * (t > 30) - 9 * (t > 31),
    ]
    assert_same(analyzed(*(stamped(frames, clock) for clock in clocks)), analyzed(frames))


def test_a_clock_that_is_slewed_as_chrony_does():
    frames = healthy_flow(60, 0.02)
    assert_same(analyzed(frames, stamped(frames, lambda t: t + min(max(t - 10, 0), 36) / 12)), analyzed(frames))


def test_ring_buffers_on_two_hosts_whose_clocks_drift_and_step():
    frames = healthy_flow(60, 0.02)
    other = stamped(frames, lambda t: 0.7 + t * 1.002 + 40 * (t > 33))
    parts = [side[at : at + size] for side, size in ((frames, 1500), (other, 1100)) for at in range(0, len(side), size)]
    assert_same(analyzed(*parts), analyzed(frames))


@pytest.mark.parametrize("step", [-3600, -25, -17.1, -3, 3600])
def test_a_ring_buffer_whose_clock_steps(step):
    frames = healthy_flow(60, 0.5)
    stepped = stamped(frames, lambda t: t + step * (t > 31.2))
    parts = [stepped[at : at + 40] for at in range(0, len(frames), 40)]
    assert answer(analyzed(*reversed(parts))) == answer(analyzed(frames))


def test_a_queue_in_one_direction_is_not_taken_for_a_clock():
    frames, chance = healthy_flow(60, 0.02), random.Random(1)
    far_end = [
        frame._replace(time=frame.time + chance.uniform(0.2, 0.4))
        if 20 < frame.time - EPOCH < 30 and frame.data[29] == 1
        else frame
        for frame in frames
    ]
    assert_same(analyzed(frames, shifted(sorted(far_end), 5)), analyzed(frames))


@pytest.mark.parametrize("name", ["healthy", "lossy-link", "large-samples", "guid-reuse-restart", "frozen-reader"])
@pytest.mark.parametrize("step", [-3600, -3, 3, 3600])
def test_a_step_in_a_real_capture(name, step):
    frames = frames_of(name)
    stepped = frames[: len(frames) // 2] + shifted(frames[len(frames) // 2 :], step)
    assert answer(analyzed(frames, stepped)) == answer(analyzed(stepped, frames)) == answer(report_of(name))
