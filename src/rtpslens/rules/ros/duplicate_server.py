"""Two nodes serve one service or action at once.

**On the wire.** Two readers of its requests exist at the same time in one domain, and both their nodes send replies.

**Why it matters.** Every server gets every request, so each call or goal runs twice. The client takes the first reply.

**Not reported.** A server that takes over from another. Two nodes of one name, which is `duplicate-node-name`.

**Severity.** Warning. Info if the capture does not show both of them replying.

**Fix.** Stop the server that is left over, or give each its own name or namespace.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, Evidence, System
from ...model.basics.participants import OVERLAP, concurrent
from ...model.breaks.base import announcements
from ...model.ros.services import Service
from ..base import Check, Problem

FIX = "Stop the server that is left over, or give each its own name or namespace."


def check(system: System) -> Iterator[Problem]:
    shared = [
        (service, servers)
        for service in system.ros.services
        if len(service.servers) > 1 and not service.is_stock
        if (servers := concurrent(service.servers, lambda server: server.owner))
        if sorted(server.last.time for server in servers)[-2] > servers[1].seen.time + OVERLAP
    ]
    # A program that was started twice has all its services twice, and that is one finding.
    for group in grouped(shared, lambda each: frozenset(server.owner for server in each[1])):
        replies = max((_replies(system, *each) for each in group), key=len)
        servers = [server for _, own in group for server in own]
        message = f"{listed(server.owner for server in servers)} each serve {listed(each.name for each, _ in group)}."
        start = group[0][1][1].seen.time
        if len(replies) > 1:
            message += " They all reply, so each request is carried out more than once."
            yield Problem("warning", servers, replies, message, FIX, start=start)
        else:
            message += " Each request would be carried out more than once."
            yield Problem("info", servers, announcements(servers[:2]), message, FIX, start=start)


def _replies(system: System, service: Service, servers: list[Endpoint]) -> list[Evidence]:
    """Return a reply of each server that replied while another server was there."""
    found = {}
    for server in servers:
        writers = (writer for writer in service.reply_ends(server) if writer.node == server.node)
        for cadence in system.timing.cadences_of(writers):
            others = (other for other in servers if other.owner != server.owner)
            if any(other.seen < cadence.last and cadence.first < other.last for other in others):
                found[server.owner] = Evidence(cadence.last.frame, f"a reply of {server.owner}")
    return list(found.values())


RULE = Check("duplicate-server", __doc__, check)
