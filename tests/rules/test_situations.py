"""Situations that `tools/record/situations.py` recorded with real programs, against the answers written for them."""

import json

import pytest

import rtpslens
from recordings import CAPTURES, alarms, analyzed, found, frames_of, path_of, report_of

OUTCOMES = {
    path.name.removesuffix(".outcome.json"): json.loads(path.read_text())
    for path in sorted((CAPTURES / "situations").glob("*.outcome.json"))
}
HEALTHY = [name for name, outcome in OUTCOMES.items() if not outcome["cause"]]
NOT_ETHERNET = (
    "server-on-both-sides",
    "server-asked-late-remapped",
    "server-asked-one-of-two",
    "server-asked-two-domains",
    "unused-interface-goes-down",
    "same-internal-address",
    "second-network-unplugged",
    "slow-second-link",
    "multicast-off-for-both",
)
#: One capture can only suggest these, or healthy systems have them too.
ONLY_INFO = (
    "nobody-heard",
    "multicast-blocked",
    "first-samples-missed",
    "slow-repair",
    "no-subscriber",
    "ros-name-invalid",
    "tf-frame-missing",
    "stale-stamps",
    "topic-shared",
)
#: These captures hold nothing of the dead topic's writer, not even its announcement.
ONE_SIDED = ("isolated-clients", "mistyped-peer", "reliable-multicast-filtered")


def check_findings(report, outcome):
    causes = outcome["cause"].split("|")
    named = [f for f in report.findings if f.rule in causes and (f.severity != "info" or f.rule in ONLY_INFO)]
    assert not outcome["cause"] or any(all(word in f.message for word in outcome["mentions"]) for f in named)
    assert {f.rule for f in report.findings if f.severity != "info"} <= {*causes, *outcome["may_warn"]}


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_cause_is_named_and_nothing_else_is_blamed(name):
    check_findings(report_of(f"situations/{name}"), OUTCOMES[name])


@pytest.mark.parametrize("name", [name for name in OUTCOMES if OUTCOMES[name]["working"]])
def test_a_topic_that_worked_is_not_called_broken(name):
    statuses = {topic.name: topic.status for topic in report_of(f"situations/{name}").topics}
    assert {statuses[topic] for topic in OUTCOMES[name]["working"]} <= {"ok", "degraded"}


@pytest.mark.parametrize("name", [name for name in OUTCOMES if OUTCOMES[name]["broken"] and name not in ONE_SIDED])
def test_a_topic_that_was_dead_has_failed_or_an_alarm_says_why_it_is_not_seen(name):
    report = report_of(f"situations/{name}")
    assert alarms(report)
    for topic in report.topics:
        if topic.name in OUTCOMES[name]["broken"] and topic.writers and topic.readers and topic.samples:
            assert topic.status in ("failed", "stopped")
        elif topic.name in OUTCOMES[name]["broken"]:
            assert topic.status not in ("ok", "idle", "degraded")


@pytest.mark.parametrize("path", sorted((CAPTURES / "situations").glob("*-seen-by-*")), ids=lambda path: path.name)
def test_the_other_side_blames_nothing_else_and_both_together_name_the_cause(path):
    name = path.name.partition("-seen-by-")[0]
    assert set(alarms(rtpslens.analyze(path))) <= {*OUTCOMES[name]["cause"].split("|"), *OUTCOMES[name]["may_warn"]}
    check_findings(rtpslens.analyze(path_of(f"situations/{name}"), path), OUTCOMES[name])


@pytest.mark.parametrize("name", [name for name in HEALTHY if name not in NOT_ETHERNET])
def test_no_part_of_a_healthy_situation_blames_the_system(name):
    frames = frames_of(f"situations/{name}")
    for cut in (len(frames) * tenth // 10 for tenth in range(1, 10)):
        for part in (frames[:cut], frames[cut:]):
            assert [
                f.message for f in analyzed(part).findings if f.severity != "info" and f.rule != "capture-loss"
            ] == []


def test_the_first_samples_that_a_reader_missed_are_counted_as_the_programs_count_them():
    took, wrote = (int(line.split()[2]) for line in OUTCOMES["first-samples-before-match"]["programs_reported"])
    (finding,) = report_of("situations/first-samples-before-match").findings
    assert f"wrote {wrote - took} samples of /odom" in finding.message
    assert report_of("situations/waits-for-subscriber").findings == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("driver-in-sibling-namespace", "`--ros-args -r /robot1/scan:=/robot2/scan`"),
        ("driver-without-data", "Look at /lidar, and not at DDS"),
        ("commands-to-nobody", "-r /cmd_vel:=/drive/reference`, and have it publish geometry_msgs/msg/TwistStamped"),
        ("commands-unstamped", "have /teleop write geometry_msgs/msg/TwistStamped"),
        ("robot-leaves-network", "Its host has left the network"),
        ("robot-program-killed", "Its process has ended"),
        ("own-interface-goes-down", '<NetworkInterface name="lo" multicast="true"/>'),
        ("interface-created-anew", "Restart these programs"),
    ],
)
def test_the_finding_says_what_to_do(name, words):
    finding = found(report_of(f"situations/{name}"), OUTCOMES[name]["cause"])[0]
    assert words in " ".join((*finding.details, finding.fix))


@pytest.mark.parametrize("name", ["driver-without-data", "driver-not-started"])
def test_only_the_start_of_a_silent_chain_is_reported(name):
    rules = [finding.rule for finding in report_of(f"situations/{name}").findings if finding.rule != "shm-unverified"]
    assert rules == [OUTCOMES[name]["cause"]]


def test_a_driver_that_is_still_starting_is_no_alarm():
    report = rtpslens.analyze(path_of("situations/driver-without-data"), end=9)
    assert found(report, "publisher-silent") and not alarms(report)


def test_a_frame_is_not_missing_if_the_tree_has_it_or_the_capture_lacks_the_static_transforms():
    frames = frames_of("situations/frame-in-tree")
    without_static = [frame for frame in frames if not (b"base_link" in frame.data and b"camera_link" in frame.data)]
    assert len(without_static) < len(frames)
    assert not found(analyzed(frames), "tf-frame-missing") and not found(analyzed(without_static), "tf-frame-missing")


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("first-sample-before-match", "first-samples-missed", "wrote 1 sample of /chatter"),
        ("call-before-match", "written-before-match", "wrote 1 request of /add"),
        ("driver-with-unused-input", "publisher-silent", "/go2_driver_node sent nothing"),
        ("one-output-silent", "publisher-silent", "nothing on /camera/color/image_raw"),
        ("silent-chain", "publisher-silent", "/velodyne_driver_node sent nothing on /velodyne_packets"),
    ],
)
def test_a_sample_of_shared_memory_shows_the_cause(name, rule, words):
    (finding,) = report_of(f"one-host/{name}").findings
    assert finding.rule == rule and words in finding.message
