"""Causes that several reports in docs/survey.csv share. After each fault comes that system with our fix."""

import json
import sys
import time
from pathlib import Path

from lab import Lab
from situations import ODOM, Expected, discovery_server, situation

NO_MULTICAST = "<General><AllowMulticast>false</AllowMulticast></General>"
QUICK_HEARTBEATS = (
    '<data_writer profile_name="own" is_default_profile="true"><times><heartbeat_period>'
    "<sec>0</sec><nanosec>100000000</nanosec></heartbeat_period></times></data_writer>"
)


def _lossy_link(lab: Lab, profile: str) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    robot.ros_node(24, "driver", [{"write": "odom", "rate": 20, "depth": 300}], profile)
    base.ros_node(25, "viewer", [{"read": "odom", "depth": 300}])
    time.sleep(6)
    lab.drop("ip protocol udp numgen random mod 100 < 3")


@situation
def repairs_wait_for_heartbeats(lab: Lab) -> Expected:
    """The link loses 3%, and each lost sample holds up the later ones until Fast DDS's next HEARTBEAT."""
    _lossy_link(lab, "")
    return Expected("slow-repair", ("/odom",))


@situation
def quick_repairs(lab: Lab) -> Expected:
    """The link loses 3%, and the writer sends a HEARTBEAT every 0.1 s."""
    _lossy_link(lab, QUICK_HEARTBEATS)
    return Expected()


def _dock(lab: Lab, name: str) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    robot.ros_node(11, "driver", [{"serve": "/robot1/dock"}])
    base.ros_node(9, "mission", [{"call": name}])


@situation
def service_in_a_namespace(lab: Lab) -> Expected:
    """A client waits for /dock, and the robot serves /robot1/dock."""
    _dock(lab, "/dock")
    return Expected("service-name-mismatch", ("/robot1/dock",))


@situation
def service_remapped(lab: Lab) -> Expected:
    """A client calls /robot1/dock, which the robot serves."""
    _dock(lab, "/robot1/dock")
    return Expected()


def _starts_at_once(lab: Lab, **writer: object) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    lab.delay(base, 50)
    base.ros_node(10, "viewer", [{"read": "odom", "depth": 100}])
    time.sleep(4)
    robot.ros_node(4, "driver", [{"write": "odom", "wait": 0, "rate": 20, "depth": 100, **writer}], LEAVE_CLEANLY="1")


@situation
def first_samples_before_match(lab: Lab) -> Expected:
    """A link takes 50 ms. A node publishes as soon as it starts, and its first samples go to nobody."""
    _starts_at_once(lab)
    return Expected("first-samples-missed")


@situation
def waits_for_subscriber(lab: Lab) -> Expected:
    """A link takes 50 ms. A node publishes as soon as it has a subscriber."""
    _starts_at_once(lab, subscribers=1)
    return Expected(working=(ODOM,))


def _slow_call(lab: Lab, seconds: float) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(robot)
    robot.ros_node(16, "driver", [{"serve": "dock", "takes": 5}])
    time.sleep(3)
    base.ros_node(seconds, "mission", [{"call": "dock", "count": 1}], LEAVE_CLEANLY="1")


@situation
def client_leaves_before_reply(lab: Lab) -> Expected:
    """A client exits during a call that takes 5 s."""
    _slow_call(lab, 3.5)
    return Expected("call-abandoned")


@situation
def client_waits_for_reply(lab: Lab) -> Expected:
    """A client exits after a call that takes 5 s."""
    _slow_call(lab, 9)
    return Expected()


@situation
def call_before_match(lab: Lab) -> Expected:
    """A link takes 50 ms. A client calls once, as soon as it starts."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(robot)
    lab.delay(base, 50)
    robot.ros_node(11, "driver", [{"serve": "dock"}])
    time.sleep(4)
    base.ros_node(6, "mission", [{"call": "dock", "count": 1, "hasty": True}])
    return Expected("written-before-match", ("/dock",))


@situation
def best_effort_reader_lacks_the_first(lab: Lab) -> Expected:
    """A link takes 20 ms. A program with DDS's default QoS writes ten samples as soon as it starts."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    lab.delay(base, 20)
    base.node(11, endpoints=[{"read": "Orders", "reliable": False}])
    time.sleep(4)
    robot.node(6, endpoints=[{"write": "Orders", "wait": 0, "rate": 4, "count": 10}])
    return Expected("first-samples-missed")


