"""ROS 2 nodes for tests, run by the Python of a real ROS 2: `ros_nodes.py NAME...`.

A talker waits for a listener, and publishes its numbers at 20 Hz. At Ctrl-C each node prints its own account as JSON.
A node with `forgotten` in its name is not spun.
"""

import json
import sys
from contextlib import suppress

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import String
from test_msgs.msg import Nested


class Talker(Node):
    def __init__(self, name):
        super().__init__(name)
        self.count, self.publisher = 0, self.create_publisher(String, "chatter", 100)
        self.create_publisher(Nested, "own_type", 1)  # not one of the standard types
        self.create_timer(0.05, self.talk)

    def talk(self):
        if self.publisher.get_subscription_count():
            self.publisher.publish(String(data=f"hello {self.count + 1}"))
            self.count += 1


class Listener(Node):
    """Prints `ready` once it has ten samples and knows the name of a talker's node."""

    def __init__(self, name):
        super().__init__(name)
        self.count, self.is_ready = 0, False
        self.create_subscription(String, "chatter", self.hear, 100)

    def hear(self, _message):
        self.count += 1
        if not self.is_ready and self.count >= 10 and any("talker" in name for name in self.get_node_names()):
            self.is_ready = True
            print("ready", flush=True)


def main(names):
    rclpy.init()
    nodes = [(Talker if "talker" in name else Listener)(name) for name in names]
    executor = SingleThreadedExecutor()
    for node in nodes:
        if "forgotten" not in node.get_name():
            executor.add_node(node)
    with suppress(KeyboardInterrupt, ExternalShutdownException, RuntimeError):  # Ctrl-C can come within a callback
        executor.spin()
    print(json.dumps({name: node.count for name, node in zip(names, nodes, strict=True)}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
