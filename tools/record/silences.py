"""Topics on which nothing comes, recorded with `rtpslens analyze -i any --ask` on the host that should receive them."""

from lab import Lab

SCAN, IMAGE = {"type": "sensor_msgs/LaserScan"}, {"type": "sensor_msgs/Image"}
CLOUD, ODOMETRY = {"type": "sensor_msgs/PointCloud2"}, {"type": "nav_msgs/Odometry"}
LOOPBACK = '<General><Interfaces><NetworkInterface name="lo"/></Interfaces></General>'
ETHERNET = '<General><Interfaces><NetworkInterface name="eth0"/></Interfaces></General>'


def run_nodes(lab: Lab, nodes: dict[str, list[dict]], remote: tuple[str, ...] = (), seconds: int = 16) -> None:
    """Run these nodes on the base, except for those that are `remote`."""
    robot, base = lab.host("robot"), lab.host("base")
    lab.sniff(base, "--ask")
    for name, endpoints in nodes.items():
        (robot if name in remote else base).ros_node(seconds, name, endpoints)
