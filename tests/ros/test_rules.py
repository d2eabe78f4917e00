"""The rules on ROS 2, each against its look-alikes. Their recordings are held to their truth files elsewhere."""

import pytest

from recordings import found, pcap, report_of
from ros_messages import graph, header, log, transforms
from rtpslens.wire import Pid, ros
from simulation import EPOCH, Network

TF = "tf2_msgs::msg::dds_::TFMessage_"
LATCHED = [(Pid.DURABILITY, 1)]


def two_hosts(until=8):
    network = Network()
    robot, desk = (network.participant(f"10.0.0.{n}").live(0, until) for n in (1, 2))
    for own, other in (robot, desk), (desk, robot):
        own.endpoint(0.01, 0xA03, ros.GRAPH_TOPIC, other).endpoint(0.02, 0xB04, ros.GRAPH_TOPIC, other)
    return network, robot, desk


def flow(participant, entity, payload_at, start=1, end=6, first_sn=1):
    for step in range(round((end - start) * 10)):
        time = start + step / 10
        participant.send(time, participant.data(entity, first_sn + step, payload_at(time)), user=True)


@pytest.mark.parametrize(
    ("published", "subscribed", "is_mistake"),
    [
        ("/scan", "/robot1/scan", True),
        ("/robot1/sensors/scan", "/robot1/scan", True),
        ("/robot/cmd_vel", "/robot/cmdvel", True),
        ("/fmu/out/vehicle_status", "/fmu/out/vehicle_status_v1", True),
        ("/camera/image", "/camera/iamge", True),
        ("/joint_state", "/joint_states", True),
        ("/Odom", "/odom", True),
        ("/robot1/scan", "/robot2/scan", False),
        ("/robot_a/scan", "/robot_b/scan", False),
        ("/robota/scan", "/robotb/scan", False),
        ("/left/image", "/right/image", False),
        ("/scan", "/scan2", False),
        ("/imu/data", "/imu/data_raw", False),
    ],
)
def test_names_that_are_nearly_the_same(published, subscribed, is_mistake):
    network, robot, desk = two_hosts()
    robot.endpoint(0.1, 0x103, f"rt{published}", desk)
    desk.endpoint(0.1, 0x104, f"rt{subscribed}", robot)
    assert len(found(network.report(), "topic-name-mismatch")) == is_mistake


def test_a_similar_name_of_another_type_or_of_the_same_node_is_no_mistake():
    network, robot, desk = two_hosts()
    robot.endpoint(0.1, 0x103, "rt/scan", desk, type_name="Other")
    desk.endpoint(0.1, 0x104, "rt/robot/scan", robot).endpoint(0.1, 0x203, "rt/robot/filtered/scan", robot)
    assert not found(network.report(), "topic-name-mismatch")


def test_a_respawn_beside_its_ghost_is_no_duplicate():
    assert not found(report_of("ros2/kill9-respawn"), "duplicate-node-name")


def test_two_nodes_of_one_name_in_one_process():
    network, robot, _ = two_hosts()
    robot.send(1, robot.data(0xA03, 1, graph(robot.prefix, [("/driver", []), ("/driver", [])])))
    (finding,) = found(network.report(), "duplicate-node-name")
    assert "both named /driver" in finding.message


def test_the_tf_tree():
    edges = {(row.parent, row.child): row for row in report_of("ros2/tf-two-parents").transforms}
    odometry = edges["robot1/odom", "robot1/base_link"]
    assert odometry.nodes == ["/robot1/base", "/robot1/ekf"]
    assert edges["map", "robot1/base_link"].nodes == ["/robot1/localizer"]
    assert all((row.rate is None) == row.is_static for row in edges.values())


@pytest.mark.parametrize(
    ("topic", "start", "is_conflict"), [("rt/tf", 1, True), ("rt/tf", 4, False), ("rt/other/tf", 1, False)]
)
def test_two_parents_conflict_only_at_once_and_in_one_tree(topic, start, is_conflict):
    network, robot, desk = two_hosts()
    robot.endpoint(0.1, 0x103, "rt/tf", type_name=TF)
    desk.endpoint(0.1, 0x103, topic, type_name=TF)
    flow(robot, 0x103, lambda time: transforms(EPOCH + time, ("odom", "base"), ("base", "/cup")), end=4)
    flow(desk, 0x103, lambda time: transforms(EPOCH + time, ("table", "cup")), start=start + 0.05)
    report = network.report()
    assert ["cup has 2 parents" in finding.message for finding in found(report, "tf-conflict")] == [True] * is_conflict
    assert [(row.child, row.rate) for row in report.transforms] == [("cup", 10), ("base", 10), ("cup", 10)]


