"""A server took a request and never replied.

**On the wire.** The server's reader acknowledges a request, and no reply names that request. The call is three times as
old as the service's slowest answer and at least 2 s old, or 5 s if it is the service's first call. For an action,
the request is a goal or a cancellation that is neither accepted nor rejected, or it asks for the result of a goal that
has ended. If the server shuts down during the call, it need not have acknowledged the request, and 2 s are enough.

**Why it matters.** The caller hangs, or times out. The network is not at fault: the request arrived.

**Not reported.** A younger call. A goal that is still running. A call that `service-reply-race` explains.

**Severity.** Warning.

**Fix.** See whether the server's node is being spun, and whether a callback blocks. A callback that waits for another
service in the same callback group waits for ever. If the server's last call came just after the request, the finding
names it. If the server has answered later calls, it runs, and the finding says so. If calls also came faster than it
answered them, its queue has overflowed: call it less often.
"""

from collections import Counter
from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.units import duration
from ...common.wording import counted, listed
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import SECOND
from ...model.breaks.base import Break
from ...model.breaks.calls import nested_call, stray_reply
from ...model.ros.calls import Call
from ...model.ros.services import OpenCall, Service
from ...model.thresholds import ANSWER_TIMEOUT
from ..base import Problem, Symptom
from .logged import errors_between, log_evidence, quoted

FIX = (
    "See whether {server} is being spun, and whether one of its callbacks blocks."
    " A callback that waits for another service in the same callback group never returns."
)
FIX_STOPPED = (
    "Read the log of {server}. One of its callbacks may block, as when it waits for another service in the same"
    " callback group, or may send no response. If it is a bridge, such as a micro-ROS agent, look at the device."
)
FIX_NESTED = (
    "The callback of {outer} probably waits for the reply of {inner}, which its executor cannot hand over until that"
    " callback returns. Give the client a callback group of its own, and spin with a `MultiThreadedExecutor`."
    " If that is so already, see what the callback does after the reply."
)
FIX_RACE = "If its log has `failed to send response`, it had not yet discovered the client: retry with a timeout."
#: So many calls without a reply, within the time that one answer can take, are more than the server can keep up with.
FLOOD = 5


def describe(system: System, breaks: list[Break]) -> Iterator[Problem]:
    overdue = (at for at in breaks if at.detail.waiting.is_overdue or not at.detail.race)
    taken = (at for at in overdue if at.detail.server in at.detail.waiting.acknowledgements or at.detail.server.left)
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


def _later_answer(system: System, service: Service, server: Endpoint, last: OpenCall) -> Call | None:
    """Return a call that was made after the last unanswered one, and that this server answered."""
    since = last.call.start.time
    cadences = (system.timing.cadences.get(writer) for writer in service.reply_ends(server))
    if not any(cadence and cadence.last.time > since for cadence in cadences):
        return None
    return next((call for call in service.totals.recent if call.end and call.start.time > since), None)


def _is_flooded(service: Service, calls: list[OpenCall]) -> bool:
    starts = [waiting.call.start.time for waiting in calls for _ in range(min(waiting.call.count, FLOOD))]
    return any(b - a <= (service.slowest or 0) for a, b in zip(starts, starts[FLOOD - 1 :], strict=False))


def _diagnosis(system: System, service: Service, server: Endpoint, calls: list[OpenCall]) -> tuple[str, str]:
    """Return what the capture shows about the server, and a fix that names only the causes that are left."""
    first, start = calls[0], calls[0].call.start.time
    gone = server.removed or server.participant.disposed
    if gone and (gone.time - start < first.waited // 2 or not first.is_overdue):
        fix = f"Read the log of {server.owner}: an exception in the callback of {service.name} ends the node so."
        fix += " Give the call a timeout."
        return f" It shut down during the call, {duration(max(gone.time - start, 0))} after the request.", fix
    if first.call.asks_for_result:
        fix = f"Read the log of {server.owner}. If it is a bridge, raise the time for which it waits for a result."
        return " The client asks for the result of a goal, and has waited that long since the goal ended.", fix
    if _later_answer(system, service, server, calls[-1]):
        if not _is_flooded(service, calls):
            fix = f"See whether the callback of {service.name} sends a response to every request. {FIX_RACE}"
            return " The server runs, since it answered a later call.", fix
        counts: Counter[str] = Counter()
        for waiting in calls:
            counts[waiting.client.owner] += waiting.call.count
        busiest = max(counts, key=counts.__getitem__)
        fix = f"Make {busiest} call less often, or wait for each reply. A server keeps only its latest requests,"
        fix += " 10 by default, and drops the older ones of any client."
        shown = f" The server runs, but calls come faster than it answers them, most of them from {busiest}."
        if others := [owner for owner in counts if owner != busiest]:
            return f"{shown} Its queue overflows, and drops the calls of {listed(others)} too.", fix
        return f"{shown} Its queue overflows.", fix
    if nested := nested_call(system, server, first):
        shown = f" {duration(nested.start.time - start)} after the request it called {nested.name} itself. That reply"
        shown += " was sent, and it has made no call since."
        return shown, FIX_NESTED.format(outer=service.name, inner=nested.name)
    fix, shown = FIX.format(server=server.owner), ""
    if service.has_replied(server):
        shown = " It has replied before, and the capture does not show why it stopped."
        fix = FIX_STOPPED.format(server=server.owner)
    if (topic := _still_publishes(system, server, start)) is not None:
        shown, fix = (
            "",
            f"{server.owner} runs, since {topic} goes on. Look at the callback of {service.name}: it blocks,",
        )
        fix += " or returns without sending a response."
    may_have_raced = len(calls) == 1 and not system.remote(first.client.participant, server.participant)
    return shown, f"{fix} {FIX_RACE}" if may_have_raced and start - first.client.seen.time < ANSWER_TIMEOUT else fix


def _problem(system: System, breaks: list[Break]) -> Problem:
    service, server, calls = breaks[0].detail.service, breaks[0].detail.server, [at.detail.waiting for at in breaks]
    first, start = calls[0], calls[0].call.start
    clients = list(dict.fromkeys(waiting.client for waiting in calls))
    message = f"{listed(client.owner for client in clients)} called {service.name}"
    took = "acknowledged" if all(server in waiting.acknowledgements for waiting in calls) else "was sent"
    if (count := sum(waiting.call.count for waiting in calls)) == 1:
        message += f". {server.owner} {took} the request and did not answer it in {duration(first.waited)}."
    else:
        message += f" {count:,} times. {server.owner} {took} each request and answered none of them;"
        message += f" the first waited {duration(first.waited)}."
    if answered := service.totals.outcomes.get("answered"):
        message += f" {counted(answered, 'other call')} had an answer."
    shown, fix = _diagnosis(system, service, server, calls)
    logs = errors_between(system, server, start.time, start.time + SECOND)
    frames = [Evidence(waiting.call.start.frame, "a request", "silence") for waiting in calls[:3]]
    frames += [
        Evidence(first.acknowledgements.get(server, 0), "the server acknowledges", "ACKNACK/bitmapBase"),
        *log_evidence(logs),
    ]
    if nested := nested_call(system, server, first):
        frames.append(Evidence(nested.start.frame, f"the server's own call of {nested.name}"))
    problem = Problem(
        "warning",
        [server, *service.reply_ends(server), *clients],
        frames,
        message + shown,
        fix,
        details=[quoted(system, log) for log in logs],
        start=start.time,
    )
    return problem.unless(breaks[0].doubt)


RULE = Symptom("service-unanswered", __doc__, describe, ("no-reply",))
