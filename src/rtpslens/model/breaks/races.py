"""Tells whether a call was made before the way back for its reply had been discovered."""

from msgspec import Struct as Record

from ..basics.participants import Endpoint
from ..delivery.deliveries import Delivery
from ..observations import Observations
from ..ros.calls import Call
from ..ros.logs import Log
from ..ros.open_calls import was_there
from ..ros.services import OpenCall, Service
from ..thresholds import ANSWER_TIMEOUT, REPLY_MATCH_WAIT
from .strangers import may_share_memory

#: A Fast DDS reader first calls for a HEARTBEAT after this time, and doubles the pause each time.
FIRST_CALL_DELAY, MOST_DOUBLINGS = 70_000_000, 8


class Race(Record, frozen=True):
    waiting: OpenCall
    server: Endpoint
    reply_writer: Endpoint
    reply_reader: Endpoint
    lead: int
    """How long before the reply's writer and reader had discovered each other the request was sent, at least."""
    log: Log | None = None
    """The server's warning, if only that shows the race."""


def race_of(system: Observations, service: Service, waiting: OpenCall, earlier: Race | None) -> Race | None:
    """`earlier` is the race of an earlier call of the same client."""
    client, call = waiting.client, waiting.call
    readers = service.reply_ends(client)
    if not readers or not waiting.is_watched or waiting.waited < ANSWER_TIMEOUT:
        return None
    # A client's two endpoints are made one after the other, and rmw_fastrtps names the reader in the request.
    named = call.request.related_guid if call.request else None
    reader = min(readers, key=lambda reader: (reader.guid != named, abs(reader.entity - client.entity)))
    for server, delivery in system.deliveries[client].items():
        writers = service.reply_ends(server)
        was_asked = _was_sent(delivery, call) and was_there(server, call)
        if not (writers and was_asked):
            continue
        if _shows_discovery(system, client, server):
            discovered = _discovered(system, writers[0], reader)
            # Within its wait, a reply is not given up. Then only an answer to another call shows that the server works.
            least = 0 if service.totals.outcomes else REPLY_MATCH_WAIT
        elif earlier and earlier.server is server:  # that race lasted until the first sign that they knew each other
            discovered, least = _discovered(system, writers[0], reader), 0
        else:
            discovered, least = _still_unknown(system, writers[0], reader), REPLY_MATCH_WAIT
        if discovered is not None and (lead := discovered - call.start.time) > least:
            return Race(waiting, server, writers[0], reader, lead)
        if log := _complaint(system, service, server, waiting):
            return Race(waiting, server, writers[0], reader, REPLY_MATCH_WAIT, log)
    return None


def _was_sent(delivery: Delivery, call: Call) -> bool:
    """Whether this request went the server's way. It may have gone only to the server that ran before a restart."""
    numbers = (to.sent for to in delivery.destinations if to.sent is not None)
    return any(sent.has(call.request.sn) for sent in numbers) if call.request else delivery.has_data


def _complaint(system: Observations, service: Service, server: Endpoint, waiting: OpenCall) -> Log | None:
    """Return rclcpp's warning that it gave a reply up, if that came just after this call, while the client ran."""
    start, text = waiting.call.start.time, f"failed to send response to {service.name} (timeout)"
    for log in system.ros.logs:
        is_then = any(0 < at.time - start < ANSWER_TIMEOUT for at in (log.first, log.last))
        if is_then and text in log.text and log.writer.stats is server.participant.stats:
            return log
    return None


def _still_unknown(system: Observations, writer: Endpoint, reader: Endpoint) -> int | None:
    """Return a time at which the reply's writer did not yet know the reader.

    A sample of shared memory may lack the first sign that it does. So only signs that it does not are used here.
    """
    delivery = system.deliveries[writer].get(reader)
    if not (delivery and delivery.is_sampled) or system.one_process(writer.participant, reader.participant):
        return None
    times = []
    # Discovery goes by UDP. The server asked again for the reader's announcement, or it was first sent late.
    asking = system.contacts.discovery_proxy(writer.participant, reader.participant, "reader")
    learnt = system.contacts.learnt(writer.participant, reader)
    if asking and learnt and asking.requests and asking.last_request < learnt:
        times.append(asking.last_request)
    if reader.announced and not system.coverage.doubt(reader.participant, None, None, reader.announced.time):
        times.append(reader.announced.time)
    # A reader calls for a HEARTBEAT until it gets one, and a writer that knows it sends one at once.
    proxy = delivery.proxy
    has_only_called = proxy and (not proxy.base or (proxy.base == 1 and proxy.progress == proxy.last))
    if proxy and has_only_called and (calls := proxy.count - proxy.base) > 1:  # the last may have been answered
        times.append(proxy.first + FIRST_CALL_DELAY * (2 ** min(calls - 1, MOST_DOUBLINGS) - 2))
    signs = [to.first for to in delivery.destinations if to.target is not None]
    known = min(filter(None, (learnt, *signs)), default=system.window.ended)
    return max((time for time in times if time <= known), default=None)


def _shows_discovery(system: Observations, client: Endpoint, server: Endpoint) -> bool:
    """Whether the two can have learnt of each other only by packets that the capture holds."""
    a, b = client.participant, server.participant
    if system.remote(a, b):
        return True
    if system.one_process(a, b) or (client.is_replayed and server.is_replayed):
        return False
    return not may_share_memory(a, b)


def _discovered(system: Observations, writer: Endpoint, reader: Endpoint) -> int | None:
    """Return the time by which the reply's writer and reader each knew the other, if the capture shows that.

    An announcement can be acknowledged seconds after it arrived. A message from one endpoint to the other is an
    earlier sign.
    """
    by_server = [system.contacts.learnt(writer.participant, reader)]
    by_client = [system.contacts.learnt(reader.participant, writer)]
    if delivery := system.deliveries[writer].get(reader):
        by_server += [max(to.first, reader.seen.time) for to in delivery.destinations if to.target is not None]
        by_client.append(delivery.proxy.first if delivery.proxy else None)
    if not (any(by_server) and any(by_client)):
        return None
    return max(min(filter(None, by_server)), min(filter(None, by_client)))
