"""A tool that lists topics is a plain client of a Discovery Server.

**On the wire.** The daemon of the `ros2` command, rqt or `ros2 bag record` announces the type CLIENT, and not
SUPER_CLIENT. Or a node does so that has no topic and no service of its own.

**Why it matters.** A server tells a plain client only of the topics that it already uses. So `ros2 topic list` shows
little more than `/rosout`, and `ros2 topic echo` cannot find a topic's type, although the nodes talk to each other.

**Not reported.** Ordinary nodes, which need no more than a plain client is told.

**Severity.** Warning. No node loses data, but the tool cannot do its job. Info for any other node.

**Fix.** Set `ROS_SUPER_CLIENT=TRUE` for the tool, and run `ros2 daemon stop`, since the daemon keeps its old setting.
"""

from collections.abc import Iterable, Iterator

from ...common.grouping import grouped
from ...model import Evidence, Participant, System
from ...model.thresholds import STALL_TIMEOUT
from ...wire import ros
from ..base import Check, Problem, labels_of

#: How the names of the nodes start that need to know every topic.
LISTING_NODES = ("_ros2cli_daemon", "rqt_gui", "rosbag2_recorder", "foxglove_bridge")
FIX = (
    "Set ROS_SUPER_CLIENT=TRUE where the tool runs, run `ros2 daemon stop`, and start the tool again. If its Fast DDS"
    " is too old for that variable, give it a profile with <discoveryProtocol>SUPER_CLIENT</discoveryProtocol>."
)


def _lists_topics(participant: Participant) -> bool:
    return any(node.rpartition("/")[2].startswith(LISTING_NODES) for node in participant.nodes)


def _only_looks(system: System, participant: Participant) -> bool:
    """A node that has no topic and no service of its own can do little else than look at the graph."""
    if not participant.nodes or participant.is_tool or participant.last.time - participant.seen.time < STALL_TIMEOUT:
        return False
    endpoints = participant.endpoints.values()
    is_bare = all(ros.is_stock(each.topic) and not ros.lifecycle_node(each.topic) for each in endpoints)
    return is_bare and all(system.coverage.knows(kind, participant) for kind in ("writer", "reader"))


def check(system: System) -> Iterator[Problem]:
    clients = [each for each in system.participants if each.role == "CLIENT"]
    yield from _problems(system, filter(_lists_topics, clients))
    bare = (each for each in clients if not _lists_topics(each) and _only_looks(system, each))
    doubt = "it has no topic of its own, but may not need to list any"
    yield from (problem.unless(doubt) for problem in _problems(system, bare))


def _problems(system: System, tools: Iterable[Participant]) -> Iterator[Problem]:
    for same in grouped(tools, system.place_of):
        message = f"{labels_of(same)} on {system.place_of(same[0])} is a plain client of a Discovery Server. It is told"
        message += " only of the topics that it uses, so it cannot list or find the others."
        frames = [Evidence((each.announced or each.seen).frame, "announces the type CLIENT") for each in same]
        yield Problem("warning", same, frames, message, FIX)


RULE = Check("not-super-client", __doc__, check)
