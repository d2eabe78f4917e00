"""Clients that address a Discovery Server by another prefix than the one that it has."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ...wire.primitives import ip_text, socket_text
from ..basics.participants import Participant
from ..breaks.announcements import is_client
from ..system import System


class WrongServer(Record, frozen=True):
    client: Participant
    server: Participant
    expected: bytes
    socket: str
    frame: int


def wrong_servers(system: System) -> Iterator[WrongServer]:
    for client in system.participants:
        found = {}
        for state in system.writer_states[client].values() if is_client(client) else ():
            for to in system.destinations[state]:
                if to.target is None or to.target.prefix in system.by_prefix:
                    continue
                address = ip_text(to.address)
                for server in system.contacts.listeners.get((address, to.port), ()):
                    if server.is_server and not system.contacts.has_answered(client, server):
                        socket = socket_text(address, to.port)
                        found[server] = WrongServer(client, server, to.target.prefix, socket, to.first_frame)
        yield from found.values()
