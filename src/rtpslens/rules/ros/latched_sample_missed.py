"""A volatile subscription joined after a latched topic was published, and so got nothing.

**On the wire.** A transient-local writer's HEARTBEAT shows that it has written. A volatile reader that matches it is
sent none of those samples, and no newer one comes in the 2 s or more that the reader then lives.

**Why it matters.** A map or a robot description is published once. The two sides match and ROS 2 gives no warning, but
only a transient-local subscription is sent what was published before it joined.

**Not reported.** A subscription that got a sample, or whose process did. A best-effort subscription, which is not told
what was written. The topics that every node has, and those of actions.

**Severity.** Info.

**Fix.** Give the subscription the durability `transient_local`, and make it reliable.
"""

from collections.abc import Iterator

from ...common.wording import counted, listed
from ...model import System
from ...model.contrasts.durability import missed_history
from ...wire import ros
from ..base import Evidence, Problem, announcements

FIX = "Give the subscription the durability `transient_local` and the reliability `reliable`."


def check(system: System) -> Iterator[Problem]:
    for writer in system.endpoints:
        topic = writer.topic or ""
        if not (writer.qos and writer.qos.durability == "transient_local" and topic.startswith("rt/")):
            continue
        if not writer.has_traffic or ros.is_stock(topic) or ros.action_name(topic):
            continue
        if missed := missed_history(system, writer):
            message = f"{listed(reader.owner for reader in missed.readers)} subscribed to {writer.topic_name} as"
            message += f" volatile after {writer.owner} had latched {counted(missed.samples, 'sample')}, and was sent"
            frames = [*announcements([writer, *missed.readers]), Evidence(missed.frame, "it has written")]
            yield Problem("info", [*missed.readers, writer], frames, f"{message} none.", FIX)
