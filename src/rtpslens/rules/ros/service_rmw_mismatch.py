"""A client and a server use different RMWs, whose services do not work together.

**On the wire.** A call gets no reply that its client can use. One side is Cyclone DDS, whose RMW puts the id of a
request inside the message. The other side's RMW sends that id beside the message. Or both use Cyclone DDS, and the
client is no ROS 2 node: its request is too short for that id, or has no number where the id has one.

**Why it matters.** Topics work between the two RMWs, so the system looks healthy. But the server misreads each request,
or the client cannot tell which request a reply answers. Actions and parameters are services too.

**Not reported.** Two RMWs whose calls are answered.

**Severity.** Error.

**Fix.** Give the client and the server the same `RMW_IMPLEMENTATION`. In a plain DDS client, put the 16 bytes of the id
before the request and the reply.
"""

from collections.abc import Iterator

from ...common.grouping import grouped
from ...common.wording import listed
from ...model import Endpoint, System
from ...model.breaks.base import Break, announcements
from ...model.breaks.calls import stray_reply
from ...wire import ros, vendors
from ..base import Cause, Problem

FIX = "Give the client and the server the same RMW_IMPLEMENTATION, and then run `ros2 daemon stop`."
BRIDGE_FIX = (
    "{server} is not seen to be a ROS 2 node. If it is a bridge, first check that the real server runs behind it."
    " Then give the client the RMW of the same vendor, with RMW_IMPLEMENTATION."
)
HEADER_FIX = (
    "In the client's types, start the request and the reply with 16 bytes: a `uint64` that names the client, and an"
    " `int64` that numbers its requests."
)


def _vendors(at: Break) -> tuple[bytes, bytes] | None:
    """Return the vendors of a call's client and server, if they put the id of a request in different places."""
    if at.kind != "no-reply":
        return None
    client, server = at.detail.waiting.client.participant.vendor_id, at.detail.server.participant.vendor_id
    request = at.detail.waiting.call.request
    sent, expected = request.header_size if request else 0, [size for size, _ in vendors.of(server).service_headers]
    return (client, server) if client != server and sent not in expected else None


def _without_header(at: Break) -> Endpoint | None:
    """Return the client of a call whose request cannot start with the header that Cyclone's RMW reads from it."""
    if at.kind != "no-reply" or at.detail.race or at.detail.service.totals.outcomes:
        return None
    client: Endpoint = at.detail.waiting.client
    request = at.detail.waiting.call.request
    if not (request and client.participant.vendor_id == at.detail.server.participant.vendor_id == vendors.CYCLONE):
        return None
    # The header has an id of the client and the number of the request, of 8 bytes each. A message is never empty.
    header, body = request.payload[4 : 4 + ros.SHORT_SERVICE_HEADER], request.payload[4 + ros.SHORT_SERVICE_HEADER :]
    number = min(int.from_bytes(header[8:], "little"), int.from_bytes(header[8:], "big"))
    return client if not body or number >= 1 << 32 else None


def check(system: System) -> Iterator[Problem]:
    for group in grouped(system.breaks, _without_header):
        at, client, server = group[0], group[0].detail.waiting.client, group[0].detail.server
        message = f"The requests of {client.owner} to {at.detail.service.name} lack the header that rmw_cyclonedds"
        message += f" expects at the start of each. {server.owner} uses Cyclone DDS, and answered none of them."
        frames = [*at.evidence, *announcements([server])]
        problem = Problem("error", [server, client], frames, message, HEADER_FIX, start=at.start, breaks=group)
        yield problem.unless(at.doubt)
    for group in grouped(system.breaks, _vendors):
        at = min(group, key=lambda each: each.start)
        clients, servers = [each.detail.waiting.client for each in group], [each.detail.server for each in group]
        ours, theirs = (vendors.name(side[0].participant.vendor_id) for side in (clients, servers))
        message = (
            f"{listed(client.owner for client in clients)} calls {listed(each.detail.service.name for each in group)}"
            f" with {ours}, and {listed(server.owner for server in servers)} serves it with {theirs}. Their RMWs carry"
            " the id of a request in different ways, so no call returns."
        )
        frames = [*at.evidence, *filter(None, [stray_reply(system, at.detail)]), *announcements(servers[:1])]
        fix = FIX if servers[0].participant.is_ros else BRIDGE_FIX.format(server=servers[0].owner)
        problem = Problem("error", [*servers, *clients], frames, message, fix, start=at.start, breaks=group)
        yield problem.unless(at.doubt)


RULE = Cause("service-rmw-mismatch", __doc__, check, ("no-reply",))