@situation
def call_before_server(lab: Lab) -> Expected:
    """A client calls once, and its server starts 4 s later."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    base.ros_node(11, "mission", [{"call": "dock", "count": 1, "hasty": True}])
    time.sleep(4)
    robot.ros_node(7, "driver", [{"serve": "dock"}])
    return Expected("written-before-match", ("/dock",))


def _scan_filter(lab: Lab, published: str | None, **lidar: object) -> None:
    """A lidar's driver and a planner on the robot. A filter on the base passes /robot1/scan on to the planner."""
    robot, base, scan = lab.host("robot"), lab.host("base"), {"type": "sensor_msgs/LaserScan"}
    lab.capture(base)
    if published:
        robot.ros_node(16, "lidar", [{"write": published, **scan, **lidar}])
    robot.ros_node(16, "planner", [{"read": "filtered", **scan}])
    base.ros_node(
        16, "filter", [{"read": "robot1/scan", **scan}, {"write": "filtered", "follows": "robot1/scan", **scan}]
    )


@situation
def driver_not_started(lab: Lab) -> Expected:
    """A filter waits for scans, and the lidar's driver does not run."""
    _scan_filter(lab, None)
    return Expected("no-publisher", ("/robot1/scan", "/filtered"))


@situation
def driver_in_sibling_namespace(lab: Lab) -> Expected:
    """A filter waits for /robot1/scan, and the lidar's driver publishes /robot2/scan."""
    _scan_filter(lab, "robot2/scan")
    return Expected("no-publisher", ("/robot1/scan", "/robot2/scan"))


@situation
def driver_without_data(lab: Lab) -> Expected:
    """A filter waits for scans. The lidar's driver runs, and gets nothing from its device."""
    _scan_filter(lab, "robot1/scan", count=0)
    return Expected("publisher-silent", ("/lidar", "/robot1/scan"))


@situation
def two_way_bridge_without_data(lab: Lab) -> Expected:
    """A simulator's bridge both publishes /scan and subscribes to it, and gets nothing from the simulator."""
    robot, base, scan = lab.host("robot"), lab.host("base"), {"type": "sensor_msgs/LaserScan"}
    lab.capture(base)
    robot.ros_node(16, "bridge", [{"write": "scan", "count": 0, **scan}, {"read": "scan", **scan}])
    base.ros_node(16, "viewer", [{"read": "scan", **scan}])
    return Expected("publisher-silent", ("/bridge", "/scan"))


@situation
def driver_feeds_filter(lab: Lab) -> Expected:
    """A filter gets its scans, and passes them on."""
    _scan_filter(lab, "robot1/scan")
    return Expected(working=("rt/robot1/scan", "rt/filtered"))


@situation
def parked_robot(lab: Lab) -> Expected:
    """Nobody steers the robot. A multiplexer has no command to pass on, and a viewer has a display with no camera."""
    robot, base = lab.host("robot"), lab.host("base")
    twist, odom = {"type": "geometry_msgs/Twist"}, {"type": "nav_msgs/Odometry"}
    lab.capture(base)
    robot.ros_node(16, "driver", [{"read": "cmd_vel", **twist}, {"write": "odom", **odom}])
    base.ros_node(16, "mux", [{"read": "joy_vel", **twist}, {"write": "cmd_vel", "follows": "joy_vel", **twist}])
    base.ros_node(16, "viewer", [{"read": "odom", **odom}, {"read": "image", "type": "sensor_msgs/Image"}])
    return Expected(working=(ODOM,))


def _robot_with_server(lab: Lab, both: bool) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.sniff(robot, "--ask")
    server, client = discovery_server(robot)
    robot.ros_node(11, "driver", [{"write": "odom"}], **client)
    base.ros_node(11, "viewer", [{"read": "odom"}], **(client if both else {})).wait()
    server.terminate()


@situation
def server_on_one_side(lab: Lab) -> Expected:
    """The robot's node uses the robot's Discovery Server, and the base lacks ROS_DISCOVERY_SERVER."""
    _robot_with_server(lab, both=False)
    return Expected("discovery-server-silent", ("plain discovery", "/odom"), broken=(ODOM,))


def _running_with_server(lab: Lab, wanted: str) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    server, client = discovery_server(robot)
    robot.ros_node(15, "driver", [{"write": "robot1/odom", "rate": 2}], **client)
    viewer = base.ros_node(15, "viewer", [{"read": wanted}], **client)
    time.sleep(4)
    lab.sniff(base, "--ask")
    viewer.wait()
    server.terminate()


