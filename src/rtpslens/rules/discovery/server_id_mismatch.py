"""A client expects a Discovery Server with another id than the one that runs.

**On the wire.** The client addresses a server's GUID prefix that nobody has, at the address and port of a server with
another prefix. That server calls the client, and the client never answers it.

**Why it matters.** Before Fast DDS 3, a client accepts only the server whose id is the position of its address in
`ROS_DISCOVERY_SERVER`, counted from 0. The client then finds nobody.

**Not reported.** A second server in the list that does not run, while the client talks to the first.

**Severity.** Error.

**Fix.** Start the server with the id that the clients expect, or put one semicolon for each id before its address.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...model import Evidence, System
from ...model.breaks.base import announcements
from ...model.contrasts.servers import wrong_servers
from ..base import Cause, Problem, labels_of


def check(system: System) -> Iterator[Problem]:
    for group in grouped(wrong_servers(system), lambda each: (each.server, each.expected)):
        first, clients = group[0], [each.client for each in group]
        actual, expected = first.server.prefix[2], first.expected[2]
        message = (
            f"{labels_of(clients)} expects the Discovery Server at {first.socket} to have the prefix"
            f" {first.expected.hex()} (id {expected}). It has {first.server.prefix.hex()} (id {actual})."
        )
        fix = f"Start the server with `-i {expected}`, or give the clients"
        fix += f" ROS_DISCOVERY_SERVER='{';' * actual}{first.socket}'."
        frames = [
            Evidence(first.frame, "the client addresses the other prefix", "rtps.guidPrefix.dst"),
            *announcements([first.server]),
        ]
        yield Problem("error", clients, frames, message, fix, culprits=clients, peers=[first.server])


RULE = Cause("server-id-mismatch", __doc__, check, ("unanswered", "discovery-stalled"))
