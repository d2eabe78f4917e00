"""One fault, captured at both ends. `captures/two-sided/README.md` has the programs' own counts."""

from pathlib import Path

import pytest

import rtpslens
from recordings import alarms, analyzed, found, frames_of, path_of, report_of, shifted
from rtpslens.capture import pcapng

SIDES = ("robot", "base")


def both(name, order=SIDES):
    return rtpslens.analyze(*(path_of(f"two-sided/{name}-{side}") for side in order))


def sides(name):
    return [frames_of(f"two-sided/{name}-{side}") for side in SIDES]


def scan_topic(report):
    return next(topic for topic in report.topics if topic.name == "rt/scan")


@pytest.mark.parametrize("order", [SIDES, SIDES[::-1]])
def test_a_flow_that_leaves_one_host_and_never_reaches_the_other(order):
    report = both("best-effort-blocked", order)
    (finding,) = found(report, "lost-in-transit")
    assert (alarms(report), finding.severity, finding.end) == (["lost-in-transit"], "error", None)
    assert "robot.pcap.zst from 3.9 s on, and never reached" in finding.message
    assert {Path(file).name.rpartition("-")[2] for file in finding.files} == {"robot.pcap.zst", "base.pcap.zst"}
    assert any("/odom gets through" in line for line in finding.details)
    assert (scan_topic(report).status, scan_topic(report).lost) == ("failed", 99 - 27)
    assert scan_topic(report_of("two-sided/best-effort-blocked-robot")).status == "ok"


def test_scattered_loss_between_the_two_is_what_the_reader_counted():
    report = both("lossy")
    (finding,) = report.findings
    assert (finding.rule, scan_topic(report).lost, scan_topic(report).status) == ("sample-loss", 59 - 52, "degraded")
    assert "between the two capture points" in finding.fix


def test_a_stall_is_an_effect_when_the_samples_never_arrive():
    (finding,) = found(both("reliable-blocked"), "lost-in-transit")
    assert [effect.partition(":")[0] for effect in finding.effects] == ["reader-stalled"]


def test_the_network_is_ruled_out_when_the_samples_reach_the_readers_host():
    report = both("host-firewall")
    (finding,) = found(report, "reader-stalled")
    assert alarms(report) == ["reader-stalled"]
    assert any("pass every capture point" in line for line in finding.details)


def test_captures_that_share_no_packet():
    (finding,) = both("no-contact").findings
    assert (finding.rule, finding.severity, len(finding.subjects)) == ("multicast-blocked", "warning", 2)
    assert all(effect.startswith("lost-in-transit") and "never reached" in effect for effect in finding.effects)
    assert len(finding.effects) == 1


def test_captures_from_different_times_are_not_compared():
    robot, base = sides("no-contact")
    assert alarms(analyzed(robot, shifted(base, 500))) == []


@pytest.mark.parametrize("skew", [0, -40, 3600])
def test_healthy_captures_that_begin_and_end_apart(skew):
    robot, base = sides("healthy")
    for ours, theirs in ((robot, base[60:120]), (robot[60:120], base), (robot[:130], base[50:])):
        assert alarms(analyzed(ours, shifted(theirs, skew))) == []


def test_what_the_second_capture_dropped_itself_is_not_blamed_on_the_network():
    robot, base = sides("lossy")
    packets = b"".join(pcapng.packet(0, int(frame.time * 1e9), frame.data) for frame in base)
    report = analyzed(robot, pcapng.section() + pcapng.interface(1) + packets + pcapng.statistics(0, 0, 7))
    assert (alarms(report), scan_topic(report).lost) == ([], None)


@pytest.mark.parametrize("order", [SIDES, ("robot",), ("base",)])
def test_readers_that_come_and_go_or_are_on_a_third_host_are_no_fault(order):
    report = both("ros2-healthy", order)
    assert alarms(report) == ["machine-id-cloned"]
    assert {topic.status for topic in report.topics}.isdisjoint({"failed", "stopped", "degraded"})


@pytest.mark.parametrize("order", [SIDES, ("base",)])
def test_ros_2_losses_are_close_to_the_subscribers_own_counts_and_never_above(order):
    lost = {topic.ros_name: topic.lost for topic in both("ros2-lossy", order).topics}
    for name, true in {"/fast": 1100 - 1017, "/scan": 219 - 178}.items():
        assert 0.85 * true <= lost[name] <= true, name
