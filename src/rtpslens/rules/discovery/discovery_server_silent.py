"""A Discovery Server client calls a server that never answers.

**On the wire.** A participant whose `PARTICIPANT_TYPE` is a client repeats its announcement by unicast, and nothing
is ever sent to it. Clients and plain participants in one capture are noted too.

**Why it matters.** The client finds nobody, and `ros2 topic list` is empty.

**Not reported.** A server that starts late, a dead backup beside a live server, a server on the client's own host,
which may answer through shared memory.

**Severity.** Error if ICMP says that the port is closed. Otherwise a warning, or info if the capture sees nothing
from that address.

**Fix.** Start the server (`fastdds discovery -i 0`), and check `ROS_DISCOVERY_SERVER` on every host. Before Fast DDS 3,
`-i` is required, and must be the server's place in that list, counted from 0.
"""

from collections.abc import Iterator

from ...common.units import duration
from ...common.wording import listed
from ...model import Participant, System
from ...model.contrasts.announcements import calls_to_servers
from ...model.contrasts.links import links_of
from ...wire.primitives import socket_text
from ..base import Evidence, Problem, announcements, cite, concurrent, grouped, labels_of

FIX = "Start the server (`fastdds discovery -i 0`), or correct ROS_DISCOVERY_SERVER."


def _is_client(participant: Participant) -> bool:
    return participant.role in ("CLIENT", "SUPER_CLIENT") and participant.heard_directly


def check(system: System) -> Iterator[Problem]:
    if any(map(_is_client, system.participants)):
        yield from _unanswered(system)
        yield from _plain_beside_clients(system)


def _unanswered(system: System) -> Iterator[Problem]:
    addressed = {to for sender, reached in system.contacts.reached.items() for to in reached if to is not sender}
    hosts_with_server = {system.host_of.get(each) for each in system.participants if each.is_server}
    calls = {
        client: calls_to_servers(system, client)
        for client in system.participants
        if _is_client(client) and client not in addressed and system.host_of.get(client) not in hosts_with_server
    }
    links = links_of(system)
    for clients in grouped(calls, lambda client: frozenset((to.address, to.port) for to in calls[client]) or None):
        probes = calls[clients[0]]
        first, last = probes[0].first, probes[0].last
        servers = listed(socket_text(probe.address, probe.port) for probe in probes)
        message = (
            f"{labels_of(clients)} called the Discovery Server at {servers} for {duration(last.time - first.time)}, and"
            " got no answer."
        )
        errors = [error for to in probes for error in links.icmp_errors.get(to.address, ()) if error.port == to.port]
        arp = [links.unanswered_arp[to.address].frame for to in probes if to.address in links.unanswered_arp]
        if errors:
            closed = errors[0].reason == "port closed"
            message += " ICMP says that nothing listens there." if closed else f" ICMP says: {errors[0].reason}."
        frames = [
            Evidence(first.frame, "the first call"),
            *(Evidence(error.first.frame, f"ICMP: {error.reason}") for error in errors),
            *cite(arp, "ARP asks for the server in vain"),
            Evidence(last.frame, "the last call"),
        ]
        problem = Problem(
            "error" if errors else "warning", clients, frames, message, FIX, start=first.time, culprits=clients
        )
        is_seen = errors or arp or any(probe.address in links.senders for probe in probes)
        yield problem.unless(None if is_seen else "the capture shows nothing at all from that address")


def _plain_beside_clients(system: System) -> Iterator[Problem]:
    announced = (participant for participant in system.participants if participant.data and not participant.is_server)
    mixed = concurrent(announced, lambda participant: participant.uses_server)
    if plain := [participant for participant in mixed if not participant.uses_server]:
        message = f"{labels_of(plain)} uses plain discovery, and cannot see a server's clients."
        yield Problem(
            "info", plain, announcements(plain), message, "If they should meet, set ROS_DISCOVERY_SERVER for it too."
        )
