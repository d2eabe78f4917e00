"""Tells whether a call was made before the way back for its reply had been discovered."""

from typing import NamedTuple

from ...model import Endpoint, System
from ...model.participants import SECOND
from ...model.ros.services import OpenCall, Service

#: The middleware waits 100 ms for the reply's reader to match, and then gives the reply up.
REPLY_TIMEOUT = 2 * SECOND


class Race(NamedTuple):
    waiting: OpenCall
    server: Endpoint
    reply_writer: Endpoint
    reply_reader: Endpoint
    lead: int
    """By how long the request came before both sides had acknowledged the reply's endpoints."""


def race_of(system: System, service: Service, waiting: OpenCall) -> Race | None:
    client, call = waiting.client, waiting.call
    readers = service.reply_ends(client)
    if not readers or not waiting.is_watched or waiting.waited < REPLY_TIMEOUT:
        return None
    # A client's two endpoints are made one after the other, and rmw_fastrtps names the reader in the request.
    named = call.request.related_guid if call.request else None
    reader = min(readers, key=lambda reader: (reader.guid != named, abs(reader.entity - client.entity)))
    for server, delivery in system.deliveries[client].items():
        writers = service.reply_ends(server)
        if not (writers and delivery.has_data and system.remote(client.participant, server.participant)):
            continue
        by_server = system.contacts.learnt(server.participant, reader)
        by_client = system.contacts.learnt(client.participant, writers[0])
        if by_server and by_client and (lead := max(by_server, by_client) - call.start.time) > 0:
            return Race(waiting, server, writers[0], reader, lead)
    return None
