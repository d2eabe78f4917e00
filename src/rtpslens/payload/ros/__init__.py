"""ROS 2's interfaces: .msg, .srv and .action text, the standard types, and type descriptions with their hashes."""
