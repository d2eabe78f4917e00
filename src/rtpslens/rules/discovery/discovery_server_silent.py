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
from ..base import Problem, concurrent, first_frames, grouped, labels_of

#: A client calls every 450 ms, and a running server answers the first call.
ANSWER_TIMEOUT = 2 * SECOND
LEAST_CALLS = 4
FIX = "Start the server (`fastdds discovery`), or correct ROS_DISCOVERY_SERVER."


def check(system: System) -> Iterator[Problem]:
    if not (
        clients := [
            participant
            for participant in system.participants
            if participant.role in ("CLIENT", "SUPER_CLIENT") and participant.heard_directly
        ]
    ):
        return
    contacts, neighbours = system.contacts, system.flow_tracker.neighbours
    answered = {
        participant
        for sender, participants in contacts.reached.items()
        for participant in participants
        if participant is not sender
    }
    calling = []
    for client in clients:
        destinations = [
            destination
            for destination in system.destinations_of(client, entities.SPDP_WRITER)
            if not destination.multicast
        ]
        local = any(
            participant.is_server and participant.together(client)
            for participant in system.host_of[client].participants
        )
        connected = client in answered or any(contacts.has_answered(client, other) for other in contacts.named[client])
        destinations = [
            r
            for r in destinations
            if r.data >= LEAST_CALLS and system.window.between(r.first, r.last) >= ANSWER_TIMEOUT
        ]
        if destinations and not local and not connected:
            calling.append((client, destinations))
    for group in grouped(
        calling, lambda item: frozenset((destination.address, destination.port) for destination in item[1])
    ):
        participants, destinations = [client for client, _ in group], group[0][1]
        servers = listed(socket_text(ip_text(destination.address), destination.port) for destination in destinations)
        message = f"{labels_of(participants)} called the Discovery Server at {servers} for"
        message += f" {duration(destinations[0].last - destinations[0].first)}, and got no answer."
        closed = [
            repeats.first_frame
            for (_, _, _, address, port, _), repeats in neighbours.icmp_errors.items()
            if any((r.address, r.port) == (address, port) for r in destinations)
        ]
        message += " ICMP says that nothing listens there." * bool(closed)
        frames = [destinations[0].first_frame, *closed, destinations[0].last_frame]
        seen = closed or any(
            source == destination.address for source, _ in neighbours.paths for destination in destinations
        )
        problem = Problem("error" if closed else "warning", participants, frames, message, FIX, culprits=participants)
        yield problem.unless(None if seen else "the capture shows nothing at all from that address")
    mixed = concurrent(
        (participant for participant in system.participants if participant.data and not participant.is_server),
        lambda participant: participant.uses_server,
    )
    if plain := [participant for participant in mixed if not participant.uses_server]:
        message = f"{labels_of(plain)} uses plain discovery, and cannot see a server's clients."
        yield Problem(
            "info",
            plain,
            list(first_frames(plain)),
            message,
            "If they should meet, set ROS_DISCOVERY_SERVER for it too.",
        )