@situation
def server_asked_late(lab: Lab) -> Expected:
    """Two clients of a Discovery Server already run when the capture starts, and one lacks the other's namespace."""
    _running_with_server(lab, "odom")
    return Expected("topic-name-mismatch", ("/robot1/odom", "/viewer"), broken=(ODOM,))


@situation
def server_asked_late_remapped(lab: Lab) -> Expected:
    """Two clients of a Discovery Server already run when the capture starts, and use the same name."""
    _running_with_server(lab, "robot1/odom")
    return Expected(working=("rt/robot1/odom",))


@situation
def server_asked_one_of_two(lab: Lab) -> Expected:
    """Two robots have a Discovery Server each, and the base lists both. The capture is made on the first robot."""
    robots, base = [lab.host("robot1"), lab.host("robot2")], lab.host("base")
    servers = {robot: discovery_server(robot) for robot in robots}
    for robot, (_, client) in servers.items():
        robot.ros_node(18, "driver", [{"write": "odom" if robot is robots[1] else "robot1/odom", "rate": 2}], **client)
    both = ";".join(client["ROS_DISCOVERY_SERVER"] for _, client in servers.values())
    viewer = base.ros_node(18, "viewer", [{"read": "odom"}], ROS_DISCOVERY_SERVER=both)
    time.sleep(6)
    lab.sniff(robots[0], "--ask")
    viewer.wait()
    for server, _ in servers.values():
        server.terminate()
    return Expected()


@situation
def server_asked_two_domains(lab: Lab) -> Expected:
    """Two clients of one Discovery Server have different domain ids, which does not keep them apart."""
    robot, base = lab.host("robot"), lab.host("base")
    server, client = discovery_server(robot)
    robot.ros_node(18, "driver", [{"write": "odom", "rate": 2}, {"serve": "reset"}], ROS_DOMAIN_ID="42", **client)
    viewer = base.ros_node(18, "viewer", [{"read": "odom"}, {"call": "reset", "count": 1}], ROS_DOMAIN_ID="7", **client)
    time.sleep(10)  # so that the capture holds no trace of the call
    lab.sniff(base, "--ask")
    viewer.wait()
    server.terminate()
    return Expected(working=(ODOM,))


@situation
def server_on_both_sides(lab: Lab) -> Expected:
    """The robot's node and the base's use the robot's Discovery Server."""
    _robot_with_server(lab, both=True)
    return Expected(working=(ODOM,))


def _cable_pulled(lab: Lab, config: str) -> None:
    robot = lab.host("robot")
    lab.sniff(robot)
    robot.node(14, config, endpoints=[{"write": ODOM, "rate": 5, "depth": 10}])
    robot.node(14, config, endpoints=[{"read": ODOM}])
    time.sleep(6)
    robot.shell("ip address flush dev eth0; ip link set eth0 down")


@situation
def own_interface_goes_down(lab: Lab) -> Expected:
    """Two Cyclone programs run on one host, whose interface goes down and loses its address."""
    _cable_pulled(lab, "")
    return Expected("interface-lost", ("eth0",), broken=(ODOM,))


@situation
def unused_interface_goes_down(lab: Lab) -> Expected:
    """Two Cyclone programs keep to the loopback of one host, whose interface goes down and loses its address."""
    _cable_pulled(lab, '<General><Interfaces><NetworkInterface name="lo" multicast="true"/></Interfaces></General>')
    return Expected(working=(ODOM,))


