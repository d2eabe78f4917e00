"""A tool that lists topics is a plain client of a Discovery Server.

**On the wire.** The daemon of the `ros2` command, rqt or `ros2 bag record` announces the type CLIENT, and not
SUPER_CLIENT.

**Why it matters.** A server tells a plain client only of the topics that it already uses. So `ros2 topic list` shows
little more than `/rosout`, and `ros2 topic echo` cannot find a topic's type, although the nodes talk to each other.

**Not reported.** Ordinary nodes, which need no more than a plain client is told.

**Severity.** Warning. No node loses data, but the tool cannot do its job.

**Fix.** Set `ROS_SUPER_CLIENT=TRUE` for the tool, and run `ros2 daemon stop`, since the daemon keeps its old setting.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...model import Evidence, Participant, System
from ..base import Check, Problem, labels_of

#: How the names of the nodes start that need to know every topic.
LISTING_NODES = ("_ros2cli_daemon", "rqt_gui", "rosbag2_recorder", "foxglove_bridge")
FIX = (
    "Set ROS_SUPER_CLIENT=TRUE where the tool runs, run `ros2 daemon stop`, and start the tool again. If its Fast DDS"
    " is too old for that variable, give it a profile with <discoveryProtocol>SUPER_CLIENT</discoveryProtocol>."
)


def _lists_topics(participant: Participant) -> bool:
    return any(node.rpartition("/")[2].startswith(LISTING_NODES) for node in participant.nodes)


def check(system: System) -> Iterator[Problem]:
    tools = (each for each in system.participants if each.role == "CLIENT" and _lists_topics(each))
    for same in grouped(tools, system.place_of):
        message = f"{labels_of(same)} on {system.place_of(same[0])} is a plain client of a Discovery Server. It is told"
        message += " only of the topics that it uses, so it cannot list or find the others."
        frames = [Evidence((each.announced or each.seen).frame, "announces the type CLIENT") for each in same]
        yield Problem("warning", same, frames, message, FIX)


RULE = Check("not-super-client", __doc__, check)
