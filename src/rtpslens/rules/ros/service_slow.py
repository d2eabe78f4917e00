"""A service takes a second or more to answer.

**On the wire.** A reply follows its request after 1 s or more. Packets do not show how long the client was willing to
wait. The finding says if a client called again before the reply came, as it does after a timeout.

**Why it matters.** Many clients wait for only a second or a few. They then report a failure, although the server
answers. A server with one thread also serves nothing else meanwhile.

**Not reported.** Actions, whose goals are meant to take long.

**Severity.** Info.

**Fix.** Give the call a longer timeout, or find why the server takes so long. For long work, use an action.
"""

from collections.abc import Iterator
from itertools import pairwise

from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Evidence, System
from ...model.breaks.base import announcements
from ...model.ros.services import Service
from ...model.thresholds import SLOW_REPLY
from ..base import Check, Problem


def check(system: System) -> Iterator[Problem]:
    for service in system.ros.services:
        if service.kind == "service" and service.servers and (service.slowest or 0) >= SLOW_REPLY:
            yield _problem(service)


def _problem(service: Service) -> Problem:
    assert service.totals.durations
    spread, count = service.totals.durations, service.totals.outcomes["answered"]
    servers = listed(server.owner for server in service.servers)
    message = f"{servers} took {'up to ' * (count > 1)}{duration(spread.max)} to answer {service.name}."
    if count > 1:
        message += f" The median of {counted(count, 'call')} is {duration(spread.median)}."
    slow = [call for call in service.totals.recent if (call.duration or 0) >= SLOW_REPLY and call.end]
    if any(a.client == b.client and a.end and a.start < b.start < a.end for a, b in pairwise(slow)):
        message += " A client called again before the reply came."
    message += " A client with a shorter timeout takes that for a failure."
    frames = announcements(service.servers[:1])
    if slow and (end := slow[0].end):
        frames = [Evidence(slow[0].start.frame, "a request"), Evidence(end.frame, "its reply", "frame.time_relative")]
    fix = f"If calls time out, give them a longer timeout, or find why {servers} takes so long."
    return Problem("info", service.servers, frames, message, fix, start=slow[0].start.time if slow else None)


RULE = Check("service-slow", __doc__, check)
