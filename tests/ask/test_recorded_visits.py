"""What `--ask` did is in no report, whichever release made the recording."""

import pytest

from recordings import path_of, report_of
from rtpslens.api import Analysis
from rtpslens.ask import messages
from rtpslens.ask.node_calls import HARMLESS_CALLS
from rtpslens.capture import source_of
from rtpslens.payload import standard
from rtpslens.wire import Pid, PortMapping, parse_endpoint, payload_parameters, ros, tool, vendors
from simulation import Network, parameter_payload

#: Healthy robots on one host, each asked from a laptop with this address. Release 0.2.1 asked the first two.
LAPTOPS = {
    "ros2/asked-from-laptop": "10.77.0.12",
    "ros2/asked-jazzy-from-laptop": "10.99.0.2",
    "ros2/asked-jazzy-without-cyclone": "10.99.0.2",
}


@pytest.mark.parametrize(("name", "laptop"), LAPTOPS.items())
def test_the_laptop_that_asked_is_in_no_report(name, laptop, run):
    report = report_of(name)
    assert {finding.rule for finding in report.findings} == {"shm-unverified"}
    assert laptop not in report.to_json() + run("analyze", "-v", path_of(name)).stdout
    assert not run("calls", path_of(name), "--format", "json").stdout
    assert not any(row.samples for row in report.endpoints if "get_type_description" in row.topic)
    echoed = run("echo", path_of(name))
    assert "get_type_description" not in echoed.stdout and "not decoded" not in echoed.stderr


def test_the_closed_port_of_ask_is_no_evidence():
    analysis = Analysis([source_of(path_of("ros2/asked-from-laptop"))], PortMapping()).run()
    assert analysis.tracker.flow_tracker.neighbours.icmp_errors and not analysis.system().links.icmp_errors


def test_a_peer_that_is_called_in_vain_is_still_reported_though_ask_took_its_port():
    network = Network()
    robot = network.participant("10.0.0.1")
    asker = network.participant("10.0.0.2", index=0, extra=[(Pid.USER_DATA, tool.USER_DATA)]).announce(4).dispose(6)
    robot.announce(*range(10), target=(asker.address, asker.port))
    assert "10.0.0.2" in "".join(finding.message for finding in network.report().findings)


def test_loopback_traffic_to_a_node_is_kept_though_ask_has_the_same_port_on_another_host():
    network = Network()
    listener, talker = network.participant("10.0.0.1", index=0).announce(0), network.participant("10.0.0.1").announce(0)
    network.participant("10.0.0.2", index=0, extra=[(Pid.USER_DATA, tool.USER_DATA)]).announce(1)
    talker.endpoint(2, 0x103, "t").send(3, talker.data(0x103, 1), target=("127.0.0.1", listener.port))
    assert [row.samples for row in network.report().endpoints] == [1]


def test_our_endpoint_repeats_the_type_hash_and_nothing_else_of_the_user_data():
    """rmw_cyclonedds logs a warning without the hash, and would wait for the reader of a `clientid`."""
    type_hash = "RIHS01_" + "ab" * 32
    theirs = [(Pid.TOPIC_NAME, "rq/aRequest"), (Pid.USER_DATA, f"serviceid=1.2;typehash={type_hash};".encode())]
    counterpart = parse_endpoint(payload_parameters(parameter_payload(theirs, vendors.CYCLONE), vendors.CYCLONE), False)
    ours = payload_parameters(messages.endpoint_announcement(bytes(12), 0x103, counterpart), messages.VENDOR_ID)
    assert ours.get(Pid.USER_DATA) == f"typehash={type_hash};".encode()


@pytest.mark.parametrize("header_size", [0, ros.SHORT_SERVICE_HEADER])
def test_a_request_for_a_description_fits_ros_2_s_definition(header_size):
    members = messages.description_request("a/msg/B", "RIHS01_0")
    payload = messages.service_request(bytes(16), 1, bool(header_size), members)
    value = standard.decode(ros.TYPE_DESCRIPTION_REPLY.replace("Response", "Request"), payload, header_size)
    assert value == {"type_name": "a/msg/B", "type_hash": "RIHS01_0", "include_type_sources": False}


@pytest.mark.parametrize("header_size", [0, ros.SHORT_SERVICE_HEADER])
@pytest.mark.parametrize(("request_type", "members"), [call[1:] for call in HARMLESS_CALLS])
def test_each_call_of_a_node_fits_ros_2_s_definition_and_names_nothing(request_type, members, header_size):
    payload = messages.service_request(bytes(16), 1, bool(header_size), members)
    value = standard.decode(request_type, payload, header_size)
    assert not any(member for name, member in value.items() if name != "type_hash")


def test_packets_knows_a_type_that_only_a_reply_of_get_type_description_describes(run):
    listed = run("packets", path_of("ros2/asked-jazzy-from-laptop"), "-Y", "ros.msg.basic_types_value.int32_value")
    assert listed.exit_code == 0, listed.stderr


def test_a_discovery_server_s_listing_shows_that_a_topic_has_no_writer():
    statuses = {topic.name: topic.status for topic in report_of("situations/server-asked-late").topics}
    assert (statuses["rt/odom"], statuses["rt/robot1/odom"]) == ("no writer", "unknown")
    assert report_of("situations/server-asked-late-remapped").findings == []


def test_a_listing_proves_nothing_for_a_client_on_another_host_which_may_use_a_second_server():
    report = report_of("situations/server-asked-one-of-two")
    statuses = {topic.name: topic.status for topic in report.topics}
    assert (statuses["rt/odom"], statuses["rt/robot1/odom"]) == ("unknown", "no reader")
    assert report.findings == []


def test_a_service_whose_server_is_a_client_in_another_domain_is_not_called_unserved():
    report = report_of("situations/server-asked-two-domains")
    assert {service.status for service in report.services if service.name == "/reset"} == {"unknown"}
    assert report.findings == []
