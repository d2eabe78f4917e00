"""A ROS 2 node that stands in for a simulator. It takes one JSON argument.

It publishes `/clock` at 20 Hz and a scan at 5 Hz, both in simulated time, which runs at `speed` times real time.
Halfway through, it `rests` for some seconds, or it `loops` back to its first time.
"""

import json
import os
import sys
import time

import rclpy
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import LaserScan

STEP = 0.05


def main(spec: dict) -> None:
    rclpy.init()
    node = Node("simulator", start_parameter_services=False)
    clocks, scans = node.create_publisher(Clock, "clock", 10), node.create_publisher(LaserScan, "scan", 10)
    steps = round(spec["seconds"] * spec["speed"] / STEP)
    for step in range(steps):
        clock, scan = Clock(), LaserScan()
        shown = step % (steps // 2) if spec.get("loops") else step
        clock.clock.sec, clock.clock.nanosec = divmod(round(shown * STEP * 10**9), 10**9)
        clocks.publish(clock)
        if step % 4 == 0:
            scan.header.stamp = clock.clock
            scans.publish(scan)
        time.sleep(STEP / spec["speed"] + spec.get("rests", 0) * (step == steps // 2))
    print(f"wrote {len(range(0, steps, 4))} of rt/scan", flush=True)
    os._exit(0)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
