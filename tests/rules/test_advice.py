"""Each fix names a setting that the version seen has, and that does no harm."""

import pytest
from msgspec.structs import replace

from recordings import found, path_of, report_of
from rtpslens.api import Analysis, sources_of
from rtpslens.rules import RULES, advice, page


def participants_of(name):
    return Analysis(sources_of([path_of(name)])).run().system().participants


def with_version(participant, version):
    participant.data = replace(participant.data, version=version)
    return [participant]


def test_the_firewall_command_names_the_domain():
    (finding,) = found(report_of("faults/domain42-firewall"), "one-way-discovery")
    assert "`rtpslens ports --domain 42 --firewall nftables`" in finding.fix


def test_smaller_messages_never_come_from_the_setting_that_also_cuts_what_is_received():
    old, new = (advice.setting("message size", participants_of(name)) for name in ("networks/vpn-mtu-data", "healthy"))
    assert "fastdds.max_message_size" in new and "2.14.2" not in new
    assert "fastdds.max_message_size, from 2.6.9 and 2.14.2" in old
    assert "maxMessageSize" not in old + new


def test_data_sharing_is_hidden_data_with_a_switch_of_its_own():
    (finding,) = found(report_of("faults/fastdds-data-sharing"), "shm-unverified")
    assert "<data_sharing>" in finding.fix and "FASTDDS_BUILTIN_TRANSPORTS" not in finding.fix


@pytest.mark.parametrize(("name", "is_confined"), [("ros2/localhost-robot-seen-there", True), ("ros2/kill9", False)])
def test_localhost_mode_must_go_before_udp_only_has_an_effect(name, is_confined):
    assert ("localhost mode off" in advice.without_shared_memory(participants_of(name))) == is_confined


@pytest.mark.parametrize(
    ("subject", "version", "expected"),
    [
        ("interface", "0.8.2", "General/NetworkInterfaceAddress"),
        ("interface", "0.10.5", "General/Interfaces"),
        ("interface", "11.0.1", "General/Interfaces"),
        ("lease", "0.7.0", "Internal/LeaseDuration"),
        ("receive buffer", "0.8.2", "Internal/MinimumSocketReceiveBufferSize"),
    ],
)
def test_cyclones_settings_go_by_its_version(subject, version, expected):
    participant = participants_of("scenarios/routed")[0]
    assert advice.setting(subject, with_version(participant, version)) == f" (Cyclone DDS: {expected})"


def test_discovery_behind_nat_needs_the_metatraffic_locators_too():
    assert "<metatraffic_external_unicast_locators>" in advice.setting("external address", participants_of("healthy"))


def test_humble_is_told_of_no_setting_that_came_later():
    participant = participants_of("networks/vpn-mtu-data")[0]
    assert "ROS_STATIC_PEERS" in advice.setting("peers", [participant])
    for endpoint in participant.endpoints.values():  # Humble announces no type hashes
        endpoint.data = endpoint.data and replace(endpoint.data, user_data=b"")
    assert advice.setting("peers", [participant]) == " (Fast DDS: <initialPeersList>)"
    assert advice.setting("external address", [participant]) == ""


def test_no_fix_opens_opendds_placeholder_port():
    report = report_of("faults/opendds-endpoint-locator")
    assert report.findings and not any("12345" in f.message + f.fix for f in report.findings)


def test_no_rule_recommends_best_effort_for_large_samples():
    assert [rule for rule in RULES if "sensor data best effort" in page(rule)] == []
