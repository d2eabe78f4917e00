"""A ROS 2 node that serves, calls or publishes as one JSON argument says, and prints its own counts.

Unlike `ros_node.py`, it has the parameter services, and it acts at once and not from a timer. With `transitions`, it is
a lifecycle node that makes those by itself.
"""

import json
import os
import signal
import sys
import time
import warnings
from collections import Counter
from collections.abc import Callable

import rclpy
from rclpy.action import ActionClient, ActionServer
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger
from test_msgs.action import Fibonacci

#: A node that waits for its peer looks this often, so it acts as soon as one of rclcpp would.
POLL = 0.001
LONGEST_WAIT = 5


def spin(node: Node, seconds: float, spec: dict) -> None:
    """A node that `sleeps` is never spun."""
    end = time.monotonic() + seconds
    time.sleep(max(seconds, 0) if spec.get("sleeps") else 0)
    while (left := end - time.monotonic()) > 0:
        rclpy.spin_once(node, timeout_sec=min(left, 0.1))


def wait(spec: dict, is_ready: Callable[[], object]) -> None:
    end = time.monotonic() + LONGEST_WAIT
    while spec.get("waits") and not is_ready() and time.monotonic() < end:
        time.sleep(POLL)


def serve(node: Node, spec: dict, counts: Counter) -> None:
    """Each call `takes` some seconds. With `dies_at`, the process is killed during that call, or it `raises`."""

    def work() -> None:
        counts["took"] += 1
        time.sleep(spec.get("takes", 0))
        if counts["took"] == spec.get("dies_at"):
            print(f"died during call {counts['took']}", flush=True)
            if spec.get("raises"):
                sys.exit(1)
            os.kill(os.getpid(), signal.SIGKILL)

    def answer(_: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        work()
        return reply

    def execute(goal: rclpy.action.server.ServerGoalHandle) -> Fibonacci.Result:
        work()
        goal.succeed()
        return Fibonacci.Result()

    counts["took"] = 0
    warnings.simplefilter("always")
    warnings.showwarning = lambda message, *_: counts.update([f"warned '{str(message).split(':')[0]}'"])
    if spec.get("action"):
        ActionServer(node, Fibonacci, spec["serve"], execute)
    else:
        node.create_service(Trigger, spec["serve"], answer)


def call(node: Node, spec: dict, counts: Counter) -> None:
    """Make `count` calls, `period` seconds apart. A client that `waits` does so for its server first."""
    if spec.get("action"):
        client = ActionClient(node, Fibonacci, spec["call"])
        is_ready, send, request = client.server_is_ready, client.send_goal_async, Fibonacci.Goal()
    else:
        client = node.create_client(Trigger, spec["call"])
        is_ready, send, request = client.service_is_ready, client.call_async, Trigger.Request()
    wait(spec, is_ready)
    counts["called"] = counts["got"] = 0
    for _ in range(spec.get("count", 1)):
        send(request).add_done_callback(lambda _: counts.update(["got"]))
        counts["called"] += 1
        spin(node, spec.get("period", 1), spec)


def publish(node: Node, spec: dict, counts: Counter) -> None:
    publisher = node.create_publisher(String, spec["write"], 10)
    wait(spec, publisher.get_subscription_count)
    for _ in range(spec.get("count", 1)):
        publisher.publish(String(data="go"))
        counts["wrote"] += 1
        spin(node, spec.get("period", 0.1), spec)


def subscribe(node: Node, spec: dict, counts: Counter) -> None:
    """Each callback `takes` some seconds. With `blocks_at`, that callback lasts until the end."""
    end = time.monotonic() + spec["seconds"]

    def take(_: String) -> None:
        counts["took"] += 1
        time.sleep(max(end - time.monotonic(), 0) if counts["took"] == spec.get("blocks_at") else spec.get("takes", 0))

    counts["took"] = 0
    node.create_subscription(String, spec["read"], take, 10)


def main(spec: dict) -> None:
    rclpy.init()
    node, counts, start = (LifecycleNode if "transitions" in spec else Node)(spec["name"]), Counter(), time.monotonic()
    for transition in spec.get("transitions", ()):
        spin(node, spec.get("transition_after", 0), spec)
        getattr(node, f"trigger_{transition}")()
    spin(node, spec.get("after", 0), spec)
    for verb, act in (("serve", serve), ("call", call), ("write", publish), ("read", subscribe)):
        if verb in spec:
            act(node, spec, counts)
    spin(node, start + spec["seconds"] - time.monotonic(), spec)
    print(spec["name"], ", ".join(f"{what} {count}" for what, count in counts.items()), flush=True)
    node.destroy_node()
    rclpy.shutdown()
    node.context.destroy()
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
