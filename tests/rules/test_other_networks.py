"""Delay, reordering, other addresses and other capture points."""

from ipaddress import ip_address
from random import Random

from recordings import alarms, analyzed, found, frames_of, pcap, report_of

LINUX_COOKED_V2 = 276


def test_a_best_effort_reader_loses_exactly_the_samples_that_are_overtaken():
    (finding,) = found(report_of("situations/reordered-best-effort"), "sample-loss")
    assert "124 of 347 samples" in finding.message  # the reader took 223
    assert "reorders" in finding.fix


def test_a_slow_link_is_not_taken_for_a_wrong_clock():
    (finding,) = found(report_of("situations/satellite-link"), "clock-skew")
    assert "Its link may be that slow" in finding.message


def test_a_reader_that_asks_over_a_lossy_link_is_not_told_only_to_take_its_samples():
    (finding,) = found(report_of("situations/heavy-loss-deep-history"), "reader-stalled")
    assert "but not the samples" in finding.fix


def test_a_topic_fails_if_one_of_its_readers_is_never_addressed():
    statuses = {topic.name: topic.status for topic in report_of("situations/one-of-two-viewers-isolated").topics}
    assert (statuses["rt/odom"], statuses["rt/cmd"]) == ("failed", "ok")


def test_the_wrong_interface_is_named_when_both_networks_are_in_one_private_block():
    old, new = ip_address("192.168.131.1").packed, ip_address("10.99.131.1").packed
    frames = [f._replace(data=f.data.replace(old, new)) for f in frames_of("situations/wrong-interface-allowed")]
    assert alarms(analyzed(pcap(frames, LINUX_COOKED_V2))) == ["wrong-interface"]


def test_requests_do_not_look_like_a_stall_when_only_the_readers_direction_is_captured():
    base = ip_address("10.99.0.2").packed
    frames = frames_of("situations/lossy-link-with-large-samples")
    frames = [frame for frame in frames if frame.data[26:30] == base or ip_address(frame.data[30:34]).is_multicast]
    assert alarms(analyzed(frames)) == []


def test_loss_at_random_is_no_blocked_port():
    chance = Random(26)
    frames = [frame for frame in frames_of("ros2/stale-stamps") if chance.random() > 0.2]
    assert found(analyzed(frames), "unreachable-locator") == []


def test_a_few_broken_datagrams_among_whole_ones_are_no_size_limit():
    """A healthy ROS 2 recording, from which six frames were removed at random."""
    assert alarms(report_of("situations/healthy-less-six-frames")) == []
