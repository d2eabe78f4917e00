"""A server took a request and never replied.

**On the wire.** The server's reader acknowledges a request, and no reply names that request. The call is three times as
old as the service's slowest answer and at least 2 s old, or 5 s if it is the service's first call. For an action,
the request is a goal or a cancellation that is neither accepted nor rejected.

**Why it matters.** The caller hangs, or times out. The network is not at fault: the request arrived.

**Not reported.** A younger call. A goal that is still running. A call that `service-reply-race` explains.

**Severity.** Warning.

**Fix.** See whether the server's node is being spun, and whether a callback blocks. A callback that waits for another
service in the same callback group waits for ever.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import SECOND
from ...model.breaks.base import Break
from ...model.breaks.calls import stray_reply
from ...model.thresholds import ANSWER_TIMEOUT
from ..base import Problem, Symptom
from .logged import errors_between, log_evidence, quoted

FIX = (
    "See whether {server} is being spun, and whether one of its callbacks blocks."
    " A callback that waits for another service in the same callback group never returns."
)


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    taken = (
        at for at in breaks if at.detail.waiting.is_overdue and at.detail.server in at.detail.waiting.acknowledgements
    )
    for group in grouped(taken, lambda at: at.detail.server):
        if not stray_reply(system, group[0].detail):
            problem = _problem(system, [at for at in group if not at.doubt] or group)
            problem.breaks = group
            yield problem


def _still_publishes(system: System, server: Endpoint, since: int) -> str | None:
    """Return a topic that the server's node has gone on publishing steadily since a call."""
    for writer in server.participant.endpoints.values():
        is_steady = writer.node == server.node and system.timing.is_steady(writer) and not system.timing.ceased(writer)
        if is_steady and system.timing.cadences[writer].last.time > since + ANSWER_TIMEOUT:
            return writer.topic_name
    return None


def _problem(system: System, breaks: list[Break]) -> Problem:
    service, server, calls = breaks[0].detail.service, breaks[0].detail.server, [at.detail.waiting for at in breaks]
    first, start = calls[0], calls[0].call.start
    clients = list(dict.fromkeys(waiting.client for waiting in calls))
    message = f"{listed(client.owner for client in clients)} called {service.name}"
    if (count := sum(waiting.call.count for waiting in calls)) == 1:
        message += f". {server.owner} acknowledged the request and did not answer it in {duration(first.waited)}."
    else:
        message += f" {count:,} times. {server.owner} acknowledged each request and answered none of them;"
        message += f" the first waited {duration(first.waited)}."
    if answered := service.totals.outcomes.get("answered"):
        message += f" {counted(answered, 'other call')} had an answer."
    fix = FIX.format(server=server.owner)
    if (topic := _still_publishes(system, server, start.time)) is not None:
        fix = f"{server.owner} runs, since {topic} goes on. Look at the callback of {service.name}: it blocks,"
        fix += " or returns without sending a response."
    gone = server.removed or server.participant.disposed
    if gone and gone.time - start.time < first.waited // 2:
        message += f" It shut down {duration(max(gone.time - start.time, 0))} after the request."
        fix = f"Find out why {server.owner} shut down, and give the call a timeout."
    logs = errors_between(system, server, start.time, start.time + SECOND)
    frames = [Evidence(waiting.call.start.frame, "a request", "silence") for waiting in calls[:3]]
    frames += [
        Evidence(first.acknowledgements[server], "the server acknowledges", "ACKNACK/bitmapBase"),
        *log_evidence(logs),
    ]
    problem = Problem(
        "warning",
        [server, *service.reply_ends(server), *clients],
        frames,
        message,
        fix,
        details=[quoted(system, log) for log in logs],
        start=start.time,
    )
    return problem.unless(first.doubt)


RULE = Symptom("service-unanswered", __doc__, describe, ("no-reply",))
