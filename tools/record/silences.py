"""Topics on which nothing comes, recorded with `rtpslens analyze -i any --ask` on the host that should receive them."""

import json
import os
import sys
import time
from pathlib import Path

from lab import Host, Lab
from scenarios import NO_MULTICAST, peer
from situations import ODOM, Expected, discovery_server, situation

SCAN, ODOMETRY = {"type": "sensor_msgs/LaserScan"}, {"type": "nav_msgs/Odometry"}
IMAGE, IMU, LATCHED = {"type": "sensor_msgs/Image"}, {"type": "sensor_msgs/Imu"}, {"durable": True, "rate": 2}
LOOPBACK = '<General><Interfaces><NetworkInterface name="lo"/></Interfaces></General>'
WRITER, READER = [{"write": ODOM, "depth": 10, "rate": 2}], [{"read": ODOM}]


def sniffed_hosts(lab: Lab, option: str = "--ask") -> tuple[Host, Host]:
    robot, base = lab.host("robot"), lab.host("base")
    lab.sniff(base, option)
    return robot, base


@situation
def driver_with_optional_odometry(lab: Lab) -> Expected:
    """A lidar's driver gets nothing from its device. It also subscribes to odometry, which it does not need."""
    _, base = sniffed_hosts(lab)
    base.ros_node(13, "lidar", [{"write": "scan", "count": 0, **SCAN}, {"read": "odom", **ODOMETRY}])
    base.ros_node(13, "viewer", [{"read": "scan", "reliable": False, **SCAN}])
    return Expected("publisher-silent", ("/lidar", "/scan"))


def _latched_camera(lab: Lab, **image: object) -> None:
    robot, base = sniffed_hosts(lab)
    robot.ros_node(12, "camera", [{"write": "image", **IMAGE, **LATCHED, **image}, {"write": "imu", **IMU, **LATCHED}])
    base.ros_node(12, "viewer", [{"read": "image", **IMAGE}, {"read": "imu", **IMU}])


@situation
def latched_camera_silent(lab: Lab) -> Expected:
    """A camera's publishers are transient local, as Fast DDS's are by default. It writes its IMU, and no image."""
    _latched_camera(lab, count=0)
    return Expected("publisher-silent", ("/camera", "/image", "publishes other topics"))


@situation
def latched_camera_writes(lab: Lab) -> Expected:
    """A camera's publishers are transient local, and it writes its IMU and its images."""
    _latched_camera(lab)
    return Expected()


@situation
def chain_behind_a_mismatch(lab: Lab) -> Expected:
    """A matcher asks for reliable scans, and the lidar's are best effort. A fuser waits for the matcher's poses."""
    robot, base = sniffed_hosts(lab)
    robot.ros_node(9, "lidar", [{"write": "scan", "reliable": False, **SCAN}, {"read": "odom", **ODOMETRY}])
    base.ros_node(9, "matcher", [{"read": "scan", **SCAN}, {"write": "pose", "follows": "scan"}])
    robot.ros_node(9, "fuser", [{"read": "pose"}, {"write": "odom", "follows": "pose", **ODOMETRY}])
    base.ros_node(9, "_ros2cli_4711", [{"read": "odom", **ODOMETRY}])
    return Expected("qos-incompatible", ("/scan",))


def _uneven_scans(lab: Lab, **lidar: object) -> None:
    _, base = sniffed_hosts(lab)
    base.ros_node(15, "lidar", [{"write": "scan", "rate": 30, "share": 0.25, **SCAN, **lidar}])
    base.ros_node(15, "viewer", [{"read": "scan", "reliable": False, **SCAN}])


@situation
def uneven_scans_stop(lab: Lab) -> Expected:
    """A lidar's scans come at random times, and then end."""
    _uneven_scans(lab, count=35)
    return Expected("topic-stopped", ("/scan",))


@situation
def uneven_scans_go_on(lab: Lab) -> Expected:
    """A lidar's scans come at random times."""
    _uneven_scans(lab)
    return Expected("rate-changed", ("irregular pace",))


@situation
def no_publisher_at_the_server(lab: Lab) -> Expected:
    """Two nodes use a Discovery Server. One waits for /odom, which comes, and for /scan, which nobody publishes."""
    robot, base = sniffed_hosts(lab)
    server, client = discovery_server(robot)
    robot.ros_node(8, "driver", [{"write": "odom", "rate": 1, **ODOMETRY}], **client)
    base.ros_node(8, "viewer", [{"read": "odom", **ODOMETRY}, {"read": "scan", **SCAN}], **client).wait()
    server.terminate()
    return Expected("no-publisher", ("/scan", "Discovery Server"))


def _on_one_host(lab: Lab, writer: str, reader: str) -> None:
    _, base = sniffed_hosts(lab)
    base.node(10, writer, endpoints=WRITER)
    time.sleep(1)
    base.node(10, reader, endpoints=READER)


