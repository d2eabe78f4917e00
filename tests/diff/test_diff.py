import json

import pytest

from recordings import path_of


def changes(run, before, after, *options):
    result = run("diff", path_of(before), path_of(after), "--format", "json", *options)
    assert result.exit_code == 0
    return [(change["kind"], change["message"]) for change in json.loads(result.stdout)["changes"]]


@pytest.mark.parametrize("name", ["ipv6", "tcp-fastdds", "containers-pid1", "address-change", "unnamed-fleet"])
def test_two_runs_of_one_system_differ_in_nothing(run, name):
    assert changes(run, name, f"rerecorded/{name}") == []


def test_a_lossy_link_leads_with_the_delay(run):
    (kind, message), *_ = changes(run, "dds/link-good", "dds/link-bad")
    assert kind == "delay" and message.startswith("the delay of Tracks rose from 0 ms to 18")
    (_, message), *_ = changes(run, "dds/link-bad", "dds/link-good")
    assert message.startswith("the delay of Tracks fell")


def test_structure_is_compared_as_the_gate_does(run):
    expected = [("qos", "the writer of /odom changed from volatile to transient local")]
    assert changes(run, "unnamed-fleet", "rerecorded/unnamed-fleet-qos") == expected


@pytest.mark.parametrize(
    ("after", "kind", "start"),
    [
        ("rate-drop-gap", "gap", "the longest gap of /robot1/odom rose from"),
        ("rate-drop-gap", "rate", "the rate of /robot1/scan fell from 10.0 Hz"),
        ("publisher-stops", "status", "/robot1/scan was ok, and is stopped"),
        ("service-never", "finding", "there is a new warning, service-unanswered"),
    ],
)
def test_what_changed_in_a_robot(run, after, kind, start):
    found = changes(run, "ros2/action-aborted" if kind == "finding" else "ros2/latched-missed", f"ros2/{after}")
    assert any(each == kind and message.startswith(start) for each, message in found), found


def test_a_capture_that_ends_early_is_named(run):
    assert "is damaged" in run("diff", path_of("faults/one-bit"), path_of("healthy")).stderr


@pytest.mark.parametrize(("count", "cause"), [(1, "needs a second capture"), (3, "compares two captures")])
def test_it_takes_two_captures(run, count, cause):
    result = run("diff", *[path_of("healthy")] * count)
    assert result.exit_code == 2 and cause in result.stderr
