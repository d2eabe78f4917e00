"""ROS 2 as its users see it: nodes, services, actions, transforms and logs."""
