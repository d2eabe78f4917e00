"""Captures that begin after discovery, and so lack the announcements of endpoints."""

import pytest

from recordings import alarms, analyzed, found, frames_of, report_of


def late(name, seconds):
    frames = frames_of(name)
    return analyzed([frame for frame in frames if frame.time >= frames[0].time + seconds])


@pytest.mark.parametrize(
    ("name", "seconds", "rule", "words"),
    [
        ("situations/user-port-blocked", 1.5, "unreachable-locator", "port 7411"),
        ("situations/one-port-forwarded-seen-by-robot", 1.5, "unreachable-locator", "port 7411"),
        ("situations/duplicate-address", 1.5, "unreachable-locator", "another device"),
        ("situations/duplicate-address-seen-by-base", 4, "unreachable-locator", "another device"),
        ("situations/full-reader", 4, "reader-stalled", "no reader in"),
        ("situations/best-effort-dropout", 4, "lease-expired", "23.1 s on a lease of 20 s"),
        ("situations/switch-loses-a-few", 1.5, "sample-loss", "at least 3 of"),
        ("situations/firewalls-on-both", 3, "one-way-discovery", "neither ever addresses"),
        ("networks/one-sided-lease", 1.5, "lease-expired", "discovered it anew"),
        ("frozen-reader", 3, "reader-stalled", "Its whole participant is silent"),
    ],
)
def test_the_cause_is_still_named(name, seconds, rule, words):
    report = late(name, seconds)
    assert set(alarms(report)) == {rule}
    assert any(words in finding.message for finding in found(report, rule))


def test_a_reader_that_may_be_best_effort_is_only_noted():
    (finding,) = found(late("situations/one-way-outage", 4), "reader-stalled")
    assert (finding.severity, finding.lowered_from) == ("info", "warning")


def test_heartbeats_for_a_slow_reader_elsewhere_are_no_stall():
    assert found(late("situations/best-effort-viewer-cyclone", 4), "reader-stalled") == []


def test_endpoints_that_met_just_before_the_capture_owe_no_greeting():
    report = report_of("ros2/asked-just-after-discovery")
    assert report.findings == [] and "failed" not in {topic.status for topic in report.topics}