@situation
def one_on_loopback(lab: Lab) -> Expected:
    """Of two Cyclone programs on one host, one uses `lo`, and the other the network's interface."""
    _on_one_host(lab, LOOPBACK, "")
    return Expected("wrong-interface", ("loopback", "10.99.0.2"))


@situation
def both_on_loopback(lab: Lab) -> Expected:
    """Two Cyclone programs on one host both use `lo`."""
    _on_one_host(lab, LOOPBACK, LOOPBACK)
    return Expected()


def _daemon_beside_a_node(lab: Lab, daemon: str) -> None:
    _, base = sniffed_hosts(lab)
    base.node(11, daemon, nodes=["_ros2cli_daemon_0"])
    time.sleep(1)
    base.node(10, nodes=["talker"], endpoints=WRITER)


@situation
def daemon_with_old_interface(lab: Lab) -> Expected:
    """The daemon of the `ros2` command still uses `lo`, and a later node uses the network's interface."""
    _daemon_beside_a_node(lab, LOOPBACK)
    return Expected("wrong-interface", ("/_ros2cli_daemon_0", "loopback"))


@situation
def daemon_started_anew(lab: Lab) -> Expected:
    """The daemon of the `ros2` command and a node both use the network's interface."""
    _daemon_beside_a_node(lab, "")
    return Expected()


def _simulate(lab: Lab, **spec: float) -> None:
    robot, base = sniffed_hosts(lab)
    script = Path(__file__).with_name("sim_node.py")
    robot.start(os.environ["ROS_PYTHON"], script, json.dumps({"seconds": 8, **spec}), ROS_HOME=str(robot.files))
    reads = [{"read": "clock", "type": "rosgraph_msgs/Clock", "reliable": False}, {"read": "scan", **SCAN}]
    base.ros_node(8 + spec.get("rests", 0), "mapper", reads)


@situation
def simulation_at_half_speed(lab: Lab) -> Expected:
    """Simulated time runs at half of real time."""
    _simulate(lab, speed=0.5)
    return Expected("slow-simulation", ("/simulator", "times real time"), ("first-samples-missed",))


@situation
def simulation_in_real_time(lab: Lab) -> Expected:
    """Simulated time keeps up with real time."""
    _simulate(lab, speed=1)
    return Expected()


@situation
def simulation_loops(lab: Lab) -> Expected:
    """Simulated time keeps up with real time, and jumps back to its start once."""
    _simulate(lab, speed=1, loops=True)
    return Expected()


@situation
def simulation_rests(lab: Lab) -> Expected:
    """Simulated time keeps up with real time, but for a pause of 3 s."""
    _simulate(lab, speed=1, rests=3)
    return Expected("rate-changed", ("paused",))


@situation
def no_multicast_and_no_peer(lab: Lab) -> Expected:
    """Two Cyclone hosts have multicast turned off, and neither lists the other."""
    robot, base = sniffed_hosts(lab)
    robot.node(13, NO_MULTICAST, endpoints=WRITER)
    base.node(13, NO_MULTICAST, endpoints=READER)
    return Expected("nobody-heard", ("multicast is turned off",))


@situation
def forgotten_after_an_outage(lab: Lab) -> Expected:
    """A Cyclone writer has no multicast, and lists a Fast DDS host, which lists nobody. The link is down for 14 s."""
    robot, base = sniffed_hosts(lab)
    base.ros_node(40, "viewer", [{"read": "odom"}])
    time.sleep(3)
    robot.node(37, NO_MULTICAST + peer(base.address), endpoints=WRITER)
    time.sleep(4)
    lab.drop("ip protocol udp")
    time.sleep(14)
    lab.mend()
    return Expected("peer-forgotten", ("listens to no group",), may_warn=("lease-expired",))


@situation
def mapper_without_odometry(lab: Lab) -> Expected:
    """Nobody publishes the transform from `odom`, so a mapper publishes no map."""
    _, base = sniffed_hosts(lab)
    for spec in (
        {"frame": "laser", "static": [("base_link", "laser")], "moving": [], "reads": ["rt/map"]},
        {"fixed": "odom", "name": "async_slam_toolbox_node", "writes": ["rt/tf", "rt/map"]},
    ):
        base.start(sys.executable, Path(__file__).with_name("tf_node.py"), json.dumps({"seconds": 8, **spec}))
    return Expected("tf-frame-missing", ("`laser`", "`odom`"))


@situation
def receiver_loses_its_address(lab: Lab) -> Expected:
    """The base loses its address. One lease later, the robot drops the base's reader, and stops sending."""
    robot, base = sniffed_hosts(lab)
    robot.ros_node(33, "driver", [{"write": "odom", "rate": 2}])
    base.ros_node(33, "viewer", [{"read": "odom"}])
    time.sleep(6)
    base.shell("ip address flush dev eth0")
    return Expected("interface-lost", ("eth0",))
