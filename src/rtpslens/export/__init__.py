"""Turns captures into what other tools read: ROS 2 bags, tables, and pcapng with comments."""
