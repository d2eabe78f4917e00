"""Breaks of ROS 2's services and actions: a request gets no reply."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ...common.units import duration
from ..basics.participants import Endpoint, Evidence
from ..observations import Observations
from ..ros.services import OpenCall, Service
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
        for waiting in service.open_calls:
            race = race_of(system, service, waiting)
            server = race.server if race else next(iter(waiting.acknowledgements), None)
            if server is None or not (race or waiting.is_overdue):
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
                waiting.doubt,
                NoReply(service, server, waiting, race),
            )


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
