"""The variables that the command of `--run` gets."""

import pytest

from rtpslens.errors import InputError
from rtpslens.launch.transports import OUR_PROFILES, changes_for

TRANSPORTS, PROFILES = "FASTDDS_BUILTIN_TRANSPORTS", "FASTRTPS_DEFAULT_PROFILES_FILE"
ETH0 = '<General><Interfaces><NetworkInterface name="eth0"/></Interfaces></General>'


def on_real_network(command="robot", **environment):
    return changes_for(command, environment, private_network=False).variables


@pytest.mark.parametrize(
    "choice", ["SHM", "NONE", "LARGE_DATA", "LARGE_DATAv6?max_msg_size=1MB", "P2P", "NEW", "UDPv6"]
)
def test_only_a_choice_of_udp_with_shared_memory_is_changed_on_a_real_network(choice):
    assert on_real_network(**{TRANSPORTS: choice}) == {}
    assert on_real_network(f"export {TRANSPORTS}={choice}; robot") == {}


@pytest.mark.parametrize(("before", "after"), [("", "UDPv4"), ("DEFAULTv6", "UDPv6"), ("DEFAULT?a=1", "UDPv4?a=1")])
def test_udp_keeps_its_ip_version_and_its_options(before, after):
    assert on_real_network(**{TRANSPORTS: before})[TRANSPORTS] == after


def test_no_setting_that_confines_a_system_is_changed_on_a_real_network():
    confining = {
        "ROS_LOCALHOST_ONLY": "1",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_DISCOVERY_SERVER": "127.0.0.1",
        "CYCLONEDDS_URI": f"{ETH0},<SharedMemory><Enable>true</Enable></SharedMemory>",
    }
    assert on_real_network(**confining) == {TRANSPORTS: "UDPv4", PROFILES: str(OUR_PROFILES)}
    assert on_real_network(ROS2_EASY_MODE="127.0.0.1") == {}


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        ("<defaultMulticastLocatorList/>", {}),
        ("<multicastLocatorList/>", {}),
        (None, {}),
        ("<metatrafficMulticastLocatorList/>", {TRANSPORTS: "UDPv4"}),
    ],
)
def test_shared_memory_stays_where_data_might_go_by_multicast_instead(tmp_path, xml, expected):
    if xml:
        (tmp_path / "own.xml").write_text(xml)
    assert on_real_network(**{PROFILES: str(tmp_path / "own.xml")}) == expected


def test_a_profile_that_the_command_names_gets_no_rival():
    assert changes_for(f"{PROFILES}=own.xml ros2 run a b", {}, private_network=True).variables == {TRANSPORTS: "UDPv4"}


@pytest.mark.parametrize(
    ("command", "environment", "cause"),
    [
        ("ROS_DISCOVERY_SERVER=10.0.0.5:11811 robot", {}, "ROS_DISCOVERY_SERVER names the server 10.0.0.5"),
        (f"CYCLONEDDS_URI='{ETH0}' robot", {}, 'NetworkInterface name="eth0"'),
        ("robot", {PROFILES: "<interfaceWhiteList><address>10.0.0.5</address></interfaceWhiteList>"}, "WhiteList"),
        ("robot", {PROFILES: '<allowlist><interface name="wlo1"/></allowlist>'}, "allowlist"),
    ],
)
def test_a_setting_that_cannot_work_in_the_private_network_is_named(command, environment, cause):
    with pytest.raises(InputError, match=cause):
        changes_for(command, environment, private_network=True)


def test_a_server_that_the_user_keeps_is_refused_unless_it_is_on_loopback():
    with pytest.raises(InputError, match="-i any"):
        changes_for("robot", {"ROS_DISCOVERY_SERVER": "base:11811"}, private_network=True, keep_transports=True)
    own = changes_for("fastdds discovery -i 0 & robot", {"ROS_DISCOVERY_SERVER": ";127.0.0.1:11811"}, True)
    assert "ROS_DISCOVERY_SERVER" not in own.variables


@pytest.mark.parametrize("interface", ['name="lo"', 'address="127.0.0.1"', 'autodetermine="true"'])
def test_an_interface_that_the_private_network_has_stays(interface):
    environment = {"CYCLONEDDS_URI": ETH0.replace('name="eth0"', interface)}
    assert "CYCLONEDDS_URI" not in changes_for("robot", environment, private_network=True).variables
