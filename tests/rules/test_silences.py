"""Topics on which nothing comes, as `tools/record/silences.py` recorded them with real programs."""

import json

import pytest

import rtpslens
from recordings import CAPTURES, analyzed, found, frames_of, path_of, report_of

OUTCOMES = {
    path.name.removesuffix(".outcome.json"): json.loads(path.read_text())
    for path in sorted((CAPTURES / "silences").glob("*.outcome.json"))
}


def status_of(report, topic):
    return next(each.status for each in report.topics if each.name == topic)


@pytest.mark.parametrize("name", OUTCOMES)
def test_one_finding_names_the_cause_and_no_other_points_elsewhere(name):
    outcome = OUTCOMES[name]
    beside = {"shm-unverified", *outcome["may_warn"]}
    findings = [each for each in report_of(f"silences/{name}").findings if each.rule not in beside]
    assert [each.rule for each in findings] == [outcome["cause"]] * bool(outcome["cause"])
    assert all(words in each.message for each in findings for words in outcome["mentions"])


@pytest.mark.parametrize(
    ("name", "topic", "status"),
    [
        ("uneven-scans-stop", "rt/scan", "stopped"),
        ("uneven-scans-go-on", "rt/scan", "ok"),
        ("no-publisher-at-the-server", "rt/scan", "no writer"),
        ("one-on-loopback", "rt/odom", "failed"),
        ("both-on-loopback", "rt/odom", "ok"),
        ("forgotten-after-an-outage", "rt/odom", "stopped"),
    ],
)
def test_the_status_agrees_with_the_programs_counts(name, topic, status):
    assert status_of(report_of(f"silences/{name}"), topic) == status


@pytest.mark.parametrize(
    ("name", "silent"),
    [
        ("chain-behind-a-mismatch", ["/fuser", "/matcher"]),
        ("mapper-without-odometry", ["/async_slam_toolbox_node"]),
    ],
)
def test_silent_nodes_are_effects_of_what_keeps_their_input_away(name, silent):
    (finding,) = found(report_of(f"silences/{name}"), OUTCOMES[name]["cause"])
    assert sorted(effect.split()[1] for effect in finding.effects if "sent nothing" in effect) == silent


def test_an_input_that_may_be_needed_is_named_beside_the_silent_node():
    frames = frames_of("situations/driver-not-started")
    frames = [each._replace(data=each.data.replace(b"LaserScan_", b"LaserBlob_")) for each in frames]
    report = analyzed(frames)
    (silent,), (missing,) = found(report, "publisher-silent"), found(report, "no-publisher")
    assert "/robot1/scan, of which the capture shows no publisher" in silent.message
    assert "sent nothing" not in missing.message and silent.severity == missing.severity == "info"


def test_a_short_silence_of_an_uneven_flow_is_no_stop():
    assert rtpslens.analyze(path_of("silences/uneven-scans-stop"), end=10).findings == []


def test_a_writer_is_not_missing_if_the_capture_lacks_some_of_what_the_server_told():
    frames, topic = frames_of("situations/server-killed"), "rq/viewer/get_type_descriptionRequest"
    assert status_of(analyzed(frames), topic) == "no writer"
    assert status_of(analyzed([each for each in frames if b"rt/odom" not in each.data]), topic) == "unknown"


@pytest.mark.parametrize(("name", "is_daemon"), [("daemon-with-old-interface", True), ("one-on-loopback", False)])
def test_a_daemon_on_another_interface_must_be_stopped(name, is_daemon):
    (finding,) = found(report_of(f"silences/{name}"), "wrong-interface")
    assert ("`ros2 daemon stop`" in finding.fix) == is_daemon


def test_a_latched_sensor_topic_is_no_alarm_since_it_may_have_been_written_once():
    (finding,) = report_of("silences/latched-camera-silent").findings
    assert finding.severity == "info" and "make the subscription transient local" in finding.fix


@pytest.mark.parametrize(("name", "has_unread_topic"), [("one-host/silent-chain", True), ("gate/scan-dead", False)])
def test_a_topic_without_subscribers_is_not_called_silent(name, has_unread_topic):
    (finding,) = found(report_of(name), "publisher-silent")
    assert ("no other topic that has a subscriber" in finding.message) == has_unread_topic
