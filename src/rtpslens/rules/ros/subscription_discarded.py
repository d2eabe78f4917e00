"""A node deleted a subscription right after it had made it, before any sample had come.

**On the wire.** A reader is announced, and disposed within a second. No sample was sent to it. Its node runs on for 5 s
or more, and never subscribes to that topic again.

**Why it matters.** The callback never runs. In rclcpp, a subscription lives only as long as the pointer that
`create_subscription` returns, so this happens when a program keeps that pointer in a local variable, or not at all.

**Not reported.** A subscription that got a sample, as one for a single message does. One that was deleted before its
participant had met any other, since it is then never announced.

**Severity.** Warning if that topic has a publisher, and otherwise info.

**Fix.** Keep the subscription in a member of the node.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import SECOND
from ...model.breaks.base import announcements
from ...model.breaks.mute_nodes import is_own
from ...model.thresholds import STALL_TIMEOUT
from ..base import Check, Problem

FIX = "If it should stay, keep what `create_subscription` returns in a member of the node, and not in a local variable."


def check(system: System) -> Iterator[Problem]:
    for reader in system.endpoints:
        if not (removed := reader.removed) or reader.kind != "reader" or not is_own(reader):
            continue
        lived, participant = removed.time - reader.seen.time, reader.participant
        if lived > SECOND or participant.last.time - removed.time < STALL_TIMEOUT or not participant.is_ros:
            continue
        if len(participant.readers(reader.topic)) == 1 and not _was_served(system, reader):
            message = f"{reader.owner} deleted its subscription to {reader.topic_name} after {duration(lived)},"
            message += " and ran on without one. The capture holds no sample for it."
            frames = [*announcements([reader]), Evidence(removed.frame, "it is deleted", "PID_STATUS_INFO")]
            has_publisher = any(not writer.left for writer in system.paths.topic_of(reader).writers)
            yield Problem("warning" if has_publisher else "info", [reader], frames, message, FIX, start=removed.time)


def _was_served(system: System, reader: Endpoint) -> bool:
    return any(path.delivery and path.delivery.has_data for path in system.paths.of(reader))


RULE = Check("subscription-discarded", __doc__, check)
