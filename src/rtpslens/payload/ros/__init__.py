"""ROS 2's interfaces: .msg, .srv and .action text, and the standard services."""
