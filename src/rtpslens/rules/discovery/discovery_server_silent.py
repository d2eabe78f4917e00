"""A Discovery Server client calls a server that never answers.

**On the wire.** A participant whose `PARTICIPANT_TYPE` is a client repeats its announcement by unicast, and nothing
is ever sent to it. Clients and plain participants in one capture are noted too.

**Why it matters.** The client finds nobody, and `ros2 topic list` is empty.

**Not reported.** A server that starts late, a dead backup beside a live server, a server on the client's own host,
which may answer through shared memory.

**Severity.** Error if ICMP says that the port is closed. Otherwise a warning, or info if the capture sees nothing
from that address.

**Fix.** Start the server (`fastdds discovery`), and check `ROS_DISCOVERY_SERVER` on every host.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed
from ...model import System
from ...model.participants import SECOND
from ...wire import entities
from ...wire.primitives import ip_text, socket_text
from ..base import Problem, concurrent, first_frames, grouped

#: A client calls every 450 ms, and a running server answers the first call.
PATIENCE = 2 * SECOND
LEAST_CALLS = 4
FIX = "Start the server (`fastdds discovery`), or correct ROS_DISCOVERY_SERVER."


def check(system: System) -> Iterator[Problem]:
    if not (
        clients := [life for life in system.lives if life.role in ("CLIENT", "SUPER_CLIENT") and life.heard_directly]
    ):
        return
    contacts, neighbours = system.contacts, system.ledger.neighbours
    answered = {life for sender, lives in contacts.reached.items() for life in lives if life is not sender}
    calling = []
    for client in clients:
        routes = [route for route in system.routes_of(client, entities.SPDP_WRITER) if not route.multicast]
        local = any(life.is_server and life.together(client) for life in system.host_of[client].lives)
        connected = client in answered or any(contacts.has_answered(client, other) for other in contacts.named[client])
        routes = [r for r in routes if r.data >= LEAST_CALLS and system.watch.between(r.first, r.last) >= PATIENCE]
        if routes and not local and not connected:
            calling.append((client, routes))
    for group in grouped(calling, lambda item: frozenset((route.address, route.port) for route in item[1])):
        lives, routes = [client for client, _ in group], group[0][1]
        servers = listed(socket_text(ip_text(route.address), route.port) for route in routes)
        message = f"{listed(life.label for life in lives)} called the Discovery Server at {servers} for"
        message += f" {duration(routes[0].last - routes[0].first)}, and got no answer."
        closed = [neighbours.refused[r.address, r.port][2] for r in routes if (r.address, r.port) in neighbours.refused]
        message += " ICMP says that nothing listens there." * bool(closed)
        frames = [routes[0].first_frame, *closed, routes[0].last_frame]
        seen = closed or any(source == route.address for source, _ in neighbours.paths for route in routes)
        problem = Problem("error" if closed else "warning", lives, frames, message, FIX, culprits=lives)
        yield problem.unless(None if seen else "the capture shows nothing at all from that address")
    mixed = concurrent(
        (life for life in system.lives if life.data and not life.is_server), lambda life: life.uses_server
    )
    if plain := [life for life in mixed if not life.uses_server]:
        message = f"{listed(life.label for life in plain)} uses plain discovery, and cannot see a server's clients."
        yield Problem(
            "info",
            plain,
            list(first_frames(plain)),
            message,
            "If they should meet, set ROS_DISCOVERY_SERVER for it too.",
        )
