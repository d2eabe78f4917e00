"""A small, healthy ROS 2 robot for tools/benchmark_watch.py, run by the Python of a real ROS 2: `watch_robot.py NODE`.

Each node prints a line of JSON whenever one of its own timers fires late, so that a true stall can be told from a false
event. `visitor` calls a service, listens for a few seconds and leaves.
"""

import json
import os
import sys
import time
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from std_srvs.srv import Trigger

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATE_SECONDS = 0.3
VISIT_SECONDS = 8


def publish_steadily(node: Node, message: object, topic: str, hertz: float, qos: object = 10) -> None:
    publisher, last = node.create_publisher(type(message), topic, qos), [0.0]

    def publish() -> None:
        if hasattr(message, "header"):
            message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)
        now = time.time()
        if last[0] and now - last[0] > 1 / hertz + LATE_SECONDS:
            print(json.dumps({"topic": topic, "paused_at": last[0], "for": now - last[0]}), flush=True)
        last[0] = now

    node.create_timer(1 / hertz, publish)


def ignore(_message: object) -> None:
    pass


def base(node: Node) -> None:
    publish_steadily(node, Odometry(), "odom", 10)
    publish_steadily(node, String(data="ok"), "status", 1)
    node.create_subscription(Twist, "cmd_vel", ignore, 10)
    node.create_service(Trigger, "self_test", lambda _request, response: response)


def lidar(node: Node) -> None:
    publish_steadily(node, LaserScan(ranges=[1.0] * 180), "scan", 5, qos_profile_sensor_data)
    node.create_publisher(OccupancyGrid, "map", LATCHED).publish(OccupancyGrid(data=[0] * 100_000))


def navigator(node: Node) -> None:
    publish_steadily(node, Twist(), "cmd_vel", 5)
    node.create_subscription(Odometry, "odom", ignore, 10)
    node.create_subscription(String, "status", ignore, 10)
    node.create_subscription(LaserScan, "scan", ignore, qos_profile_sensor_data)
    node.create_subscription(OccupancyGrid, "map", ignore, LATCHED)
    client = node.create_client(Trigger, "self_test")
    node.create_timer(15, lambda: client.call_async(Trigger.Request()))


def visitor(node: Node) -> None:
    node.create_subscription(Odometry, "odom", ignore, 10)
    client = node.create_client(Trigger, "self_test")
    client.wait_for_service()
    node.create_timer(3, lambda: client.call_async(Trigger.Request()))
    node.create_timer(VISIT_SECONDS, lambda: os.kill(os.getpid(), 2))


def main(name: str) -> None:
    rclpy.init()
    node = Node(name)
    {"base": base, "lidar": lidar, "navigator": navigator, "visitor": visitor}[name](node)
    with suppress(KeyboardInterrupt, ExternalShutdownException, RuntimeError):  # Ctrl-C can come within a callback
        rclpy.spin(node)
    node.destroy_node()
    rclpy.try_shutdown()


if __name__ == "__main__":
    main(sys.argv[1])
