"""A program wrote its only samples before it had discovered the reader.

**On the wire.** A volatile writer's participant starts while the reader already runs, or up to 2 s before it. The
writer's first HEARTBEAT shows that it has written, it sends the reader none of those samples, and no newer one comes.
If a sample of shared memory lacks that HEARTBEAT, a server's answer to it suggests the same, if no reply follows.

**Why it matters.** Discovery takes a moment, and a volatile writer keeps nothing for a reader that it does not yet
know. A script that publishes one command as soon as it starts loses that command, even with reliable QoS. A
ROS 2 client that calls as soon as it starts loses its request, and waits for ever.

**Not reported.** A reader that started later than that, unless it is a service's only server. A reader
that gets a later sample. A best-effort reader, which is not told what was written. Replies, and the topics and services
that every ROS 2 node has.

**Severity.** Warning. Info if only the server's answer suggests it.

**Fix.** Wait for a subscriber before the first sample, or give both sides the durability `transient_local`. Before
a call, use `wait_for_service` or `wait_for_server`.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import counted, listed
from ...model import Endpoint, System
from ...model.breaks.base import Break, name_of
from ...model.delivery.losses import is_latched
from ...wire import ros
from ..base import Problem, Symptom

FIX = (
    "Wait for a subscriber before the first sample (ROS 2: `get_subscription_count`), or give both sides the durability"
    " `transient_local`."
)
CALL_FIX = "Wait for the server before the first call: `wait_for_service`, or `wait_for_server` for an action."


def words_for(endpoint: Endpoint) -> tuple[str, str]:
    """Return the word for what an endpoint's topic carries, and the fix."""
    return ("request", CALL_FIX) if ros.is_request(endpoint.topic) else ("sample", FIX)


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    for group in grouped(breaks, lambda at: at.senders[0]):
        at, writer, readers = group[0], group[0].senders[0], [each.receivers[0] for each in group]
        if isinstance(writer, Endpoint) and not is_latched(writer):
            unit, fix = words_for(writer)
            message = f"{writer.owner} wrote {counted(at.detail, unit)} of {writer.topic_name} before it had"
            message += f" discovered {listed(map(name_of, readers))}, which was sent none."
            if at.doubt:
                message = (
                    f"{writer.owner} called {writer.topic_name} as it started, and had no reply. Either it had not"
                )
                message += f" yet discovered {name_of(readers[0])} and the request was lost, or it called at the very"
                message += " moment of the match and the server does not answer."
                fix += " If the client already waits, see whether the server's callback ran."
            problem = Problem("warning", [writer, *readers], at.evidence, message, fix, start=at.start, breaks=group)
            yield problem.unless(at.doubt)


RULE = Symptom("written-before-match", __doc__, describe, ("missed",))
