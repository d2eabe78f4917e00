"""Doubt about a capture reaches only the flows and times that it can touch."""

import pytest

from recordings import Frame, alarms, analyzed, found, frames_of, pcap, report_of
from rtpslens.capture import live_events, pcapng

DROP_COUNT = 4  # the option of an Enhanced Packet Block
RAW_IP = 101


def with_drops(frames, drops):
    """`drops` gives, for the index of a frame, how many the kernel dropped before it."""
    options = {index: [(DROP_COUNT, count.to_bytes(8, "little"))] for index, count in drops.items()}
    packets = (pcapng.packet(0, int(f.time * 1e9), f.data, 0, options.get(n, ())) for n, f in enumerate(frames))
    return analyzed(pcapng.section() + pcapng.interface(1) + b"".join(packets))


def verdict(report, rule):
    (finding,) = found(report, rule)
    return finding.severity, finding.lowered_from


def test_a_strangers_cut_frame_does_not_excuse_a_stall():
    report = report_of("faults/one-cut-frame")
    assert (verdict(report, "reader-stalled"), report.topics[0].status) == (("error", None), "failed")


@pytest.mark.parametrize("drops", [{10: 1}, {400: 1}, {400: 20}, {10: 5000}])
def test_drops_that_are_few_or_at_another_time_do_not_excuse_a_stall(drops):
    assert verdict(with_drops(frames_of("frozen-reader"), drops), "reader-stalled") == ("error", None)


def test_a_capture_that_drops_most_frames_leaves_a_stall_undecided():
    report = with_drops(frames_of("frozen-reader"), dict.fromkeys(range(210, 510), 20))
    assert (verdict(report, "reader-stalled"), report.topics[0].status) == (("info", "error"), "unknown")
    assert "lost frames" in found(report, "reader-stalled")[0].doubt


def test_drops_excuse_only_the_loss_of_their_own_time_and_amount():
    frames = frames_of("lossy-link")
    for drops in ({5: 1000}, {300: 1}):
        assert verdict(with_drops(frames, drops), "sample-loss") == ("warning", None)
    assert verdict(with_drops(frames, dict.fromkeys(range(len(frames)), 1)), "sample-loss") == ("info", "warning")


@pytest.mark.parametrize("length", [20, 44, 50, 64, 70, 80, 96, 128, 200])
def test_any_snap_length_is_reported_and_blames_no_one(length):
    report = analyzed([Frame(frame.time, frame.data[:length], len(frame.data)) for frame in frames_of("healthy")])
    assert (verdict(report, "capture-loss"), alarms(report)) == (("warning", None), [])


def test_a_snap_length_that_cuts_each_data_in_its_header():
    assert verdict(report_of("faults/snap96"), "capture-loss") == ("warning", None)


def test_a_display_filter_that_kept_only_last_fragments():
    report = report_of("faults/rtps-only")
    (finding,) = report.findings
    assert (finding.rule, finding.severity, report.topics[0].status) == ("capture-loss", "warning", "unknown")
    assert "IP fragments out" in finding.message


def test_one_signed_message_hides_nothing():
    (finding,) = found(report_of("faults/one-signed-message"), "capture-loss")
    assert finding.message == found(report_of("blind-dropped-frames"), "capture-loss")[0].message


def test_an_outage_is_named_with_the_lease_that_it_outlasted():
    (finding,) = report_of("faults/outage").findings
    assert (finding.rule, finding.start, finding.end) == ("network-outage", 20, 80)
    assert "outlasted the lease of 20 s" in finding.message and "buffer" not in finding.fix


def test_a_missing_file_of_a_ring_buffer_is_no_outage():
    frames = frames_of("faults/outage")
    first, second = ([f for f in frames if (f.time - frames[0].time < 50) == early] for early in (True, False))
    report = analyzed(first, second)
    assert ([finding.rule for finding in report.findings if finding.severity != "info"]) == ["capture-loss"]


def test_fragments_that_no_reliable_reader_misses_were_lost_by_the_capture():
    frames = frames_of("networks/vpn-working")
    damaged = [frame for number, frame in enumerate(frames) if number < 300 or len(frame.data) < 1400 or number % 7]
    assert len(damaged) < len(frames) - 5 and alarms(analyzed(pcap(damaged, link=RAW_IP))) == []


def test_a_capture_of_one_sender_cannot_say_that_a_topic_has_no_reader():
    frames = frames_of("scenarios/routed")
    source = next(frame.data[26:30] for frame in frames if frame.data[42:46] == b"RTPS")
    topics = analyzed([frame for frame in frames if frame.data[26:30] == source]).topics
    assert topics and {topic.status for topic in topics}.isdisjoint({"no reader", "no writer"})


@pytest.mark.parametrize(("down", "expected"), [((0, 2), ("error", None)), ((5, 19), ("info", "error"))])
def test_an_interface_that_was_down_excuses_only_that_time(down, expected):
    frames = frames_of("frozen-reader")
    start, end = (int((frames[0].time + seconds) * 1e9) for seconds in down)
    event = live_events.comment_of(live_events.LinkDown("eth1", start, end))
    packets = b"".join(pcapng.packet(0, int(frame.time * 1e9), frame.data) for frame in frames)
    report = analyzed(pcapng.section() + pcapng.interface(1) + packets + pcapng.statistics(0, end, None, [event]))
    assert verdict(report, "reader-stalled") == expected
