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

from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Endpoint, System
from ...model.basics.participants import SECOND
from ...model.contrasts.races import race_of
from ...model.ros.services import OpenCall, Service
from ..base import Evidence, Problem, grouped
from .logged import errors_between, log_evidence, quoted

FIX = (
    "See whether {server} is being spun, and whether one of its callbacks blocks."
    " A callback that waits for another service in the same callback group never returns."
)


def check(system: System) -> Iterator[Problem]:
    for service in system.ros.services:
        unanswered = [
            waiting for waiting in service.open_calls if waiting.is_overdue and not race_of(system, service, waiting)
        ]
        unanswered = [waiting for waiting in unanswered if not waiting.doubt] or unanswered
        for calls in grouped(unanswered, lambda waiting: next(iter(waiting.acknowledgements), None)):
            yield _problem(system, service, next(iter(calls[0].acknowledgements)), calls)


def _problem(system: System, service: Service, server: Endpoint, calls: list[OpenCall]) -> Problem:
    first, start = calls[0], calls[0].call.start
    clients = list(dict.fromkeys(waiting.client for waiting in calls))
    message = f"{listed(client.owner for client in clients)} called {service.name}"
    if len(calls) == 1:
        message += f". {server.owner} acknowledged the request and did not answer it in {duration(first.waited)}."
    else:
        message += f" {len(calls)} times. {server.owner} acknowledged each request and answered none of them;"
        message += f" the first waited {duration(first.waited)}."
    if answered := service.totals.outcomes.get("answered"):
        message += f" {counted(answered, 'other call')} had an answer."
    fix = FIX.format(server=server.owner)
    gone = server.removed or server.participant.disposed
    if gone and gone.time - start.time < first.waited // 2:
        message += f" It shut down {duration(max(gone.time - start.time, 0))} after the request."
        fix = f"Find out why {server.owner} shut down, and give the call a timeout."
    logs = errors_between(system, server, start.time, start.time + SECOND)
    frames = [Evidence(waiting.call.start.frame, "a request") for waiting in calls[:3]]
    frames += [Evidence(first.acknowledgements[server], "the server acknowledges"), *log_evidence(logs)]
    problem = Problem(
        "warning",
        [server, *service.reply_ends(server), *clients],
        frames,
        message,
        fix,
        details=[quoted(system, log) for log in logs],
        start=start.time,
        is_symptom=True,
    )
    return problem.unless(first.doubt)
