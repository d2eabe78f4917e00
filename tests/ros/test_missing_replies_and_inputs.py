"""Why a call got no reply, and what is said of an input that nobody gives."""

import struct

import pytest

from recordings import Frame, alarms, analyzed, found, frames_of
from ros_messages import CDR
from rtpslens import wire
from rtpslens.wire import Kind, Locator, Pid, entities, vendors
from simulation import Network

REQUESTS, REPLIES, TAKER, ANSWERER = 0x103, 0x204, 0x304, 0x403
SHARED_MEMORY = [(Pid.DEFAULT_UNICAST_LOCATOR, Locator(16, 7411, b"U" + bytes(15)))]


def calls_on_one_host(times, answered=(), takes=0.01, reader_comes=0.15, then=lambda client, server: None, **spdp):
    """Report on a client that calls `/add` at these times. `answered` has the numbers of the calls that get a reply."""
    network = Network()
    client, server = (network.participant("10.0.0.1", **spdp).live(0, 20) for _ in range(2))
    request, reply = (f"example_interfaces::srv::dds_::AddTwoInts_{half}_" for half in ("Request", "Response"))
    server.endpoint(0.1, TAKER, "rq/addRequest", client, type_name=request)
    server.endpoint(0.1, ANSWERER, "rr/addReply", client, type_name=reply)
    client.endpoint(reader_comes, REPLIES, "rr/addReply", server, type_name=reply)
    client.endpoint(0.2, REQUESTS, "rq/addRequest", server, type_name=request)
    for sn, time in enumerate(times, 1):
        data = client.data(REQUESTS, sn, CDR + struct.pack("<2q", 2, 3))
        client.send(time, data, client.heartbeat(REQUESTS, 1, sn), to=server, user=True)
        server.send(time + 0.001, server.acknack(TAKER, REQUESTS, sn + 1), to=client, user=True)
    for number, sn in enumerate(answered, 1):
        related = {"guid": entities.guid_of(client.prefix, REQUESTS), "sn": sn}
        qos = [wire.encode_parameter(Pid.RELATED_SAMPLE_IDENTITY, related)]
        data = server.sub(Kind.DATA, 0x06, writer_id=ANSWERER, sn=number, inline_qos=qos, payload=CDR + bytes(8))
        server.send(times[sn - 1] + takes, data, to=client, user=True)
    then(client, server)
    return network.report()


@pytest.mark.parametrize(("reader_comes", "rule"), [(2.5, "service-reply-race"), (0.15, "service-unanswered")])
def test_a_race_on_one_host_is_told_from_a_server_that_hangs(reader_comes, rule):
    assert alarms(calls_on_one_host([1], reader_comes=reader_comes)) == [rule]


def test_no_race_is_claimed_if_shared_memory_may_hide_the_discovery():
    assert not found(calls_on_one_host([1], reader_comes=2.5, extra=SHARED_MEMORY), "service-reply-race")


def test_a_server_that_answers_a_later_call_is_not_said_to_block():
    (finding,) = found(calls_on_one_host([3, 5], answered=[2]), "service-unanswered")
    assert "answered a later call" in finding.message
    assert "block" not in finding.fix and "spun" not in finding.fix


def test_a_server_that_has_stopped_answering_may_block():
    (finding,) = found(calls_on_one_host([3, 5, 7], answered=[2]), "service-unanswered")
    assert "callbacks blocks" in finding.fix


def test_a_server_that_replied_before_the_capture_is_not_said_to_be_unspun():
    def offer(client, server):
        server.send(1, server.heartbeat(ANSWERER, 8, 7), to=client, user=True)

    (finding,) = found(calls_on_one_host([3, 5, 7], then=offer), "service-unanswered")
    assert "It has replied before" in finding.message and "spun" not in finding.fix


