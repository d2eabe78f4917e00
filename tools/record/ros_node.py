"""A ROS 2 node that does what one JSON argument says, and prints its own counts. Needs ROS 2's common interfaces."""

import json
import os
import random
import sys
import time
from collections import Counter
from importlib import import_module

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import String
from std_srvs.srv import Trigger

CALLS = ("served", "called", "got")


def add_server(node: Node, spec: dict, counts: Counter) -> None:
    def answer(_: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        time.sleep(spec.get("takes", 0))
        counts["served", spec["serve"]] += 1
        return reply

    counts["served", spec["serve"]] = 0
    node.create_service(Trigger, spec["serve"], answer)


def add_client(node: Node, spec: dict, counts: Counter) -> None:
    """Call once a second while there is a server, `count` times at most. A `hasty` client calls at once, too."""
    client, called, answered = (
        node.create_client(Trigger, spec["call"]),
        ("called", spec["call"]),
        ("got", spec["call"]),
    )
    counts[called] = counts[answered] = 0

    def call(hasty: bool = False) -> None:
        if (hasty or client.service_is_ready()) and counts[called] < spec.get("count", 10**9):
            client.call_async(Trigger.Request()).add_done_callback(lambda _: counts.update([answered]))
            counts[called] += 1

    node.create_timer(1, lambda: call())
    if spec.get("hasty"):
        call(hasty=True)


def add_topic(node: Node, spec: dict, counts: Counter) -> None:
    """A publisher writes `count` samples at most. With `follows`, it writes one for each that it took of that topic.

    With `share`, it writes at only that share of its timer's ticks, which are drawn at random. With `frame`, each
    sample has a header whose stamp is `age` seconds old, and every tenth is `set_back` seconds older.
    """
    package, name = spec.get("type", "std_msgs/String").split("/")
    kind = getattr(import_module(f"{package}.msg"), name)
    reliability = ReliabilityPolicy.RELIABLE if spec.get("reliable", True) else ReliabilityPolicy.BEST_EFFORT
    qos = QoSProfile(depth=spec.get("depth", 10), reliability=reliability)
    if spec.get("durable"):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    key = ("took", spec["read"]) if "read" in spec else ("wrote", spec["write"])
    counts[key] = 0
    if "read" in spec:

        def take(_: object, info: dict) -> None:
            counts[key] += 1
            if time.time_ns() - info["source_timestamp"] > 10**9:
                counts["took over a second late", spec["read"]] += 1

        time.sleep(spec.get("after", 0))
        subscription = node.create_subscription(kind, spec["read"], take, qos)
        if spec.get("discarded"):
            node.destroy_subscription(subscription)
        return
    publisher, start = node.create_publisher(kind, spec["write"], qos), time.monotonic() + spec.get("wait", 2)

    def publish() -> None:
        has_audience = publisher.get_subscription_count() >= spec.get("subscribers", 0)
        most = counts["took", spec["follows"]] if "follows" in spec else spec.get("count", 10**9)
        if time.monotonic() > start and has_audience and counts[key] < most and random.random() < spec.get("share", 1):
            message = String(data="x" * spec.get("size", 20)) if kind is String else kind()
            if "frame" in spec:
                age = spec.get("age", 0) + spec.get("set_back", 0) * (counts[key] % 10 == 9)
                message.header.frame_id, stamp = spec["frame"], time.time_ns() - int(age * 1e9)
                message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
            publisher.publish(message)
            counts[key] += 1

    node.create_timer(1 / spec.get("rate", 5), publish)


def main(spec: dict) -> None:
    rclpy.init()
    node, counts, now = Node(spec["name"], start_parameter_services=False), Counter(), time.monotonic()
    for endpoint in spec["endpoints"]:
        add = add_server if "serve" in endpoint else add_client if "call" in endpoint else add_topic
        add(node, endpoint, counts)
    while time.monotonic() < now + spec["seconds"]:
        rclpy.spin_once(node, timeout_sec=0.1)
    for (verb, topic), count in counts.items():
        print(f"{verb} {count} of {topic if verb in CALLS else 'rt/' + topic}", flush=True)
    if os.environ.get("LEAVE_CLEANLY"):
        node.destroy_node()
        rclpy.shutdown()
        node.context.destroy()
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
