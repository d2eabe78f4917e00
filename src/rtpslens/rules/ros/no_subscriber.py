"""Velocity commands, or the messages of `ros2 topic pub`, go to a topic that nobody subscribes to.

**On the wire.** A publisher exists for 5 s or more, its domain has no subscription of that topic at any time, and the
capture holds every reader's announcement. The topic has a velocity's type and `cmd` in its name, or a `ros2` command
publishes it. The finding lists the subscriptions that have no publisher, and that take the same kind of message.
Or a node with `bridge` or `router` in its name has no topic at all, while other nodes' topics have no subscriber.

**Why it matters.** ROS 2 gives no error, and the robot does not move.

**Not reported.** Other publishers without a subscriber, of which healthy systems have many. A topic that
`topic-name-mismatch` or `domain-mismatch` explains.

**Severity.** Info. With no subscriber, DDS sends nothing, so the capture cannot show that the node publishes at all.

**Fix.** Start the subscriber, such as the robot's controller, or remap the publisher to the name that it reads.
"""

import re
from collections.abc import Iterator
from itertools import islice
from shlex import quote

from ...common.wording import listed
from ...model import Endpoint, System
from ...model.breaks.base import announcements
from ...model.breaks.mute_nodes import is_own
from ...model.thresholds import STALL_TIMEOUT
from ...wire import ros
from ..base import Check, Problem

#: Each finding looks through all the topics, so a fleet gets no more than this many.
MOST_FINDINGS = 20
_BRIDGE = re.compile(r"(bridge|router)[^/]*$", re.IGNORECASE)
FIX_BRIDGE = (
    "If it should pass one of these on, start the subscriber on its other side, or list the topic in its settings"
    " (ros1_bridge: `--bridge-all-topics`). `ros2 topic echo` and `rostopic echo` may need the topic's type for that."
)


def check(system: System) -> Iterator[Problem]:
    tools = {participant for participant in system.participants if participant.endpoints and participant.is_tool}
    explained = {party for at in system.breaks if at.stage == "match" for party in at.senders}
    unread = (
        writer
        for name, (writers, readers) in system.topics.items()
        if not readers
        for writer in writers
        if writer.participant in tools or (writer.type in ros.VELOCITY_TYPES and "cmd" in name)
        if is_own(writer) and not writer.has_traffic and writer not in explained
        if writer.last.time - writer.seen.time >= STALL_TIMEOUT
        if system.coverage.knows_all_for("reader", writer.participant)
    )
    yield from (_problem(system, writer) for writer in islice(unread, MOST_FINDINGS))
    yield from islice(_idle_bridges(system), MOST_FINDINGS)


def _idle_bridges(system: System) -> Iterator[Problem]:
    """Many bridges subscribe to a topic only once their other side has a subscriber."""
    cut_off = {party for at in system.breaks if at.stage == "reach" for party in at.parties}
    for node in system.ros.nodes:
        if not _BRIDGE.search(node.name) or node.participant in cut_off or node.last - node.seen.time < STALL_TIMEOUT:
            continue
        if any(map(is_own, node.participant.endpoints.values())):
            continue
        unread = [
            writer
            for topic in system.paths.topics
            for writer in (() if topic.readers else topic.writers[:1])
            if is_own(writer) and writer.participant.domain == node.participant.domain
        ]
        if unread and system.coverage.knows_all_for("reader", node.participant):
            message = f"{node.name} subscribes to no topic, and nobody else subscribes to"
            message += (
                f" {listed(each.topic_name or '' for each in unread)}. A bridge or a router often subscribes only"
            )
            message += " once its other side has a subscriber."
            frames = announcements([node.participant, *unread[:3]])
            yield Problem("info", [node.participant, *unread], frames, message, FIX_BRIDGE)


def _problem(system: System, writer: Endpoint) -> Problem:
    types = ros.VELOCITY_TYPES if writer.type in ros.VELOCITY_TYPES else {writer.type}
    waiting = [
        reader
        for writers, readers in system.topics.values()
        if not writers
        for reader in readers
        if reader.type in types and reader.participant.domain == writer.participant.domain
        if reader.owner != writer.owner
    ]
    message = f"{writer.owner} publishes {writer.topic_name}, which nobody subscribes to."
    fix = "If it should be read, start the subscriber. If it runs on a host that is not listed, capture there too."
    if waiting:
        other = min(waiting, key=lambda reader: reader.type != writer.type)
        message += f" {listed(f'{each.owner} waits for {each.topic_name}' for each in (other, *waiting))}."
        remapping = quote(f"{writer.topic_name}:={other.topic_name}")
        retype = f", and have it publish {ros.ros_type(other.type or '')}" if other.type != writer.type else ""
        fix = f"If it is meant for {other.owner}, start it with `--ros-args -r {remapping}`{retype}. {fix}"
    return Problem("info", [writer], announcements([writer, *waiting[:1]]), message, fix)


RULE = Check("no-subscriber", __doc__, check)
