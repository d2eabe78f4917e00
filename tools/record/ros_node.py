"""A ROS 2 node that does what one JSON argument says, and prints its own counts. Needs rclpy and std_msgs."""

import json
import os
import sys
import time
from collections import Counter

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String


def add_endpoint(node: Node, spec: dict, counts: Counter, start: float) -> None:
    reliability = ReliabilityPolicy.RELIABLE if spec.get("reliable", True) else ReliabilityPolicy.BEST_EFFORT
    qos = QoSProfile(depth=spec.get("depth", 10), reliability=reliability)
    if spec.get("durable"):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    key = ("took", spec["read"]) if "read" in spec else ("wrote", spec["write"])
    counts[key] = 0
    if "read" in spec:
        node.create_subscription(String, spec["read"], lambda _: counts.update([key]), qos)
        return
    publisher = node.create_publisher(String, spec["write"], qos)

    def publish() -> None:
        if time.monotonic() > start:
            publisher.publish(String(data="x" * spec.get("size", 20)))
            counts[key] += 1

    node.create_timer(1 / spec.get("rate", 5), publish)


def main(spec: dict) -> None:
    rclpy.init()
    node, counts, now = Node(spec["name"], start_parameter_services=False), Counter(), time.monotonic()
    for endpoint in spec["endpoints"]:
        add_endpoint(node, endpoint, counts, start=now + 2)
    while time.monotonic() < now + spec["seconds"]:
        rclpy.spin_once(node, timeout_sec=0.1)
    for (verb, topic), count in counts.items():
        print(f"{verb} {count} of rt/{topic}", flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
