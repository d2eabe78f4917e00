"""Causes that several reports in docs/survey.csv share. After each fault comes that system with our fix."""

import time

from lab import Lab
from situations import ODOM, Expected, situation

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
