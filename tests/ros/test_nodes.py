"""Nodes, the endpoints that each owns, and what `--topic` and `--node` select."""

import pytest

import rtpslens
from recordings import path_of, report_of, truth_of
from ros_messages import graph
from rtpslens.wire import ros
from simulation import Network


@pytest.mark.parametrize("name", ["action-aborted", "duplicate-name", "kill9-respawn", "onehost-kilted"])
def test_nodes_are_those_that_ran(name):
    report, truth = report_of(f"ros2/{name}"), truth_of(f"ros2/{name}")["nodes"]
    pids = {row.guid_prefix: row.pid for row in report.participants}
    nodes = {(node.name, pids[node.participant]): node for node in report.nodes}
    assert sorted(nodes) == sorted((row["name"], row["pid"]) for row in truth)
    for row in truth:
        node = nodes[row["name"], row["pid"]]
        assert set(row.get("publishes", ())) <= set(node.publishes)
        assert set(row.get("subscribes", ())) <= set(node.subscribes)


def test_without_the_list_of_nodes_no_owner_is_guessed():
    report = report_of("ros2/onehost-kilted")
    owners = {row.topic: row.ros_node for row in report.endpoints if row.kind == "writer"}
    assert owners["rt/robot1/camera/image_raw"] == "/robot1/camera"  # alone in its process
    assert owners["rr/robot1/lidar/get_parametersReply"] == "/robot1/lidar"
    assert owners["rt/robot1/scan"] is None
    assert owners["ros_discovery_info"] is None


def test_a_micro_ros_agent_lists_the_nodes_of_other_participants():
    report = report_of("faults/micro-ros-graph")
    assert {node.name: node.participant[16:] for node in report.nodes} == {
        "/left_motor": "01000000",
        "/right_motor": "02000000",
    }


@pytest.mark.parametrize("gid_size", ros.GID_SIZES)
@pytest.mark.parametrize("is_announced", [True, False])
def test_an_endpoint_that_came_and_went_keeps_its_node(gid_size, is_announced):
    network = Network()
    robot = network.participant("10.0.0.1").live(0, 5)
    if is_announced:
        robot.endpoint(0.1, 0x103, ros.GRAPH_TOPIC)
    robot.endpoint(0.2, 0x203, "rt/a").endpoint(0.2, 0x303, "rt/b").endpoint(0.2, 0x404, "rt/c")
    lists = [([], []), ([0x203], []), ([0x203], [0x303]), ([0x203], []), ([0x203, 0x404], [])]
    for sn, (first, second) in enumerate(lists, 1):
        robot.send(1 + sn / 10, robot.data(0x103, sn, graph(robot.prefix, [("/x", first), ("/n/y", second)], gid_size)))
    robot.send(3, robot.data(0x103, 6, graph(robot.prefix, [("/x", [0x203, 0x404])], gid_size)))
    assert [(node.name, node.publishes, node.subscribes, node.ended) for node in network.report().nodes] == [
        ("/n/y", ["/b"], [], 3.0),
        ("/x", ["/a"], ["/c"], None),
    ]


def test_a_node_narrows_the_report_to_its_own_endpoints():
    report = rtpslens.analyze(path_of("ros2/action-aborted"), node="robot1/lidar")
    assert [node.name for node in report.nodes] == ["/robot1/lidar"]
    names = {topic.ros_name for topic in report.topics}
    assert "/robot1/scan" in names
    assert "/robot1/odom" not in names  # its process has it too


def test_a_topic_option_takes_an_action():
    report = rtpslens.analyze(path_of("ros2/action-aborted"), topic="/robot1/navigate")
    assert len(report.topics) == 8
    assert [(row.kind, row.name) for row in report.services] == [("action", "/robot1/navigate")]
    assert "action-aborted" in [finding.rule for finding in report.findings]
    assert not report.capture.notes


def test_packets_and_analyze_mean_the_same_by_a_node(run):
    path, node = path_of("ros2/action-aborted"), "/robot1/base"
    report = rtpslens.analyze(path, node=node)
    sending = {topic.name for topic in report.topics if topic.samples and not ros.is_stock(topic.name)}
    lines = run("packets", path, "--node", node, "-Y", "rtps.sample", "-Tfields", "-ertps.topic").stdout.splitlines()
    alone = {line for line in lines if "," not in line and ros.ros_topic(line) and not ros.is_stock(line)}
    assert alone == sending
    assert "rq/robot1/reset_odomRequest" in alone


def test_a_node_option_takes_a_participant_s_name(run):
    path = path_of("id-reuse")
    workers = {row.guid_prefix for row in report_of("id-reuse").participants if row.name == "worker"}
    senders = run("packets", path, "--node", "worker", "-Tfields", "-ertps.guidPrefix.src").stdout.split()
    assert workers
    assert workers <= set(senders)
    assert len(senders) < report_of("id-reuse").capture.frames
