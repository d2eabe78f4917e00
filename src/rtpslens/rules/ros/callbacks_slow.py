"""A node gets round to its callbacks more slowly than its samples come.

**On the wire.** `--ask-nodes` calls each node about once a second. This node's DDS library acknowledges the calls, and
most of its 5 answers or more come 25 ms or more after that. A topic that it reads brings two samples or more in that
time.

**Why it matters.** The samples arrive, so their topic is `ok`. Then they wait in the subscription's queue, which drops
the oldest when it is full. The program sees late samples, and a lower rate than the publisher's.

**Not reported.** A capture without `--ask-nodes`. A node whose topics are slow enough for it.

**Severity.** Info. The calls test only the node's default callback group, and a subscription may be in another.

**Fix.** Shorten the slow callback, or give it a callback group of its own under a `MultiThreadedExecutor`. If the
program calls `spin_once` and then sleeps, call `spin` instead.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed
from ...model import Evidence, System
from ...model.breaks.mute_nodes import inputs_of
from ...model.contrasts.executors import is_read_apart, slow_nodes
from ..base import Check, Problem

FIX = (
    "Shorten the slow callback of {node}, or give it a callback group of its own under a `MultiThreadedExecutor`. If"
    " the program calls `spin_once` and then sleeps, call `spin` instead. If only the newest sample matters, set the"
    " subscription's depth to 1."
)


def check(system: System) -> Iterator[Problem]:
    for slow in slow_nodes(system):
        periods = {
            reader: system.timing.cadences[writer].period
            for reader in inputs_of(slow.server)
            if not is_read_apart(reader)
            for path in system.paths.of(reader)
            for writer in path.writers
            if path.status != "failed" and system.timing.is_steady(writer, on_demand=True)
            if 2 * system.timing.cadences[writer].period <= slow.wait
        }
        if not periods:
            continue
        topics = listed(f"{reader.topic_name} every {duration(period)}" for reader, period in periods.items())
        message = f"{slow.server.node} takes {duration(slow.wait)} to get round to a callback, by the median of"
        message += f" {slow.calls} calls that rtpslens made. Samples come faster: {topics}. So they wait in its queue,"
        message += " which drops the oldest when it is full."
        frames = [
            Evidence(slow.request.frame, "a call that rtpslens made"),
            Evidence(slow.reply.frame, "its answer"),
        ]
        problem = Problem("info", list(periods), frames, message, FIX.format(node=slow.server.node), start=slow.since)
        yield problem.unless("the subscription may be in another callback group")


RULE = Check("callbacks-slow", __doc__, check)
