"""Tells whether a call was made before the way back for its reply had been discovered."""

from msgspec import Struct as Record

from ..basics.participants import Endpoint
from ..observations import Observations
from ..ros.open_calls import was_there
from ..ros.services import OpenCall, Service
from ..thresholds import ANSWER_TIMEOUT, REPLY_MATCH_WAIT
from .strangers import may_share_memory


class Race(Record, frozen=True):
    waiting: OpenCall
    server: Endpoint
    reply_writer: Endpoint
    reply_reader: Endpoint
    lead: int
    """How long before the reply's writer and reader had discovered each other the request was sent."""


def race_of(system: Observations, service: Service, waiting: OpenCall) -> Race | None:
    client, call = waiting.client, waiting.call
    readers = service.reply_ends(client)
    if not readers or not waiting.is_watched or waiting.waited < ANSWER_TIMEOUT:
        return None
    # A client's two endpoints are made one after the other, and rmw_fastrtps names the reader in the request.
    named = call.request.related_guid if call.request else None
    reader = min(readers, key=lambda reader: (reader.guid != named, abs(reader.entity - client.entity)))
    for server, delivery in system.deliveries[client].items():
        writers = service.reply_ends(server)
        was_asked = delivery.has_data and was_there(server, call)
        if not (writers and was_asked and _shows_discovery(system, client, server)):
            continue
        if (discovered := _discovered(system, writers[0], reader)) is None:
            continue
        # Within its wait, a reply is not given up. Then only an answer to another call shows that the server works.
        lead = discovered - call.start.time
        if lead > (0 if service.totals.outcomes else REPLY_MATCH_WAIT):
            return Race(waiting, server, writers[0], reader, lead)
    return None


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