@situation
def interface_created_anew(lab: Lab) -> Expected:
    """The robot's interface is removed, and created again 2 s later. A viewer that starts after that finds nothing."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.sniff(robot)
    robot.ros_node(18, "driver", [{"write": "odom"}])
    time.sleep(4)
    robot.shell("ip link delete eth0")
    time.sleep(2)
    lab.plug(robot)
    base.ros_node(11, "viewer", [{"read": "odom"}])
    return Expected("interface-lost", ("eth0", "multicast group"))


@situation
def robot_leaves_network(lab: Lab) -> Expected:
    """The robot loses its address while it publishes. The base forgets its neighbours after 2 s."""
    robot, base = lab.host("robot"), lab.host("base")
    base.shell("sysctl -qw net.ipv4.neigh.eth0.base_reachable_time_ms=2000")
    lab.capture(base)
    robot.ros_node(22, "driver", [{"write": "odom"}, {"read": "cmd"}])
    base.ros_node(22, "viewer", [{"read": "odom"}, {"write": "cmd"}])
    time.sleep(6)
    robot.shell("ip address flush dev eth0")
    return Expected("participant-silent", broken=(ODOM,))


def _teleop(lab: Lab, topic: str, kind: str) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    robot.ros_node(9, "controller", [{"read": "drive/reference", "type": "geometry_msgs/TwistStamped"}])
    base.ros_node(9, "teleop", [{"write": topic, "type": f"geometry_msgs/{kind}"}])


@situation
def commands_to_nobody(lab: Lab) -> Expected:
    """A node publishes a Twist on /cmd_vel, and the robot's controller reads a TwistStamped on /drive/reference."""
    _teleop(lab, "cmd_vel", "Twist")
    return Expected("no-subscriber", ("/cmd_vel", "/drive/reference"))


@situation
def commands_unstamped(lab: Lab) -> Expected:
    """A node publishes a Twist, where the robot's controller reads a TwistStamped."""
    _teleop(lab, "drive/reference", "Twist")
    return Expected("type-mismatch", broken=("rt/drive/reference",))


@situation
def commands_stamped(lab: Lab) -> Expected:
    """A node publishes the TwistStamped that the robot's controller reads."""
    _teleop(lab, "drive/reference", "TwistStamped")
    return Expected(working=("rt/drive/reference",))


@situation
def command_in_empty_domain(lab: Lab) -> Expected:
    """A node that is named as the `ros2` command runs in domain 0, beside its daemon. The robot is in domain 30."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base, "any")
    for name in ("driver", "lidar"):
        robot.ros_node(8, name, [{"write": name}], ROS_DOMAIN_ID="30")
    base.ros_node(8, "_ros2cli_daemon_0", [])
    base.ros_node(6, "_ros2cli_4711", [])
    return Expected("domain-mismatch", ("domain 30",))


@situation
def robot_program_killed(lab: Lab) -> Expected:
    """The robot's only node gets SIGKILL while it publishes."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    driver = robot.ros_node(18, "driver", [{"write": "odom"}, {"read": "cmd"}])
    base.ros_node(18, "viewer", [{"read": "odom"}, {"write": "cmd"}])
    time.sleep(6)
    driver.kill()
    return Expected("participant-silent", broken=(ODOM,))


@situation
def client_waits_for_ever(lab: Lab) -> Expected:
    """A node does nothing but wait for a service that nobody serves."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    robot.ros_node(15, "driver", [{"write": "odom"}])
    base.ros_node(15, "mission", [{"call": "dock"}])
    return Expected("service-no-server", ("/dock",))


@situation
def driver_without_data_on_one_host(lab: Lab) -> Expected:
    """A lidar's driver gets nothing from its device. A viewer on its host waits, through shared memory."""
    robot, scan = lab.host("robot"), {"type": "sensor_msgs/LaserScan", "reliable": False}
    lab.sniff(robot, "--ask")
    robot.ros_node(15, "lidar", [{"write": "scan", "count": 0, **scan}])
    robot.ros_node(15, "viewer", [{"read": "scan", **scan}])
    return Expected("publisher-silent", ("/lidar", "/scan"))


def _late_subscription(lab: Lab, discarded: bool) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    robot.ros_node(11, "driver", [{"write": "odom"}])
    base.ros_node(11, "viewer", [{"read": "odom", "after": 3, "discarded": discarded}])


@situation
def subscription_goes_out_of_scope(lab: Lab) -> Expected:
    """A node makes a subscription, and deletes it at once, as rclcpp does with one in a local variable."""
    _late_subscription(lab, discarded=True)
    return Expected("subscription-discarded", ("/odom",))


@situation
def subscription_kept(lab: Lab) -> Expected:
    """A node makes a subscription, and keeps it."""
    _late_subscription(lab, discarded=False)
    return Expected(working=(ODOM,))


def _camera_in_view(lab: Lab, frame: str, moving: list[tuple[str, str]]) -> None:
    robot, base, script = lab.host("robot"), lab.host("base"), Path(__file__).with_name("tf_node.py")
    lab.capture(base)
    camera = {"frame": frame, "static": [("base_link", "camera_link")], "moving": moving}
    for host, spec in ((robot, camera), (base, {"fixed": "odom"})):
        host.start(sys.executable, script, json.dumps({"seconds": 9, **spec}))


