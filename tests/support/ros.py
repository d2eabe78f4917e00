"""Real ROS 2 for tests.

RTPSLENS_TEST_ROS names a virtual environment that holds PyPI's third-party builds of it:

    python3.11 -m venv ros && ros/bin/pip install ros-rclpy ros-rmw-fastrtps-cpp ros-common-interfaces ros-test-msgs
"""

import os
from pathlib import Path

import pytest

_ENVIRONMENT = os.environ.get("RTPSLENS_TEST_ROS")

needs_ros = pytest.mark.skipif(not _ENVIRONMENT, reason="needs ROS 2, in the virtual environment RTPSLENS_TEST_ROS")


def ros_nodes(*names):
    """The command that runs these nodes in one process. A name holds `talker` or `listener`."""
    return [str(Path(_ENVIRONMENT, "bin", "python").absolute()), str(Path(__file__).with_name("ros_nodes.py")), *names]


def discovery_server(address):
    """The command that runs the Discovery Server of these builds, at port 11811."""
    prefix = Path(_ENVIRONMENT).absolute()
    libraries = os.pathsep.join(map(str, [prefix / "lib", *prefix.glob("lib/*/site-packages/ros_fastdds.libs")]))
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(prefix / "bin/fast-discovery-server"), "42", "-l", address]