def test_a_frame_that_is_handed_back_and_forth_is_no_conflict():
    network, robot, _ = two_hosts(until=30)
    robot.endpoint(0.1, 0x103, "rt/tf", type_name=TF)
    flow(robot, 0x103, lambda time: transforms(EPOCH + time, ("hand" if time // 3 % 2 else "table", "cup")), end=29)
    assert not found(network.report(), "tf-conflict")


@pytest.mark.parametrize(("x", "is_conflict"), [(0.0, False), (0.1, True)])
def test_static_transforms_conflict_if_they_differ(x, is_conflict):
    network, robot, desk = two_hosts()
    for participant, offset in (robot, 0.0), (desk, x):
        participant.endpoint(0.1, 0x103, "rt/tf_static", type_name=TF, extra=LATCHED)
        participant.send(1, participant.data(0x103, 1, transforms(0, ("base", "laser"), x=offset)), user=True)
    assert len(found(network.report(), "tf-conflict")) == is_conflict


@pytest.mark.parametrize(
    ("scan", "odom", "words"),
    [
        (EPOCH - 0.05, EPOCH, None),
        (0, 0, None),
        (EPOCH - 2, EPOCH, "2 s behind"),
        (EPOCH + 37, EPOCH, "37 s ahead"),
        (0, EPOCH, "simulated time"),
    ],
)
def test_stamps_against_the_writer_s_own_clock(scan, odom, words):
    network, robot, _ = two_hosts()
    for entity, topic, origin in (0x103, "rt/scan", scan), (0x203, "rt/odom", odom):
        robot.endpoint(0.1, entity, topic)
        flow(robot, entity, lambda time, origin=origin: header(origin + time))
    messages = [finding.message for finding in found(network.report(), "stale-stamps")]
    assert len(messages) == bool(words)
    assert all(words in message and message.startswith("The stamps of /scan") for message in messages)


def test_a_host_whose_clock_is_off_has_no_stale_stamps():
    network, robot, _ = two_hosts()
    robot.clock = -500
    robot.endpoint(0.1, 0x103, "rt/scan")
    flow(robot, 0x103, lambda time: header(EPOCH - 500 + time))
    assert not found(network.report(), "stale-stamps")


def test_repeated_log_lines_are_counted_and_info_is_left_out():
    network, robot, _ = two_hosts()
    robot.endpoint(0.1, 0x103, ros.LOG_TOPIC)
    flow(robot, 0x103, lambda time: log(30 if time < 3 else 20, f"late at {time:.1f}"))
    assert [(row.level, row.text, row.count, row.last_time) for row in network.report().logs] == [
        ("warning", "late at 1.0", 20, pytest.approx(2.9))
    ]


@pytest.mark.parametrize("fatal_at", [1, 700])
@pytest.mark.parametrize("noise", [30, 40])
def test_the_only_fatal_line_outlasts_a_flood(fatal_at, noise, run):
    network, robot, _ = two_hosts()
    robot.endpoint(0.1, 0x103, ros.LOG_TOPIC)
    robot.endpoint(0.1, 0x204, "rq/robot/get_parametersRequest")
    for sn in range(1, 1301):
        line = log(50, "on fire", sn) if sn == fatal_at else log(noise, "noise", sn)
        robot.send(1 + sn / 1000, robot.data(0x103, sn, line), user=True)
    report = network.report()
    assert [row.text for row in report.logs if row.level == "fatal"] == ["on fire"]
    assert f"leaves out {1300 - len(report.logs)} log messages" in report.capture.notes[0]
    assert "on fire" in run("analyze", "-", stdin=pcap(network.capture())).stdout


def test_edges_past_the_limit_are_noted():
    network, robot, _ = two_hosts()
    robot.endpoint(0.1, 0x103, "rt/tf", type_name=TF)
    for sn in range(1, 202):
        edges = (("map", f"marker{sn}_{n}") for n in range(100))
        robot.send(1 + sn / 100, robot.data(0x103, sn, transforms(EPOCH, *edges)), user=True)
    assert "leaves out 100 transforms" in network.report().capture.notes[0]


def test_a_localizer_may_date_its_transform_ahead():
    network, robot, _ = two_hosts()
    robot.endpoint(0.1, 0x103, "rt/tf", type_name=TF)
    flow(robot, 0x103, lambda time: transforms(EPOCH + time + 2, ("map", "odom")))
    assert not found(network.report(), "stale-stamps")
