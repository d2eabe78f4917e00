"""What a Discovery Server has told its clients, and clients that address it by another prefix than its own."""

from collections.abc import Iterator

from msgspec import Struct as Record

from ...wire.primitives import ip_text, socket_text
from ..basics.participants import Endpoint, Participant, is_client
from ..basics.spans import without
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


def knows_writers_for(system: System, reader: Endpoint) -> bool:
    """Whether the capture holds the announcement of every writer that a reader could match.

    A Discovery Server tells a client only of the writers of its topics, so one client's share of them is enough.
    """
    client = reader.participant
    if (knows_all := system.coverage.knows_all_for("writer", client)) or not is_client(client):
        return knows_all
    # The coverage doubts every client whose host was not recorded whole. Here, only one that is known to run elsewhere.
    if system.window.host_state(client).processes and not system.host_process(client):
        return False  # it may use one more server there
    servers = [each for each in system.contacts.named[client] if each.is_server]
    if not servers or client.is_secured or system.paths.of(reader):
        return False
    return all(system.contacts.learnt(each, reader) and _holds_all_writers(system, client, each) for each in servers)


def _holds_all_writers(system: System, client: Participant, server: Participant) -> bool:
    """Whether the client has acknowledged all that the server offered of writers, and the capture holds it too."""
    if (proxy := system.contacts.discovery_proxy(client, server, "writer")) is None or not proxy.answered:
        return False
    state = proxy.writer_state
    if proxy.base <= state.offered or system.coverage.doubt(server, client, proxy.progress):
        return False
    return not without([(max(state.available, 1), proxy.base)], state.complete.spans(), state.skipped.spans())
