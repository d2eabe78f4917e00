"""A volatile subscription joined after a latched topic was published, and so got nothing.

**On the wire.** A transient-local writer's HEARTBEAT shows that it has written. A volatile reader that matches it is
sent none of those samples, and no newer one comes in the 2 s or more that the reader then lives.

**Why it matters.** A map or a robot description is published once. The two sides match and ROS 2 gives no warning, but
only a transient-local subscription is sent what was published before it joined.

**Not reported.** A subscription that got a sample, or whose process did. A best-effort subscription, which is not told
what was written. The topics that every node has, and those of actions.

**Severity.** Warning.

**Fix.** Give the subscription the durability `transient_local`, and make it reliable.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import Endpoint, System
from ...model.breaks.base import Break, name_of
from ...model.delivery.losses import is_latched
from ..base import Problem, Symptom

FIX = "Give the subscription the durability `transient_local` and the reliability `reliable`."


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: at.senders[0]):
        at, writer, readers = group[0], group[0].senders[0], [each.receivers[0] for each in group]
        if isinstance(writer, Endpoint) and is_latched(writer):
            message = f"{listed(map(name_of, readers))} subscribed to {writer.topic_name} as volatile after"
            message += f" {writer.owner} had latched {counted(at.detail, 'sample')}, and was sent none."
            yield Problem("warning", [*readers, writer], at.evidence, message, FIX, start=at.start, breaks=group)


RULE = Symptom("latched-sample-missed", __doc__, describe, ("missed",))
