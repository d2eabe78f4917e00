"""Rules on ROS 2 nodes, services, actions and transforms."""

RULES: tuple[str, ...] = ()
