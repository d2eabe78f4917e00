"""Runs of the generator in which the programs' own counts showed a fault."""

import pytest

from recordings import alarms, found, report_of


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        # A firewall on the planner's host drops its outgoing unicast, 5 s after the start.
        ("unicast-out-blocked", "path-broken", "Its samples and its acknowledgements stopped together"),
        # The same, from the start, with Cyclone.
        ("unicast-out-always-blocked", "path-broken", "No unicast ever came from base"),
        # The robot's clock is set back by 3 s, so that its samples seem to be late.
        ("clock-set-back", "clock-step", "jumped 3 s back"),
        # The planner's host gets a second interface in the same subnet, 5 s after the start.
        ("second-interface-added", "path-broken", "nobody answered ARP for 10.99.0.1"),
        # A VPN's route takes the driver's unicast, 5 s after the start.
        ("vpn-takes-the-route", "path-broken", "announcements that it repeated by unicast stopped"),
        # One host has ARP turned off, so only multicast passes.
        ("arp-unanswered", "path-broken", "neither ever addresses the other"),
        # Two Cyclone processes on one host look for peers at different ports.
        ("local-ports-differ", "port-mismatch", "239.255.0.1:11150"),
        # A Fast DDS reader announces only a multicast locator, and Cyclone sends to another port.
        ("no-unicast-locator", "reader-stalled", "never answered"),
        # A plain DDS writer uses the name `cmd_vel`, and the readers use `rt/cmd_vel`.
        ("plain-name-beside-services", "ros-name-mangling", "rt/cmd_vel"),
    ],
)
def test_the_one_alarm_is_true(name, rule, words):
    report = report_of(f"generated/{name}")
    assert set(alarms(report)) == {rule}
    assert any(words in finding.message for finding in found(report, rule))


def test_every_flow_of_a_host_stops_with_its_unicast():
    topics = {topic.ros_name: topic.status for topic in report_of("generated/unicast-out-blocked").topics}
    assert (topics["/cmd_vel"], topics["/map"]) == ("stopped", "stopped")


def test_frames_that_a_switch_floods_for_a_lost_host_prove_nothing_of_earlier_times():
    """Recorded on a third host. The other two use TCP, and each is taken off the network after some seconds."""
    assert set(alarms(report_of("generated/flooded-after-hosts-left"))) == {"lease-expired"}
