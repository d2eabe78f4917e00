"""Breaks of ROS 2's services and actions: a request gets no reply."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ...common.units import duration
from ..basics.participants import SECOND, Endpoint, Evidence, Participant
from ..basics.sampling import is_sampled
from ..coverage.blind_spots import SAMPLED
from ..observations import Observations
from ..ros.calls import Call
from ..ros.services import OpenCall, Service
from ..thresholds import ANSWER_TIMEOUT, DISCOVERY_TIMEOUT, STALL_TIMEOUT
from .base import Break
from .races import Race, race_of


class NoReply(Record, frozen=True):
    service: Service
    server: Endpoint
    """The server's reader of requests."""
    waiting: OpenCall
    race: Race | None
    """Set if the call was made before the way back for its reply had been discovered."""


def call_breaks(system: Observations) -> Iterator[Break]:
    for service in system.ros.services:
        races: dict[Endpoint, Race] = {}
        for waiting in service.open_calls:
            if race := race_of(system, service, waiting, races.get(waiting.client)):
                races[waiting.client] = race
            server = race.server if race else next(iter(waiting.acknowledgements), None) or _leaver(system, waiting)
            is_cut_short = server is not None and not race and _has_left_during(server, waiting)
            if server is None or not (race or waiting.is_overdue or is_cut_short):
                continue
            client, start = waiting.client, waiting.call.start
            yield Break(
                "no-reply",
                "failed",
                [client, *service.reply_ends(server)],
                [server, *service.reply_ends(client)],
                f"A call to {service.name} had no reply for {duration(waiting.waited)}.",
                start.time,
                None,
                [Evidence(start.frame, "a request", "silence")],
                waiting.doubt or (None if waiting.is_watched else SAMPLED),
                NoReply(service, server, waiting, race),
            )


def _has_left_during(server: Endpoint, waiting: OpenCall) -> bool:
    """Whether a server shut down soon after a request, and its client went on waiting.

    A sample of shared memory can lack the reply, since no HEARTBEAT follows it then.
    """
    if not server.left or waiting.has_missed_reply or not (waiting.is_watched or is_sampled(server.participant)):
        return False
    delay = server.left.time - waiting.call.start.time
    return 0 < delay < STALL_TIMEOUT and waiting.waited >= max(delay + SECOND, ANSWER_TIMEOUT)


def _leaver(system: Observations, waiting: OpenCall) -> Endpoint | None:
    """Return the server that was sent a request, and shut down before it was asked to acknowledge it."""
    for server, delivery in system.deliveries[waiting.client].items():
        if server.left and delivery.last_data and waiting.call.start <= delivery.last_data < server.left:
            return server
    return None


def interrupted_call(system: Observations, participant: Participant) -> tuple[Service, Call] | None:
    """Return the call or the goal that a server had not answered when it fell silent.

    An idle server sends little, so the call can come after its last packet, though before its next was due.
    """
    last = participant.last.time
    calls = [
        (service, call)
        for service in system.ros.services
        if (service.open_calls or service.open_goals) and (servers := [s for s in service.servers if not s.left])
        if all(server.participant is participant for server in servers if server.seen.time < last)
        for call in _without_end(service)
        if servers[0].seen.time < last and participant.seen.time < call.start.time < last + participant.period
        if call.kind == "action" or call.start.time > last - DISCOVERY_TIMEOUT
    ]
    return min(calls, key=lambda each: each[1].start, default=None)


def _without_end(service: Service) -> Iterator[Call]:
    yield from (goal for goal in service.open_goals if not goal.end)
    if service.kind == "service":
        answered = max((call.start.time for call in service.totals.recent), default=0)
        open_calls = (each for each in service.open_calls if not each.has_missed_reply)
        yield from (each.call for each in open_calls if each.call.start.time > answered)


def stray_reply(system: Observations, call: NoReply) -> Evidence | None:
    """Return the server's last reply, if it has sent replies since the call and they answer none of the requests."""
    service, topic = call.service, call.server.topic
    requests = sum(each.samples for each in service.endpoints if each.topic == topic)
    open_calls = sum(waiting.call.count for waiting in service.open_calls if waiting.client.topic == topic)
    for writer in service.reply_ends(call.server):
        cadence = system.timing.cadences.get(writer)
        if cadence and cadence.last > call.waiting.call.start and writer.samples > requests - open_calls / 2:
            return Evidence(cadence.last.frame, "the server sends a reply, which names none of the requests")
    return None


def nested_call(system: Observations, server: Endpoint, request: OpenCall) -> Call | None:
    """Return the last call of the server's own node, if it came just after the request and its reply was sent."""
    last = system.once(_last_call, server.participant, server.node)
    return last if last and last.end and 0 < last.start.time - request.call.start.time < SECOND else None


def _last_call(system: Observations, participant: Participant, node: str | None) -> Call | None:
    calls = [
        call
        for service in system.ros.services
        for client in service.clients
        if client.participant is participant and client.node == node
        for call in (*service.totals.recent, *(waiting.call for waiting in service.open_calls))
        if call.client and (call.client.stats, call.client.entity) == (client.participant.stats, client.entity)
    ]
    return max(calls, key=lambda call: call.start, default=None)