def test_a_node_that_destroys_its_client_has_not_left():
    def give_up(client, server):
        client.endpoint(0.3, 0x503, "rt/status", server)
        client.send(6, client.disposal(entities.PUBLICATIONS_WRITER, 3, REQUESTS), to=server)

    (finding,) = found(calls_on_one_host([3], then=give_up), "call-abandoned")
    assert "destroyed its client 3 s after" in finding.message and "exits" not in finding.fix


def test_a_flooded_server():
    report = calls_on_one_host([3 + sn / 100 for sn in range(100)], answered=range(20, 101, 20), takes=0.2)
    (finding,) = found(report, "service-unanswered")
    assert "calls come faster than it answers them" in finding.message
    assert "call less often" in finding.fix and "block" not in finding.fix


def test_one_missing_topic_is_one_finding():
    network = Network()
    nodes = [network.participant(f"10.0.0.{n}", name=f"node{n}", vendor=vendors.CONNEXT).live(0, 12) for n in (1, 2, 3)]
    for node, peer in zip(nodes, [*nodes[1:], nodes[0]], strict=True):
        node.send(0.1, node.heartbeat(entities.PUBLICATIONS_WRITER, 1, 0), to=peer)
        node.endpoint(0.2, 0x104, "rt/scan", peer, type_name="sensor_msgs::msg::dds_::LaserScan_")
    nodes[0].endpoint(0.3, 0x204, "rt/image", nodes[1], type_name="sensor_msgs::msg::dds_::Image_")
    messages = [finding.message for finding in found(network.report(), "no-publisher")]
    (scan,), (image,) = ([each for each in messages if name in each] for name in ("/scan", "/image"))
    assert all(f"node{n}" in scan for n in (1, 2, 3)) and "node1" in image and "node2" not in image


@pytest.mark.parametrize(
    ("node", "root", "count"), [(b"amcl", b"body", 1), (b"amcl", b"odom", 0), (b"rviz", b"body", 0)]
)
def test_a_localizer_needs_odometry_and_a_viewer_does_not(node, root, count):
    frames = frames_of("situations/frame-in-tree")
    frames = [Frame(each.time, each.data.replace(b"rviz", node).replace(b"odom", root)) for each in frames]
    findings = found(analyzed(frames), "tf-frame-missing")
    assert ["no odometry joins it to `odom`" in finding.message for finding in findings] == [True] * count


def test_a_plain_program_is_not_told_to_remap():
    network = Network()
    robot, client = (network.participant(f"10.0.0.{n}", vendor=vendors.CONNEXT).live(0, 12) for n in (1, 2))
    kind = "robot_api::msg::dds_::Response_"
    client.send(0.1, client.heartbeat(entities.PUBLICATIONS_WRITER, 1, 0), to=robot)
    for number, service in enumerate(("config", "legs"), 1):
        robot.endpoint(0.2, number << 8 | 3, f"rt/api/{service}/response", client, type_name=kind)
    robot.send(0.3, robot.heartbeat(entities.PUBLICATIONS_WRITER, 1, 2), to=client)
    client.endpoint(0.2, 0x104, "rt/api/walking/response", robot, type_name=kind)
    (finding,) = found(network.report(), "no-publisher")
    assert "one name in both programs" in finding.fix and "--ros-args" not in finding.fix


@pytest.mark.parametrize(
    ("topic", "words"),
    [("rt/a/", "at the end"), ("rt/a/01", "a digit"), ("rt/a-b", "no letter"), ("rt/_a/b1", ""), ("a//b", "")],
)
def test_a_name_that_ros_refuses(topic, words):
    network = Network()
    plain = network.participant("10.0.0.1", vendor=vendors.CONNEXT).live(0, 3)
    node = network.participant("10.0.0.2", extra=[(Pid.USER_DATA, b"enclave=/;")]).live(0, 3)
    plain.endpoint(0.2, 0x103, topic, node)
    findings = found(network.report(), "ros-name-invalid")
    assert [words in finding.message for finding in findings] == [True] * bool(words)