@situation
def frame_not_in_tree(lab: Lab) -> Expected:
    """The images have the frame `camera`, and the robot's description has `camera_link`."""
    _camera_in_view(lab, "camera", [("odom", "base_link")])
    return Expected("tf-frame-missing", ("`camera`", "No transform has"))


@situation
def tree_in_two_parts(lab: Lab) -> Expected:
    """The odometry publishes `base_footprint`, and the robot's description starts at `base_link`."""
    _camera_in_view(lab, "camera_link", [("odom", "base_footprint")])
    return Expected("tf-frame-missing", ("starts at `base_link`", "not joined to `odom`"))


@situation
def frame_in_tree(lab: Lab) -> Expected:
    """The frame of the images is joined to `odom`."""
    _camera_in_view(lab, "camera_link", [("odom", "base_link")])
    return Expected(working=("rt/image",))


def _two_on_one_host(lab: Lab, second: str) -> None:
    robot = lab.host("robot")
    lab.capture(robot, "any")
    robot.node(8, NO_MULTICAST, endpoints=[{"write": ODOM}])
    robot.node(8, second, endpoints=[{"read": ODOM}])


@situation
def multicast_off_for_one(lab: Lab) -> Expected:
    """Of two Cyclone programs on one host, one has multicast turned off."""
    _two_on_one_host(lab, "")
    return Expected("initial-peer-range", ("Multicast is turned off",))


@situation
def multicast_off_for_both(lab: Lab) -> Expected:
    """Two Cyclone programs on one host both have multicast turned off."""
    _two_on_one_host(lab, NO_MULTICAST)
    return Expected(working=(ODOM,))


def _simulated_camera(lab: Lab, topic: str, subscriptions: list[dict[str, object]]) -> None:
    simulator, base = lab.host("simulator"), lab.host("base")
    lab.capture(base)
    simulator.node(7, endpoints=[{"write": topic, "rate": 5, "wait": 2}])
    base.node(7, nodes=["viewer"], endpoints=subscriptions)


@situation
def name_with_empty_part(lab: Lab) -> Expected:
    """A plain program writes a topic with two slashes in a row, so the viewer has no subscription to it."""
    _simulated_camera(lab, "rt/sim//camera/state", [])
    return Expected("ros-name-invalid", ("/sim//camera/state", "two slashes"))


@situation
def name_without_empty_part(lab: Lab) -> Expected:
    """A plain program writes a topic with a valid name, and the viewer subscribes to it."""
    _simulated_camera(lab, "rt/sim/car/camera/state", [{"read": "rt/sim/car/camera/state"}])
    return Expected(working=("rt/sim/car/camera/state",))


def _cameras(lab: Lab, *cameras: dict[str, object]) -> None:
    robot, base = lab.host("robot"), lab.host("base")
    lab.capture(base)
    for camera in cameras:
        robot.ros_node(
            11, str(camera["frame"]), [{"write": "image", "type": "sensor_msgs/Image", "rate": 10, **camera}]
        )
    base.ros_node(11, "viewer", [{"read": "image", "type": "sensor_msgs/Image"}])


@situation
def camera_with_a_queue(lab: Lab) -> Expected:
    """A camera's images are four periods old when it publishes them."""
    _cameras(lab, {"frame": "left", "age": 0.4})
    return Expected("stale-stamps", ("/image", "4 periods"))


@situation
def camera_stamps_step_back(lab: Lab) -> Expected:
    """Every tenth image of a camera has a stamp that is a second too early."""
    _cameras(lab, {"frame": "left", "set_back": 1})
    return Expected("stale-stamps", ("/image", "step back", "9 of 9"))


@situation
def two_cameras_on_one_topic(lab: Lab) -> Expected:
    """Two cameras have no namespaces, and publish on one topic."""
    _cameras(lab, {"frame": "left"}, {"frame": "right"})
    return Expected("topic-shared", ("`left`", "`right`"))


@situation
def camera_takes_over(lab: Lab) -> Expected:
    """A second camera begins to publish as the first ends. Its images are one period old, as is usual."""
    _cameras(lab, {"frame": "left", "count": 30}, {"frame": "right", "wait": 5, "age": 0.1})
    return Expected("topic-stopped", ("/left",))
